"""Finds where a contract and its schema file disagree."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.authoring.bound_fields import bound_fields
from gateway.binding.declared_types import declared_kind, satisfies
from gateway.binding.fields import BoundField
from gateway.binding.record import RecordBinding
from gateway.contract.checks import CheckKind
from gateway.contract.model import Field
from gateway.findings import Finding
from gateway.formats.shapes import Kind, Shape
from gateway.violations import Severity
from gateway.wording import did_you_mean, quoted

_UNLISTED = {"allow": Severity.INFO, "warn": Severity.WARNING, "reject": Severity.ERROR}
_NAMES_SHOWN = 10
_INNER_PARTS = {Kind.ARRAY: "its `items`", Kind.MAP: "its `map.value`", Kind.RECORD: "one of its fields"}


def disagreements(binding: RecordBinding) -> Iterator[Finding]:
    schema_file = binding.stream.schema_file
    if schema_file is None or binding.root.expected is None:
        return
    for field, bound, parent in bound_fields(binding.root):
        if bound.expected is not None:
            yield from _compare(field, bound, bound.expected, schema_file.name)
        elif field.name and parent.expected and _lists_members(parent.expected):
            yield _absent(field, bound, parent.expected, schema_file.name)
    yield from _unlisted(binding, schema_file.name)


def values_listed_for_containers(binding: RecordBinding) -> Iterator[Finding]:
    """Finds lists of allowed values on containers.

    No array, map or object equals a listed value, so the rule would reject every record.
    """
    for field, bound, _ in bound_fields(binding.root):
        for check in field.checks:
            if check.kind is CheckKind.ALLOWED and (where := _INNER_PARTS.get(bound.shape.kind)):
                message = (
                    f"{bound.path} holds other values, so it never equals a listed one; list them on {where}"
                )
                yield Finding("FIELD_TYPE", message, check.place)


def _lists_members(shape: Shape) -> bool:
    """Tells whether a shape names its members, unlike a map or a JSON object of which its schema says
    nothing.
    """
    options = shape.options or (shape,)
    if any(option.kind in (Kind.MAP, Kind.ANY) or (option.open and not option.members) for option in options):
        return False
    return any(option.kind is Kind.RECORD for option in options)


def _absent(field: Field, bound: BoundField, record: Shape, file: str) -> Finding:
    options = record.options or (record,)
    hint = did_you_mean(field.wire_name, (name for option in options for name in option.members))
    message = f"{file} has no field {quoted(field.wire_name)}"
    message += f" for {bound.path}" if bound.path != field.wire_name else ""
    message += hint or "; add it there, or remove it from the contract"
    # An open JSON object can hold it all the same.
    severity = Severity.WARNING if any(option.open for option in options) else Severity.ERROR
    return Finding("FIELD_NOT_IN_SCHEMA", message, field.place, severity)


def _compare(field: Field, bound: BoundField, shape: Shape, file: str) -> Iterator[Finding]:
    if not satisfies(field, shape):
        what = bound.path if field.name else f"each element of {bound.path}"
        message = f"{what} is {field.type or declared_kind(field)} in the contract and {shape} in {file}"
        yield Finding("TYPE_MISMATCH", message, field.place)
        return
    for check in field.checks:
        if check.kind is CheckKind.ALLOWED and shape.kind is Kind.ENUM:
            for value in check.value:
                if isinstance(value, str) and value not in shape.symbols:
                    message = f"{bound.path} allows {quoted(value)}, which the enum {shape} in {file} lacks"
                    yield Finding("ENUM_MISMATCH", message + did_you_mean(value, shape.symbols), check.place)
        elif check.kind is CheckKind.TIME_ZONE and check.value and shape.local:
            message = f"{bound.path} must have a time zone, and {shape} in {file} never has one"
            yield Finding("TYPE_MISMATCH", message, check.place)
        elif check.kind is CheckKind.DIGITS and (shape.scale or 0) > check.value[1]:
            places = f"{check.value[1]} decimal places in the contract and {shape.scale} in {file}"
            message = f"{bound.path} has {places}"
            yield Finding("SCHEMA_IS_LOOSER", message, check.place, Severity.WARNING)
        elif check.kind is CheckKind.REQUIRED and check.blocks and _nullable_by_choice(bound, shape):
            message = f"{bound.path} is required, and {file} lets a producer leave it null"
            yield Finding("SCHEMA_IS_LOOSER", message, check.place, Severity.WARNING)


def _nullable_by_choice(bound: BoundField, shape: Shape) -> bool:
    """Tells whether the schema needlessly lets the field be null.

    In Protobuf, a field that can be unset is the only way to have `required` checked.
    """
    member = bound.expected_member
    return shape.nullable and shape.kind is not Kind.ANY and member is not None and member.number is None


def _unlisted(binding: RecordBinding, file: str) -> Iterator[Finding]:
    stream = binding.stream
    members = [binding.root.bind(name) for name in binding.root.member_names()]
    listed = {bound.expected_member for bound in members if bound and bound.declared} | {None}
    names = [bound.name for bound in members if bound and bound.expected_member not in listed]
    if names:
        shown = ", ".join(names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
        message = f"{file} has fields that the contract does not list: {shown}"
        place = stream.place_of("schemaFile" if stream.unlisted_fields == "allow" else "unlistedFields")
        yield Finding("UNLISTED_FIELDS", message, place, _UNLISTED[stream.unlisted_fields])
