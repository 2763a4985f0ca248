"""Works out how far a contract's version rose, and which one a change needs."""

from __future__ import annotations

import re

from gateway.breaking.rules import Level
from gateway.contract.model import Contract

_VERSION = re.compile(r"[vV]?([0-9]{1,9})(?![0-9])(?:\.([0-9]{1,9}))?(?:\.([0-9]{1,9}))?(.*)", re.DOTALL)


def major_in(version: str) -> int | None:
    parts = _VERSION.fullmatch(version)
    return int(parts[1]) if parts else None


def rise(old: Contract, new: Contract) -> Level | None:
    """Returns the largest change that the new version allows. None where it fell."""
    before, after = _numbers(old), _numbers(new)
    if not old.version or not new.version:  # Then only a major change has a number to raise.
        return None if after[0] < before[0] else Level.MAJOR if after[0] > before[0] else Level.MINOR
    for level, was, now in zip((Level.MAJOR, Level.MINOR, Level.PATCH), before, after, strict=True):
        if was != now:
            return level if now > was else None
    return Level.NONE if _suffix(old) == _suffix(new) else Level.PATCH


def next_version(old: Contract, level: Level) -> str:
    major, minor, patch = _numbers(old)
    if level is Level.MAJOR:
        return f"{major + 1}.0.0"
    return f"{major}.{minor + 1}.0" if level is Level.MINOR else f"{major}.{minor}.{patch + 1}"


def _numbers(contract: Contract) -> tuple[int, int, int]:
    parts = _VERSION.fullmatch(contract.version)
    return contract.major or 0, int((parts and parts[2]) or 0), int((parts and parts[3]) or 0)


def _suffix(contract: Contract) -> str:
    """Returns what follows the version's numbers, such as `-rc.1`."""
    parts = _VERSION.fullmatch(contract.version)
    return parts[4] if parts else contract.version
