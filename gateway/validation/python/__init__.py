"""The Python back end: one generated function for a plan. It is the reference, and writes every message."""
