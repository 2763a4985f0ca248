"""Defines what can be wrong with one record."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


_ERROR = Severity.ERROR  # Looking up a member costs more than the rest of `first_error`.


class Code(StrEnum):
    FRAMING = "framing"
    UNKNOWN_SCHEMA = "unknown_schema"
    WRONG_SUBJECT = "wrong_subject"
    MALFORMED = "malformed"
    SCHEMA = "schema"
    LIMIT = "limit"
    TYPE = "type"
    REQUIRED = "required"
    ENUM = "enum"
    PATTERN = "pattern"
    FORMAT = "format"
    RANGE = "range"
    LENGTH = "length"
    EXPRESSION = "expression"
    DUPLICATE = "duplicate"
    OUT_OF_ORDER = "out_of_order"
    LATE = "late"
    FUTURE = "future"
    TOMBSTONE = "tombstone"
    UNDELIVERABLE = "undeliverable"


# A tuple, since a frozen dataclass takes three times as long to build and a bad deploy makes millions.
class Violation(NamedTuple):
    """One rule that one record breaks."""

    code: Code
    rule: str
    field: str | None
    """Where, such as `items[2].sku`. It can hold map keys, which are payload text."""
    severity: Severity
    message: str
    declared_field: str = ""
    """`field` without indexes or map keys, such as `items.sku`: safe as a metric label."""

    @classmethod
    def of_record(cls, code: Code, message: str) -> Violation:
        """Returns an error of the record as a whole, named after its code."""
        return cls(code, code.value, None, Severity.ERROR, message)

    def as_json(self) -> dict[str, str | None]:
        return {
            "code": self.code.value,
            "rule": self.rule,
            "field": self.field,
            "severity": self.severity.value,
            "message": self.message,
        }

    def __str__(self) -> str:
        return ": ".join((self.code, self.field, self.message) if self.field else (self.code, self.message))


TOMBSTONE = Violation.of_record(Code.TOMBSTONE, "the value is null, and the contract rejects tombstones")


def first_error(violations: Iterable[Violation]) -> Violation | None:
    """Returns the violation that rejects the record, or None where all only warn."""
    for violation in violations:
        if violation.severity is _ERROR:
            return violation
    return None
