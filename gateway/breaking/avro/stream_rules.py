"""Finds changes that Avro resolves without complaint, and that alter what stored data means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, ClassVar

from gateway.breaking.avro import resolution
from gateway.breaking.rules import Breach, Category, rule
from gateway.errors import Span
from gateway.findings import Party
from gateway.formats.avro.model import Field, Type
from gateway.formats.documents import shown
from gateway.formats.source import Format
from gateway.violations import Severity

_STREAM = [Category.STREAM]
_DECIMALS = ("decimal", "org.apache.kafka.connect.data.Decimal")
_OLD_DATA = (Party.OLD_READERS, Party.STORED_DATA)


@dataclass(frozen=True, slots=True)
class TypePair:
    formats: ClassVar[tuple[Format, ...]] = (Format.AVRO,)
    old: Type
    new: Type
    element: str

    def changed(self, what: str, old: Any, new: Any, at: Span) -> Iterator[Breach]:
        if old != new:
            old, new = ("none" if value is None else shown(value) for value in (old, new))
            yield Breach(at, f"{self.element} changed its {what} from {old} to {new}", old, new)


@dataclass(frozen=True, slots=True)
class RecordHistory:
    formats: ClassVar[tuple[Format, ...]] = (Format.AVRO,)
    new: Type
    earlier: Sequence[tuple[str, Type | None]]
    """Labelled, newest first. The first is the baseline's; None where a version lacks the record."""

    @property
    def element(self) -> str:
        return self.new.name

    @property
    def old(self) -> Type | None:
        return self.earlier[0][1]

    def kept(self) -> Iterator[tuple[Field, Field]]:
        """Yields each field of the baseline that is still there, with its new self."""
        for new in self.new.fields.values():
            if self.old and (old := new.source_in(self.old)):
                yield old, new

    def changed(self, what: str, old: Field, new: Field, key: str) -> Iterator[Breach]:
        element = f"{self.element}.{old.name}"
        before, after = (
            shown(side.attributes[key]) if key in side.attributes else "none" for side in (old, new)
        )
        if old.attributes.get(key) != new.attributes.get(key) and before != after:
            message = f"{element} changed its {what} from {before} to {after}"
            yield Breach(new.span(key), message, before, after, element=element)


def reserved_in(record: Type | None) -> list[int | str]:
    return record.attributes.get("reserved", []) if record else []


def _logical_type(each: Type) -> Any:
    """Returns a type's logical type. Kafka Connect and Debezium name theirs in an attribute of their own."""
    return each.attributes.get("logicalType") or (None if each.name else each.attributes.get("connect.name"))


@rule(TypePair, _STREAM, "A value keeps its logical type, and so its unit of time.", fix=resolution.NEW_FIELD)
def avro_same_logical_type(pair: TypePair) -> Iterator[Breach]:
    old, new = _logical_type(pair.old), _logical_type(pair.new)
    if old != new:
        yield from pair.changed("logical type", old, new, pair.new.span("logicalType"))


@rule(
    TypePair,
    _STREAM,
    "A record, enum or fixed keeps its namespace, by which generated classes and subjects are named.",
    breaks=(Party.OLD_READERS, Party.NEW_READERS),
    fix="keep the namespace; Java's specific readers look a record's class up by its writer's full name",
    severity=Severity.WARNING,
)
def avro_same_namespace(pair: TypePair) -> Iterator[Breach]:
    (old, _, was), (new, _, now) = (side.name.rpartition(".") for side in (pair.old, pair.new))
    # One that inherits its namespace moves with the type around it, which is reported.
    written = any(
        "namespace" in each.attributes or "." in each.attributes.get("name", "")
        for each in (pair.old, pair.new)
        if each.name
    )
    if was == now and old != new and written:
        message = f"the namespace of {now} changed from {shown(old)} to {shown(new)}"
        yield Breach(pair.new.span("namespace"), message, pair.old.name, pair.new.name)


@rule(TypePair, _STREAM, "A decimal keeps its scale and precision.", fix=resolution.NEW_FIELD)
def avro_same_decimal(pair: TypePair) -> Iterator[Breach]:
    if _logical_type(pair.old) == _logical_type(pair.new) in _DECIMALS:
        for key in ("scale", "precision"):
            old, new = (_digits(side, key) for side in (pair.old, pair.new))
            yield from pair.changed(key, old, new, pair.new.span(key))


def _digits(decimal: Type, key: str) -> Any:
    """Returns a decimal's precision or scale. Kafka Connect writes the scale among parameters of its own."""
    parameters = decimal.attributes.get("connect.parameters")
    return decimal.attributes.get(key, parameters.get(key, 0) if isinstance(parameters, dict) else 0)


@rule(
    RecordHistory,
    _STREAM,
    "A field keeps the `unit` attribute that it or its type has.",
    fix=resolution.NEW_FIELD,
)
def avro_same_unit(record: RecordHistory) -> Iterator[Breach]:
    for old, new in record.kept():
        if (before := _unit(old)) is not None:
            pair = TypePair(old.type, new.type, f"{record.element}.{old.name}")
            for breach in pair.changed("unit", before, _unit(new), new.span("unit")):
                yield Breach(breach.at, breach.message, breach.old, breach.new, element=pair.element)


