"""The checks that a contract can put on one field: how each is written, worded and compared.

The condition that a kind puts on a value is in `validation/planning/conditions.py`, since it depends on
the type that the writer's schema gives the field.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from gateway.contract.strictness import Shift, of_accepted, of_ceiling, of_floor
from gateway.contract.terms import Rule, Scalar
from gateway.violations import Code
from gateway.wording import literal

if TYPE_CHECKING:
    from gateway.contract.nodes import Node


class Traits(NamedTuple):
    """The facts that the gateway needs about one kind of check."""

    code: Code
    """The code of its violations."""
    phrase: str | Callable[[Any], str]
    """The words that follow the field's name. `{}` stands for the check's value."""
    compare: Callable[[Any, Any], Shift] | None = None
    """Tells `breaking` whether a new value accepts less or more. Without it, a change may do either."""
    read: Callable[[Node], Any] | None = None
    """Reads the value from the custom property of the kind's name, where ODCS has no key for the check."""


def value_set(values: Iterable[Scalar]) -> dict[Hashable, Scalar]:
    """Returns the values by a key under which true is not 1."""
    return {(isinstance(value, bool), value): value for value in values}


def _listed(values: Iterable[Scalar]) -> str:
    return ", ".join(map(literal, values))


def _compare_allowed(old: Iterable[Scalar], new: Iterable[Scalar]) -> Shift:
    return of_accepted(value_set(old).keys(), value_set(new).keys())


def _compare_steps(old: Decimal, new: Decimal) -> Shift:
    def divides(step: Decimal, multiple: Decimal) -> bool:
        ratio = multiple / step
        return ratio == ratio.to_integral_value()

    return Shift.TIGHTER if divides(old, new) else Shift.LOOSER if divides(new, old) else Shift.EITHER


def _compare_digits(old: tuple[int, int], new: tuple[int, int]) -> Shift:
    (old_digits, old_scale), (new_digits, new_scale) = old, new
    return of_ceiling(old_scale, new_scale) | of_ceiling(old_digits - old_scale, new_digits - new_scale)


def _read_digits(node: Node) -> tuple[int, int] | None:
    if not node.require("precision"):
        return None
    node.allow_only(("precision", "scale"))
    precision, scale = node["precision"].count() or 0, node["scale"].count() or 0
    if not max(scale, 1) <= precision <= 1000:
        node.refuse(f"a decimal's precision, here {precision}, must be 1 to 1000 and at least its scale")
        return None
    return precision, scale


class CheckKind(StrEnum):
    """A kind of check, by its key in a contract. The comments say what `Check.value` holds."""

    traits: Traits

    def __new__(cls, key: str, *traits: Any) -> CheckKind:
        kind = str.__new__(cls, key)
        kind._value_, kind.traits = key, Traits(*traits)
        return kind

    # None.
    REQUIRED = "required", Code.REQUIRED, "is present and not null"
    # A tuple of Scalar, in which None stands for null.
    MISSING = (
        "missingValues",
        Code.REQUIRED,
        lambda values: f"is none of {_listed(values)}",
        lambda old, new: _compare_allowed(old, new).reversed,
    )
    ALLOWED = "validValues", Code.ENUM, lambda values: f"is one of {_listed(values)}", _compare_allowed
    # Text. A format is `email`, `i32`, or for a date or time a pattern such as `yyyy-MM-dd`.
    PATTERN = "pattern", Code.PATTERN, "matches {}"
    FORMAT = "format", Code.FORMAT, "has the format {}"
    # Whether the value carries a zone.
    TIME_ZONE = "timezone", Code.FORMAT, lambda has: "has a time zone" if has else "has no time zone"
    # A Decimal. A bound on a date, time or timestamp is a date, a time or an aware datetime.
    MINIMUM = "minimum", Code.RANGE, "is at least {}"
    MAXIMUM = "maximum", Code.RANGE, "is at most {}"
    EXCLUSIVE_MINIMUM = "exclusiveMinimum", Code.RANGE, "is more than {}"
    EXCLUSIVE_MAXIMUM = "exclusiveMaximum", Code.RANGE, "is less than {}"
    MULTIPLE_OF = "multipleOf", Code.RANGE, "is a multiple of {}", _compare_steps
    # The precision and scale of a SQL DECIMAL.
    DIGITS = (
        "digits",
        Code.RANGE,
        "has at most {0[0]} digits, {0[1]} of them after the point",
        _compare_digits,
        _read_digits,
    )
    # An int.
    MIN_LENGTH = "minLength", Code.LENGTH, "has a length of at least {}", of_floor
    MAX_LENGTH = "maxLength", Code.LENGTH, "has a length of at most {}", of_ceiling
    MIN_ITEMS = "minItems", Code.LENGTH, "has {} or more items", of_floor
    MAX_ITEMS = "maxItems", Code.LENGTH, "has {} or fewer items", of_ceiling
    MIN_PROPERTIES = "minProperties", Code.LENGTH, "has {} or more members", of_floor
    MAX_PROPERTIES = "maxProperties", Code.LENGTH, "has {} or fewer members", of_ceiling
    # True.
    UNIQUE_ITEMS = "uniqueItems", Code.LENGTH, "has no item twice"
    NORMALIZED = "normalized", Code.RANGE, "is a vector of length 1"

    @property
    def code(self) -> Code:
        return self.traits.code


CUSTOM_CHECKS = {kind: kind.traits.read for kind in CheckKind if kind.traits.read}
"""The reader of each kind that is written as a custom property."""


class Check(Rule):
    """One test of one field's value."""

    kind: CheckKind
    value: Any = None

    def phrase(self) -> str:
        """Words the check, to follow the field's name."""
        words = self.kind.traits.phrase
        return words.format(self.value) if isinstance(words, str) else words(self.value)
