"""Loads Protobuf schemas, as descriptors and shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from gateway.errors import Place, SchemaError
from gateway.formats.protobuf import codec, wire
from gateway.formats.protobuf.indexes import Outline
from gateway.formats.protobuf.linker import Linked
from gateway.formats.protobuf.loading import link_path, link_source
from gateway.formats.protobuf.message_shapes import message_shape, reachable
from gateway.formats.protobuf.pool import build_pool, fit_for_upb
from gateway.formats.protobuf.rendering import possible_groups
from gateway.formats.protobuf.rule_trials import drop_uncompilable_rules, fit_for_protovalidate
from gateway.formats.protobuf.rules import Dropped, settle_rules
from gateway.formats.shapes import Shape
from gateway.formats.source import Format, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.wording import did_you_mean, quoted


@dataclass(frozen=True, eq=False)
class _Definitions:
    """Holds what the messages of one schema share."""

    pool: Any
    outline: Outline
    dropped: Sequence[Dropped]
    possible_groups: frozenset[str]
    schemas: dict[str, ProtobufSchema] = field(default_factory=dict)

    @classmethod
    def of(cls, linked: Linked, *, try_rules: bool) -> _Definitions:
        if not linked.outline.nested:
            raise SchemaError("the schema defines no message", Place(linked.root.path))
        fit_for_upb(linked)
        groups = frozenset(name for file in linked.files for name in possible_groups(file))
        dropped = settle_rules(linked) + fit_for_protovalidate(linked.files)
        if try_rules:
            dropped += drop_uncompilable_rules(linked.files)
        return cls(build_pool(linked.files), linked.outline, dropped, groups)

    @property
    def first(self) -> ProtobufSchema:
        return self.schema(self.outline.nested[0].name)

    @cached_property
    def names(self) -> list[str]:
        """Returns the full names of the messages that a record can be, in the file's order."""
        return [each.name for each in self.outline.walk() if not self.is_entry(each.name)]

    def schema(self, name: str) -> ProtobufSchema:
        if name not in self.schemas:
            self.schemas[name] = ProtobufSchema(self.pool.FindMessageTypeByName(name), self)
        return self.schemas[name]

    def is_entry(self, name: str) -> bool:
        return bool(self.pool.FindMessageTypeByName(name).GetOptions().map_entry)

    def among(self, names: Sequence[str], wanted: str) -> str | None:
        """Gives the one of `names` that `wanted` stands for, with or without its package."""
        spellings = (wanted.removeprefix("."), f"{self.outline.name}.{wanted}")
        return next((name for name in names if name in spellings), None)


@dataclass(frozen=True, eq=False)
class ProtobufSchema:
    """One message of a file."""

    message: Any
    """Its Descriptor. upb's descriptor classes are not the ones that the type stubs describe."""
    _definitions: _Definitions = field(repr=False)

    format = Format.PROTOBUF

    @classmethod
    def parse(cls, source: SchemaSource) -> ProtobufSchema:
        """Gives the first message of a schema from a registry, which sends text or a base64 descriptor."""
        try:
            return _Definitions.of(link_source(source), try_rules=True).first
        except SchemaError as error:
            if error.place and error.place.path == Path(source.label):
                raise
            raise SchemaError(f"in its reference {error}", Place(Path(source.label))) from None

    @classmethod
    def read(cls, path: Path, message_type: str | None = None) -> ProtobufSchema:
        """Gives a message of a file, by default the first.

        A rule that does not compile stays in it, for lint to refuse: unlike a registered schema, a file can
        be corrected.
        """
        definitions = _Definitions.of(link_path(path), try_rules=False)
        if message_type is None:
            return definitions.first
        if named := definitions.first.named(message_type):
            return named
        names = definitions.names
        suggestion = did_you_mean(message_type, names) or f"; it has {', '.join(names)}"
        raise SchemaError(f"there is no message {quoted(message_type)}{suggestion}", Place(path))

    @property
    def file(self) -> Any:
        return self.message.file

    @cached_property
    def message_class(self) -> type[Message]:
        return GetMessageClass(self.message)

    @cached_property
    def shape(self) -> Shape:
        return message_shape(self.message)

    @cached_property
    def unenforced(self) -> tuple[str, ...]:
        used = {each.full_name for each in reachable(self.message)}
        return tuple(
            dict.fromkeys(each.sentence for each in self._definitions.dropped if each.message in used)
        )

    @cached_property
    def possible_groups(self) -> frozenset[str]:
        """Returns the message fields, at any depth, that the registry may have been given as
        proto2 groups.
        """
        names = (each.full_name for message in reachable(self.message) for each in message.fields)
        return self._definitions.possible_groups.intersection(names)

    def without_groups(self, payload: bytes) -> bytes:
        """Gives the payload with each of `possible_groups` written as the schema's message."""
        groups = self.possible_groups
        return wire.groups_as_messages(payload, self.message, groups) if groups else payload

    def decode(self, payload: bytes, limits: Limits = DEFAULT_LIMITS) -> Any:
        return codec.decode(self.shape, self.without_groups(payload), limits)

    def encode(self, plain: Any) -> bytes:
        return codec.encode(self.shape, plain)

    def canonical(self, payload: bytes) -> bytes:
        return codec.canonical(self.shape, payload)

    def named(self, name: str) -> ProtobufSchema | None:
        """Gives the message of the same file that has this name, with or without the package."""
        found = self._definitions.among(self._definitions.names, name)
        return self._definitions.schema(found) if found else None

    def with_short_name(self, name: str, message_type: str | None) -> ProtobufSchema | None:
        """Gives a message of the same file by its last name: `message_type`, or else the least nested."""
        definitions = self._definitions
        names = [each for each in definitions.names if each.rpartition(".")[2] == name]
        if not names:
            return None
        wanted = message_type and definitions.among(names, message_type)
        return definitions.schema(wanted or min(names, key=lambda each: each.count(".")))

    @cached_property
    def sorted_names(self) -> list[str]:
        """Returns the full names of the file's messages, with the entries of maps, as AWS Glue
        counts them.
        """
        return sorted(each.name for each in self._definitions.outline.walk())

    def at(self, indexes: Sequence[int], message_type: str | None = None) -> ProtobufSchema | None:
        """Gives the message of the same file that Confluent's indexes lead to.

        Where its serializers differ on that, Java's reading holds, unless only Python's is `message_type`.
        """
        definitions = self._definitions
        if not (readings := definitions.outline.readings(indexes, definitions.is_entry)):
            return None
        return definitions.schema((message_type and definitions.among(readings, message_type)) or readings[0])

    @property
    def indexes(self) -> tuple[int, ...]:
        """Returns the path that Confluent's Java serializer writes for this message."""
        return self._definitions.outline.path_to(self.message.full_name)
