"""Schemas from a Confluent-compatible registry."""
