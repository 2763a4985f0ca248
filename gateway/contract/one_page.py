"""The two one-page forms, translated into ODCS. What cannot be enforced is kept as a rule in words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from gateway.contract.nodes import Node, as_duration
from gateway.contract.odcs.options import is_zone
from gateway.contract.translation import (
    allowed_values,
    as_flag,
    as_list,
    as_text,
    custom,
    gateway_rule,
    remark_unknown_keys,
    several,
    text_rule,
    typed_property,
    with_whole_type,
)
from gateway.wording import quoted

KEYS = (
    *("dataset", "version", "description", "owner", "contact", "ownership", "consumers", "grain", "schema"),
    *("freshness", "volume", "invariants", "change_policy", "versioning", "stream", "golden"),
)
_FIELD_KEYS = (
    *("name", "type", "nullable", "unique", "unique_per", "allowed", "allowed_pattern", "tz", "note"),
    *("definition", "derivation", "unit", "description", "classification"),
)
_INVARIANT_KEYS = ("name", "description", "severity", "sql", "expect", "tolerance", "band", "run")
_VOLUMES = {"": None, "daily_": None, "weekday_": "weekdays", "weekend_": "weekends"}
_WINDOW_IN_WORDS = re.compile(r"\b([0-9]{1,4})[ -]?(days?|weeks?|months?|years?|d|w)\b", re.IGNORECASE)
_FREELY = re.compile(r"any ?time|always|allowed|free(ly)?|yes|true|ok", re.IGNORECASE)
# What `gateway breaking` calls major in any contract.
_ALWAYS_MAJOR = re.compile(r"remov|drop|renam|type|defin|deriv|meaning|semantic|key|grain|unit|null|allow")


def translate_one_page(root: Node) -> Node:
    remark_unknown_keys(root, KEYS)
    root.require("dataset")
    dataset, ownership = as_text(root["dataset"]), root["ownership"]
    remark_unknown_keys(ownership, ("team", "producer", "accountable", "on_call"))
    owner = ownership["team"] or root["owner"] or ownership["producer"]
    contact = ownership["on_call"] or root["contact"]
    members = [{"username": name, "role": "Owner"} for name in ownership["accountable"].texts()]
    levels, timeliness = _freshness(root["freshness"])
    policy, unenforced_policy = _change_policy(root["change_policy"], root["versioning"])
    fields, keys = _fields(root["schema"])
    invariants = [_invariant(node) for node in root["invariants"]]
    goldens = [_golden(node, fields) for node in root["golden"].one_or_many()]
    stream = {
        "name": dataset,
        "physicalType": "topic",
        "dataGranularityDescription": as_text(root["grain"]),
        "customProperties": custom(stream=root["stream"]),
        "properties": fields,
        "quality": [*keys, *timeliness, *_volumes(root["volume"]), *invariants, *goldens, *unenforced_policy],
    }
    return root.holding(
        {
            "id": dataset,
            "version": as_text(root["version"]),
            "description": {"purpose": as_text(root["description"])},
            "team": owner.holding({"name": as_text(owner), "members": members}),
            "support": contact.holding([{"channel": name, "scope": "issues"} for name in contact.texts()]),
            "customProperties": custom(
                producer=ownership["producer"],
                consumers=root["consumers"].holding(several(root["consumers"])),
                changePolicy=policy,
            ),
            "schema": [dataset.holding(stream)],
            "slaProperties": levels,
        }
    )


def _fields(schema: Node) -> tuple[list[Node], list[Node]]:
    """Returns the properties, and a rule for each `unique_per` but the first, which is the primary key."""
    if schema.is_mapping:
        nodes = [
            node.holding({"name": name, **(_as_meant(node).entries() if node.is_mapping else {"type": node})})
            for name, node in schema.entries().items()
        ]
    else:
        nodes = [_as_meant(node) for node in schema if node.named("a field").require("name")]
    names = {node["name"].written for node in nodes}
    primary: dict[str, Node] = {}
    rules = []
    for node in nodes:
        if not (key := node["unique_per"]):
            continue
        parts = dict.fromkeys((*key.texts(), node["name"].written), key.holding(True))
        if not primary and parts.keys() <= names:
            primary = parts
        elif parts.keys() != primary.keys():
            arguments = {"properties": list(parts)}
            rules.append(key.holding({"metric": "duplicateValues", "arguments": arguments, "mustBe": 0}))
    return [_field(node, primary.get(node["name"].written)) for node in nodes], rules


def _as_meant(field: Node) -> Node:
    field = with_whole_type(field)
    remark_unknown_keys(field, _FIELD_KEYS)
    return field


def _field(node: Node, primary_key: Node | None) -> Node:
    name = node["name"].written
    keys = typed_property(node["type"], name)
    values = keys
    while values.get("logicalType") == "array":  # What is allowed in an array is meant of its elements.
        values = values.setdefault("items", {})
    rules = values.setdefault("quality", [])
    if node["allowed"]:
        rules.append(allowed_values(node["allowed"], values.get("logicalType")))
    if pattern := node["allowed_pattern"]:
        rule = {"metric": "invalidValues", "arguments": {"pattern": as_text(pattern)}, "mustBe": 0}
        rules.append(pattern.holding(rule))
    zone = node["tz"]
    if zone and is_zone(zone.written) and keys.get("logicalType") in ("timestamp", "time"):
        keys["logicalTypeOptions"]["defaultTimezone"] = zone
    elif zone:
        reason = "a zone is a name such as UTC or Europe/Paris, on a timestamp or a time"
        keys["quality"].append(text_rule(zone, f"the time zone of {name}", reason))
    meanings = [node[key] for key in ("definition", "note") if node[key].prose()]
    meaning = (meanings or [node])[0].holding(" ".join(each.prose() or "" for each in meanings) or None)
    keys["customProperties"] += custom(definition=meaning, unit=node["unit"], derivation=node["derivation"])
    return node.holding(
        {
            "name": as_text(node["name"]),
            "required": node["nullable"].holding(node["nullable"].flag() is False or None),
            "primaryKey": primary_key,
            "unique": as_flag(node["unique"]),
            "classification": as_text(node["classification"]),
            "description": as_text(node["description"]),
            **keys,
        }
    )


def _freshness(node: Node) -> tuple[list[Node], list[Node]]:
    """Returns service levels, and quality rules."""
    if node.is_mapping:
        remark_unknown_keys(node, ("landed_by",))
        time = node["landed_by"]
        return [], [gateway_rule(time, "landed_by", check="landedBy", time=as_text(time))] if time else []
    if as_duration(node.text() or ""):
        return [node.holding({"property": "freshness", "value": node})], []
    reason = f'{quoted(node.written)} is neither a duration, such as "15 minutes", nor `landed_by`'
    return [], [text_rule(node, "freshness", reason)] if node else []


def _volumes(node: Node) -> Iterator[Node]:
    if node and not node.is_mapping:
        yield text_rule(node, "volume", "it gives no `min` or `max` of records a day")
        return
    remark_unknown_keys(node, [prefix + key for prefix in _VOLUMES for key in ("min", "max", "band")])
    for prefix, days in _VOLUMES.items():
        bounds = {key: node[prefix + key] for key in ("min", "max", "band") if node[prefix + key]}
        if bounds:
            yield gateway_rule(node, f"{prefix}volume", check="volume", window="1d", days=days, **bounds)


def _invariant(node: Node) -> Node:
    if not node.is_mapping:
        return text_rule(node, node.text() or "an invariant", "it has no `sql`")
    remark_unknown_keys(node, _INVARIANT_KEYS)
    name, sql, expect = node["name"].text() or "invariant", node["sql"], node["expect"]
    if not sql:
        return text_rule(node, name, "it has no `sql`")
    if expect.text() not in (None, "zero_rows", "no_rows"):
        return text_rule(expect, name, f"it expects {quoted(expect.written)}, and only zero_rows is checked")
    inline = len(sql.written.split()) > 1 and not sql.written.strip().lower().endswith(".sql")
    settings: dict[str, Any] = {"query" if inline else "file": as_text(sql)}
    settings |= {"tolerance": node["tolerance"], "band": node["band"], "run": as_list(node["run"])}
    rule = gateway_rule(node, name, check="noRows", **settings)
    return rule.holding(rule.entries() | {key: as_text(node[key]) for key in ("description", "severity")})


def _golden(node: Node, fields: list[Node]) -> Node:
    """Translates a golden rule, which is a file's name alone, or a mapping.

    The key is by default the contract's own.
    """
    settings = node if node.is_mapping else node.holding({"file": node})
    remark_unknown_keys(settings, ("name", "file", "key", "description", "severity"))
    primary, unique = (
        [each["name"] for each in fields if each[mark].value] for mark in ("primaryKey", "unique")
    )
    key = as_list(settings["key"]) if settings["key"] else primary or unique[:1]
    name = settings["name"].text() or PurePosixPath(settings["file"].written).stem or "golden"
    rule = gateway_rule(node, name, check="golden", file=as_text(settings["file"]), key=key)
    return rule.holding(rule.entries() | {key: as_text(settings[key]) for key in ("description", "severity")})


def _change_policy(policy: Node, versioning: Node) -> tuple[Node, list[Node]]:
    """Returns ODCS's `changePolicy`, and rules in words for what it cannot hold."""
    remark_unknown_keys(policy, ("additive", "breaking", "compatibility"))
    remark_unknown_keys(versioning, ("policy", "major_if", "deprecation_window_days"))
    days, breaking = versioning["deprecation_window_days"], policy["breaking"]
    window, unenforced = days.holding(None if days.count() is None else f"{days.count()}d"), []
    if not window and (words := _WINDOW_IN_WORDS.search(breaking.text() or "")):
        window = breaking.holding(f"{words[1]} {words[2]}")
    elif breaking and not window:
        reason = 'it names no period, such as "8 week deprecation window"'
        unenforced.append(text_rule(breaking, "the deprecation window", reason))
    if (additive := policy["additive"]) and not _FREELY.fullmatch(additive.text() or ""):
        reason = "`gateway breaking` allows an additive change at any time"
        unenforced.append(text_rule(additive, "the policy for additive changes", reason))
    if (versioning["policy"].text() or "semver").lower() != "semver":
        unenforced.append(text_rule(versioning["policy"], "the versioning policy", "only semver is checked"))
    for change in versioning["major_if"].one_or_many():
        if not _ALWAYS_MAJOR.search(change.text() or ""):
            reason = "`gateway breaking` has its own list of major changes"
            unenforced.append(text_rule(change, f"major_if {change.written}", reason))
    written = policy or versioning
    return written.holding(
        {"deprecationWindow": window, "compatibility": policy["compatibility"]}
    ), unenforced
