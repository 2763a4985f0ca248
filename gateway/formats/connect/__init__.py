"""Reads Kafka Connect's types, and Debezium's, which any of the three formats can carry."""
