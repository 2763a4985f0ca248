"""Helps with writing a contract: lint, explain, init."""
