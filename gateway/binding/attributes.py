"""An envelope's attributes, which rules name as the members of a field called `envelope`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gateway.binding.fields import BoundField
from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import Field, LogicalType, Stream
from gateway.formats.shapes import MICROSECOND, MILLISECOND, NANOSECOND
from gateway.wire.envelopes import envelope_named

ENVELOPE = "envelope"
_UNITS = {"ms": MILLISECOND, "us": MICROSECOND, "ns": NANOSECOND}


def envelope_field(stream: Stream) -> Field:
    def field(written: str, described: Any) -> Field:
        name = written.removesuffix("!")
        # No code is written for an attribute's checks. This one tells CEL that it is never null.
        checks = (Check(name=name, place=stream.place, kind=CheckKind.REQUIRED),) if name != written else ()
        more: dict[str, Any] = {"type": described}
        if described == "row":
            rows = tuple(map(_unchecked, stream.fields))
            more = {"type": LogicalType.OBJECT, "physical_type": "json", "fields": rows}
        elif isinstance(described, Mapping):
            members = tuple(field(*each) for each in described.items() if each[0] != "*")
            more = {"type": LogicalType.OBJECT, "fields": members, "any_members": "*" in described}
        elif described in _UNITS:
            more = {"type": LogicalType.INTEGER, "unit": described}
        return Field(name=name, wire_name=name, place=stream.place, checks=checks, **more)

    return field(f"{ENVELOPE}!", envelope_named(stream.envelope).attributes)


def is_attribute(path: str) -> bool:
    return path.partition(".")[0] == ENVELOPE


def time_unit(bound: BoundField) -> int | None:
    """Gives the unit of an attribute that is a number to CEL and a time to `eventTime`, such as `ts_ms`."""
    return _UNITS.get(bound.declared.unit or "") if bound.declared and is_attribute(bound.path) else None


def _unchecked(field: Field) -> Field:
    """Gives the field without its checks: an old row may lack all but its key, or be the faulty one."""
    formats = tuple(check for check in field.checks if check.kind is CheckKind.FORMAT)
    inner = {"fields": tuple(map(_unchecked, field.fields)), "items": field.items and _unchecked(field.items)}
    return field.model_copy(update={"checks": formats, **inner})
