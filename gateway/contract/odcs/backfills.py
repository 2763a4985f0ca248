"""Reads the `backfills` of a `stream` block."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time

from gateway.contract.model import Backfill
from gateway.contract.nodes import Node
from gateway.wording import quoted

_KEYS = ("id", "from", "to", "until")
_ID = re.compile(r"[\w.:/-]{1,100}").fullmatch
_MOST_BACKFILLS = 100


def read_backfills(node: Node) -> tuple[Backfill, ...]:
    entries = node.one_or_many()
    if len(entries) > _MOST_BACKFILLS:
        node.refuse(f"a stream can have {_MOST_BACKFILLS} backfills; remove those that have ended")
        return ()
    found: dict[str, Backfill] = {}
    for entry in entries:
        if not (backfill := _backfill(entry)):
            continue
        if (first := found.setdefault(backfill.id, backfill)) is not backfill:
            entry["id"].refuse(
                f"the backfill on line {first.place.line} has the id {quoted(first.id)} already"
            )
    return tuple(found.values())


def _backfill(node: Node) -> Backfill | None:
    node.allow_only(_KEYS)
    if not node.require(*_KEYS):
        return None
    name = node["id"].text() or ""
    if not _ID(name):
        node["id"].refuse(f"id is {quoted(name)}, and must have up to 100 letters, digits and . _ - : /")
    start = _moment(node["from"], time.min)
    end, until = (_moment(node[key], time.max) for key in ("to", "until"))
    if not (start and end and until):
        return None
    if end < start:
        node["to"].refuse(f"the backfill {quoted(name)} has its `to` before its `from`")
    return Backfill(id=name, start=start, end=end, until=until, place=node.place)


def _moment(node: Node, of_the_day: time) -> datetime | None:
    """Reads a date, at this time of its day, or a timestamp. Both are in UTC unless they say otherwise."""
    text = (node.text() or "").upper()
    try:
        if len(text) <= len("2030-06-30"):
            return datetime.combine(date.fromisoformat(text), of_the_day, UTC)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        if text:
            expected = "a date like 2030-06-30, or a time like 2030-06-30T14:00:00Z"
            node.refuse(f"{node.label} is {quoted(node.written)}, and must be {expected}")
        return None
