# Frozen: every release must read this file, and read it the same way.
apiVersion: v3.2.0
kind: DataContract
id: rides
version: 2.10.0
status: active
team: {name: mobility}
support:
  - {channel: "#mobility-news", scope: announcements}
  - {channel: "pagerduty:mobility", scope: issues}
servers:
  - {server: local, type: kafka, host: "localhost:9092", format: avro}
customProperties:
  - property: consumers
    value:
      - {team: pricing, contact: "#pricing", codeowner: "@example/pricing", groups: [pricer], reads: [fare, stops.dock]}
  - property: changePolicy
    value: {deprecationWindow: 4w, compatibility: BACKWARD_TRANSITIVE, errorBudget: {objective: 99.9%, window: 7d}}
schema:
  - name: rides
    physicalName: city.rides
    dataGranularityDescription: One record for each finished ride.
    customProperties:
      - property: stream
        value:
          schemaFile: rides.avsc
          eventTime: ended_at
          maxLateness: 2d
          maxClockSkew: 90s
          uniqueWithin: 12h
          orderedBy: {key: [bike], field: ended_at}
          unlistedFields: warn
          tombstones: reject
          haltAbove: 50%
          deletes: none
          history: immutable
    properties:
      - {name: ride_id, physicalName: id, logicalType: string, required: true, primaryKey: true}
      - name: bike
        logicalType: integer
        logicalTypeOptions: {minimum: 1}
        relationships: [{to: fleet.bike}]
      - name: plan
        logicalType: string
        enum: [{value: single}, {value: annual}]
      - {name: ended_at, logicalType: timestamp, required: true}
      - {name: base, logicalType: number, required: true}
      - {name: extra, logicalType: number, required: true}
      - name: fare
        logicalType: number
        customProperties:
          - {property: definition, value: What the rider is charged.}
          - {property: unit, value: EUR}
          - {property: derivation, value: base + extra}
      - name: phone
        logicalType: string
        classification: restricted
        quality:
          - {metric: nullValues, unit: percent, mustBeLessThan: 20}
      - name: stops
        logicalType: array
        items:
          logicalType: object
          properties:
            - {name: dock, logicalType: string, logicalTypeOptions: {pattern: "^D[0-9]+$"}}
    quality:
      - {id: annual_is_free, type: custom, engine: cel, implementation: 'plan != "annual" || base == 0', severity: warning}
      - {id: median, type: custom, engine: gateway, implementation: {check: quantile, field: fare, q: 0.5, baseline: 3.10, band: 20%, by: plan}}
      - {id: annual_share, type: custom, engine: gateway, implementation: {check: share, field: plan, value: annual, between: [30%, 0.7]}}
      - {id: weekends, type: custom, engine: gateway, implementation: {check: volume, window: 1d, min: 100, days: [sat, sun]}}
      - {id: event_time, type: custom, engine: gateway, implementation: {check: eventTime, minMedianLag: 500ms}}
      - {id: signed_off, type: custom, engine: gateway, implementation: {check: golden, file: fares.csv, key: [ride_id]}}
      - {id: few_free, type: sql, query: "SELECT count(*) FROM {object} WHERE fare = 0", mustBeBetween: [0, 10]}
      - {id: polite, type: text, description: Riders are never charged twice.}
slaProperties:
  - {property: latency, value: 10, unit: m, element: rides.ended_at}
  - {property: frequency, value: 2, unit: h}
  - {property: errorRate, value: 0.5, unit: percent}
  - {property: retention, value: 14, unit: d}
  - {property: endOfSupport, value: 2099-01-31}
