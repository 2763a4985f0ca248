"""Checks field numbers on a new topic, where nothing else about the old schema binds the new one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from gateway.breaking import numbering
from gateway.breaking.contract.elements import inner_shapes, members_of, shape_of
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.numbering import FieldLineage, NumberedMember, Numbering, ValueLineage
from gateway.breaking.recognition import text_or_none
from gateway.breaking.rules import Selection
from gateway.breaking.trees import Revision
from gateway.contract.model import Stream
from gateway.errors import Place, Span
from gateway.findings import Finding
from gateway.formats.shapes import Kind, Shape

# A name may move to a new number, which is how a field gets another type.
_RULES = [rule for rule in numbering.RULES if not rule.id.endswith("_NAME")]
NUMBER_RULES = frozenset(rule.id for rule in _RULES)


def across_names(
    old: ContractRevision, before: Stream, new: ContractRevision, after: Stream, history: Sequence[Revision]
) -> Iterator[Finding]:
    """Compares the numbers of types with different names, such as `shop.v1.Order` and `shop.v2.Order`.

    Types of one name are compared as any others are.
    """
    from gateway.breaking.protobuf.lineages import read_past

    olds, news = _numbered(shape_of(old, before)), _numbered(shape_of(new, after))
    old_types, new_types = _declarations(old, before), _declarations(new, after)
    past = read_past(history, {file for file, _ in old_types.values()}, None)
    for was, now, kind in dict.fromkeys((olds[key], news[key], key[1]) for key in news if key in olds):
        if was != now and was in old_types and now in new_types:
            file, members = new_types[now]
            lineage = (ValueLineage if kind is Kind.ENUM else FieldLineage)(
                now,
                members,
                [Numbering(old.label, old_types[was][1]), *past.get(was, ())],
                partial(_span, new, file),
                lambda number: f"reserved {number};",
            )
            yield from Selection(_RULES).apply(lineage)


def _numbered(root: Shape | None) -> dict[tuple[str, Kind], str]:
    """Returns the full name of each message and enum, by the path that holds it."""
    names = {}
    for path, record, member in members_of(root):
        names[path.rpartition(".")[0], Kind.RECORD] = record.name
        names |= {(path, each.kind): each.name for each in inner_shapes(member.shape) if each.symbols}
    return names


def _declarations(revision: ContractRevision, stream: Stream) -> dict[str, tuple[str, list[NumberedMember]]]:
    """Returns each type's file and numbers by its full name, read as those of the history are."""
    from gateway.breaking.protobuf.outline import outline

    found: dict[str, tuple[str, list[NumberedMember]]] = {}
    for file in revision.schema_files(stream):
        with suppress(ValueError):
            types = outline(text_or_none(revision.tree, file) or "")
            found = {name: (file, members) for name, members in types.items()} | found
    return found


def _span(revision: ContractRevision, file: str, member: NumberedMember) -> Span:
    text = revision.tree.read(file) or ""
    found = re.search(rf"\b{member.name}\s*=\s*{member.number}\b", text)
    return Span(Place(revision.tree.path(file), text.count("\n", 0, found.start() if found else 0) + 1))
