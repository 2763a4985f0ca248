"""Prometheus rules and the dashboard, derived from contracts."""
