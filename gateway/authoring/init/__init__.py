"""Writes a first contract for `gateway init`, from a schema, from records, or from another dialect."""
