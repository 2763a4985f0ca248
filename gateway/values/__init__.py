"""Converts, compares, matches and quotes single values."""
