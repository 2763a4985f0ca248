"""A record goes in and its violations come out. Nothing here does I/O."""
