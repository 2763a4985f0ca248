"""The tools for writing rules as Python code."""
