"""A property's `logicalTypeOptions`, and values that are written for a field of some type."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from gateway.contract.checks import CheckKind
from gateway.contract.model import LogicalType
from gateway.contract.nodes import Node, as_number
from gateway.contract.terms import Scalar
from gateway.wording import quoted

_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_UTC_NAMES = ("UTC", "ETC/UTC", "Z")
_EXAMPLES = {
    LogicalType.DATE: "2024-01-31",
    LogicalType.TIME: "23:59:59",
    LogicalType.TIMESTAMP: "2024-01-31T23:59:59Z",
}


def read_options(
    options: Node, logical_type: LogicalType | None, zone: str | None
) -> Iterator[tuple[CheckKind, Any, Node]]:
    """Yields each option that is a check: its kind, its value and where it stands."""
    for key, node in options.entries().items():
        if key in _COUNTS:
            yield CheckKind(key), node.count(), node
        elif key in ("pattern", "format"):
            yield CheckKind(key), node.text(), node
        elif key in ("uniqueItems", "normalized"):
            yield CheckKind(key), node.flag() or None, node
        elif key == "timezone":
            yield CheckKind.TIME_ZONE, node.flag(), node
        elif key == "multipleOf":
            yield CheckKind.MULTIPLE_OF, _step(node), node
        elif key == "dimensions":
            yield CheckKind.MIN_ITEMS, node.count(), node
            yield CheckKind.MAX_ITEMS, node.count(), node
        elif key in _BOUNDS:
            # In ODCS 3.0, `exclusiveMinimum: true` is a flag on `minimum`.
            kind = _BOUNDS[key] if options[_BOUNDS[key]].value is True else key
            yield CheckKind(kind), _bound(node, logical_type, zone), node
        elif key in _BOUNDS.values() and not isinstance(node.value, bool):
            yield CheckKind(key), _bound(node, logical_type, zone), node


def is_zone(name: str) -> bool:
    try:
        return name.upper() in _UTC_NAMES or bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def read_zone(node: Node) -> str | None:
    name = node.text()
    if name is not None and not is_zone(name):
        node.refuse(f"{node.label} {quoted(name)} is not a time zone; write one like UTC or Europe/Paris")
        return None
    return "UTC" if name and name.upper() in _UTC_NAMES else name


def read_moment(node: Node, zone: tzinfo = UTC) -> datetime | None:
    """Reads a date or timestamp. Raises ValueError. A date stands for its midnight."""
    text = node.text()
    if text is None:
        return None
    moment = datetime.fromisoformat(text.upper())
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def field_value(node: Node, logical_type: LogicalType | None) -> Scalar:
    """Reads a value that is written for a field.

    The field's type decides what `1.10` is, so that forgotten or needless quotes reject no record.
    """
    value = node.scalar()
    if value is None:
        return None
    if logical_type is LogicalType.STRING:
        return node.written
    if logical_type is LogicalType.BOOLEAN:
        return node.flag()
    if logical_type in (LogicalType.INTEGER, LogicalType.NUMBER) and isinstance(value, str):
        number = as_number(value)
        return value if number is None else number
    return value


def _step(node: Node) -> Decimal | None:
    step = node.number()
    if step is not None and step <= 0:
        node.refuse(f"{node.label} is {step}, and must be more than 0")
        return None
    return step


def _bound(node: Node, logical_type: LogicalType | None, zone: str | None) -> Decimal | date | time | None:
    if logical_type is None or logical_type not in _EXAMPLES:
        return node.number()
    try:
        if logical_type is LogicalType.TIME:
            return time.fromisoformat(node.text() or "").replace(tzinfo=None)
        if logical_type is LogicalType.DATE and len(node.written) <= len("2024-01-31"):
            return date.fromisoformat(node.text() or "")
        return read_moment(node, ZoneInfo(zone) if zone else UTC)
    except ValueError:
        example = _EXAMPLES[logical_type]
        node.refuse(f"{node.label} is {quoted(node.written)}, and must be a {logical_type} like {example}")
        return None
