"""A contract's SQL rules, run in DuckDB."""
