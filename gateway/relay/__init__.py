"""The sidecar: consume, judge, produce, commit."""
