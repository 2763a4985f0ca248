"""`gateway init`: a first contract, from a schema, from records, or from another dialect."""
