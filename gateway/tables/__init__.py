"""Reads CSV files as people and spreadsheets save them: golden examples and reference tables."""
