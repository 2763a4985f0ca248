"""Checks changes to Avro schemas."""
