"""The rules on labels, and on whatever the other rules leave over, so that no change passes unseen."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from gateway.breaking.contract.canonical_forms import canonical_form, unordered
from gateway.breaking.contract.changes import altered
from gateway.breaking.contract.pairs import ContractPair, DocumentPair, ModelPair, UnenforcedPair
from gateway.breaking.contract.rules.base import MAJOR, PATCH, contract_rule
from gateway.breaking.rules import Breach
from gateway.contract.checks import CUSTOM_CHECKS
from gateway.contract.model import ChangePolicy, Consumer, Contract, Field, Golden, SqlRule, Stream
from gateway.contract.terms import Model, Rule
from gateway.errors import Place
from gateway.guarantees.base import Guarantee

# The attributes that some rule compares. A rule's own are covered by its canonical form.
CLASSIFIED: dict[type[Model], str] = {
    Contract: "name status description tags owner contact streams servers consumers change_policy retention "
    "end_of_support unenforced document",
    Stream: "name topic raw_topic dead_letter_topic format framing schema_file message_type subjects "
    "key_subjects mode halt_above fields expressions unlisted_fields tombstones envelope event_time "
    "max_lateness max_clock_skew unique_keys unique_within ordered_by guarantees sql_rules relationships "
    "goldens grain deletes history description tags unreadable_schema apicurio_id apicurio_id_bytes "
    "avro_encoding decimals times older_schema_files event_type event_type_from other_events "
    "event_types registry_rules backfills",
    Field: "name wire_name type physical_type checks fields items keys primary_key open_enum classification "
    "encrypted time_zone derivation definition unit transform_logic description tags",
    Consumer: "team contact codeowner groups reads",
    ChangePolicy: "deprecation_window compatibility budget_objective budget_window",
}
# What identifies a contract, says where a term stands, or follows from another attribute.
NOT_TERMS = (
    "id version path dialect remarks place places setting_places derivation_place classified "
    "encodings any_members"
)

# The model holds what these say, and judges it whatever the spelling: 2h is 120m.
_KEY_READ = re.compile(
    "version|implementation|query|required|primaryKey.*|unique|logicalType.*|physicalName|physicalType|"
    "arguments|severity|validValues|metric|rule|type|engine|unit|enum|element|must(Not)?Be.*|transformLogic|"
    "relationships|slaDefaultElement|nullable|unique_per|allowed.*|tz|derivation|freshness|volume|"
    "invariants|stream|consumers|change_policy|versioning|servicelevels|config"
).fullmatch
_PROPERTY_READ = re.compile(
    "stream|consumers|changePolicy|definition|derivation|unit|openEnum|window|"
    "latency|freshness|frequency|error_?rate|retention|end_?of_?support|ly|fy|er|re|es|"
    + "|".join(CUSTOM_CHECKS),
    re.IGNORECASE,
).fullmatch


@contract_rule(ModelPair, "A description, tag, contact or label changes, or another tool's setting.", PATCH)
def description_changed(pair: ModelPair) -> Iterator[Breach]:
    for label in _labels(pair.old, pair.new):
        before, after = getattr(pair.old, label), getattr(pair.new, label)
        if set(before) != set(after) if isinstance(before, tuple) else before != after:
            place = pair.new.place_of(label) if isinstance(pair.new, Contract) else pair.place
            yield altered(f"the {label} of {pair.subject}", before, after, place)


@description_changed.also(ContractPair)
def _servers_changed(pair: ContractPair) -> Iterator[Breach]:
    if set(pair.old.servers) != set(pair.new.servers):
        was, now = (
            tuple(f"{s.name} at {s.bootstrap_servers}" for s in c.servers) for c in (pair.old, pair.new)
        )
        yield altered("servers", was, now, pair.new.place_of("servers"))


@description_changed.also(DocumentPair)
def _notes_changed(pair: DocumentPair) -> Iterator[Breach]:
    """Finds edits in the parts of the file that are for people or for other tools."""
    before, after = pair.old.document or {}, pair.new.document or {}
    keys = [
        key
        for key in {**before, **after}
        if _unread({key: before.get(key)}) != _unread({key: after.get(key)})
    ]
    if keys:
        message = f"notes or settings that the gateway does not read changed, under {', '.join(keys)}"
        yield Breach(Place(pair.new.path), message)


@contract_rule(ModelPair, "A term changes that no other rule can judge.", MAJOR)
def unclassified(pair: ModelPair) -> Iterator[Breach]:
    """Fails a change to a term that was added to the model, until that term is given a rule."""
    if classified := CLASSIFIED.get(type(pair.old)):
        known = f"{NOT_TERMS} {classified}".split()
        for attribute, before in pair.old:
            if attribute not in known and before != (after := getattr(pair.new, attribute)):
                yield altered(f"{attribute} of {pair.subject}", before, after, pair.place)


@unclassified.also(UnenforcedPair)
def _unenforced_term_changed(pair: UnenforcedPair) -> Iterator[Breach]:
    yield Breach(pair.place, f"{pair.name} changed, and the gateway cannot tell whether it promises less")


def _labels(old: Model, new: Model) -> Sequence[str]:
    """Returns the attributes that only describe a part of a contract."""
    match old, new:
        case Contract(), _:
            return "name", "status", "description", "tags", "owner", "contact"
        case Stream() as before, Stream() as after:
            return ["description", "tags"] + ["name"] * (before.topic == after.topic)
        case Field(), _:
            return "description", "tags"
        case Consumer(), _:
            return "contact", "codeowner", "groups"
        case Guarantee() | Golden(), _:
            return "name", "description"
        case Rule() as before, Rule() as after:
            labels = ["description", "schedule"] if isinstance(after, SqlRule) else ["description"]
            return labels + ["name"] * (canonical_form(before) == canonical_form(after))
    return ()


def _unread(value: Any, *, read: bool = False) -> Hashable:
    """Returns the parts of a document that the gateway does not read.

    Inside what is `read`, only descriptions are left. None where nothing is.
    """
    if isinstance(value, list):
        return frozenset(filter(None, (_unread(item, read=read) for item in value))) or None
    if not isinstance(value, dict):
        return None if read or value is None else unordered(value)
    read = read or bool(_PROPERTY_READ(str(value.get("property"))))
    parts = (
        (key, _unread(item, read=key != "description" and (read or bool(_KEY_READ(key)))))
        for key, item in value.items()
    )
    return frozenset(part for part in parts if part[1]) or None
