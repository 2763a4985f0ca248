"""A read-only web page for contracts and their dead letters."""
