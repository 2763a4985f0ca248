"""Guarantees are promises about many records. `kinds` has a module for each kind."""