def _unit(field: Field) -> Any:
    """Returns the unit that a field's logical type implies.

    Avro ignores a `logicalType` beside a field's type, but it still tells people the unit.
    """
    types = [field.type]
    for held in types:
        types += held.parts
    units = (each.attributes["unit"] for each in (field, *types) if "unit" in each.attributes)
    return next(units, field.attributes.get("logicalType"))


@rule(RecordHistory, _STREAM, "A field keeps its default.", fix="restore the old default")
def avro_field_same_default(record: RecordHistory) -> Iterator[Breach]:
    for old, new in record.kept():
        # Removing it in one commit and adding another in the next is a change too.
        earlier = (each.fields.get(old.name) if each else None for _, each in record.earlier)
        last = next(
            (each for each in takewhile(bool, earlier) if each and "default" in each.attributes), None
        )
        # A default that is not of its type never gave anyone a value, so it may be mended.
        if last and "default" in new.attributes and resolution.fits(last.attributes["default"], last.type):
            for breach in record.changed("default", last, new, "default"):
                mended = _suits_all_versions(new) and not _suits_all_versions(last)
                yield replace(breach, severity=Severity.WARNING) if mended else breach


def _suits_all_versions(field: Field) -> bool:
    """Tells whether every version of Avro accepts the field's default.

    Until Avro 1.12, a union's default had to be of its first branch.
    """
    return any(resolution.fits(field.attributes["default"], each) for each in field.type.branches[:1])


@rule(TypePair, _STREAM, "An enum keeps its default.", fix="restore the old default")
def avro_enum_same_default(pair: TypePair) -> Iterator[Breach]:
    old, new = (side.attributes.get("default") for side in (pair.old, pair.new))
    if pair.old.kind == pair.new.kind == "enum" and resolution.fits(old, pair.old) and new and old != new:
        yield from pair.changed("enum default", old, new, pair.new.span("default"))


@rule(
    RecordHistory,
    _STREAM,
    "A retired field name does not return with another type or unit, nor a `reserved` one at all.",
    fix="choose a name that was never used",
)
def avro_field_no_reuse_name(record: RecordHistory) -> Iterator[Breach]:
    for name, field in record.new.fields.items():
        element = f"{record.element}.{name}"
        if name in reserved_in(record.new):
            message = f"the name of {element} is reserved"
            yield Breach(field.span("name"), message, "reserved", str(field), element=element)
        elif found := _retired(record, field):
            label, old = found
            message = (
                f"{element} was {_measure(old)} in {label}, was deleted, and returns as {_measure(field)}"
            )
            yield Breach(field.span("name"), message, str(old), str(field), element=element)


def _retired(record: RecordHistory, field: Field) -> tuple[str, Field] | None:
    later, was_absent = field, False
    for label, version in record.earlier:
        if (old := field.source_in(version) if version else None) is None:
            was_absent = True
        elif was_absent and (
            _non_null_types(old.type) != _non_null_types(later.type) or _unit(old) not in (None, _unit(later))
        ):
            return label, old
        else:
            later, was_absent = old, False
    return None


def _measure(field: Field) -> str:
    return f"{field.type} of {shown(unit)}" if (unit := _unit(field)) else str(field.type)


def _non_null_types(held: Type) -> set[str]:
    """Returns the types that a field can hold, other than null.

    A returning field needs a default, so it may well have become nullable.
    """
    return {f"{each} {_digits(each, 'scale')}" for each in held.branches if each.kind != "null"}


@rule(RecordHistory, _STREAM, "A field keeps its `field-id`.", fix="restore the old field-id")
def avro_field_same_id(record: RecordHistory) -> Iterator[Breach]:
    for old, new in record.kept():
        if old.id is not None:
            yield from record.changed("field-id", old, new, "field-id")


@rule(
    RecordHistory,
    _STREAM,
    "A deleted field's id and name are `reserved`, where it had a `field-id` or its record has that list.",
    breaks=_OLD_DATA,
)
def avro_field_no_delete_unless_reserved(record: RecordHistory) -> Iterator[Breach]:
    kept = [old for old, _ in record.kept()]
    reserved = reserved_in(record.new)
    for old in record.old.fields.values() if record.old else ():
        if old in kept or (old.id is None and not reserved_in(record.old)):
            continue
        if missing := [each for each in (old.id, old.name) if each is not None and each not in reserved]:
            unreserved = " or ".join(map(shown, missing))
            yield Breach(
                record.new.span("name"),
                f"field {record.element}.{old.name} was deleted without reserving {unreserved}",
                str(old),
                "deleted",
                f'add to the record:\n"reserved": [{", ".join(map(shown, reserved + missing))}]',
                element=f"{record.element}.{old.name}",
            )


@rule(RecordHistory, _STREAM, "A record's `reserved` ids and names stay reserved.", breaks=_OLD_DATA)
def avro_reserved_no_delete(record: RecordHistory) -> Iterator[Breach]:
    if lost := ", ".join(
        shown(each) for each in reserved_in(record.old) if each not in reserved_in(record.new)
    ):
        old, new = shown(reserved_in(record.old)), shown(reserved_in(record.new))
        message = f"record {record.element} no longer reserves {lost}"
        yield Breach(record.new.span("reserved"), message, old, new, f'put {lost} back in "reserved"')
