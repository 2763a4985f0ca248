"""Fixtures for the real broker and registry."""
