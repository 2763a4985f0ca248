"""Schemas from a registry."""
