"""The records that a path gives: those of a file of any kind, or of a folder with a record in each file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from json import detect_encoding
from pathlib import Path
from typing import IO

from gateway.errors import Place, UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.formats.source import Format
from gateway.samples.files import JSON_SUFFIXES, Entry, FileKind, json_entries, open_file, read_entries
from gateway.samples.rows import Rows
from gateway.samples.table_records import table_records
from gateway.validation import Validator

TABLE_SUFFIXES = (".csv", ".tsv")
_BINARY_SUFFIXES = (".bin", ".binpb", ".pb")

Open = Callable[[Path], AbstractContextManager[IO[bytes]]]


def entries_at(
    path: Path, validator: Validator, kind: FileKind | None = None, opened: Open = open_file
) -> Iterator[Entry]:
    """Yields the records of a file or folder.

    `opened` opens a file, and may give standard input for a name such as `-`.
    """
    if path.is_dir():
        for file in record_files(path, validator, kind):
            yield from (each._replace(file=file) for each in _of_folders_file(file, validator, kind))
    elif is_table(path, kind):
        yield from _of_table(path, validator)
    else:
        with opened(path) as stream:
            yield from read_entries(stream, path, validator, kind)


def is_table(path: Path, kind: FileKind | None) -> bool:
    return kind is FileKind.CSV or (kind is None and path.suffix.lower() in TABLE_SUFFIXES)


def record_files(folder: Path, validator: Validator, kind: FileKind | None) -> list[Path]:
    """Gives a folder's files of records, by name. With a `kind` they need no extension."""
    schema, found = validator.stream.schema_file, []
    suffixes = ("",) if kind else (*JSON_SUFFIXES, *TABLE_SUFFIXES, *_BINARY_SUFFIXES, ".avro")
    for parent, folders, names in os.walk(folder):
        folders[:] = [each for each in folders if not each.startswith(".")]
        wanted = (e for e in names if e.lower().endswith(suffixes) and e[0] != "." and ".schema." not in e)
        found += [Path(parent, each) for each in wanted]
    return sorted(each for each in found if not (schema and each.resolve() == schema.resolve()))


def _of_folders_file(path: Path, validator: Validator, kind: FileKind | None) -> Iterator[Entry]:
    """Yields the records of one file in a folder.

    A file that holds one record is taken whole, so that a fault in it spoils only that record.
    """
    suffix, schema = path.suffix.lower(), validator.schema
    with open_file(path) as file:
        data = file.read(validator.limits.record_bytes + 1)
    if len(data) > validator.limits.record_bytes:
        return entries_at(path, validator, kind)
    is_binary = kind in (FileKind.AVRO, FileKind.PROTOBUF) if kind else suffix in _BINARY_SUFFIXES
    if is_binary and schema and schema.format is not Format.JSON and not data.startswith(b"Obj\x01"):
        return iter([Entry(data, schema)])
    with suppress(UnicodeError):
        text = data.decode(detect_encoding(data)).encode().strip()
        if (
            text.startswith(b"{")
            and suffix not in JSON_SUFFIXES[1:]
            and not _is_json(text.partition(b"\n")[0])
        ):
            return json_entries(iter([(1, text)]), validator, kind)
    return entries_at(path, validator, kind)


def _is_json(text: bytes) -> bool:
    try:
        parse_json(text)
    except (MalformedError, LimitError):
        return False
    return True


def _of_table(path: Path, validator: Validator) -> Iterator[Entry]:
    stream = validator.stream
    if str(path) == "-":
        raise UsageError("a CSV file is read more than once, so it cannot come from standard input")
    if stream.envelope:
        message = f"a CSV row has no {stream.envelope} envelope, which this stream's records need; give JSON"
        raise UsageError(message, Place(path))
    root = Rows(stream, validator.schema, validator.limits).root
    for line, record in table_records(path, root if root.members else None):
        yield Entry(to_json(record).encode(), None, line)
