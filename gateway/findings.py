"""What `lint` and `breaking` can find wrong with a file."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.errors import Place
from gateway.violations import Severity


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    message: str
    place: Place | None
    """None where the file was deleted."""
    severity: Severity = Severity.ERROR
    end: tuple[int, int] | None = None
    """The last line and column, where they are known."""
