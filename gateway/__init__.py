"""Data contracts for Kafka."""
