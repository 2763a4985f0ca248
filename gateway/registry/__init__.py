"""Fetches schemas from a registry."""
