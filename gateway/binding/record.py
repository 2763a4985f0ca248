"""A whole record, as the contract describes it and one writer's schema holds it."""

from __future__ import annotations

import copy
from functools import cache

from gateway.binding.attributes import ENVELOPE, envelope_field
from gateway.binding.fields import BoundField
from gateway.contract.model import Field, LogicalType, Stream
from gateway.formats.schemas import Schema
from gateway.formats.shapes import ANY, Kind, Shape
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.wire.envelopes import envelope_named
from gateway.wire.writers import contract_schema

FieldPath = tuple[BoundField, ...]
"""A top-level field, and then each member, element or key on the way down to a value."""


def row_field(stream: Stream) -> Field:
    """Gives what the contract describes, as one field that holds all the others."""
    envelope = envelope_named(stream.envelope)
    return Field(
        name="",
        wire_name=envelope.row,
        place=stream.place,
        type=LogicalType.OBJECT,
        physical_type="json" if envelope.row_may_be_text else None,
        fields=stream.fields,
    )


def bind_contract(stream: Stream, limits: Limits = DEFAULT_LIMITS) -> RecordBinding:
    """Binds a stream's fields to its own schema file, or to nothing where it has none."""
    return bind_schema(stream, contract_schema(stream), limits)


def bind_schema(stream: Stream, schema: Schema | None, limits: Limits) -> RecordBinding:
    shape = schema.shape if schema else None
    return RecordBinding(stream, shape, shape, limits)


class RecordBinding:
    """The fields of a record. Rules ask it for those that they read, and it remembers which."""

    def __init__(
        self,
        stream: Stream,
        expected: Shape | None,
        written: Shape | None,
        limits: Limits = DEFAULT_LIMITS,
        *,
        fixed_point: bool = False,
        loose: bool = False,
        encrypted_tags: frozenset[str] = frozenset(),
    ) -> None:
        """Takes the record's type in the contract's schema file, and in the writer's schema."""
        self.stream = stream
        self.limits = limits
        self.expected = expected
        self.envelope = envelope = envelope_named(stream.envelope)
        record = row_field(stream)
        loose = loose or bool(envelope.placeholders)
        self._whole = tuple(map(envelope.content_shape, (expected, written))) if envelope.row else (None, ANY)
        expected, written = envelope.row_shape(expected), envelope.row_shape(written)
        text_keys = stream.format is not Format.PROTOBUF
        self.root = BoundField(
            "", "", record, expected, written, loose=loose, text_keys=text_keys, encrypted_tags=encrypted_tags
        )
        self.root.needed = True
        self.fields_read: dict[str, BoundField] = {}
        """The top-level fields that a rule reads, by name."""
        self._fixed_point = fixed_point
        self._offer_attributes()

    def blank(self) -> RecordBinding:
        """Gives a binding for the same schemas, in which nothing has been asked for."""
        twin = copy.copy(self)
        twin.fields_read, twin.root = {}, copy.copy(self.root)
        twin.root.members = {}
        twin._offer_attributes()
        return twin

    @property
    def attributes(self) -> BoundField | None:
        """Gives the bound field of the envelope's attributes, if a rule reads one."""
        return None if ENVELOPE in self.root.members else self.fields_read.get(ENVELOPE)

    def read(self, path: str) -> FieldPath | None:
        """Asks for a top-level field, or a dotted path through records. None if there is no such field."""
        if bound := self.root.member(path):
            if self._fixed_point and bound.shape is bound.written and bound.shape.kind is Kind.DECIMAL:
                bound.scale = bound.shape.scale
            return (self.fields_read.setdefault(bound.name, bound),)
        steps = self.root.steps_to(path)
        found = self.read(steps[0]) if steps else None
        for name in steps[1:]:
            member = found[-1].member(name) if found else None
            found = (*found, member) if found and member else None
        return found

    def _offer_attributes(self) -> None:
        @cache
        def attributes() -> BoundField:
            declared, (expected, written) = envelope_field(self.stream), self._whole
            return BoundField(ENVELOPE, ENVELOPE, declared, expected, written, loose=True, text_keys=True)

        self.root.outside = {ENVELOPE: attributes} if self.envelope.attributes else {}
