"""Finds the top-level fields that the contract does not list."""

from __future__ import annotations

from itertools import islice
from typing import Any

from gateway.binding.fields import BoundField
from gateway.contract.model import Stream
from gateway.formats.shapes import Member, Shape
from gateway.formats.source import Format
from gateway.violations import Code, Severity, Violation
from gateway.wording import printable


def unlisted_members(root: BoundField, record: Shape) -> list[Member]:
    listed = {bound.source_in(record) for bound in root.members.values() if bound.declared}
    return [member for member in record.members.values() if member not in listed]


def unlisted(stream: Stream, name: str, *, in_schema: bool) -> Violation:
    """Gives the violation for a field. A name that is in no schema is payload, and labels no metric."""
    severity = Severity.ERROR if stream.unlisted_fields == "reject" else Severity.WARNING
    message = "is not listed in the contract"
    return Violation(Code.SCHEMA, "unlistedFields", name, severity, message, name if in_schema else "")


def unlisted_in(
    stream: Stream, listed: frozenset[str], schema: Shape | None, most: int, document: dict[str, Any]
) -> list[Violation]:
    known = schema.members if schema else {}
    # In Protobuf, a field with its zero value is not on the wire.
    names = (
        name
        for name, value in document.items()
        if name not in listed and (value or stream.format != Format.PROTOBUF)
    )
    return [
        unlisted(stream, printable(str(name)[:100]), in_schema=name in known)
        for name in islice(names, most + 1)
    ]
