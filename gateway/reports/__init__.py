"""Turns findings into lines of text, for people and for CI systems."""
