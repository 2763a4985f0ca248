"""The contract that `init` writes, with its comments."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.authoring.init.schema_properties import Property
from gateway.authoring.init.yaml_text import Comment, to_yaml

_OWNER = Comment(
    "TODO: name the team that answers for this data, and where its alerts go.\n"
    "team: {name: payments}\n"
    'support: [{channel: "#payments-oncall", scope: issues}]'
)
_GRAIN = Comment(
    "TODO: say what one record stands for, and mark the fields that identify it with `primaryKey: true`.\n"
    "dataGranularityDescription: One record each time an order changes state."
)
_MEANING = Comment(
    "TODO: say what each field means. `gateway breaking` stops a change of meaning. Under a field, add:\n"
    "customProperties: [{property: definition, value: What the customer paid.}, {property: unit, value: EUR}]"
)
_MODE = Comment(
    "warn forwards every record and marks the bad ones. Once the counts look right, write enforce."
)
_PROPOSALS = (
    "Rules tagged `proposal` were guessed from samples and only warn: make each an error, or delete it."
)


@dataclass
class FirstContract:
    """Holds what a source tells of one stream."""

    origin: str
    name: str
    properties: list[Property]
    settings: dict[str, Any] = field(default_factory=dict)
    """Its `stream` block."""
    quality: list[Any] = field(default_factory=list)
    description: str | None = None
    servers: list[dict[str, Any]] = field(default_factory=list)
    types: dict[str, FirstContract] = field(default_factory=dict)
    """Where the topic has several types of event, the fields and settings of each."""

    def as_odcs(self) -> dict[str, Any]:
        name = topic_name(self.name)
        objects, shared, topic = [], self.settings, self.settings.get("topic", name)
        short = [topic_name(re.split(r"[.$]", named)[-1]) for named in self.types]
        for (named, each), own in zip(self.types.items(), short, strict=True):
            settings = {"eventType": named, **shared, "topic": topic, **each.settings}
            objects.append(each._as_object(own if short.count(own) == 1 else named, settings))
            shared = {}  # One object can say it for all.
        return {
            "id": name,
            "servers": self.servers,
            "schema": objects or [self._as_object(name, self.settings)],
        }

    def _as_object(self, name: str, settings: dict[str, Any]) -> dict[Any, Any]:
        return {
            "name": name,
            "physicalType": "topic",
            "description": self.description,
            "customProperties": [{"property": "stream", "value": settings}],
            "properties": self.properties,
            "quality": [rule for rule in self.quality if not isinstance(rule, Comment)],
            **{rule: None for rule in self.quality if isinstance(rule, Comment)},
        }


def topic_name(name: str) -> str:
    """Returns a legal topic name, short enough that the raw topic's name is legal too."""
    return re.sub(r"[^A-Za-z0-9._-]+", "_", name).strip("._")[:200] or "records"


def relative_to(folder: Path, file: Path) -> str:
    return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()


def write_contract(odcs: dict[str, Any], origin: str) -> str:
    """Completes `odcs`, starts each stream in warn mode, and marks what a person has yet to say."""
    heading = f"Written by `gateway init` from {origin}. Fill in each TODO, then run `gateway lint` on it."
    start: dict[Any, Any] = {
        Comment(heading + (f"\n{_PROPOSALS}" if _holds(odcs, "tags", ["proposal"]) else "")): None,
        # Maps came with 3.2. Without one, the older version suits more tools.
        "apiVersion": "v3.2.0" if _holds(odcs, "logicalType", "map") else "v3.1.0",
        "kind": "DataContract",
        "id": odcs["id"],
        "name": odcs.get("name"),
        "version": odcs.get("version", "0.1.0"),
        "status": odcs.get("status", "draft"),
        **({} if odcs.get("team") else {_OWNER: None}),
    }
    rest = {key: value for key, value in odcs.items() if key not in start}
    return to_yaml(start | rest | {"schema": [_with_guidance(stream) for stream in odcs.get("schema", ())]})


def _with_guidance(stream: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = next((entry["value"] for entry in stream.get("customProperties", ())), {})
    if "mode" not in settings:
        settings = settings | {_MODE: None, "mode": "warn"}
    later = ("customProperties", "properties", "quality")
    return {
        **{key: value for key, value in stream.items() if key not in later and not isinstance(key, Comment)},
        **({} if stream.get("dataGranularityDescription") else {_GRAIN: None}),
        "customProperties": [{"property": "stream", "value": settings}],
        **({} if _holds(stream, "property", "definition") else {_MEANING: None}),
        "properties": stream.get("properties"),
        "quality": stream.get("quality"),
        **{key: None for key in stream if isinstance(key, Comment)},
    }


def _holds(data: Any, key: str, value: Any) -> bool:
    if isinstance(data, dict):
        return data.get(key) == value or _holds(list(data.values()), key, value)
    return isinstance(data, list) and any(_holds(item, key, value) for item in data)
