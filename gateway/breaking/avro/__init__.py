"""Changes to Avro schemas."""
