"""The edits that a drill makes to its copy. Each gives a file's new text, or None where it cannot."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode

from gateway.contract.model import Field
from gateway.formats.documents import Document
from gateway.formats.source import Format

REDEFINITION = "Something other than it was."
REUSER = "drill_replacement"


def contract_without(text: str, field: Field) -> str | None:
    def remove(holder: Any, index: int) -> None:
        del holder.value[index]

    return _edited(text, field, remove)


def contract_redefining(text: str, field: Field, dialect: str) -> str | None:
    """The Data Contract Specification has no place for a definition."""

    def redefine(holder: Any, index: int) -> None:
        node = holder.value[index]
        if isinstance(holder, MappingNode):
            key, node = node
            if isinstance(node, ScalarNode):  # `id: STRING`
                node = _mapping(type=node)
                holder.value[index] = key, node
        if dialect == "one-page":
            _put(node, "definition", _text(REDEFINITION))
            return
        custom = _get(node, "customProperties")
        others = [e for e in (custom.value if custom else []) if _get(e, "property").value != "definition"]
        entry = _mapping(property=_text("definition"), value=_text(REDEFINITION))
        _put(node, "customProperties", SequenceNode("tag:yaml.org,2002:seq", [*others, entry]))

    return None if dialect == "dcs" else _edited(text, field, redefine)


def schema_without(text: str, path: Path, form: Format, name: str, number: int | None) -> str | None:
    if form is Format.PROTOBUF:
        edited, count = _declaration(name, number).subn("", text, 1)
        return edited if count else None
    document = _document(text, path, form)
    if form is Format.AVRO and (field := _avro_field(document, name)):
        document["fields"].remove(field)
    elif form is Format.JSON and name in _properties(document):
        del document["properties"][name]
        if name in document.get("required", ()):
            document["required"].remove(name)
    else:
        return None
    return json.dumps(document, indent=2, default=float)


def schema_reusing(
    text: str, path: Path, form: Format, name: str, number: int | None
) -> tuple[str, bool] | None:
    """Give another type the field's number, or where it has none, its name. True for a number."""
    if form is Format.PROTOBUF:
        if not (found := _declaration(name, number).search(text)):
            return None
        other = "bool" if "string" in found["type"] or "map" in found["type"] else "string"
        label = found["label"] or ("repeated " if "map" in found["type"] else "")
        return f"{text[: found.start()]}{label}{other} {REUSER} = {number};{text[found.end() :]}", True
    document = _document(text, path, form)
    field = _avro_field(document, name) if form is Format.AVRO else _properties(document).get(name)
    if not isinstance(field, dict):
        return None
    number = field.get("field-id") if form is Format.AVRO else None
    other = "string" if "boolean" in str(field.get("type")) else "boolean"
    field.clear()
    field |= {"type": other} | ({"name": name} if form is Format.AVRO else {})
    field |= {} if number is None else {"name": REUSER, "field-id": number}
    return json.dumps(document, indent=2, default=float), number is not None


def _declaration(name: str, number: int | None) -> re.Pattern[str]:
    return re.compile(
        r"(?P<label>(?:optional|required|repeated)\s+)?(?P<type>map\s*<[^>]*>\s*|[\w.]+\s+)"
        rf"""{name}\s*=\s*{number}\b(?:"(?:[^"\\]|\\.)*"|[^;"])*;"""
    )


def _document(text: str, path: Path, form: Format) -> Any:
    return (Document.avro if form is Format.AVRO else Document.parse)(text, path).data


def _avro_field(document: Any, name: str) -> dict[str, Any] | None:
    fields = document.get("fields", ()) if isinstance(document, dict) else ()
    return next((field for field in fields if field["name"] == name), None)


def _properties(document: Any) -> dict[str, Any]:
    return document.get("properties", {}) if isinstance(document, dict) else {}


def _edited(text: str, field: Field, edit: Callable[[Any, int], None]) -> str | None:
    """Through YAML's nodes, which keep `1.10` and `NO` as they are written."""
    root = YAML(pure=True).compose(text)
    for holder, index, start in _children(root):
        if (start.line + 1, start.column + 1) == (field.place.line, field.place.column):
            edit(holder, index)
            written = io.StringIO()
            YAML(pure=True).serialize(root, written)
            return written.getvalue()
    return None


def _children(holder: Any) -> Iterator[tuple[Any, int, Any]]:
    """Each list item and mapping entry with where it starts, outer ones first."""
    for index, child in enumerate(() if isinstance(holder, ScalarNode) else holder.value):
        first, value = child if isinstance(holder, MappingNode) else (child, child)
        yield holder, index, first.start_mark
        yield from _children(value)


def _text(value: str) -> ScalarNode:
    return ScalarNode("tag:yaml.org,2002:str", value)


def _mapping(**entries: Any) -> MappingNode:
    return MappingNode("tag:yaml.org,2002:map", [(_text(key), value) for key, value in entries.items()])


def _get(mapping: Any, key: str) -> Any:
    return next((value for name, value in mapping.value if name.value == key), None)


def _put(mapping: Any, key: str, value: Any) -> None:
    mapping.value = [*(entry for entry in mapping.value if entry[0].value != key), (_text(key), value)]
