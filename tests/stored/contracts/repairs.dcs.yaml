# Frozen: the Data Contract Specification.
dataContractSpecification: 1.1.0
id: repairs
info: {title: Repairs, version: 1.2.0, owner: workshop, contact: {email: workshop@example.com}}
servers:
  production: {type: kafka, host: "localhost:9092", topic: workshop.repairs, format: json}
models:
  repair:
    primaryKey: [ticket]
    fields:
      ticket: {$ref: "#/definitions/ticket", required: true}
      part: {type: text, enum: [brake, chain]}
      cost: {type: decimal, precision: 6, scale: 2, minimum: 0}
      mechanic: {type: string, pii: true}
      done_at: {type: timestamp_tz}
      minutes: {type: map, values: {type: long}}
    quality:
      - {type: sql, query: "SELECT count(*) FROM {model}", dialect: duckdb, mustBeGreaterThanOrEqualTo: 1}
definitions:
  ticket: {type: string, pattern: "^T[0-9]+$"}
servicelevels:
  freshness: {threshold: PT2H, timestampField: repair.done_at}
  retention: {period: P1M}
  availability: {percentage: 99.9%}
