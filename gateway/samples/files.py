"""The records in a file: JSON Lines, a JSON array, an Avro container or length-delimited Protobuf."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from enum import StrEnum
from json import detect_encoding
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, cast

from gateway.errors import Place, UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.splitting import split_documents
from gateway.formats.protobuf.varints import read_varint
from gateway.formats.schemas import Schema, parse_schema
from gateway.formats.source import Format, SchemaSource
from gateway.samples.avro_json import as_plain_json
from gateway.validation import Check, Validator, avro_record_end

if TYPE_CHECKING:
    from gateway.formats.avro.schema import AvroSchema

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r"\s*(?:[\[{]|null)[^\x00-\x08\x0b\x0c\x0e-\x1f]*").fullmatch
_HEAD = 4096


class FileKind(StrEnum):
    JSON = "json"
    AVRO = "avro"
    PROTOBUF = "protobuf"
    AVRO_JSON = "avro-json"
    CSV = "csv"


class Entry(NamedTuple):
    payload: bytes
    writer: Schema | None
    """None where the payload is JSON text."""
    line: int | None = None
    file: Path | None = None
    """Its own file, where it is one of a folder's."""


def open_file(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def peek(file: IO[bytes]) -> tuple[bytes, io.BufferedReader[Any]]:
    """Returns its first bytes, and the whole file again."""
    head = file.read(_HEAD)
    return head, io.BufferedReader(_Rewound(head, file))


def read_entries(
    file: IO[bytes], path: Path, validator: Validator, kind: FileKind | None = None
) -> Iterator[Entry]:
    """Yields a file's records.

    `path` names the file in errors. Without `kind`, its first bytes and its extension decide.
    """
    head, whole = peek(file)
    found = kind or _kind_of(head, path, validator.stream.format)
    if found is FileKind.AVRO:
        return _avro_container(whole, path, validator)
    if found is FileKind.PROTOBUF:
        return _delimited_protobuf(whole, path, validator)
    lines = _utf8_lines(whole, detect_encoding(head), path)
    return json_entries(split_documents(lines, path), validator, kind)


def json_entries(
    documents: Iterator[tuple[int, bytes]], validator: Validator, kind: FileKind | None
) -> Iterator[Entry]:
    """Gives documents with their lines as plain JSON, into which Avro's own JSON encoding is rewritten."""
    schema = validator.schema
    if schema and schema.format is Format.AVRO and kind is not FileKind.JSON:
        root, certain = cast("AvroSchema", schema).type, kind is FileKind.AVRO_JSON
        documents = as_plain_json(documents, root, validator.limits, certain=certain)
    elif kind is FileKind.AVRO_JSON:
        raise UsageError("to read Avro's JSON encoding, the contract's `stream` needs an Avro schemaFile")
    return (Entry(document, None, line) for line, document in documents)


def _kind_of(head: bytes, path: Path, format: Format) -> FileKind:
    if head.startswith(b"Obj\x01"):
        return FileKind.AVRO
    if head.startswith(b"\x1f\x8b\x08"):
        raise UsageError("the file is compressed; pipe it through `gunzip -c` and name it as -", Place(path))
    text = head.decode(detect_encoding(head), errors="replace")
    if path.suffix.lower() in JSON_SUFFIXES or not head.strip() or _JSON_START(text):
        return FileKind.JSON
    if format is Format.PROTOBUF:
        return FileKind.PROTOBUF
    if "{" in text and "\x00" not in text:
        return FileKind.JSON
    raise UsageError("the file is not JSON Lines, a JSON array or an Avro container file", Place(path))


def _utf8_lines(file: IO[bytes], encoding: str, path: Path) -> Iterator[bytes]:
    # Bytes that are not UTF-8 are carried through, to be the fault of the one record that has them.
    errors = "surrogateescape" if encoding.startswith("utf-8") else "strict"
    try:
        for line in io.TextIOWrapper(file, encoding, errors):
            yield line.encode(errors=errors).removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        raise UsageError(f"the file is not valid {encoding.upper()}; save it as UTF-8", Place(path)) from None


def _avro_container(file: io.BufferedReader[Any], path: Path, validator: Validator) -> Iterator[Entry]:
    from gateway.formats.avro.containers import Container, ContainerError

    try:
        container = Container(file)
        writer = parse_schema(SchemaSource(Format.AVRO, container.schema_text, str(path)))
        end_of_record = avro_record_end(writer, validator.limits)
        for count, data in container.blocks():
            yield from _avro_records(data, count, writer, end_of_record, path)
    except ContainerError as error:
        raise UsageError(f"{path}: not a readable Avro container file: {error}") from None


def _avro_records(
    data: bytes, count: int, writer: Schema, end_of_record: Check, path: Path
) -> Iterator[Entry]:
    position = 0
    for left in reversed(range(count)):
        try:
            end = end_of_record(data, position) if left else len(data)
        except (MalformedError, LimitError, RecursionError):
            yield Entry(data[position:], writer)
            raise UsageError(f"{path}: the rest of the file cannot be read past that record") from None
        yield Entry(data[position:end], writer)
        position = end


def _delimited_protobuf(file: io.BufferedReader[Any], path: Path, validator: Validator) -> Iterator[Entry]:
    writer = validator.schema
    if writer is None or writer.format is not Format.PROTOBUF:
        raise UsageError(
            f"{path}: to read Protobuf, the contract's `stream` needs a .proto as its schemaFile"
        )
    number = 0
    while file.peek(1):
        number += 1
        length = _read_length(file)
        payload = file.read(length) if 0 <= length < 2**31 else b""
        if len(payload) != length:
            hint = "each message must follow its length as a varint, as writeDelimitedTo writes it"
            raise UsageError(f"{path}: record {number} is cut short; {hint}")
        yield Entry(payload, writer)


def _read_length(file: IO[bytes]) -> int:
    """Returns the varint that comes next in the file, or -1 if there is none."""
    prefix = file.read(1)
    while prefix[-1] > 0x7F and len(prefix) < 5 and (byte := file.read(1)):
        prefix += byte
    try:
        return read_varint(prefix, 0)[0]
    except MalformedError:
        return -1


class _Rewound(io.RawIOBase):
    """A file with the bytes already taken from it put back, since standard input cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
