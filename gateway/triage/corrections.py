"""Turning a line of an export back into a record."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from gateway.errors import OutageError
from gateway.formats.framing import VALUE_SCHEMA_HEADER
from gateway.formats.json.parsing import parse_json
from gateway.formats.records import UnfitError, encode, survives_json, to_json
from gateway.formats.schemas import Schema, parse_schema
from gateway.formats.source import Format
from gateway.triage.decoding import Decoder, UndecodableError
from gateway.triage.exports import Exported
from gateway.triage.letters import Letter


class Correction(NamedTuple):
    letter: Letter
    changed: bool = False
    inexact: bool = False
    """The record had something that JSON cannot tell, such as a Protobuf extension."""


class Corrector:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def __call__(self, line: Exported) -> Correction:
        """A value that nobody changed keeps its bytes. Raises UnfitError or OutageError."""
        letter, record, decoder = line.letter, line.letter.record, self._decoder
        assert letter.about is not None
        if line.bytes_edited:
            if record.value is None:
                raise UnfitError("value_base64", "it was removed, and a replay never makes a deletion")
            return Correction(_with_value(letter, record.value), changed=True)
        if line.value is None:
            return Correction(letter)
        data = record.value or b""
        try:
            writer = decoder.writer(record)
        except UndecodableError:
            if decoder.outage:
                raise OutageError(decoder.outage) from None
            return self._with_latest_schema(line)
        try:
            original, _ = decoder.value(record, letter.about.violations)
            # As text, since Python takes true for 1.
            if to_json(parse_json(to_json(original).encode())) == to_json(line.value):
                return Correction(letter)
            inexact = not survives_json(writer.schema, data[writer.start :], framed=decoder.framed)
        except UndecodableError:
            inexact = False
        payload = encode(writer.schema, line.value, framed=decoder.framed)
        return Correction(_with_value(letter, data[: writer.start] + payload), True, inexact)

    def _with_latest_schema(self, line: Exported) -> Correction:
        """For a record that names no schema which the registry has."""
        schema, prefix = self._latest
        letter = _with_value(line.letter, prefix + encode(schema, line.value))
        assert letter.about is not None
        headers = tuple(header for header in letter.about.own_headers if header[0] != VALUE_SCHEMA_HEADER)
        return Correction(letter._replace(about=replace(letter.about, own_headers=headers)), changed=True)

    @cached_property
    def _latest(self) -> tuple[Schema, bytes]:
        stream, client = self._decoder.stream, self._decoder.client
        latest = client.latest(stream.subjects[0]) if client and len(stream.subjects) == 1 else None
        if latest is None:
            raise UnfitError("", "it names no schema, and the stream has no one subject to take it from")
        schema: Any = parse_schema(latest.source)
        prefix = b"\x00" + int(latest.id).to_bytes(4)
        if schema.format is not Format.PROTOBUF:
            return schema, prefix
        wanted = schema.named(stream.message_type) if stream.message_type else schema
        # Up to 63, a zigzag varint is one byte.
        for index in range(64):
            if wanted and (message := schema.at([index])) and message.message is wanted.message:
                return message, prefix + (bytes([2, 2 * index]) if index else b"\x00")
        raise UnfitError("", f"it names no schema, and {stream.message_type} is no top-level message")


def _with_value(letter: Letter, value: bytes) -> Letter:
    assert letter.about is not None
    about = replace(letter.about, stub=tuple(part for part in letter.about.stub if part != "value"))
    return letter._replace(record=letter.record._replace(value=value), about=about)
