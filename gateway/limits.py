"""Defines the bounds on the work that one record or file can cause. Each is far above real use."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    record_bytes: int = 16 * 1024 * 1024
    nesting: int = 200
    """The parsers have ceilings of their own: 200 for JSON and 100 for Protobuf."""
    items: int = 1_000_000
    """Array elements and map entries in one record."""
    decimal_digits: int = 1000
    """Digits of a decimal, and the size of its exponent."""
    cel_steps: int = 1_000_000
    """Rounds of CEL's loops (`all`, `map`, ...) for one rule on one record."""
    violations: int = 100
    registry_lookups_per_second: int = 10
    contract_bytes: int = 4 * 1024 * 1024
    yaml_nodes: int = 500_000
    """Nodes of a YAML file once its aliases are expanded."""


DEFAULT_LIMITS = Limits()

# Python refuses to print an int of over 4,300 digits, and a product has twice those of its factors.
MOST_DECIMAL_DIGITS = 2000
