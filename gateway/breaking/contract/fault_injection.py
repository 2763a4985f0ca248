"""The edits that a drill makes to its copy. Each gives a file's new text, or None where it cannot."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode

from gateway.contract.model import Field
from gateway.formats.avro.files import avro_document
from gateway.formats.avro.idl_tokens import tokens
from gateway.formats.avro.parser import definitions
from gateway.formats.avro.type_lists import is_protocol
from gateway.formats.documents import Document
from gateway.formats.source import Format

REDEFINITION = "Something other than it was."
REUSER = "drill_replacement"


def contract_without(text: str, field: Field) -> str | None:
    def remove(holder: Any, index: int) -> None:
        del holder.value[index]

    return _edited(text, field, remove)


def contract_redefining(text: str, field: Field, dialect: str) -> str | None:
    """Returns the contract with another definition of the field.

    The Data Contract Specification has no place for a definition.
    """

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


class Target(NamedTuple):
    """A field in a schema file."""

    text: str
    path: Path
    format: Format
    record: str
    name: str
    number: int | None


def schema_without(target: Target) -> str | None:
    text, _, form, _, name, number = target
    if form is Format.PROTOBUF:
        edited, count = _declaration(name, number).subn("", text, 1)
        return edited if count else None
    if _is_idl(target):
        return _idl_with(target, "")
    document = _document(target)
    if form is Format.AVRO and (field := _avro_field(document, target)):
        _avro_fields(document, target).remove(field)
    elif form is Format.JSON and name in _properties(document):
        del document["properties"][name]
        if name in document.get("required", ()):
            document["required"].remove(name)
    else:
        return None
    return json.dumps(document, indent=2, default=float)


def schema_reusing(target: Target) -> tuple[str, bool] | None:
    """Gives another type the field's number, or where it has none, its name. True for a number."""
    text, _, form, _, name, number = target
    if form is Format.PROTOBUF:
        if not (found := _declaration(name, number).search(text)):
            return None
        other = "bool" if "string" in found["type"] or "map" in found["type"] else "string"
        label = found["label"] or ("repeated " if "map" in found["type"] else "")
        return f"{text[: found.start()]}{label}{other} {REUSER} = {number};{text[found.end() :]}", True
    document = _document(target)
    field = _avro_field(document, target) if form is Format.AVRO else _properties(document).get(name)
    if not isinstance(field, dict):
        return None
    number = field.get("field-id") if form is Format.AVRO else None
    other = "string" if "boolean" in str(field.get("type")) else "boolean"
    if _is_idl(target):
        named = f"`{name}`" if number is None else f"@field-id({number}) {REUSER}"
        return (edited, number is not None) if (edited := _idl_with(target, f"{other} {named};")) else None
    field.clear()
    field |= {"type": other} | ({"name": name} if form is Format.AVRO else {})
    field |= {} if number is None else {"name": REUSER, "field-id": number}
    return json.dumps(document, indent=2, default=float), number is not None


def _declaration(name: str, number: int | None) -> re.Pattern[str]:
    return re.compile(
        r"(?P<label>(?:optional|required|repeated)\s+)?(?P<type>map\s*<[^>]*>\s*|[\w.]+\s+)"
        rf"""{name}\s*=\s*{number}\b(?:"(?:[^"\\]|\\.)*"|[^;"])*;"""
    )


def _is_idl(target: Target) -> bool:
    return target.path.suffix.lower() == ".avdl"


def _idl_with(target: Target, declaration: str) -> str | None:
    """Replaces the field's declaration, unless that declares other fields too."""
    document = avro_document(target.text, target.path)
    for record in (each for each in definitions(document.data) if each.name == target.record):
        fields = enumerate(record.data["fields"])
        starts = {each["name"]: document.offset((*record.pointer, "fields", i)) for i, each in fields}
        if (start := starts.get(target.name)) and list(starts.values()).count(start) == 1:
            end = next(each.offset for each in tokens(target.text[start:]) if each.text == ";")
            return target.text[:start] + declaration + target.text[start + end + 1 :]
    return None


def _document(target: Target) -> Any:
    read = (
        avro_document
        if _is_idl(target)
        else Document.avro
        if target.format is Format.AVRO
        else Document.parse
    )
    return read(target.text, target.path).data


def _avro_fields(document: Any, target: Target) -> list[Any]:
    records = definitions(document["types"] if is_protocol(document) else document)
    short = target.record.rpartition(".")[2]
    return next(
        (each.data.get("fields", []) for each in records if each.name.rpartition(".")[2] == short), []
    )


def _avro_field(document: Any, target: Target) -> dict[str, Any] | None:
    return next((field for field in _avro_fields(document, target) if field["name"] == target.name), None)


def _properties(document: Any) -> dict[str, Any]:
    return document.get("properties", {}) if isinstance(document, dict) else {}


def _edited(text: str, field: Field, edit: Callable[[Any, int], None]) -> str | None:
    """Edits a field through YAML's nodes, which keep `1.10` and `NO` as they are written."""
    root = YAML(pure=True).compose(text)
    for holder, index, start in _children(root):
        if (start.line + 1, start.column + 1) == (field.place.line, field.place.column):
            edit(holder, index)
            written = io.StringIO()
            YAML(pure=True).serialize(root, written)
            return written.getvalue()
    return None


def _children(holder: Any) -> Iterator[tuple[Any, int, Any]]:
    """Yields each list item and mapping entry with where it starts, outer ones first."""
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
