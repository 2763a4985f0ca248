"""The demo runs the whole system on an embedded broker and registry."""
