"""Defines the errors with which a decoder gives up on a record. The validator turns each into a violation."""

from __future__ import annotations

from gateway.limits import Limits


class MalformedError(ValueError):
    """The bytes are not valid in their format. The message never quotes them."""

    def __init__(self, reason: str, position: int | None = None) -> None:
        super().__init__(reason if position is None else f"{reason}, at byte {position}")


class LimitError(ValueError):
    """The record may be valid, and is past one of `Limits`."""

    def __init__(self, name: str, limit: int) -> None:
        super().__init__(f"{_PAST[name].format(limit)} (the limit `{name}`)")

    @classmethod
    def past(cls, limits: Limits, name: str) -> LimitError:
        return cls(name, getattr(limits, name))


_PAST = {
    "record_bytes": "it is larger than {:,} bytes",
    "nesting": "it is nested more than {:,} deep",
    "items": "it has more than {:,} items",
    "decimal_digits": "a number in it spans more than {:,} digits",
    "violations": "it has more than {:,} violations, and the rest are not listed",
}
