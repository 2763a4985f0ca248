"""Which changes to schemas and contracts break someone."""
