"""Changes to Protobuf schemas."""
