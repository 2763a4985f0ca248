"""Writes code that decodes a payload strictly, checks its types, and builds the values that rules read."""
