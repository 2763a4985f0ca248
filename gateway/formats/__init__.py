"""Reads and writes the wire formats and their schemas."""
