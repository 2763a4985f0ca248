"""Joins the objects that name one topic, each with its `eventType`, and so are one stream."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.contract.model import Field, Stream
from gateway.contract.nodes import Node
from gateway.contract.odcs.draft import custom_properties
from gateway.formats.source import Format
from gateway.guarantees.kinds.error_rate import ErrorRate
from gateway.wording import quoted

# All other keys are the topic's, and any one of its objects can set them.
_OF_THE_TYPE = frozenset(
    {"eventType", "schemaFile", "olderSchemaFiles", "messageType", "subjects", "unlistedFields", "decimals"}
    | {"times", "eventTime", "maxLateness", "maxClockSkew", "backfills", "orderedBy", "deletes", "history"}
)
_SOURCE = re.compile(r"schema|(?:header|field):\S.*").fullmatch


def topic_of(node: Node, block: Node) -> str:
    return block["topic"].text() or node["physicalName"].text() or node["name"].text() or ""


def stream_blocks(objects: Sequence[Node]) -> list[Node]:
    """Gives each object's `stream` block, with the topic's keys that the others on its topic set."""
    blocks = [custom_properties(node, "stream")["stream"] for node in objects]
    topics = [
        topic_of(node, block) if block["eventType"] else None
        for node, block in zip(objects, blocks, strict=True)
    ]
    shared: dict[str | None, dict[str, Node]] = {}
    for topic, block in zip(topics, blocks, strict=True):
        for key, node in block.entries().items() if topic else ():
            if key not in _OF_THE_TYPE:
                first = shared.setdefault(topic, {}).setdefault(key, node)
                if first.plain() != node.plain():
                    node.refuse(f"{key} differs from line {first.place.line}, and one topic has only one")
    return [
        replace(block, value=shared.get(topic, {}) | block.entries()) if topic else block
        for topic, block in zip(topics, blocks, strict=True)
    ]


def read_source(block: Node) -> str | None:
    """Reads `eventTypeFrom`."""
    for key in ("eventTypeFrom", "otherEvents"):
        if block[key] and not block["eventType"]:
            block[key].refuse(f"{key} needs an eventType, which says what this object describes")
    text = block["eventTypeFrom"].text()
    if text is not None and not _SOURCE(text):
        block["eventTypeFrom"].refuse(
            f"eventTypeFrom is {quoted(text)}, and must be schema, header:NAME or field:PATH"
        )
    return text


def joined(objects: Sequence[Stream], nodes: Sequence[Node]) -> tuple[Stream, ...]:
    """Gives one stream for each topic that has types of event, and the other objects as they are."""
    groups: dict[object, list[Stream]] = {}
    for each, node in zip(objects, nodes, strict=True):
        group = groups.setdefault(each.topic if each.event_type else id(each), [])
        if problem := each.event_type and _problem(each, group):
            Node(None, each.place_of("eventType"), node.problems).refuse(problem)
        group.append(each)
    return tuple(_as_one(group) if group[0].event_type else group[0] for group in groups.values())


def _problem(new: Stream, earlier: Sequence[Stream]) -> str | None:
    if twin := next((each for each in earlier if each.event_type == new.event_type), None):
        return f"{quoted(twin.name)} has the eventType {quoted(new.event_type or '')} already"
    if earlier and (earlier[0].format, earlier[0].framing) != (new.format, new.framing):
        return f"its format or framing is not that of {quoted(earlier[0].name)}; set both in one of the two"
    bare = new.framing == "none"
    if (
        new.event_type_from == "schema"
        and bare
        and new.envelope not in ("cloudevents", "connect", "debezium", "debezium-flat")
    ):
        return (
            "its records name no schema to tell their type by; set eventTypeFrom to header:NAME or field:PATH"
        )
    differs = earlier and earlier[0].schema_file != new.schema_file
    if new.event_type_from.startswith("field:") and bare and new.format is not Format.JSON and differs:
        return "a field cannot be read without its schema; give the types one schemaFile, or use a header"
    return None


def _as_one(types: Sequence[Stream]) -> Stream:
    first, subjects = types[0], _subjects(types)
    files = dict.fromkeys(
        file for each in types for file in (each.schema_file, *each.older_schema_files) if file
    )
    # Only without a registry is a record's own schema one of the files.
    needs_files = not first.uses_registry and first.format is not Format.JSON
    own = {
        "name": first.topic,
        "event_type": None,
        "event_types": tuple(each.model_copy(update={"subjects": subjects}) for each in types),
        "subjects": subjects,
        "schema_file": first.schema_file if needs_files else None,
        "older_schema_files": tuple(files)[1:] if needs_files else (),
        "message_type": first.message_type if needs_files and len(files) == 1 else None,
        "guarantees": (ErrorRate(name="errorRate", place=first.place, written=False),),
        # No validator is compiled from these. They say what a dead letter of any type must hide.
        "fields": _united(field for each in types for field in each.fields),
        "expressions": tuple(
            rule.model_copy(update={"name": each.qualified(rule.name)})
            for each in types
            for rule in each.expressions
        ),
    }
    unset = {name: Stream.model_fields[name].default for name in _UNSHARED}
    return first.model_copy(update=unset | own)


_UNSHARED = (
    *("unlisted_fields", "decimals", "times", "event_time", "max_lateness", "max_clock_skew", "ordered_by"),
    *(
        "backfills",
        "unique_keys",
        "sql_rules",
        "relationships",
        "goldens",
        "grain",
        "deletes",
        "history",
        "description",
        "tags",
    ),
)


def _subjects(types: Sequence[Stream]) -> tuple[str, ...]:
    """Returns the subjects of all types of event.

    A type that lists none has the default only where no type lists any.
    """
    listing = [each for each in types if "subjects" in each.setting_places] or types
    return tuple(dict.fromkeys(subject for each in listing for subject in each.subjects))


def _united(fields: Iterable[Field]) -> tuple[Field, ...]:
    by_name: dict[str, list[Field]] = {}
    for field in fields:
        by_name.setdefault(field.wire_name, []).append(field)
    return tuple(map(_one_field, by_name.values()))


def _one_field(alike: Sequence[Field]) -> Field:
    inner = {
        part: _one_field(found)
        if (found := [getattr(each, part) for each in alike if getattr(each, part)])
        else None
        for part in ("items", "keys")
    }
    members = _united(member for each in alike for member in each.fields)
    classified = any(each.classified for each in alike)
    return alike[0].model_copy(update={"fields": members, "classified": classified, "checks": (), **inner})
