"""Words the pieces of messages, the same way everywhere."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from decimal import Decimal


def printable(text: str) -> str:
    """Returns `text` on one line, with escapes for whatever a terminal or header could act on."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def quoted(text: str, limit: int = 60) -> str:
    """Returns `text` in double quotes, shortened to `limit` characters."""
    shown = text if len(text) <= limit else text[:limit] + "…"
    return '"' + printable(shown.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Returns a clause to end a message with, or nothing where no known name is close."""
    by_folded = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_folded, n=1)
    return f"; did you mean {quoted(by_folded[close[0]])}?" if close else ""


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: Decimal) -> str:
    return f"{(share * 100).normalize():f}%"


def literal(value: bool | int | Decimal | str | None) -> str:
    """Writes a contract's value as JSON would, with text shortened."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return quoted(value) if isinstance(value, str) else str(value)
