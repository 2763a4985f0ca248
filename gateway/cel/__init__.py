"""A compiler from the Common Expression Language to Python."""
