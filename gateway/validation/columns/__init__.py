"""The column back end: it checks a batch of Avro or Protobuf records a field at a time, with NumPy.

It only accepts. Of each record it says "passes" or "ask the validator", so whatever is unusual may be left to
the generated validator, and the one error that matters is a false pass.
"""
