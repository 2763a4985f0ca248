"""Finds the schemas to compare, and pairs each with its old self."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gateway.breaking.baselines import Baseline
from gateway.breaking.comparison import Compatibility, SchemaFile
from gateway.breaking.json_schema.keywords import KNOWN, TYPES
from gateway.breaking.relocation import with_moves
from gateway.breaking.trees import FolderTree, Tree, is_within
from gateway.errors import Place, UsageError
from gateway.formats.documents import YAML_SUFFIXES, Document
from gateway.formats.source import FORMAT_BY_SUFFIX, Format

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
        ignored = baseline.tree.ignored()
        present = (name for name in tree.names() if not name.startswith(ignored))
        pairs = {name: name for name in sorted({*present, *baseline.tree.names()})}
    files = {}
    for new, old in pairs.items():
        if file := _pair(tree, new, baseline.tree, old, named=bool(only)):
            files[new] = file
    files |= {file.element: file for new in pairs for file in _named_by_contract(tree, new, baseline.tree)}
    if not files and not has_contracts(tree, only) and (only or not has_contracts(baseline.tree, None)):
        raise UsageError(
            f"{tree.path(only or '.')} has no .proto, .avsc, .avdl, JSON Schema or contract to check"
        )
    found = list(files.values())
    gone = [] if all(file.old for file in found) else baseline.tree.deleted_since()
    beyond = (name for name in gone if only or not is_within(name, "."))
    outside = [file for name in beyond if (file := _pair(tree, name, baseline.tree, name, named=False))]
    return with_moves(found, outside, tree, baseline.tree)


def has_contracts(tree: Tree, only: str | None) -> bool:
    return any(contract_text(tree, name) for name in ([only] if only else tree.names()))


def contract_text(tree: Tree, name: str) -> str | None:
    """None where the file is missing or is no contract."""
    text = text_or_none(tree, name) if name.lower().endswith(YAML_SUFFIXES) else None
    if text is None or not _CONTRACT_HINT.search(text):
        return None
    # Imported late: it doubles the time of a check that has no contract.
    from gateway.contract.loading import is_contract

    return text if is_contract(text) else None


def _pair(tree: Tree, new: str, old_tree: Tree, old: str, *, named: bool) -> SchemaFile | None:
    new_format, old_format = _format_of(tree, new, named), _format_of(old_tree, old, named)
    if (form := new_format or old_format) is None:
        return None
    new_name = None if tree.read(new) is None else new
    old_name = None if old_tree.read(old) is None else old
    return SchemaFile(form, new_name, old_name, old_format, named=named) if new_name or old_name else None


def _format_of(tree: Tree, name: str, named: bool) -> Format | None:
    suffix = posixpath.splitext(name)[1].lower()
    if suffix in FORMAT_BY_SUFFIX:
        return FORMAT_BY_SUFFIX[suffix]
    if (suffix != ".json" and suffix not in YAML_SUFFIXES) or (text := text_or_none(tree, name)) is None:
        return Format.JSON if named and suffix == ".json" and tree.read(name) is not None else None
    if suffix != ".json" and not _YAML_HINT.search(text):
        return Format.JSON if named and contract_text(tree, name) is None else None
    marked = ".schema." in posixpath.basename(name)
    try:
        data = Document.parse(text, tree.path(name)).data
    except UsageError:
        return Format.JSON if named or marked or _DECLARED.search(text) else None
    if _is_avro(data):
        return Format.AVRO
    return (
        Format.JSON if marked or _is_json_schema(data) or (named and not contract_text(tree, name)) else None
    )


def text_or_none(tree: Tree, name: str) -> str | None:
    """None too for a file that is not text, which need not be a schema at all."""
    with suppress(UsageError):
        return tree.read(name)
    return None


def _is_avro(data: Any) -> bool:
    bodies = {"record": "fields", "enum": "symbols", "fixed": "size"}
    return isinstance(data, dict) and {"name", bodies.get(str(data.get("type")))} <= data.keys()


def _is_json_schema(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    if "json-schema.org" in str(data.get("$schema")):
        return True
    if data.get("type") == "object" and isinstance(data.get("properties"), dict):
        return True
    telling = data.keys() & {"properties", "$defs", "definitions", "allOf", "anyOf", "oneOf"}
    foreign = [key for key in data.keys() - KNOWN if not key.startswith("x-")]
    if foreign or not (telling or "type" in data):
        return False
    # Data, such as a GeoJSON feature, can have these keys too.
    kind, properties = data.get("type", "object"), data.get("properties", {})
    has_schemas = isinstance(properties, dict) and all(
        isinstance(v, dict | bool) for v in properties.values()
    )
    return has_schemas and (kind in tuple(TYPES) or (bool(telling) and isinstance(kind, list)))


def _named_by_contract(tree: FolderTree, contract_name: str, old_tree: Tree) -> Iterator[SchemaFile]:
    if (text := contract_text(tree, contract_name)) is None:
        return
    from gateway.contract.loading import parse_contract

    contract = parse_contract(text, tree.path(contract_name))
    mode = contract.change_policy.compatibility
    for stream in contract.streams:
        if stream.schema_file is None:
            continue
        name = tree.name_of(stream.schema_file)
        if tree.read(name) is None:
            message = f"schemaFile {stream.schema_file} does not exist; put it back, or correct the path"
            raise UsageError(message, stream.place_of("schemaFile") or Place(contract.path))
        yield SchemaFile(
            stream.format,
            name,
            None if old_tree.read(name) is None else name,
            FORMAT_BY_SUFFIX.get(posixpath.splitext(name)[1].lower()),
            Compatibility(mode) if mode else None,
            stream.subjects,
            named=True,
        )
