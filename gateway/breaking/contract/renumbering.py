"""Field numbers on a new topic, where nothing else about the old schema binds the new one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gateway.breaking import numbering
from gateway.breaking.contract.elements import members_of
from gateway.breaking.numbering import FieldLineage, Numbering, Slot
from gateway.breaking.rules import Selection, Span
from gateway.contract.model import Stream
from gateway.errors import Place
from gateway.findings import Finding
from gateway.formats.shapes import Shape
from gateway.textfiles import read_text

# A name may move to a new number, which is how a field gets another type.
_RULES = [rule for rule in numbering.RULES if not rule.id.endswith("_NAME")]
NUMBER_RULES = frozenset(rule.id for rule in _RULES)


def across_names(old: Shape | None, label: str, new: Shape | None, stream: Stream) -> Iterator[Finding]:
    """For `shop.v1.Order` and `shop.v2.Order`. Messages of one name are compared with their history."""
    olds = {path.rpartition(".")[0]: record for path, record, _ in members_of(old)}
    news = {path.rpartition(".")[0]: record for path, record, _ in members_of(new)}
    for path, record in news.items():
        if (before := olds.get(path)) and before.name != record.name:
            lineage = FieldLineage(
                record.name,
                _slots(record),
                [Numbering(label, _slots(before))],
                lambda slot: _span(slot, stream),
                lambda number: f"reserved {number};",
            )
            yield from Selection(_RULES).apply(lineage)


def _slots(record: Shape) -> list[Slot]:
    return [
        Slot(member.number, name, re.sub(r"[\w.]*\.", "", str(member.shape)))
        for name, member in record.members.items()
        if member.number is not None
    ]


def _span(slot: Slot, stream: Stream) -> Span:
    assert stream.schema_file
    text = read_text(stream.schema_file)
    found = re.search(rf"\b{slot.name}\s*=\s*{slot.number}\b", text)
    return Span(Place(stream.schema_file, text.count("\n", 0, found.start() if found else 0) + 1))
