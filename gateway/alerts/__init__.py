"""Derives Prometheus rules and the dashboard from contracts."""
