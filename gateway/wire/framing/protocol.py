"""What the gateway needs of a way to name a record's schema."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Protocol

from gateway.errors import Place
from gateway.formats.schemas import Schema
from gateway.formats.source import Format, SchemaId
from gateway.limits import Limits

Headers = Sequence[tuple[str, bytes | None]]
Side = Literal["value", "key"]


class FramingError(ValueError):
    """The record does not say, in a valid way, which schema wrote it."""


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
    def message_type(self) -> str | None: ...

    @property
    def place(self) -> Place: ...


class Frame(NamedTuple):
    """What a record says of its schema, before that schema is known."""

    schema: SchemaId | Path | None
    """An id in the registry, a schema file of the contract, or None for JSON without a schema."""
    data: bytes
    """The record's own bytes, or their content where the framing compresses it."""
    start: int
    """Where `data` goes on after the id."""
    header: bytes | None = None
    """What a header says besides the id, where one frames the record."""


class Framing(Protocol):
    """Reads and writes the schema's name on one side of a stream's records.

    Its answers are cached, so they may depend only on `headers` and on the bytes before the payload.
    """

    uses_registry: ClassVar[bool]
    headers: frozenset[str]
    """The headers that can name the schema."""

    def __init__(self, stream: StreamSettings, side: Side) -> None: ...

    def read(self, data: bytes, headers: Headers | None, limits: Limits) -> Frame:
        """Finds the schema's name. Raises FramingError, or LimitError where the content is too large."""

    def locate(self, frame: Frame, schema: Schema, message_type: str | None) -> tuple[Schema | None, int]:
        """Gives the payload's own type within the schema, and where the payload starts.

        The type is None where the record names a message that the schema lacks. `message_type` is the one
        that the stream carries, and settles a name that could mean two. Raises FramingError.
        """

    def prefix(self, schema_id: SchemaId, schema: Schema) -> bytes:
        """Gives the bytes that go before a new payload of this schema."""
