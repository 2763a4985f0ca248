"""Under `framing: none` a record names no schema, so old and new ones are read with the same file."""

from __future__ import annotations

from contextlib import suppress

from gateway.breaking.avro.loading import Loader
from gateway.breaking.avro.resolution import branch_for
from gateway.breaking.contract.elements import shape_of
from gateway.breaking.contract.schemas import Link
from gateway.errors import UsageError
from gateway.formats.avro.model import Type
from gateway.formats.source import Format

_WRITTEN_AS = {"int": "long", "string": "bytes"}


def misreading(link: Link) -> str | None:
    """What changed that makes stored records read wrongly, though the two schemas resolve."""
    before, after, file = link.before, link.after, link.file()
    if not (link.same_topic and file and file.old and not (before.uses_registry or after.uses_registry)):
        return None
    if before.format is after.format is Format.AVRO:
        with suppress(UsageError):  # The rules on schemas report a file that does not load.
            parse = Loader({}).finder.parse
            old = parse(link.old.tree, file.old).chosen(before.message_type)
            return _layout_change(old, parse(link.new.tree, file.element).chosen(after.message_type))
    elif before.format is after.format is Format.PROTOBUF and not (
        before.message_type and after.message_type
    ):
        was, now = shape_of(link.old, before), shape_of(link.new, after)
        if was and now and was.name.rpartition(".")[2] != now.name.rpartition(".")[2]:
            return f"its message was {was.name} and is now {now.name}"
    return None


def _layout_change(old: Type, new: Type) -> str | None:
    """Avro writes fields by position, and branches and symbols by index."""
    pending, seen = [(old, new, new.name or "the schema")], set()
    for was, now, element in pending:
        if (was, now) in seen:
            continue
        seen.add((was, now))
        if not _is_written_alike(was, now):
            return f"{element} was {was} and is now {now}"
        symbols = was.attributes["symbols"] if was.kind == "enum" else None
        if symbols and now.attributes["symbols"][: len(symbols)] != symbols:
            return f"symbols of {now.name} were moved or deleted"
        if [each.source_in(was) for each in now.fields.values()] != list(was.fields.values()):
            return f"fields of {now.name} were added, moved or deleted"
        pending += [(a, b, element) for a, b in zip(was.parts, now.parts, strict=False)]
        fields = zip(was.fields.values(), now.fields.values(), strict=True)
        pending += [(a.type, b.type, f"{now.name}.{b.name}") for a, b in fields]
    return None


def _is_written_alike(old: Type, new: Type) -> bool:
    if old.kind == new.kind == "union":
        return [branch_for(new, each) for each in old.parts] == new.parts[: len(old.parts)]
    if old.kind == new.kind == "fixed":
        return bool(old.attributes["size"] == new.attributes["size"])
    return _WRITTEN_AS.get(old.kind, old.kind) == _WRITTEN_AS.get(new.kind, new.kind)
