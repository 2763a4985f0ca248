"""Defines what the gateway needs of a way to name a record's schema."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from gateway.errors import Place
from gateway.formats.schemas import Schema
from gateway.formats.source import Dialect, Format, IdKind, SchemaId
from gateway.limits import Limits

Headers = Sequence[tuple[str, bytes | None]]
Side = Literal["value", "key"]


class FramingError(ValueError):
    """The record does not say, in a valid way, which schema wrote it."""


class UnknownSchemaError(FramingError):
    """The record is well framed, and names a schema that the contract's files lack."""


class StreamSettings(Protocol):
    """The part of a contract's stream that says how its records are written."""

    @property
    def format(self) -> Format: ...

    @property
    def framing(self) -> str: ...

    @property
    def subjects(self) -> tuple[str, ...]: ...

    @property
    def schema_file(self) -> Path | None: ...

    @property
    def older_schema_files(self) -> tuple[Path, ...]: ...

    @property
    def message_type(self) -> str | None: ...

    @property
    def apicurio_id(self) -> IdKind | None: ...

    @property
    def apicurio_id_bytes(self) -> int | None: ...

    @property
    def avro_encoding(self) -> str: ...

    @property
    def dialect(self) -> Dialect: ...

    @property
    def place(self) -> Place: ...


class Frame(NamedTuple):
    """Holds what a record says of its schema, before that schema is known."""

    schema: SchemaId | Path | None
    """An id in the registry, a schema file of the contract, or None for JSON without a schema."""
    data: bytes
    """The record's own bytes, or their content where the framing compresses it."""
    start: int
    """Where `data` goes on after the id."""
    header: Any = None
    """What the headers say besides the id, for the framing's own `locate`."""


class Framing(Protocol):
    """Reads and writes the schema's name on one side of a stream's records.

    Its answers are cached, so they may depend only on `headers` and on the bytes before the payload.
    """

    uses_registry: ClassVar[bool]
    default_subject: ClassVar[str] = "{topic}-value"
    peeks_into: ClassVar[frozenset[Format]] = frozenset()
    """The formats in which `locate` looks at the payload's first bytes. See `may_go_on`."""
    headers: frozenset[str]
    """The headers that can name the schema."""

    def __init__(self, stream: StreamSettings, side: Side) -> None: ...

    @staticmethod
    def recognise(data: bytes, headers: Headers | None, side: Side) -> str | None:
        """Names this framing in words, where a record seems to have it."""
        return None

    def advice(self, data: bytes, headers: Headers | None) -> str | None:
        """Says which setting of this framing may be wrong, for a record that could not be read."""
        return None

    def read(self, data: bytes, headers: Headers | None, limits: Limits) -> Frame:
        """Finds the schema's name. Raises FramingError, or LimitError where the content is too large."""

    def locate(self, frame: Frame, schema: Schema, message_type: str | None) -> tuple[Schema | None, int]:
        """Gives the payload's own type within the schema, and where the payload starts.

        The type is None where the record names a message that the schema lacks. `message_type` is the one
        that the stream carries, and settles a name that could mean two. Raises FramingError.
        """

    def may_go_on(self, data: bytes, position: int) -> bool:
        """Tells whether more framing could follow a known prefix, in one of the formats of `peeks_into`."""
        return True

    def id_among(self, ids: tuple[SchemaId, ...]) -> SchemaId:
        """Picks, of a registered schema's ids, the one that goes into a prefix."""
        return ids[0]

    def prefix(self, schema_id: SchemaId, schema: Schema) -> bytes:
        """Gives the bytes that go before a new payload of this schema."""
