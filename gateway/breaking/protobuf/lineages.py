"""Joins each message and enum with its versions in the baseline and its history."""

from __future__ import annotations

from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from gateway.breaking.numbering import FieldLineage, NumberedMember, Numbering, ValueLineage
from gateway.breaking.protobuf.model import Enum, File, Message, Schema
from gateway.breaking.protobuf.outline import outline, short_type
from gateway.breaking.protobuf.serialized import is_base64
from gateway.breaking.trees import Revision, Tree, is_within
from gateway.errors import UsageError

Past = Mapping[str, list[Numbering]]
"""By full name, each type's versions, newest first."""


def read_past(history: Iterable[Revision], names: set[str], present: set[str] | None) -> Past:
    """Returns the types in the history of the files `names`, and of the files that they took types from.

    With `present`, the names in the baseline's checked folder, also those in files since deleted from it.
    """
    past: dict[str, list[Numbering]] = defaultdict(list)
    newer: dict[str, tuple[str, Iterable[str]]] = {}
    for revision in history:
        label = revision.tree.label
        names = names | _source_files(revision, names)
        for name, then in revision.changed.items():
            deleted = present is not None and name not in present and is_within(name, ".")
            if name not in names and not (deleted and name.endswith(".proto")):
                continue
            try:
                types = _types_in(revision.tree.read(then) or "")
            except (UsageError, ValueError, DecodeError):
                continue
            later_label, later_types = newer.get(name, ("", types))
            for full_name, members in types.items():
                versions = past[full_name]
                # The file's next version lacks the type, and it did not move to another file just then.
                if full_name not in later_types and not any(each.label == later_label for each in versions):
                    versions.append(Numbering(later_label, ()))
                # Of a run of equal versions, only the first and the last can be named in a finding.
                if len(versions) > 1 and versions[-1].members == versions[-2].members == members:
                    versions.pop()
                versions.append(Numbering(label, members))
            newer[name] = (label, types)
    return past


def _source_files(revision: Revision, names: set[str]) -> set[str]:
    """Returns the other files from which this commit moved a type into one of `names`."""
    parent, changed = revision.parent, revision.changed
    own = [then for name, then in changed.items() if name in names]
    others = {name: then for name, then in changed.items() if name not in names and name.endswith(".proto")}
    if parent is None or not own or not others:
        return set()
    gained = {each for then in own for each in _declared(revision.tree, then) - _declared(parent, then)}
    return {
        name
        for name, then in others.items()
        if gained and gained & (_declared(parent, then) - _declared(revision.tree, then))
    }


def _declared(tree: Tree, name: str) -> set[str]:
    try:
        return set(outline(tree.read(name) or ""))
    except (UsageError, ValueError):
        return set()


def _types_in(text: str) -> dict[str, list[NumberedMember]]:
    if not is_base64(text):
        return outline(text)
    schema = Schema([File(FileDescriptorProto.FromString(b64decode(text)), "", Path())])
    return {name: slots_of(each) for name, each in (schema.messages | schema.enums).items()}


def slots_of(holder: Message | Enum) -> list[NumberedMember]:
    if isinstance(holder, Enum):
        return [NumberedMember(value.number, value.name) for value in holder.proto.value]
    return [
        NumberedMember(
            number,
            field.name,
            ("repeated " if field.cardinality == "repeated" else "") + short_type(field.type),
        )
        for number, field in holder.fields.items()
    ]


def lineages(
    old: Schema, new: Schema, label: str, past: Past, ahead: Past
) -> Iterator[tuple[FieldLineage | ValueLineage, File]]:
    def earlier(name: str, before: Message | Enum | None) -> list[Numbering]:
        return [Numbering(label, slots_of(before) if before else ()), *past.get(name, ())]

    def of_message(name: str, message: Message) -> FieldLineage:
        versions = earlier(name, old.messages.get(name))
        return FieldLineage(
            name,
            slots_of(message),
            versions,
            lambda s: message.fields[s.number].span(),
            _reserve,
            ahead=ahead.get(name, ()),
        )

    def of_enum(name: str, enum: Enum) -> ValueLineage:
        versions = earlier(name, old.enums.get(name))
        return ValueLineage(
            name,
            slots_of(enum),
            versions,
            lambda member: enum.value_span(member.name),
            _reserve,
            ahead=ahead.get(name, ()),
        )

    for name, message in new.messages.items():
        if not message.is_map_entry:
            yield of_message(name, message), message.file
    for name, enum in new.enums.items():
        yield of_enum(name, enum), enum.file


def _reserve(number: int) -> str:
    return f"reserved {number};"
