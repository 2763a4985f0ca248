"""Turns a line of an export back into a record."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from gateway.errors import OutageError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.formats.scalars import UnfitError
from gateway.formats.schemas import survives_json
from gateway.formats.source import Format
from gateway.triage.decoding import Decoder, UndecodableError
from gateway.triage.exports import Exported
from gateway.triage.letters import Letter
from gateway.triage.stored_forms import in_stored_form
from gateway.violations import Violation
from gateway.wire.resolver import Payload
from gateway.wire.unreadable import read_registered


class Correction(NamedTuple):
    letter: Letter
    changed: bool = False
    inexact: bool = False
    """This is true where the record had something that JSON cannot tell, such as a Protobuf extension."""


class Corrector:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def __call__(self, line: Exported) -> Correction:
        """Encodes a changed value, and keeps the bytes of any other. Raises UnfitError or OutageError."""
        letter, record, decoder = line.letter, line.letter.record, self._decoder
        assert letter.about is not None
        if line.bytes_edited:
            if record.value is None:
                raise UnfitError("value_base64", "it was removed, and a replay never makes a deletion")
            return Correction(_with_value(letter, record.value), changed=True)
        if line.value is None:
            return Correction(letter)
        try:
            writer, data, start = decoder.locate(record).payload
        except UndecodableError:
            if decoder.outage:
                raise OutageError(decoder.outage) from None
            return self._with_latest_schema(line)
        try:
            original, _ = decoder.value(record, letter.about.violations)
            # As text, since Python takes true for 1.
            if to_json(parse_json(to_json(original).encode())) == to_json(line.value):
                return Correction(letter)
            inexact = not survives_json(writer.codec, data[start:])
        except UndecodableError:
            original, inexact = None, False
        value = in_stored_form(line.value, original, decoder.stream, writer)
        return Correction(_with_value(letter, data[:start] + writer.codec.encode(value)), True, inexact)

    def _with_latest_schema(self, line: Exported) -> Correction:
        """Frames anew a record that names no schema which the registry has."""
        writer, prefix, _ = self._latest
        letter = _with_value(line.letter, prefix + writer.codec.encode(line.value))
        assert letter.about is not None
        naming = self._decoder.resolver.framing.headers
        headers = tuple(header for header in letter.about.own_headers if header[0] not in naming)
        return Correction(letter._replace(about=replace(letter.about, own_headers=headers)), changed=True)

    @cached_property
    def _latest(self) -> Payload:
        """Gives an empty payload of the subject's latest schema, as the gateway would resolve it."""
        stream, client, resolver = self._decoder.stream, self._decoder.client, self._decoder.resolver
        latest = client.latest(stream.subjects[0]) if client and len(stream.subjects) == 1 else None
        if latest is None:
            raise UnfitError("", "it names no schema, and the stream has no one subject to take it from")
        schema: Any = read_registered(latest.source)
        if stream.message_type and schema.format is Format.PROTOBUF:
            schema = schema.named(stream.message_type)
        if schema is None:
            raise UnfitError("", f"it names no schema, and {latest.label} has no {stream.message_type}")
        found = resolver.resolve(resolver.framing.prefix(resolver.framing.id_among(latest.ids), schema), None)
        if isinstance(found, Violation):
            raise UnfitError("", f"it names no schema, and {latest.label} will not do: {found.message}")
        return found


def _with_value(letter: Letter, value: bytes) -> Letter:
    assert letter.about is not None
    about = replace(letter.about, stub=tuple(part for part in letter.about.stub if part != "value"))
    return letter._replace(record=letter.record._replace(value=value), about=about)
