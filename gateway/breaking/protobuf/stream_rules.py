"""Finds what buf lets through, and data at rest cannot survive."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gateway.breaking.protobuf import field_rules
from gateway.breaking.protobuf.model import Message
from gateway.breaking.protobuf.pairs import EnumPair, FieldPair, FileInSchema
from gateway.breaking.rules import READERS_OF_OLD_DATA, Breach, Category, rule
from gateway.findings import Party
from gateway.violations import Severity

_STREAM = [Category.STREAM]
_RANGES = {"bool": (0, 2)} | {
    f"{kind}{bits}": (0, 2**bits) if kind in ("uint", "fixed") else (-(2 ** (bits - 1)), 2 ** (bits - 1))
    for kind in ("int", "uint", "sint", "fixed", "sfixed")
    for bits in (32, 64)
}


@rule(FileInSchema, _STREAM, "No schema is deleted.", fix="keep the schema for as long as its data is kept")
def schema_no_delete(pair: FileInSchema) -> Iterator[Breach]:
    """Finds deleted messages that may be a topic's schema.

    A top-level message that no other one holds may be what a topic carries.
    """
    gone = [
        old
        for old in pair.old_elements
        if isinstance(old, Message) and not old.parent and old.full_name not in pair.new_schema.all_messages
    ]
    if not gone:
        return
    if pair.new is None:
        message = f"schema {pair.old.name} was deleted"
        yield Breach(None, message, pair.old.name, "deleted", covered_by=("FILE_NO_DELETE",))
    elif pair.new.proto.package == pair.old.proto.package or not _only_repackaged(pair, gone):
        for old in gone:
            if not _is_used(old):
                yield Breach(
                    pair.new.span(),
                    f"message {old.full_name} was deleted or renamed, so its records cannot be read",
                    f"message {old.name}",
                    "deleted",
                    covered_by=("MESSAGE_NO_DELETE", "PACKAGE_MESSAGE_NO_DELETE"),
                    element=old.full_name,
                )
    else:
        message = f'the messages of {pair.old.name} left package "{pair.old.proto.package}"'
        old_name, new_name = pair.old.proto.package, pair.new.proto.package
        yield Breach(pair.new.span((2,)), message, old_name, new_name, covered_by=("FILE_SAME_PACKAGE",))


def _only_repackaged(pair: FileInSchema, gone: list[Message]) -> bool:
    return pair.new is not None and {old.name for old in gone} <= {
        m.name for m in pair.new.proto.message_type
    }


def _is_used(message: Message) -> bool:
    inside = f"{message.full_name}."
    holders = (each for name, each in message.schema.messages.items() if not f"{name}.".startswith(inside))
    calls = (
        method.proto for service in message.schema.services.values() for method in service.methods.values()
    )
    return any(field.message is message for each in holders for field in each.fields.values()) or any(
        f".{message.full_name}" in (call.input_type, call.output_type) for call in calls
    )


@rule(
    FieldPair,
    _STREAM,
    "An integer field can still hold every value that it could.",
    breaks=READERS_OF_OLD_DATA,
    fix=field_rules.NEW_FIELD,
)
def field_no_narrow_type(pair: FieldPair) -> Iterator[Breach]:
    old, new = pair.old.kind, pair.new.kind
    if old in _RANGES and field_rules.WIRE_KINDS[old] == field_rules.WIRE_KINDS.get(new):
        (old_low, old_high), (new_low, new_high) = _RANGES[old], _RANGES[new]
        if new_low > old_low or new_high < old_high:
            breach = field_rules.type_change(pair)
            yield replace(breach, message=f"{breach.message}, which silently alters values that do not fit")


@rule(
    EnumPair,
    _STREAM,
    "An added enum value is pointed out.",
    breaks=(Party.OLD_READERS,),
    fix="upgrade the consumers before any producer sends it",
    severity=Severity.WARNING,
)
def enum_value_added(pair: EnumPair) -> Iterator[Breach]:
    for number, names in pair.new.names.items():
        if number not in pair.old.names:
            message = f'{pair.title} has a new value "{names[0]}", which old readers do not know'
            yield Breach(pair.new.value_span(names[0]), message, "absent", f"{names[0]} = {number}")


@rule(
    FileInSchema,
    _STREAM,
    "A message keeps its position in its file, by which Confluent's framing names it.",
    breaks=READERS_OF_OLD_DATA,
    fix="keep the order of messages, and add new ones at the end",
    severity=Severity.WARNING,
)
def message_same_index(pair: FileInSchema) -> Iterator[Breach]:
    for old in pair.old_elements:
        new = pair.new_schema.messages.get(old.full_name) if isinstance(old, Message) else None
        if isinstance(old, Message) and new and new.file is pair.new and not new.is_map_entry:
            before, after = _index(old), _index(new)
            if before != after:
                message = f"message {new.full_name} moved from index {before} to {after}"
                yield Breach(
                    new.span((1,)), message, f"index {before}", f"index {after}", element=new.full_name
                )


def _index(message: Message) -> int:
    siblings = message.parent.proto.nested_type if message.parent else message.file.proto.message_type
    return sum(not each.options.map_entry for each in siblings[: message.path[-1]])
