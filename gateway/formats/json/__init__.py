"""Reads and writes JSON documents and JSON Schema."""
