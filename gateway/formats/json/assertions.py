"""The keywords that hold no schema, each in the one spelling that its draft's meta-schema allows."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from gateway.formats.documents import shown
from gateway.formats.json.drafts import Draft

TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_MOST_DIGITS = 400  # More than a double has, and few enough for quick arithmetic.


class MisfitError(ValueError):
    """A keyword's value says nothing that can be checked. The message says what it must be."""


def _types(value: Any) -> Any:
    names = ["null" if each is None else each for each in (value if isinstance(value, list) else [value])]
    if not names or not all(each in TYPES for each in names):
        raise MisfitError(f"one or more of {', '.join(TYPES)}")
    return list(dict.fromkeys(names)) if isinstance(value, list) else value


def _number(value: Any) -> Any:
    if type(value) not in (int, Decimal) or abs(Decimal(value).adjusted()) > _MOST_DIGITS:
        raise MisfitError("a number")
    return value


def _divisor(value: Any) -> Any:
    if _number(value) <= 0:
        raise MisfitError("a number above 0")
    return value


def _count(value: Any) -> int:
    if _number(value) < 0 or value != int(value):
        raise MisfitError("a whole number, from 0")
    return min(int(value), 2**63 - 1)


def names(value: Any) -> list[str]:
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        raise MisfitError("a list of names")
    return list(dict.fromkeys(value))


def of_type(kind: type, expected: str) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if not isinstance(value, kind):
            raise MisfitError(expected)
        return value

    return checked


def _names_by_name(value: Any) -> dict[str, list[str]]:
    return {name: names(each) for name, each in of_type(dict, "an object")(value).items()}


def _values(value: Any) -> list[Any]:
    return list({repr(each): each for each in of_type(list, "a list")(value)}.values())


_COUNTS = (f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains"))
_READERS: dict[str, Callable[[Any], Any]] = {
    "type": _types,
    "enum": _values,
    "const": lambda value: value,
    "required": names,
    "dependentRequired": _names_by_name,
    "multipleOf": _divisor,
    "uniqueItems": of_type(bool, "true or false"),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _number),
    **dict.fromkeys(_COUNTS, _count),
}
ASSERTIONS = frozenset(_READERS)


def restated(keyword: str, schema: dict[str, Any], draft: Draft) -> dict[str, Any]:
    """Gives keywords that say what this one of `schema` does. Raises MisfitError."""
    value = schema[keyword]
    if keyword.startswith("exclusive"):
        bound = keyword.removeprefix("exclusive").lower()
        if value is False or (value is True and bound not in schema):
            return {}
        limit = _number(schema[bound] if value is True else value)
        return {"allOf": [{bound: limit, keyword: True}]} if draft is Draft.V4 else {keyword: limit}
    value = _READERS[keyword](value)
    if value == [] and keyword in ("required", "enum"):
        return {} if keyword == "required" else {"allOf": [{"not": {}}]}
    return {keyword: value}


def complaint(keyword: str, value: Any, error: MisfitError) -> str:
    return f'"{keyword}" is {shown(value)}, and must be {error}'
