# A JSON stream. Without `subjects`, its records would be plain JSON and need no registry.
apiVersion: v3.1.0
kind: DataContract
id: page-views
name: Page views
version: 1.0.0
status: active

team:
  name: storefront
support:
  - {channel: "#storefront", tool: slack, scope: issues}

schema:
  - name: page-views
    physicalType: topic
    dataGranularityDescription: One record for each page that a browser finished loading.
    customProperties:
      - property: stream
        value:
          schemaFile: page-views.schema.json
          subjects: [page-views.raw-value]
          eventTime: viewed_at
          uniqueWithin: 1h

    properties:
      - name: view_id
        logicalType: string
        required: true
        primaryKey: true
        logicalTypeOptions: {format: uuid}
      - name: path
        logicalType: string
        required: true
        logicalTypeOptions: {pattern: "^/", maxLength: 2000}
      - name: viewed_at
        logicalType: timestamp
        required: true
      - name: device
        logicalType: string
        customProperties:
          - {property: openEnum, value: true} # A new kind of device only warns.
        quality:
          - metric: invalidValues
            arguments: {validValues: [desktop, phone, tablet]}
            mustBe: 0
      - name: load_ms
        logicalType: integer
        logicalTypeOptions: {minimum: 0}

slaProperties:
  - {property: errorRate, value: 5, unit: percent}
