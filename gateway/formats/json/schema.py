"""JSON Schemas, with the documents that they refer to. No reference is ever fetched from the network."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jiter
import jsonschema_rs

from gateway.errors import Place, SchemaError, UsageError
from gateway.formats.json.codec import JsonCodec
from gateway.formats.json.parsing import describe_error
from gateway.formats.json.schema_shapes import schema_shape
from gateway.formats.shapes import Shape
from gateway.formats.source import SchemaSource
from gateway.textfiles import read_text
from gateway.wording import quoted

MASK = "the value"
"""Stands for the offending value in the validator's messages."""

_UNDECLARED_DRAFTS = (
    jsonschema_rs.Draft202012Validator,
    jsonschema_rs.Draft7Validator,
    jsonschema_rs.Draft4Validator,
)


@dataclass(frozen=True, eq=False)
class JsonSchema(JsonCodec):
    document: Any
    find: Callable[[str], Any]
    """The document that a `$ref` names, without its fragment. Raises LookupError."""
    validator: jsonschema_rs.Validator
    unenforced: tuple[str, ...] = ()

    @classmethod
    def parse(cls, source: SchemaSource) -> JsonSchema:
        known = {name: _parse(each.text, Path(each.label)) for name, each in source.all_references().items()}

        def find(uri: str) -> Any:
            for name, document in known.items():
                if uri in (name, _identifier(document)):
                    return document
            for name in sorted(known, key=len, reverse=True):
                if f"/{uri}".endswith("/" + posixpath.normpath("/" + name).lstrip("/")):
                    return known[name]
            raise LookupError(f"{quoted(uri, 200)} is not among the schema's references")

        document = _parse(source.text, Path(source.label))
        return cls(document, find, _compile(document, find, None, Path(source.label)))

    @classmethod
    def read(cls, path: Path) -> JsonSchema:
        document = _parse(read_text(path), path)
        home = posixpath.dirname(_identifier(document)) + "/"

        @cache
        def find(uri: str) -> Any:
            # Under an `$id`, a neighbour's address starts as this schema's own does.
            address = urlsplit(uri.removeprefix(home) if home != "/" else uri)
            file = path.parent / unquote(address.path)
            if address.scheme not in ("", "file") or not file.is_file():
                raise LookupError(f"{quoted(uri, 200)} is not a local file, and nothing is fetched")
            return _parse(read_text(file), file)

        return cls(document, find, _compile(document, find, path.resolve().as_uri(), path))

    @cached_property
    def shape(self) -> Shape:
        return schema_shape(self.document, self.find)


def _identifier(document: Any) -> str:
    identifier = document.get("$id", document.get("id")) if isinstance(document, dict) else None
    return identifier.removesuffix("#") if isinstance(identifier, str) else ""


def _parse(text: str, path: Path) -> Any:
    if path.suffix in (".yaml", ".yml"):
        return _parse_yaml(text, path)
    try:
        return jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        reason, line, column = describe_error(error)
        raise SchemaError(f"not valid JSON: {reason}", Place(path, line, column)) from None


def _parse_yaml(text: str, path: Path) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML(typ="safe", pure=True)

    class DatesStayText(yaml.Constructor):  # type: ignore[name-defined,misc]
        pass

    DatesStayText.add_constructor("tag:yaml.org,2002:timestamp", DatesStayText.construct_yaml_str)
    yaml.Constructor = DatesStayText
    try:
        return yaml.load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = Place(path, mark.line + 1 if mark else 1)
        raise SchemaError(f"not valid YAML: {getattr(error, 'problem', error)}", place) from None


def _compile(document: Any, find: Callable[[str], Any], base: str | None, path: Path) -> Any:
    if not isinstance(document, dict | bool):
        raise SchemaError("a JSON Schema is an object or a boolean", Place(path))
    declares_draft = isinstance(document, dict) and "$schema" in document
    builders: tuple[Any, ...] = (jsonschema_rs.validator_for,) if declares_draft else _UNDECLARED_DRAFTS
    # Look-around needs the second engine, which backtracks only so far.
    engines = (jsonschema_rs.RegexOptions(), jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000))
    errors = []
    for build in builders:
        for engine in engines:
            try:
                return build(
                    document,
                    retriever=find,
                    base_uri=base,
                    pattern_options=engine,
                    validate_formats=False,
                    mask=MASK,
                )
            except (ValueError, jsonschema_rs.ReferencingError, UsageError) as error:
                errors.append(str(error).partition("\n")[0])
    raise SchemaError(f"not a valid JSON Schema: {errors[1]}", Place(path))
