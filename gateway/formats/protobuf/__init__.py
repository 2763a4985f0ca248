"""Reads and writes Protobuf schemas and messages."""
