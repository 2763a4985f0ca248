"""The fault suite. docs/delivery.md describes it."""
