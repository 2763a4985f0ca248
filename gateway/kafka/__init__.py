"""The only user of the Kafka client."""
