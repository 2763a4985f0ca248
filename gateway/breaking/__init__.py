"""Finds out which changes to schemas and contracts break someone."""
