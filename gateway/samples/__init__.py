"""Reads records from files, typed rows, and golden examples."""
