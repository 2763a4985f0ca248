"""Checks whether a file is valid ODCS, by the standard's own JSON Schema, in words that say what to mend."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jsonschema_rs

from gateway.contract.nodes import FLAG_WORDS, Node
from gateway.contract.odcs.quality import OPERATORS
from gateway.violations import Severity
from gateway.wording import did_you_mean, quoted

_RULE = "ODCS"
_CUSTOM_ONLY = ("stream", "derivation", "openEnum")
_ENFORCED = (
    *("schema", "servers", "slaProperties", "customProperties", "properties", "items", "quality", "severity"),
    *(
        "physicalName",
        "physicalType",
        "logicalType",
        "logicalTypeOptions",
        "required",
        "primaryKey",
        "unique",
    ),
    *(
        "classification",
        "tags",
        "format",
        "pattern",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
    ),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "uniqueItems"),
    *("multipleOf", "timezone", "defaultTimezone", "arguments", "element", *OPERATORS),
)
_TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping of keys to values",
    "null": "empty",
}


def check_against_standard(root: Node) -> None:
    """Notes each problem on its node. A place that the reader has refused already is not reported again."""
    version = root["apiVersion"].written
    refused = {finding.place for finding in root.problems.refusals}
    for error in _leaves(_validator().iter_errors(root.plain())):
        node = root
        for step in error.instance_path:
            node = node.value[step] if isinstance(node.value, list) else node[str(step)]
        if error.kind.name == "propertyNames":
            _unknown_key(node, error.kind.as_dict()["error"], version)
        elif node.place not in refused:
            _report(node, error, version)


def _unknown_key(mapping: Node, error: Any, version: str) -> None:
    key = error.instance
    message = f"ODCS has no key {quoted(key)} here{did_you_mean(key, error.kind.options)}"
    if key in _CUSTOM_ONLY:
        message = f"ODCS has no key {quoted(key)}; write it under customProperties, as `property: {key}`"
    if version.startswith("v3.2"):
        mapping[key].refuse(message, "UNKNOWN_KEY")
    elif key in _CUSTOM_ONLY or _is_typo(key, error.kind.options):
        mapping[key].remark("UNKNOWN_KEY", message, Severity.ERROR)
    elif not (version.startswith("v3.0") and key == "validValues"):
        # Only the newest schema is at hand, and it has dropped keys that older versions had.
        mapping[key].remark("UNKNOWN_KEY", message)


def _is_typo(key: str, known: list[str]) -> bool:
    """Tells whether it is so close to a key that changes verdicts that it must have been meant."""
    folded = [each.lower() for each in known if each in _ENFORCED]
    return bool(difflib.get_close_matches(key.lower().replace("_", ""), folded, n=1, cutoff=0.8))


def _report(node: Node, error: Any, version: str) -> None:
    keyword, details = error.kind.name, error.kind.as_dict()
    if keyword == "type":
        _wrong_type(node, details["types"], version)
    elif keyword == "required":
        if not (details["property"] == "metric" and "rule" in node):
            what = node.label if len(error.instance_path) < 1 else f"this entry of {node.label}"
            node.refuse(f"{what} needs {quoted(details['property'])}", _RULE)
    elif keyword == "enum":
        choices = [str(option) for option in details["options"]]
        hint = did_you_mean(node.written, choices)
        node.refuse(
            f"{node.label} is {quoted(node.written)}, and must be one of {', '.join(choices)}{hint}", _RULE
        )
    elif keyword == "pattern" and node.label == "id":
        node.refuse(f"the id {quoted(node.written)} may hold only letters, digits, _ and -", _RULE)
    elif keyword == "not":
        node.refuse("a property's relationship takes no `from`; remove it", _RULE)
    elif keyword in ("oneOf", "anyOf") or node.is_mapping or node.is_list:
        node.refuse(f"{node.label} is not valid ODCS: it breaks the standard's `{keyword}` rule", _RULE)
    else:
        node.refuse(f"{node.label} is not valid ODCS: {error.message}", _RULE)


def _wrong_type(node: Node, types: list[str], version: str) -> None:
    if version.startswith("v3.0") and node.label.startswith("exclusiveM") and isinstance(node.value, bool):
        return
    if not node:
        node.remark("EMPTY_VALUE", f"{node.label} is empty; fill it in or remove it (a # starts a comment)")
    elif "string" in types and node.written:
        node.remark(_RULE, f"put {node.written} in quotes, so that other tools also read it as text")
    elif "boolean" in types and node.written.lower() in FLAG_WORDS:
        meant = str(FLAG_WORDS[node.written.lower()]).lower()
        node.remark(_RULE, f"write {meant} for {quoted(node.written)}, so that every tool reads it alike")
    else:
        node.refuse(f"{node.label} must be {' or '.join(_TYPE_WORDS[name] for name in types)}", _RULE)


def _leaves(errors: Any) -> Iterator[Any]:
    """Yields the innermost errors.

    Where a value fits none of several forms, they are those of the closest form.
    """
    for error in errors:
        branches = error.kind.as_dict().get("context") if error.kind.name in ("oneOf", "anyOf") else None
        if not branches or not all(branches):
            yield error
            continue
        fitting = [
            branch
            for branch in branches
            if not any(e.kind.name == "type" and e.instance_path == error.instance_path for e in branch)
        ]
        yield from _leaves(min(fitting or branches, key=len))


@cache
def _validator() -> Any:
    # Found without importing the package, which would build its own large model.
    package = find_spec("open_data_contract_standard")
    assert package and package.origin
    schema = json.loads(Path(package.origin).with_name("schema.json").read_bytes())
    definitions = schema["$defs"]
    _close_objects(schema, schema)
    # The reader explains thresholds better than "fits none of eight forms" does.
    definitions["DataQualityOperators"] = {}
    # As published, a property without a type must be of every type at once.
    for branch in definitions["SchemaBaseProperty"]["allOf"]:
        if "if" in branch and not {"properties", "items"} & branch["then"]["properties"].keys():
            branch["if"]["required"] = ["logicalType"]
        elif "if" in branch:
            options = {"logicalTypeOptions": branch["then"]["properties"].pop("logicalTypeOptions")}
            typed = {"if": branch["if"] | {"required": ["logicalType"]}, "then": {"properties": options}}
            branch["allOf"] = [typed]
    # An element that is an object would have its properties checked twice, doubling the work at each level.
    element = definitions["SchemaItemProperty"]
    element["if"] = {"properties": {"logicalType": {"const": "object"}}}
    element["else"] = {"properties": element.pop("properties")}
    return jsonschema_rs.validator_for(schema, validate_formats=False)


def _close_objects(part: Any, schema: Any) -> None:
    """Lists each object's keys outright: `unevaluatedProperties` blames every key above a single mistake."""
    children = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    for child in children:
        _close_objects(child, schema)
    if isinstance(part, dict):
        closed = [key for key in ("unevaluatedProperties", "additionalProperties") if part.get(key) is False]
        if closed:
            part["propertyNames"] = {"enum": sorted(set(_keys(part, schema)))}
        for key in closed:
            del part[key]


def _keys(part: Any, schema: Any) -> Iterator[str]:
    yield from part.get("properties", ())
    if "$ref" in part:
        target = schema
        for step in part["$ref"].split("/")[1:]:
            target = target[step]
        yield from _keys(target, schema)
    for branch in (*part.get("allOf", ()), *part.get("oneOf", ()), *filter(None, [part.get("then")])):
        yield from _keys(branch, schema)
