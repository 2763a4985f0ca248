"""Reads and writes Avro schemas and binary encoding."""
