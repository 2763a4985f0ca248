"""Defines what a contract says: one model, and a reader for each file dialect."""
