"""Tells what a file is: a schema, a contract, something like them that we do not read, or none of these."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from gateway.breaking.json_schema.keywords import KNOWN, TYPES, VENDOR_ANNOTATIONS
from gateway.breaking.trees import Tree
from gateway.errors import UsageError
from gateway.formats.documents import YAML_SUFFIXES, Document
from gateway.formats.source import FORMAT_BY_SUFFIX, Format

_DECLARED = re.compile(r"""\$schema["']?\s*:\s*["']?https?:\\?/\\?/json-schema\.org""")
_YAML_HINT = re.compile(r"""^["']?(?:type|properties|\$schema|\$defs|definitions)["']?\s*:""", re.MULTILINE)
_JSON_HINT = re.compile(r'"(?:\$schema|type|properties|\$defs|definitions|allOf|anyOf|oneOf|protocol)"\s*:')
_PROTOBUF_HINT = re.compile(r"""^\s*(?:syntax|edition)\s*=\s*["']""", re.MULTILINE)
_CONTRACT_HINT = re.compile("DataContract|dataset|dataContractSpecification")
_JSON_NAME = re.compile(r"(?i)(?:\.json|\.jsonschema|\.schema|(?:^|/)v?\d+[.-]\d+[.-]\d+)$").search
_HELM_VALUES = "values.schema.json"

_API_DOCUMENT = re.compile(
    r"""(?m)(?:^["']?|^[ \t]{0,4}"|[{,]\s*")(asyncapi|openapi|swagger)["']?\s*:\s*["']?\d"""
)
_API_NAMES = {"asyncapi": "AsyncAPI", "openapi": "OpenAPI", "swagger": "OpenAPI"}
_OTHER_LANGUAGES = {
    ".thrift": "Thrift",
    ".fbs": "FlatBuffers",
    ".capnp": "Cap'n Proto",
    ".xsd": "XML Schema",
    ".pdl": "Pegasus",
    ".pdsc": "Pegasus",
    ".smithy": "Smithy",
    ".tsp": "TypeSpec",
    ".asn1": "ASN.1",
}
_TEMPLATE = re.compile(
    r"(?i)\.(?:proto|avsc|avdl|schema\.json)\.(?:j2|jinja2?|tmpl|tpl|template|in|erb)$"
).search
_TOP_KEY = re.compile(r"""^["']?([\w-]+)["']? *:""", re.MULTILINE)
_FIELD_TERM = re.compile(r"\b(?:nullable|allowed|allowed_pattern|unique|unique_per|definition|derivation) *:")
_FIELDS = re.compile(r"""^["']?schema["']? *:[ \t]*(?:[\[{]|(?:#.*)?\n)""", re.MULTILINE)


def format_of(tree: Tree, name: str, *, named: bool) -> Format | None:
    """Returns a file's schema format, if it has one.

    A file that the user `named` is a schema unless it is plainly something else.
    """
    suffix = _suffix(name)
    if suffix in FORMAT_BY_SUFFIX:
        return FORMAT_BY_SUFFIX[suffix]
    is_yaml = suffix in YAML_SUFFIXES
    if not named and (not (is_yaml or _JSON_NAME(name)) or posixpath.basename(name) == _HELM_VALUES):
        return None
    if (text := text_or_none(tree, name)) is None:
        return Format.JSON if named and suffix == ".json" and tree.read(name) is not None else None
    if unread_kind(tree, name) or (named and contract_text(tree, name)):
        return None
    marked = ".schema." in posixpath.basename(name) and (not is_yaml or bool(_YAML_HINT.search(text)))
    form = _format_by_content(text, is_yaml)
    if not form and named and not is_yaml and suffix != ".json":
        return Format.PROTOBUF if _PROTOBUF_HINT.search(text) else _format_by_content(text, True)
    return form or (Format.JSON if named or marked else None)


@lru_cache(maxsize=64)
def _format_by_content(text: str, is_yaml: bool) -> Format | None:
    """Recognises a schema's format from its text.

    It is cached, since the baseline's file comes next and is mostly the same.
    """
    if not (_JSON_HINT.search(text) or (is_yaml and _YAML_HINT.search(text))):
        return None
    try:
        data = Document.parse(text, Path("a.yaml" if is_yaml else "a.json")).data
    except UsageError:
        return Format.JSON if _DECLARED.search(text) else None
    return Format.AVRO if _is_avro(data) else Format.JSON if _is_json_schema(data) else None


def unread_kind(tree: Tree, name: str) -> str | None:
    """Names the language of a file that may describe records, and that no rule reads."""
    suffix = _suffix(name)
    if suffix in _OTHER_LANGUAGES or _TEMPLATE(name):
        return _OTHER_LANGUAGES.get(suffix, "a template of a schema")
    text = (text_or_none(tree, name) if suffix in (".json", *YAML_SUFFIXES) else None) or ""
    found = _API_DOCUMENT.search(text) if any(word in text for word in _API_NAMES) else None
    return _API_NAMES[found[1]] if found else None


def is_named_like_a_schema(name: str) -> bool:
    return _suffix(name) in FORMAT_BY_SUFFIX or ".schema." in posixpath.basename(name)


def contract_text(tree: Tree, name: str) -> str | None:
    """Returns a contract's text, or None where the file is missing or is no contract."""
    text = text_or_none(tree, name) if name.lower().endswith(YAML_SUFFIXES) else None
    if text is None or not _CONTRACT_HINT.search(text):
        return None
    # Imported late: it doubles the time of a check that has no contract.
    from gateway.contract.loading import is_contract

    return text if is_contract(text) and not _is_configuration(text) else None


def _is_configuration(text: str) -> bool:
    """Tells whether a file is another program's configuration.

    A training job or a warehouse's settings have a `dataset` too, among keys that no contract has.
    """
    from gateway.contract.one_page import KEYS

    keys = set(_TOP_KEY.findall(text))
    if "dataset" not in keys or "dataContractSpecification" in keys or "DataContract" in text:
        return False
    has_fields = bool(_FIELDS.search(text))
    telling = len(keys.intersection(KEYS) - {"dataset", "version", "description", "schema"})
    telling += has_fields + (has_fields and bool(_FIELD_TERM.search(text)))
    return "kind" in keys or (telling < 2 and telling <= len(keys.difference(KEYS)))


def text_or_none(tree: Tree, name: str) -> str | None:
    """Returns a file's text, or None if it is missing or is not text, since it need not be a
    schema at all.
    """
    with suppress(UsageError):
        return tree.read(name)
    return None


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def _is_avro(data: Any) -> bool:
    if isinstance(data, list):
        return bool(data) and all(isinstance(each, dict) and _is_avro(each) for each in data)
    if not isinstance(data, dict):
        return False
    bodies = {"record": "fields", "enum": "symbols", "fixed": "size"}
    is_protocol = isinstance(data.get("protocol"), str) and _is_avro(data.get("types"))
    return is_protocol or {"name", bodies.get(str(data.get("type")))} <= data.keys()


def _is_json_schema(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    if "json-schema.org" in str(data.get("$schema")):
        return True
    if data.get("type") == "object" and isinstance(data.get("properties"), dict):
        return True
    telling = data.keys() & {"properties", "$defs", "definitions", "allOf", "anyOf", "oneOf"}
    known = KNOWN | VENDOR_ANNOTATIONS if "$schema" in data else KNOWN
    foreign = [key for key in data.keys() - known if not key.startswith("x-")]
    if foreign or not (telling or "type" in data):
        return False
    # Data, such as a GeoJSON feature, can have these keys too.
    kind, members = data.get("type", "object"), [data.get(key, {}) for key in ("properties", "definitions")]
    has_schemas = all(
        isinstance(each, dict) and all(isinstance(v, dict | bool) for v in each.values()) for each in members
    )
    kinds = kind if isinstance(kind, list) and (telling or "$schema" in data) else [kind]
    return has_schemas and all(each in tuple(TYPES) for each in kinds)
