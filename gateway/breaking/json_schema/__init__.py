"""Checks changes to JSON Schemas."""
