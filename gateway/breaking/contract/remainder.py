"""What the rules on particular terms leave over, so that no change passes unseen."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import Any

from gateway.breaking.contract.changes import Change, altered
from gateway.breaking.contract.rules import ContractRule
from gateway.contract.model import ChangePolicy, Consumer, Contract, Field, Stream
from gateway.contract.terms import Model
from gateway.errors import Place

# The attributes that some rule compares. A rule's own are covered by its essence.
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
    "stream|consumers|changePolicy|definition|derivation|unit|openEnum|digits|window|"
    "latency|freshness|frequency|error_?rate|retention|end_?of_?support|ly|fy|er|re|es",
    re.IGNORECASE,
).fullmatch


def unclassified(old: Model, new: Model, subject: str, place: Place) -> Iterator[Change]:
    """A term that is added to the model fails until it is given a rule."""
    known = f"{NOT_TERMS} {CLASSIFIED[type(old)]}".split()
    for attribute, before in old:
        if attribute not in known and before != (after := getattr(new, attribute)):
            yield altered(ContractRule.UNCLASSIFIED, f"{attribute} of {subject}", before, after, place)


def other_edits(old: Contract, new: Contract) -> Iterator[Change]:
    """In the parts of the file that are for people or for other tools."""
    before, after = old.document or {}, new.document or {}
    keys = [
        key
        for key in {**before, **after}
        if _unread({key: before.get(key)}) != _unread({key: after.get(key)})
    ]
    if keys:
        message = f"notes or settings that the gateway does not read changed, under {', '.join(keys)}"
        yield Change(ContractRule.DESCRIPTION_CHANGED, message, Place(new.path))


def unordered(value: Any) -> Hashable:
    """Plain data, without the order of its lists or the wrapping of its text."""
    if isinstance(value, dict):
        return frozenset((key, unordered(item)) for key, item in value.items())
    if isinstance(value, list):
        return frozenset(map(unordered, value))
    return " ".join(value.split()) if isinstance(value, str) else (value,)


def _unread(value: Any, *, read: bool = False) -> Hashable:
    """Inside what is `read`, only descriptions are left. None where nothing is."""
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
