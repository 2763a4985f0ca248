# Someone else's chart, with the gateway as a sidecar. The tests copy the gateway's chart into charts/.
apiVersion: v2
name: shop
version: 1.0.0
dependencies:
  - {name: kafka-contract-gateway, version: 0.1.0, alias: gateway, repository: "file://../../../helm"}
