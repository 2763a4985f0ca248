# For the GeoJSON events of the U.S. Geological Survey. The test fills in the format and the topic.
apiVersion: v3.1.0
kind: DataContract
id: earthquakes
version: 1.0.0
status: active
team: {name: seismology}
servers:
  - {server: test, type: kafka, host: "127.0.0.1:19092", format: $format}
schema:
  - name: $topic
    dataGranularityDescription: One record for each event.
    properties:
      - {name: id, logicalType: string, required: true, primaryKey: true}
      - name: properties
        logicalType: object
        required: true
        properties:
          - {name: mag, logicalType: number, required: true, logicalTypeOptions: {minimum: -2, maximum: 10}}
          - {name: place, logicalType: string, required: true, logicalTypeOptions: {maxLength: 120}}
          - {name: time, logicalType: integer, required: true}
          - {name: updated, logicalType: integer, required: true}
          - {name: url, logicalType: string, logicalTypeOptions: {format: uri}}
          - {name: felt, logicalType: integer, logicalTypeOptions: {minimum: 0}}
          - {name: net, logicalType: string, logicalTypeOptions: {pattern: "^[a-z]{2}$$"}}
          - name: status
            logicalType: string
            quality:
              - {metric: invalidValues, arguments: {validValues: [automatic, reviewed]}, mustBe: 0}
          - name: type
            logicalType: string
            quality:
              - {metric: invalidValues, arguments: {validValues: [earthquake]}, mustBe: 0, severity: warning}
      - name: geometry
        logicalType: object
        required: true
        properties:
          - name: coordinates
            logicalType: array
            logicalTypeOptions: {minItems: 3, maxItems: 3}
            items: {logicalType: number}
    quality:
      - {id: updated_after, type: custom, engine: cel, implementation: properties.updated >= properties.time}
