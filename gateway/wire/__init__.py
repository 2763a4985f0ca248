"""Reads how a record travels: the framing that names its schema, and the envelope around its row."""
