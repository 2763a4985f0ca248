apiVersion: v2
name: kafka-contract-gateway
description: Checks Kafka records against data contracts, as a Deployment or as a sidecar.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.29.0-0"
keywords: [kafka, data-contracts, dead-letter-queue]
