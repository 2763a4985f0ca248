"""Finds the schemas to compare, and pairs each with its old self."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gateway.breaking.baselines import Baseline
from gateway.breaking.comparison import Compatibility, SchemaFile
from gateway.breaking.documents import YAML_SUFFIXES, Document
from gateway.breaking.json_schema.keywords import KNOWN, TYPES
from gateway.breaking.trees import FolderTree, Tree
from gateway.errors import Place, UsageError
from gateway.formats.avro.text import blank_comments
from gateway.formats.source import Format

if TYPE_CHECKING:
    from gateway.contract.model import Contract

_BY_SUFFIX = {".proto": Format.PROTOBUF, ".avsc": Format.AVRO}
_DECLARED = re.compile(r"""\$schema["']?\s*:\s*["']?https?:\\?/\\?/json-schema\.org""")
_YAML_HINT = re.compile(r"""^["']?(?:type|properties|\$schema)["']?\s*:""", re.MULTILINE)
_CONTRACT_HINT = re.compile("DataContract|dataset|dataContractSpecification")


def find_schemas(tree: FolderTree, baseline: Baseline, only: str | None) -> list[SchemaFile]:
    """The schemas under the tree's root, or the file `only`, and those that contracts there name."""
    if only:
        pairs = {only: baseline.file or only}
    elif baseline.file:
        raise UsageError("--against is a file, so PATH must be one too; or compare two folders")
    else:
        pairs = {name: name for name in sorted({*tree.names(), *baseline.tree.names()})}
    files = {}
    for new, old in pairs.items():
        if file := _pair(tree, new, baseline.tree, old, named=bool(only)):
            files[new] = file
    for new, old in pairs.items():
        for file in _named_by_contract(tree, new, baseline.tree, old):
            if file.old in files and files[file.old].new is None:
                del files[file.old]
            files[file.element] = file
    if not files and not any(read_contract(tree, name) for name in pairs):
        raise UsageError(f"{tree.path(only or '.')} has no .proto, .avsc, JSON Schema or contract to check")
    return list(_with_moves(list(files.values()), tree, baseline.tree))


def read_contract(tree: Tree, name: str) -> Contract | None:
    """The contract in a file, or None where the file is missing or is something else."""
    text = _text_or_none(tree, name) if name.lower().endswith(YAML_SUFFIXES) else None
    if text is None or not _CONTRACT_HINT.search(text):
        return None
    # Imported late: it doubles the time of a check that has no contract.
    from gateway.contract.loading import is_contract, parse_contract

    return parse_contract(text, tree.path(name)) if is_contract(text) else None


def _pair(tree: Tree, new: str, old_tree: Tree, old: str, *, named: bool) -> SchemaFile | None:
    new_format, old_format = _format_of(tree, new, named), _format_of(old_tree, old, named)
    if (form := new_format or old_format) is None:
        return None
    new_name = None if tree.read(new) is None else new
    old_name = None if old_tree.read(old) is None else old
    return SchemaFile(form, new_name, old_name, old_format, named=named) if new_name or old_name else None


def _format_of(tree: Tree, name: str, named: bool) -> Format | None:
    suffix = posixpath.splitext(name)[1].lower()
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if (suffix != ".json" and suffix not in YAML_SUFFIXES) or (text := _text_or_none(tree, name)) is None:
        return Format.JSON if named and suffix == ".json" and tree.read(name) is not None else None
    if suffix != ".json" and not _YAML_HINT.search(text):
        return Format.JSON if named and read_contract(tree, name) is None else None
    marked = ".schema." in posixpath.basename(name)
    try:
        data = Document.parse(text, tree.path(name)).data
    except UsageError:
        return Format.JSON if named or marked or _DECLARED.search(text) else None
    if _is_avro(data):
        return Format.AVRO
    return (
        Format.JSON if marked or _is_json_schema(data) or (named and not read_contract(tree, name)) else None
    )


def _text_or_none(tree: Tree, name: str) -> str | None:
    """None too for a file that is not text, which need not be a schema at all."""
    with suppress(UsageError):
        return tree.read(name)
    return None


def _is_avro(data: Any) -> bool:
    return isinstance(data, dict) and data.get("type") in ("record", "enum", "fixed") and "name" in data


def _is_json_schema(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    if "json-schema.org" in str(data.get("$schema")):
        return True
    if data.get("type") == "object" and isinstance(data.get("properties"), dict):
        return True
    telling = data.keys() & {"properties", "$defs", "definitions", "allOf", "anyOf", "oneOf"}
    return data.keys() <= KNOWN and bool(telling or data.get("type") in tuple(TYPES))


def _named_by_contract(tree: FolderTree, new: str, old_tree: Tree, old: str) -> Iterator[SchemaFile]:
    if (contract := read_contract(tree, new)) is None:
        return
    before = _schema_names_by_topic(old_tree, old)
    mode = contract.change_policy.compatibility
    for stream in contract.streams:
        if stream.schema_file is None:
            continue
        name = tree.name_of(stream.schema_file)
        if tree.read(name) is None:
            message = f"schemaFile {stream.schema_file} does not exist; put it back, or correct the path"
            raise UsageError(message, stream.place_of("schemaFile") or Place(contract.path))
        old_name = before.get(stream.topic, name)
        yield SchemaFile(
            stream.format,
            name,
            None if old_tree.read(old_name) is None else old_name,
            _BY_SUFFIX.get(posixpath.splitext(old_name)[1].lower()),
            Compatibility(mode) if mode else None,
            stream.subjects,
            named=True,
        )


def _schema_names_by_topic(tree: Tree, name: str) -> dict[str, str]:
    """An old contract may name another file for a topic. An unreadable one must not block its repair."""
    with suppress(UsageError):
        if contract := read_contract(tree, name):
            here = contract.path.parent.resolve()
            return {
                stream.topic: tree.join(
                    tree.folder_of(name), posixpath.relpath(stream.schema_file.resolve(), here)
                )
                for stream in contract.streams
                if stream.schema_file
            }
    return {}


def _with_moves(files: list[SchemaFile], tree: Tree, old_tree: Tree) -> Iterator[SchemaFile]:
    """Pair a deleted file with an added one that has its identity. Protobuf pairs by full names instead."""
    added = {
        _identity(tree, file.new, file.format): file
        for file in files
        if file.new and not file.old and file.format is not Format.PROTOBUF
    }
    taken = set()
    for file in files:
        moved = file.old and not file.new and added.pop(_identity(old_tree, file.old, file.format), None)
        if moved:
            taken.add(moved)
            yield replace(moved, old=file.old)
        elif file.old:
            yield file
    yield from (file for file in files if not file.old and file not in taken)


def _identity(tree: Tree, name: str, form: Format) -> tuple[Format, str]:
    """An Avro type's full name, a JSON Schema's `$id`, else the file's own name."""
    text = tree.read(name) or ""
    with suppress(ValueError, RecursionError, KeyError, TypeError, UsageError):
        if form is Format.AVRO:
            data = json.loads(blank_comments(text))
            return form, data["name"] if "." in data["name"] else f"{data.get('namespace')}.{data['name']}"
        return form, str(Document.parse(text, tree.path(name)).data["$id"])
    return form, posixpath.basename(name)
