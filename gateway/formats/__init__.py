"""Wire formats and their schemas."""
