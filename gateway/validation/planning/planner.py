"""Makes the plan for one contract and one writer's schema."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from gateway.binding.attributes import is_attribute
from gateway.binding.fields import BoundField
from gateway.binding.record import RecordBinding
from gateway.contract.model import Field, LogicalType, Stream
from gateway.formats.shapes import Shape
from gateway.formats.source import Format
from gateway.keys.definitions import KeyDefinition, key_definitions
from gateway.limits import Limits
from gateway.validation.plan import KeyRule, Plan, Steps
from gateway.validation.planning.counts import bind_counts
from gateway.validation.planning.expressions import bind_expressions, fields_read
from gateway.validation.planning.fields import field_checks
from gateway.validation.planning.times import time_rules


def make_plan(
    stream: Stream,
    expected: Shape | None,
    written: Shape,
    format: Format,
    limits: Limits,
    encrypted_tags: frozenset[str] = frozenset(),
) -> Plan:
    """Makes the plan, from the record's type in the contract's schema file and in the writer's schema."""
    record = RecordBinding(
        stream,
        expected,
        written,
        limits,
        fixed_point=format is Format.AVRO,
        loose=format is Format.JSON,
        encrypted_tags=encrypted_tags,
    )
    checks = tuple(field_checks(record))
    steps, skipped = _steps(record, stream)
    steps = Steps(checks + steps.rules, steps.keys, tuple(bind_counts(record, steps.keys)))
    without_row = Steps()
    if record.envelope.may_lack_row and record.attributes:
        without_row, _ = _steps(record, _of_the_envelope(stream))
    names = () if format is Format.JSON else record.envelope.markers(written.members)
    markers = {name: path[0] for name in names if (path := record.read(name))}
    payload = _payload(record, written)
    for bound in filter(None, (record.root, record.attributes, payload)):
        bound.freeze()
    unenforced = (
        *(
            f"value rules of the encrypted field {bound.path}"
            for bound in record.root.walk()
            if bound.encrypted
        ),
        *(f"the rule {name}, which reads an encrypted field" for name in skipped),
    )
    return Plan(record, format, written, payload, markers, steps, without_row, unenforced)


def _steps(record: RecordBinding, stream: Stream) -> tuple[Steps, list[str]]:
    expressions, skipped = bind_expressions(record, stream)
    return Steps((*expressions, *time_rules(record, stream)), tuple(_keys(record, stream))), skipped


def _keys(record: RecordBinding, stream: Stream) -> Iterator[KeyRule]:
    for definition in key_definitions(stream):
        paths = []
        for name in filter(None, (*definition.fields, definition.ordered_field)):
            if not (path := record.read(name)) or path[-1].encrypted:
                break
            path[-1].read_whole()
            paths.append(path)
        else:
            ordered = paths.pop() if definition.ordered_field else None
            unique = (
                key for key in stream.enforced_keys if KeyDefinition.of(stream, key.fields) == definition
            )
            yield KeyRule(definition, tuple(paths), ordered, tuple(unique))


def _of_the_envelope(stream: Stream) -> Stream:
    """Gives the stream with only the rules that read nothing but the envelope."""

    def only_attributes(paths: Collection[str]) -> bool:
        return bool(paths) and all(map(is_attribute, paths))

    order, moment = stream.ordered_by, stream.event_time
    kept = {
        "fields": (),
        "guarantees": (),
        "expressions": tuple(rule for rule in stream.expressions if only_attributes(fields_read(rule.text))),
        "unique_keys": tuple(key for key in stream.unique_keys if only_attributes(key.fields)),
        "ordered_by": order if order and only_attributes((*order.key, order.field)) else None,
        "event_time": moment if moment and is_attribute(moment) else None,
    }
    return stream.model_copy(update=kept)


def _payload(record: RecordBinding, written: Shape) -> BoundField | None:
    """Binds the fields whose types alone are checked, and gives the bound field that holds all the others."""
    stream = record.stream
    record.root.bind_declared()
    if record.attributes:
        _complete(record.attributes)
    if not record.envelope.row:
        is_wanted = stream.fields or record.fields_read or stream.unlisted_fields != "allow"
        return record.root if is_wanted else None
    declared = Field(name="", wire_name="", place=stream.place, type=LogicalType.OBJECT)
    envelope = record.attributes or BoundField("", "", declared, None, record.envelope.content_shape(written))
    envelope.add_member(record.root)
    return envelope


def _complete(attribute: BoundField) -> None:
    """Binds all that is in the attributes that are read whole. No other's type is checked."""
    if attribute.whole:
        attribute.bind_declared()
    for inner in filter(None, (*attribute.members.values(), attribute.items)):
        _complete(inner)
