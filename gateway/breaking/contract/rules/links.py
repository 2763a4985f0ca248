"""The rules on a stream beside its schema file, and beside the records that its topic already holds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gateway.breaking.avro.loading import Loader
from gateway.breaking.avro.resolution import branch_for
from gateway.breaking.contract.affected_consumers import consumers_reading
from gateway.breaking.contract.elements import members_of, shape_of
from gateway.breaking.contract.pairs import ContractPart
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.rules.base import contract_rule
from gateway.breaking.contract.schemas import StreamLink
from gateway.breaking.rules import ALL_READERS, Breach
from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.findings import Finding
from gateway.formats.avro.model import Type
from gateway.formats.source import Format
from gateway.violations import Severity

_SOFT_DELETE = re.compile(
    r"(is|has|was)?(been)?(soft)?(deleted|removed|archived|discarded|voided|tombstoned?)"
    r"(at|on|date|time|timestamp|ts|flag)?(ms|utc)?|(soft)?(delete|deletion|del)(at|date|time|timestamp|ts|flag)"
    r"|softdelete|isdelete"
)
_WRITTEN_AS = {"int": "long", "string": "bytes"}


@dataclass(frozen=True)
class EncodingPair(ContractPart):
    """A stream on the same topic as before, in another major version."""

    link: StreamLink


@dataclass(frozen=True)
class UnframedPair(ContractPart):
    """A stream on the same topic as before, whose records name no schema in either version."""

    link: StreamLink


@dataclass(frozen=True)
class SchemaPair(ContractPart):
    """A stream whose contract or schema file has changed."""

    link: StreamLink
    schema_changed: bool


@contract_rule(
    EncodingPair,
    "A topic keeps its format, framing and message type, whatever the version, "
    "and under `framing: none` its Avro layout.",
    breaks=ALL_READERS,
)
def same_encoding(pair: EncodingPair) -> Iterator[Breach]:
    """Finds a wire break that no schema file shows."""
    before, after = pair.link.before, pair.link.after
    messages = {each.message_type.rpartition(".")[2] for each in (before, after) if each.message_type}
    if _wire(before) != _wire(after) or len(messages) > 1:
        message = f"{after.topic} would hold two encodings, which no version excuses: publish on a new topic"
        yield Breach(after.place_of("format"), message, affected=pair.link.old.contract.consumers)


@same_encoding.also(UnframedPair)
def _same_unframed_layout(pair: UnframedPair) -> Iterator[Breach]:
    link = pair.link
    if change := _unframed_break(link):
        yield Breach(
            link.after.place_of("schemaFile"),
            f"{link.after.topic} has framing: none, so its records name no schema "
            f"and would be misread: {change}",
            fix="undo the change, or publish on a new topic; with framing: registry a schema can evolve",
            affected=link.old.contract.consumers,
        )


@contract_rule(SchemaPair, "A schema file that changes still agrees with its contract.")
def schema_agrees(pair: SchemaPair) -> Iterator[Breach]:
    """Finds new disagreements. Where only the contract changed they are warnings, and `lint` fails them."""
    link = pair.link
    found = _disagreements(link.new, link.after)
    known = {finding.message for finding in _disagreements(link.old, link.before)} if found else set()
    places = {
        place: path
        for path, field in link.after.walk()
        for place in (field.place, *(check.place for check in field.checks))
    }
    for finding in found:
        if finding.message in known:
            continue
        # An open JSON object could hold it still, but the schema has stopped promising it.
        serious = finding.severity is Severity.ERROR or finding.rule == "FIELD_NOT_IN_SCHEMA"
        severity = Severity.ERROR if serious and pair.schema_changed else Severity.WARNING
        paths = [places[finding.place]] if finding.place in places else []
        readers = consumers_reading(link.old.contract, link.before, paths)
        message = f"the contract and its schema no longer agree: {finding.message}"
        yield Breach(finding.place, message, severity=severity, affected=readers)


@contract_rule(
    SchemaPair,
    "A new optional field does not look like a soft delete, unless `deletes` names it.",
    severity=Severity.WARNING,
)
def soft_delete(pair: SchemaPair) -> Iterator[Breach]:
    """Finds a field that is optional, and yet changes what other records mean to those who ignore it."""
    link, after = pair.link, pair.link.after
    added = {
        path: field.place
        for path, field in after.walk()
        if _suspect(path, field.wire_name) and not field.required
    }
    listed = {path.removesuffix(field.name) + field.wire_name for path, field in after.walk()}
    if pair.schema_changed:
        paths = (path for path, _, _ in members_of(shape_of(link.new, after)))
        added |= {
            path: after.place_of("schemaFile") for path in paths if _suspect(path) and path not in listed
        }
    for path, place in added.items():
        field = after.field(path)
        if after.deletes in (f"soft:{path}", f"soft:{field.wire_name if field else path}"):
            continue
        if link.before.field(path) or (not field and path in _schema_paths(link.old, link.before)):
            continue
        yield Breach(
            place,
            f"the new field {path} looks like a soft delete, and deletes is {after.deletes or 'not set'}",
            fix=f"if it marks deleted records, write deletes: soft:{path}, which is a major change: "
            "consumers that ignore it would go on counting them",
            affected=link.old.contract.consumers,
        )


def _wire(stream: Stream) -> object:
    return stream.format, stream.framing, stream.apicurio_id, stream.apicurio_id_bytes, stream.avro_encoding


def _suspect(*names: str) -> bool:
    return any(
        _SOFT_DELETE.fullmatch(re.sub(r"[\W_]", "", name.rpartition(".")[2]).lower()) for name in names
    )


def _schema_paths(revision: ContractRevision, stream: Stream) -> set[str]:
    return {path for path, _, _ in members_of(shape_of(revision, stream))}


def _disagreements(revision: ContractRevision, stream: Stream) -> list[Finding]:
    from gateway.authoring.agreement import disagreements
    from gateway.authoring.references import unknown_fields
    from gateway.validation import expression_findings

    if stream.schema_file is None:
        return []
    if isinstance(scope := revision.binding(stream), UsageError):
        return [Finding("SCHEMA_FILE", scope.message, stream.place_of("schemaFile"))]
    rules = [*unknown_fields(scope), *expression_findings(scope)]
    return [
        *(finding for finding in disagreements(scope) if finding.severity is not Severity.INFO),
        *(finding for finding in rules if finding.severity is Severity.ERROR),
    ]


def _unframed_break(link: StreamLink) -> str | None:
    """Says what changed that makes stored records read wrongly, though the two schemas resolve."""
    before, after, file = link.before, link.after, link.file()
    if not (file and file.old):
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
    """Says how the binary layout changed, if it did.

    Avro writes fields by position, and branches and symbols by index.
    """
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
