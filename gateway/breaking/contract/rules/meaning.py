"""The rules on what a stream and its fields mean, which no schema shows."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from gateway.breaking.contract.canonical_forms import canonical_expression
from gateway.breaking.contract.changes import altered
from gateway.breaking.contract.pairs import FieldPair, StreamPair
from gateway.breaking.contract.rules.base import BOTH, MAJOR, contract_rule, setting_change
from gateway.breaking.contract.walk.streams import primary_key
from gateway.breaking.rules import Breach

_UTC = {"utc", "etc/utc", "z", "zulu", "etc/zulu", "gmt", "etc/gmt", "uct", "etc/uct", "+00:00"}


@contract_rule(
    StreamPair,
    "The grain, event time, `deletes` or `history` changes, or a field's `definition`, `derivation`, "
    "`transformLogic`, `unit` or time zone.",
    MAJOR,
)
def meaning_changed(pair: StreamPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    yield from setting_change("the grain", old.grain, new.grain, new)
    yield from setting_change("the eventTime", old.event_time, new.event_time, new)
    yield from setting_change("deletes", old.deletes, new.deletes, new)
    yield from setting_change("the history", old.history, new.history, new)


@meaning_changed.also(FieldPair)
def _field_meaning_changed(pair: FieldPair) -> Iterator[Breach]:
    old, new, path = pair.old, pair.new, pair.path
    for what, before, after, canonical in (
        ("definition", old.definition, new.definition, str),
        ("unit", old.unit, new.unit, str),
        ("transformLogic", old.transform_logic, new.transform_logic, canonical_expression),
        ("derivation", old.derivation, new.derivation, canonical_expression),
        ("time zone", old.time_zone, new.time_zone, _zone),
    ):
        if before != after and (None in (before, after) or canonical(before) != canonical(after)):
            place = (new.derivation_place if what == "derivation" else None) or new.place
            yield altered(f"the {what} of {path}", before, after, place, path)


@contract_rule(StreamPair, "The primary key has other fields.", MAJOR, breaks=BOTH)
def key_changed(pair: StreamPair) -> Iterator[Breach]:
    yield from setting_change("the key", primary_key(pair.old), primary_key(pair.new), pair.new)


def _zone(name: str | None) -> Hashable:
    return "UTC" if name and name.lower() in _UTC else name
