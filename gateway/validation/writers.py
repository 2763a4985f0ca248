"""Finding the compiled validator for a record, by the schema that it names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from gateway.contract.model import Stream
from gateway.formats.framing import FramingError, Headers, SchemaId, read_frame
from gateway.formats.schemas import Schema, parse_schema
from gateway.formats.shapes import Shape
from gateway.formats.source import Format, SchemaSource
from gateway.limits import Limits
from gateway.validation.compiler import Judge, compile_payloads
from gateway.violations import Code, Violation

Resolve = Callable[[SchemaId], SchemaSource | Violation]

# Real streams have a few. Odd spellings of the message indexes could make endless ones.
_MOST_FRAMES = 10_000


@dataclass(frozen=True)
class Writer:
    """What is worth saying once about a writer's schema."""

    label: str
    unlisted_fields: tuple[str, ...]
    unenforced: tuple[str, ...]


class Writers:
    """The schemas that write one side of a stream's records: the values, or the keys."""

    def __init__(
        self,
        stream: Stream,
        expected: Schema | None,
        resolve: Resolve,
        header_name: str,
        limits: Limits,
        on_writer: Callable[[Writer], None],
        *,
        any_format: bool = False,
    ) -> None:
        self._stream = stream
        self._expected = expected
        self._resolve = resolve
        self._header_name = header_name
        self._limits = limits
        self._on_writer = on_writer
        self._any_format = any_format
        self._schemas: dict[SchemaId, tuple[SchemaSource, Schema]] = {}
        self._judges: dict[tuple[SchemaId, str], Judge | Violation] = {}
        self._by_header: dict[bytes, Judge] = {}
        self._prefix_sizes: set[int] = set()
        self.by_prefix: dict[bytes, Judge] = {}
        """By the bytes before the payload, for records that no header frames."""

    def find(self, data: bytes, headers: Headers | None) -> tuple[Judge | Violation, int]:
        """The validator and where the payload starts, or what is wrong with the record's framing."""
        header = None
        for name, value in headers or ():
            if name == self._header_name and value is not None:
                header = value
        if header is None:
            for size in self._prefix_sizes:
                if known := self.by_prefix.get(data[:size]):
                    return known, min(size, len(data))
        elif known := self._by_header.get(header):
            return known, 0
        try:
            judge, start = self._learn(data, headers)
        except FramingError as error:
            return Violation.of_record(Code.FRAMING, str(error)), 0
        if not isinstance(judge, Violation) and len(self.by_prefix) + len(self._by_header) < _MOST_FRAMES:
            if header is None:
                self.by_prefix[data[:start]] = judge
                self._prefix_sizes.add(start)
            else:
                self._by_header[header] = judge
        return judge, start

    def _learn(self, data: bytes, headers: Headers | None) -> tuple[Judge | Violation, int]:
        frame = read_frame(data, headers, self._header_name)
        if frame.schema_id not in self._schemas:
            # A miss is never kept: the schema may be registered a moment later.
            resolved = self._resolve(frame.schema_id)
            if isinstance(resolved, Violation):
                return resolved, 0
            if resolved.format is not self._stream.format and not self._any_format:
                message = (
                    f"{resolved.label} is {resolved.format}, and the contract says {self._stream.format}"
                )
                return Violation.of_record(Code.SCHEMA, message), 0
            self._schemas[frame.schema_id] = resolved, parse_schema(resolved)
        source, schema = self._schemas[frame.schema_id]
        start, message = frame.start, ""
        if schema.format is Format.PROTOBUF:
            indexes, start = frame.message_indexes(data)
            file: Any = schema
            if not (chosen := file.at(indexes)):
                raise FramingError(f"its Protobuf message indexes lead to no message of {source.label}")
            schema, message = chosen, chosen.message.full_name
        if (frame.schema_id, message) not in self._judges:
            self._judges[frame.schema_id, message] = self._compile(source, schema, message)
        return self._judges[frame.schema_id, message], start

    def _compile(self, source: SchemaSource, schema: Schema, message: str) -> Judge | Violation:
        wanted = self._stream.message_type
        if message and wanted and wanted.removeprefix(".") not in _spellings(schema):
            return Violation.of_record(
                Code.WRONG_SUBJECT, f"it is a {message}, and the stream carries {wanted}"
            )
        expected = self._expected_shape(message, schema.shape)
        compiled = compile_payloads(self._stream, expected, schema, self._limits, source.encrypted_tags)
        unenforced = (
            *(f"the rule {name} of its ruleSet" for name in source.rule_names),
            *compiled.unenforced,
        )
        self._on_writer(Writer(source.label, compiled.unlisted_fields, unenforced))
        return compiled.judge

    def _expected_shape(self, message: str, written: Shape) -> Shape | None:
        if self._expected is None or not message or self._stream.message_type:
            return self._expected.shape if self._expected else None
        # Field numbers mean something only within one message type, which may have been renamed.
        file: Any = self._expected
        if same := file.named(message) or file.named(message.rpartition(".")[2]):
            return cast(Shape, same.shape)
        return self._expected.shape if _numbered_alike(self._expected.shape, written) else None


def _numbered_alike(one: Shape, other: Shape) -> bool:
    """Whether most fields agree in name and number, and none contradicts it."""
    pairs = [(a, b) for a in one.members.values() for b in other.members.values()]
    agreeing = sum((a.name, a.number) == (b.name, b.number) for a, b in pairs)
    moved = any(a.name == b.name and a.number != b.number for a, b in pairs)
    retyped = any(a.number == b.number and a.shape.kind is not b.shape.kind for a, b in pairs)
    return 2 * agreeing > min(len(one.members), len(other.members)) and not moved and not retyped


def _spellings(schema: Any) -> tuple[str, str]:
    name: str = schema.message.full_name
    return name, name.removeprefix(f"{schema.file.package}.")
