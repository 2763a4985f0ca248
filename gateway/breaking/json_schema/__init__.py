"""Changes to JSON Schemas."""
