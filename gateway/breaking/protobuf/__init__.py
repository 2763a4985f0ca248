"""Checks changes to Protobuf schemas."""
