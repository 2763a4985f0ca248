"""Reads a contract's change policy, with its defaults."""

from __future__ import annotations

from datetime import timedelta

from gateway.breaking.comparison import Compatibility
from gateway.contract.model import Contract


def deprecation_window(contract: Contract) -> timedelta:
    return contract.change_policy.deprecation_window or timedelta()


def compatibility_of(contract: Contract) -> Compatibility:
    return Compatibility(contract.change_policy.compatibility or Compatibility.FULL_TRANSITIVE)


def strictest(first: Compatibility, second: Compatibility) -> Compatibility:
    """Returns the mode that checks whatever either does."""
    modes = [mode for mode in (first, second) if mode is not Compatibility.NONE]
    ways = {way for mode in modes for way in mode.directions}
    stem = "full" if len(ways) == 2 else next(iter(ways), "none")
    return Compatibility(stem + ("-transitive" if any(mode.is_transitive for mode in modes) else ""))
