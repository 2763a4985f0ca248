"""Promises about many records: what is counted for each, and what the counts must satisfy."""
