"""JSON documents and JSON Schema."""
