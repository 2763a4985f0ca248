"""Walks two versions of a contract side by side, and yields the pairs that the rules look at."""
