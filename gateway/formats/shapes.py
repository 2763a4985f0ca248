"""The types of a schema, in terms that Avro, Protobuf and JSON Schema share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

NANOSECOND, MICROSECOND, MILLISECOND, SECOND = 1, 10**3, 10**6, 10**9
DAY = 86_400 * SECOND


class Kind(StrEnum):
    """A kind of value. Beside each kind stands the Python value that rules get for it."""

    NULL = "null"  # None
    BOOLEAN = "boolean"  # bool
    INTEGER = "integer"  # int
    FLOAT = "float"  # float
    DECIMAL = "decimal"  # Decimal or int; JSON numbers are of this kind
    STRING = "string"  # str
    ENUM = "enum"  # str, the symbol
    BYTES = "bytes"  # bytes
    TIMESTAMP = "timestamp"  # int, nanoseconds since 1970 UTC
    DATE = "date"  # int, the timestamp of its midnight in UTC
    TIME = "time"  # int, nanoseconds since midnight
    DURATION = "duration"  # int, nanoseconds
    ARRAY = "array"  # list
    MAP = "map"  # dict
    RECORD = "record"  # dict, with None for an absent member
    UNION = "union"  # any of the above, known only at run time
    ANY = "any"  # likewise


NUMERIC = frozenset({Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL})
TEXTUAL = frozenset({Kind.STRING, Kind.ENUM})
TEMPORAL = frozenset({Kind.TIMESTAMP, Kind.DATE, Kind.TIME, Kind.DURATION})
CONTAINERS = frozenset({Kind.ARRAY, Kind.MAP, Kind.RECORD})
DYNAMIC = frozenset({Kind.UNION, Kind.ANY})


@dataclass(frozen=True, eq=False)
class Stated:
    """The type that a schema states for a value that is stored as another: a decimal in bytes, say."""

    name: str
    kind: Kind
    """ANY for JSON in a string."""
    read: Callable[[Any], Any]
    """From the stored value to what `kind` promises. Raises ValueError."""
    scale: int | None = None
    local: bool = False


# Compared by identity, and without a generated repr, because a record can contain itself.
@dataclass(frozen=True, eq=False, repr=False)
class Shape:
    kind: Kind
    name: str = ""
    """As the schema spells it: `long`, `timestamp-millis`, `shop.Item`."""
    nullable: bool = False
    members: dict[str, Member] = field(default_factory=dict)
    open: bool = False
    """A record that may hold more than `members`, as a JSON object can."""
    items: Shape | None = None
    """An array's elements or a map's values."""
    keys: Shape | None = None
    options: tuple[Shape, ...] = ()
    """A union's branches, without null."""
    symbols: dict[str, int] = field(default_factory=dict)
    """An enum's names and their numbers."""
    bits: int | None = None
    signed: bool = True
    precision: int | None = None
    scale: int | None = None
    unit: int | None = None
    """Nanoseconds in one tick, where a time is written as a number."""
    local: bool = False
    """A timestamp without a time zone."""
    stated: Stated | None = None
    wire: Any = None
    """What only its own format's decoder needs: an Avro `Encoding`, a Protobuf descriptor."""

    def or_null(self, nullable: bool = True) -> Shape:
        return self if self.nullable == nullable else replace(self, nullable=nullable)

    def __str__(self) -> str:
        return self.name or self.kind.value

    def __repr__(self) -> str:
        return f"Shape({self}{'?' if self.nullable else ''})"


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    shape: Shape
    aliases: tuple[str, ...] = ()
    """Avro's aliases; a Protobuf field's JSON name."""
    number: int | None = None
    """A Protobuf field's number."""
    optional: bool = False
    """Whether a JSON document may leave it out."""
    default: Any = None
    """What it is when left out, written as plain JSON."""
    tracks_presence: bool = True
    """False for a Protobuf field that reads the same when unset as when zero or empty."""
    tags: frozenset[str] = frozenset()
    doc: str = ""


ANY = Shape(Kind.ANY, nullable=True)
