"""Writes and reads letters in files: export format 1, which is JSON Lines and loses nothing, and CSV."""

from __future__ import annotations

import csv
import hashlib
import shutil
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from gateway.errors import Place, UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.headers import DeadLetter
from gateway.kafka.reading import Record
from gateway.limits import Limits
from gateway.samples.files import FileKind, read_entries
from gateway.triage.letters import Letter, declared_path, rfc3339
from gateway.triage.scan import Progress
from gateway.triage.views import View, readable, text_or_base64
from gateway.validation import Validator
from gateway.violations import Code, Severity, Violation, first_error
from gateway.wording import printable

MARKER = "dead_letter_export"
FORMAT = 1
CSV_COLUMNS = (
    *("partition", "offset", "time", "state", "source_topic", "source_partition", "source_offset"),
    *("attempt", "code", "rule", "field", "reason", "schema", "key", "value", "value_base64"),
)
_WITH_ROOM = Limits(items=Limits().items // 2)
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write_export(views: Iterable[View], file: IO[str], *, as_csv: bool) -> tuple[int, int]:
    """Writes letters, and gives their number and that of the foreign records, which only CSV can hold."""
    written = foreign = 0
    table = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
    if as_csv:
        table.writerow(CSV_COLUMNS)
    for view in views:
        if as_csv:
            table.writerow(csv_row(view))
        elif view.letter.about:
            print(export_line(view), file=file)
        else:
            foreign += 1
            continue
        written += 1
    return written, foreign


def export_line(view: View) -> str:
    """Writes an unmasked view as a line. `value` is for reading and correcting; the bytes are the record."""
    record, about = view.letter.record, view.letter.about
    assert about is not None
    source = {"topic": about.topic, "partition": about.partition, "offset": about.offset}
    return to_json(
        {
            MARKER: FORMAT,
            "partition": record.partition,
            "offset": record.offset,
            "timestamp": record.timestamp,
            "state": view.letter.state.value,
            "source": source | {"timestamp": about.timestamp},
            "contract": {"id": about.contract_id, "version": about.version, "owner": about.owner},
            "attempt": about.attempt,
            "stub": about.stub,
            "reason": about.reason,
            "violations": [violation.as_json() for violation in about.violations],
            "schema": view.content.schema,
            **text_or_base64("key", record.key),
            "headers": [{"name": name, **text_or_base64("value", data)} for name, data in about.own_headers],
            "value": _if_it_fits(view.content.value),
            "value_base64": record.value,
            "value_sha256": about.sha256 if about.stub else _digest(record.value),
        }
    )


def csv_row(view: View) -> list[str]:
    record, about, content = view.letter.record, view.letter.about, view.content
    error = first_error(view.violations)
    cells = [
        *(record.partition, record.offset, rfc3339(record.timestamp), view.letter.state),
        *((about.topic, about.partition, about.offset, about.attempt) if about else [None] * 4),
        *((error.code, error.rule, declared_path(error.field)) if error else [None] * 3),
        *(view.reason, content.schema, None if view.key is None else readable(view.key, 32_000)),
        to_json(content.value) if content.root else None,
        None if content.data is None else b64encode(content.data).decode(),
    ]
    texts = (printable("" if cell is None else str(cell)) for cell in cells)
    return [f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text for text in texts]


@dataclass(frozen=True)
class Exported:
    """Holds a line of an export, which someone may have edited."""

    letter: Letter
    value: Any
    """This is the value as JSON has it, or None where the line has only bytes."""
    bytes_edited: bool


def is_export(line: bytes) -> bool:
    if f'"{MARKER}"'.encode() not in line:
        return False
    try:
        document = parse_json(line)
    except (MalformedError, LimitError):
        return line.lstrip(b"{ \t\r\n").startswith(f'"{MARKER}"'.encode())
    return isinstance(document, dict) and MARKER in document


def read_export(file: IO[bytes], path: Path, validator: Validator) -> Iterator[Exported]:
    for entry in read_entries(file, path, validator, FileKind.JSON):
        yield parse_line(entry.payload, Place(path, entry.line or 1))


@contextmanager
def checked_export(
    file: IO[bytes], path: Path, validator: Validator, progress: Progress | None = None
) -> Iterator[tuple[int, Iterator[Exported]]]:
    """Reads a private copy through once, so that a bad line stops a replay before it sends anything.

    It gives the number of lines, and the lines.
    """
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        total = sum(1 for _ in read_export(copy, path, validator))
        copy.seek(0)

        def lines() -> Iterator[Exported]:
            for done, line in enumerate(read_export(copy, path, validator)):
                if progress:
                    progress(done, total)
                yield line

        yield total, lines()


def parse_line(line: bytes, place: Place) -> Exported:
    try:
        document = parse_json(line)
    except (MalformedError, LimitError) as fault:
        raise UsageError(f"{fault}; each line must be one letter of `gateway dlq export`", place) from None
    if not isinstance(document, dict) or MARKER not in document:
        raise UsageError(f'it has no "{MARKER}", so `gateway dlq export` did not write it', place)
    if document[MARKER] != FORMAT:
        fix = "upgrade the gateway" if type(document[MARKER]) is int else "put back what the export had there"
        raise UsageError(f"{MARKER} is {to_json(document[MARKER])[:20]}, and must be {FORMAT}; {fix}", place)
    try:
        return _Line.model_validate(document).exported()
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UsageError(f"{where}: {problem['msg']}; put back what the export had there", place) from None


def _if_it_fits(value: Any) -> Any:
    """Gives the value, or None where it is so near the parser's limits that its line would be unreadable."""
    try:
        parse_json(to_json([value]).encode(), limits=_WITH_ROOM)
    except (MalformedError, LimitError):
        return None
    return value


def _from_base64(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("it must be base64 text")
    return b64decode(text, validate=True)


_Bytes = Annotated[bytes, BeforeValidator(_from_base64)]
_Count = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
# A producer can write a replay's two headers itself, with up to 19 digits.
_Claimed = Annotated[int, Field(strict=True, ge=0, lt=10**19)]


class _Source(BaseModel):
    topic: str
    partition: _Count
    offset: _Count
    timestamp: _Claimed | None


class _ContractReference(BaseModel):
    id: str
    version: str
    owner: str | None


class _Header(BaseModel):
    name: str
    value: str | None
    value_base64: _Bytes | None = None


class _Violation(BaseModel):
    code: Code
    rule: str
    field: str | None
    severity: Severity
    message: str


class _Line(BaseModel):
    partition: _Count
    offset: _Count
    timestamp: _Count | None
    source: _Source
    contract: _ContractReference
    attempt: _Claimed
    stub: tuple[str, ...]
    reason: str
    violations: list[_Violation]
    key: str | None
    key_base64: _Bytes | None = None
    headers: list[_Header]
    value: Any
    value_base64: _Bytes | None
    value_sha256: str | None

    def exported(self) -> Exported:
        headers = [(each.name, _bytes_of(each.value, each.value_base64)) for each in self.headers]
        about = DeadLetter(
            reason=self.reason,
            violations=tuple(Violation(**dict(each)) for each in self.violations),
            contract_id=self.contract.id,
            version=self.contract.version,
            owner=self.contract.owner,
            attempt=self.attempt,
            stub=self.stub,
            size=None,
            sha256=self.value_sha256,
            own_headers=tuple(headers),
            **dict(self.source),
        )
        key, data = _bytes_of(self.key, self.key_base64), self.value_base64
        record = Record(self.partition, self.offset, self.timestamp, key, data, headers)
        edited = bool(data) if "value" in self.stub else _digest(data) != self.value_sha256
        return Exported(Letter(record, about), self.value, edited)


def _bytes_of(text: str | None, data: bytes | None) -> bytes | None:
    return data if text is None else text.encode()


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()
