"""Reading, grouping and replaying dead letters."""
