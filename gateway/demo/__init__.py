"""The whole system on an embedded broker and registry."""
