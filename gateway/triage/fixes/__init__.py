"""Fixes repair dead letters: their file, their expressions, and the search for the ones to suggest."""
