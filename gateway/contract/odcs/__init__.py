"""The reader of the Open Data Contract Standard, which the other dialects are translated into."""
