# A Protobuf stream.
apiVersion: v3.1.0
kind: DataContract
id: parcel-scans
name: Parcel scans
version: 1.3.0
status: active

team:
  name: delivery
support:
  - {channel: "#delivery-oncall", tool: slack, scope: issues}

schema:
  - name: parcel-scans
    physicalType: topic
    dataGranularityDescription: One record for each stage that a parcel passes.
    customProperties:
      - property: stream
        value:
          schemaFile: ../proto/parcel_scans.proto
          messageType: shop.delivery.v1.ParcelScan
          eventTime: scanned_at
          maxLateness: 2d # A scanner uploads when it is back in range.
          maxClockSkew: 15m

    properties:
      - name: tracking_number
        logicalType: string
        primaryKey: true
        logicalTypeOptions: {pattern: "^[A-Z]{2}[0-9]{9}$"}
      - name: order_id
        logicalType: string
        logicalTypeOptions: {pattern: "^SO-[0-9]{7}$"}
      - name: stage
        logicalType: string
        primaryKey: true
        quality:
          - metric: invalidValues
            arguments: {validValues: [STAGE_COLLECTED, STAGE_SORTED, STAGE_DELIVERED]}
            mustBe: 0
      - name: scanned_at
        logicalType: timestamp
        required: true
      - name: weight_grams
        logicalType: integer
        logicalTypeOptions: {minimum: 1, maximum: 31500}
      - name: position
        logicalType: object
        properties:
          - {name: latitude, logicalType: number, logicalTypeOptions: {minimum: -90, maximum: 90}}
          - {name: longitude, logicalType: number, logicalTypeOptions: {minimum: -180, maximum: 180}}

slaProperties:
  - {property: errorRate, value: 5, unit: percent}

customProperties:
  - property: consumers
    value:
      - team: customer-care
        contact: care@example.com
        groups: [where-is-my-parcel]
        reads: [order_id, stage, scanned_at]
