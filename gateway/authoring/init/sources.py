"""The things that a first contract can be made from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from json import detect_encoding
from pathlib import Path
from typing import IO

from gateway.authoring.init.conversion import convert
from gateway.authoring.init.describing import Sample, from_samples, from_schema
from gateway.authoring.init.document import FirstContract, relative_to, write_contract
from gateway.contract.loading import is_contract, read_contract_text
from gateway.contract.model import Stream
from gateway.errors import Place, UsageError
from gateway.formats.documents import Document
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.schemas import read_schema_file
from gateway.formats.source import FORMAT_BY_SUFFIX, Format
from gateway.limits import Limits
from gateway.samples.files import JSON_SUFFIXES, Entry, open_file, peek, read_entries
from gateway.samples.sources import TABLE_SUFFIXES, entries_at
from gateway.samples.table_records import table_records
from gateway.textfiles import read_text
from gateway.validation import Validator
from gateway.violations import first_error

_JSON_SCHEMA_SUFFIXES = (".yaml", ".yml")
_ROOT_KEYWORDS = (
    *("title", "description", "examples", "definitions", "properties", "required", "allOf", "anyOf", "oneOf"),
    *("additionalProperties", "patternProperties", "if", "then", "else"),
)
_KNOWN_BINARIES = (b"Obj\x01", b"\x1f\x8b")
"""An Avro container, and gzip, of which the reader has its own words."""
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


@dataclass(frozen=True)
class InitOptions:
    """The options that the user gave to `init`."""

    folder: Path
    """Where the contract will be."""
    name: str | None
    message_type: str | None
    records: int
    limits: Limits


def from_file(path: Path, options: InitOptions) -> str:
    suffix = path.suffix.lower()
    if path.is_dir():
        validator = Validator(Stream.without_rules(), limits=options.limits)
        samples = list(_decoded(islice(entries_at(path, validator), options.records), path, validator))
        return written(from_samples(samples, options.name or path.resolve().name, str(path)))
    if suffix in _JSON_SCHEMA_SUFFIXES:
        text = read_contract_text(path, options.limits)
        if is_contract(text):
            return write_contract(convert(text, path, options.folder, options.limits), path.name)
        if not re.search(r"""(?m)^["']?(\$schema|properties|allOf|\$ref)["']? *:""", text):
            raise UsageError("this is neither a contract nor a JSON Schema", Place(path))
        return written(_from_schema_file(path, Format.JSON, options))
    if suffix in TABLE_SUFFIXES:
        rows: list[Sample] = [(row, None) for _, row in islice(table_records(path), options.records)]
        return written(from_samples(rows, options.name or _stem(path), path.name))
    if format := FORMAT_BY_SUFFIX.get(suffix) or _schema_in_json(path, options.limits):
        return written(_from_schema_file(path, format, options))
    with open_file(path) as file:
        return from_sample_file(file, path, options)


def from_sample_file(file: IO[bytes], path: Path, options: InitOptions) -> str:
    validator = Validator(Stream.without_rules(), limits=options.limits)
    file = file if path.suffix.lower() in JSON_SUFFIXES else _unless_binary(file, path)
    entries = islice(read_entries(file, path, validator), options.records)
    samples = list(_decoded(entries, path, validator))
    return written(from_samples(samples, options.name or _stem(path), path.name))


def written(first: FirstContract) -> str:
    return write_contract(first.as_odcs(), first.origin)


def _from_schema_file(path: Path, format: Format, options: InitOptions) -> FirstContract:
    schema = read_schema_file(path, format, options.message_type, options.folder)
    root = (
        schema.shape.name.rpartition(".")[2] if format is not Format.JSON and options.message_type else None
    )
    first = from_schema(
        schema,
        options.name or (root and _WORD_START.sub("_", root).lower()) or _stem(path),
        path.name,
        as_schema_file=True,
    )
    if FORMAT_BY_SUFFIX.get(path.suffix.lower(), Format.JSON) is format:
        del first.settings["format"]
    if format is Format.AVRO and (options.message_type or path.suffix.lower() in (".avdl", ".avpr")):
        # Written out, so that the contract still loads when the file gains another record.
        first.settings |= {"messageType": schema.shape.name} if schema.shape.members else {}
    first.settings = {"schemaFile": relative_to(options.folder, path), **first.settings}
    return first


def _schema_in_json(path: Path, limits: Limits) -> Format | None:
    """Returns the format of the schema in a file, or None if it holds records.

    A `.json` file can hold a JSON Schema, an Avro schema, or records.
    """
    if path.name.endswith(".schema.json"):
        return Format.JSON
    document = None
    with suppress(UsageError):  # Too large, binary or many documents: records, then.
        document = (
            Document.avro(read_text(path, limits.contract_bytes), path).data if path.is_file() else None
        )
    if not isinstance(document, dict):
        return None
    if document.get("type") == "record" and isinstance(document.get("fields"), list):
        return Format.AVRO
    members = document.get("properties")
    described = isinstance(members, dict) and all(isinstance(each, dict | bool) for each in members.values())
    is_schema = "$schema" in document and document.keys() & {
        "type",
        "properties",
        "$ref",
        "allOf",
        "oneOf",
        "anyOf",
    }
    # A record can have `properties` too, as analytics events do.
    only_keywords = all(key in _ROOT_KEYWORDS or key.startswith(("$", "x-")) for key in document)
    of_object = document["type"] == "object" if "type" in document else only_keywords
    return Format.JSON if is_schema or (described and of_object) else None


def _unless_binary(file: IO[bytes], path: Path) -> IO[bytes]:
    """Returns the file, unless it is binary, which is refused.

    Protobuf has no field names, and would otherwise be taken for broken JSON.
    """
    head, whole = peek(file)
    if not head.startswith(_KNOWN_BINARIES) and _CONTROL.search(
        head.decode(detect_encoding(head), "replace")
    ):
        cause = "the file is not JSON Lines, a JSON array or an Avro container file"
        raise UsageError(f"{cause}; for Protobuf records, give init their .proto file instead", Place(path))
    return whole


def _decoded(entries: Iterable[Entry], path: Path, validator: Validator) -> Iterator[Sample]:
    judge = None
    for number, entry in enumerate(entries, 1):
        if entry.writer is None:
            try:
                yield parse_json(entry.payload, 0, validator.limits), None
            except (MalformedError, LimitError) as fault:
                raise UsageError(
                    f"record {number}: {fault}", Place(entry.file or path, entry.line or 1)
                ) from None
            continue
        judge = judge or validator.compiled_for(entry.writer)
        if violation := first_error(validator.check_payload(judge, entry.payload)):
            raise UsageError(f"{path}: record {number}: {violation}")
        yield entry.writer.decode(entry.payload, validator.limits), entry.writer


def _stem(path: Path) -> str:
    return re.sub(r"(?i)[._-](schema|samples?)$", "", path.stem)
