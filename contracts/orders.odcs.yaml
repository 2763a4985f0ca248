# An Avro stream, with most of what a contract can say.
# `gateway explain contracts/orders.odcs.yaml` tells where each term is enforced.
apiVersion: v3.1.0
kind: DataContract
id: orders
name: Orders
version: 2.1.0
status: active
description:
  purpose: What customers ordered and paid, for revenue reports and for the warehouse.

team:
  name: checkout
support:
  - {channel: "#checkout-oncall", tool: slack, scope: issues}

servers:
  - {server: local, type: kafka, host: "127.0.0.1:19092", format: avro}

schema:
  - name: orders # Producers write to orders.raw; bad records go to orders.dlq.
    physicalType: topic
    dataGranularityDescription: One record for each status that an order reaches.
    customProperties:
      - property: stream
        value:
          schemaFile: ../avro/orders.avsc
          eventTime: changed_at
          maxLateness: 3d
          maxClockSkew: 10m
          uniqueWithin: 12h
          orderedBy: {key: [order_id], field: changed_at}
          deletes: none
          history: immutable

    properties:
      - name: order_id
        logicalType: string
        required: true
        primaryKey: true
        logicalTypeOptions: {pattern: "^SO-[0-9]{7}$"}
      - name: status
        logicalType: string
        required: true
        primaryKey: true
        quality:
          - metric: invalidValues
            arguments: {validValues: [placed, paid, packed, cancelled]}
            mustBe: 0
      - name: changed_at
        logicalType: timestamp
        required: true
        customProperties:
          - {property: definition, value: The time of the change in the checkout database.}
      - name: channel
        logicalType: string
        required: true
        quality:
          - metric: invalidValues
            arguments: {validValues: [WEB, APP, STORE]}
            mustBe: 0
      - name: customer_email
        logicalType: string
        classification: confidential # Its values are never quoted in a reason.
        logicalTypeOptions: {format: email}
        quality:
          - {id: mostly_reachable, metric: nullValues, unit: percent, mustBeLessThan: 25}
      - name: lines
        logicalType: array
        required: true
        logicalTypeOptions: {minItems: 1, maxItems: 200}
        items:
          logicalType: object
          properties:
            - name: sku
              logicalType: string
              required: true
              logicalTypeOptions: {pattern: "^[A-Z]+-[0-9]+$"}
            - name: quantity
              logicalType: integer
              required: true
              logicalTypeOptions: {minimum: 1}
      - name: subtotal
        logicalType: number
        required: true
        logicalTypeOptions: {minimum: 0}
      - name: discount
        logicalType: number
        required: true
        logicalTypeOptions: {minimum: 0}
      - name: total
        logicalType: number
        required: true
        customProperties:
          - {property: definition, value: "What the customer owes for the goods, with tax and without postage."}
          - {property: unit, value: euros}
          - {property: derivation, value: subtotal - discount}
      - name: coupon
        logicalType: string
        logicalTypeOptions: {maxLength: 20}

    quality:
      # On each record.
      - id: discount_needs_coupon
        type: custom
        engine: cel
        implementation: discount == 0 || has(this.coupon)
      - id: retail_quantities
        description: A bulk order is forwarded, with a warning.
        type: custom
        engine: cel
        implementation: lines.all(line, line.quantity <= 50)
        severity: warning

      # Over a window, as alerts. These catch data that is valid and wrong.
      - id: typical_total
        description: Fails when one channel starts to send cents.
        type: custom
        engine: gateway
        implementation: {check: quantile, field: total, q: 0.5, baseline: 60, band: 30%, by: channel}
      - id: cancellations
        type: custom
        engine: gateway
        implementation: {check: share, field: status, value: cancelled, between: [0%, 20%]}
      - id: weekly_rhythm
        type: custom
        engine: gateway
        implementation: {check: volume, window: 1h, band: 50%}

      # In the producer's CI: `gateway validate --golden`.
      - id: agreed_totals
        type: custom
        engine: gateway
        implementation: {check: golden, file: orders.golden.csv, key: [order_id, status]}

      # On the landed data: `gateway audit`.
      - id: packed_orders_were_paid
        type: sql
        query: |
          SELECT count(*) FROM {object}
          WHERE status = 'packed'
            AND order_id NOT IN (SELECT order_id FROM {object} WHERE status = 'paid')
        mustBe: 0

slaProperties:
  - {property: latency, value: 10, unit: m, element: orders.changed_at}
  - {property: frequency, value: 15, unit: m}
  - {property: errorRate, value: 5, unit: percent}

customProperties:
  - property: consumers
    value:
      - team: accounting
        contact: accounting@example.com
        codeowner: "@example/accounting"
        groups: [revenue-report]
        reads: [order_id, status, changed_at, total]
      - team: warehouse
        contact: "#warehouse-systems"
        codeowner: "@example/warehouse"
        groups: [pick-lists]
        reads: [order_id, status, lines]
  - property: changePolicy
    value:
      deprecationWindow: 6w
      compatibility: full-transitive
      errorBudget: {objective: 99%, window: 30d}
