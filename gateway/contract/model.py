"""A contract, whichever dialect it was written in. Defaults are filled in and paths resolved.

A field path joins `Field.name`s with dots and passes through arrays and maps: `items.sku`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import SerializeAsAny

from gateway.contract.checks import Check
from gateway.contract.terms import Model, Rule, Scalar, Threshold
from gateway.errors import Place, UsageError
from gateway.findings import Finding
from gateway.formats.source import Dialect, Format, IdKind
from gateway.guarantees.base import Guarantee
from gateway.registry.protocol import REGISTRY_URLS, Registry
from gateway.wire.envelopes import envelope_named
from gateway.wire.framing import FRAMINGS

_MAJOR_SUFFIX = re.compile(r"[_.-]v([0-9]{1,9})$")


class Mode(StrEnum):
    ENFORCE = "enforce"
    WARN = "warn"
    OBSERVE = "observe"


class LogicalType(StrEnum):
    STRING = "string"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    OBJECT = "object"
    ARRAY = "array"
    MAP = "map"


class Encoding(StrEnum):
    BASE64_DECIMALS = "decimals: base64"
    JACKSON_TIMES = "times: jackson"
    DATABASE = "database"
    """What a change stream brings besides: NaN, infinite times, MongoDB's extended JSON."""


class Field(Model):
    name: str
    wire_name: str
    place: Place
    type: LogicalType | None = None
    physical_type: str | None = None
    checks: tuple[Check, ...] = ()
    fields: tuple[Field, ...] = ()
    items: Field | None = None
    """An array's elements or a map's values."""
    keys: Field | None = None
    primary_key: bool = False
    open_enum: bool = False
    classified: bool = False
    """It, or a field that holds it, has a classification other than `public`: never quote its value."""
    classification: str | None = None
    encrypted: bool = False
    time_zone: str | None = None
    """The zone of a timestamp that is written without one."""
    derivation: str | None = None
    derivation_place: Place | None = None
    definition: str | None = None
    unit: str | None = None
    transform_logic: str | None = None
    encodings: frozenset[Encoding] = frozenset()
    """The other ways in which its stream says that values are written."""
    any_members: bool = False
    """A rule may name members that it does not list, as it may an envelope's attributes."""
    description: str | None = None
    tags: tuple[str, ...] = ()

    @property
    def required(self) -> bool:
        return any(check.kind == "required" and check.blocks for check in self.checks)

    @property
    def children(self) -> tuple[Field, ...]:
        """Returns the fields one dot further down a path."""
        return self.items.children if self.items else self.fields


class Expression(Rule):
    """An expression in CEL that must be true for each record."""

    text: str


class UniqueKey(Rule):
    fields: tuple[str, ...]
    explicit: bool = False
    """From a `duplicateValues` rule, which holds even where a repeated key is an update."""


class Ordering(Model):
    key: tuple[str, ...]
    field: str


class Backfill(Model):
    """A producer's announced reload of old events. All three times are in UTC, and are included."""

    id: str
    start: datetime
    end: datetime
    until: datetime
    """The last Kafka timestamp at which its records may come."""
    place: Place

    def __str__(self) -> str:
        start, end = _day_or_time(self.start, time.min), _day_or_time(self.end, time.max)
        return f"events from {start} to {end}, sent until {_day_or_time(self.until, time.max)}"


def _day_or_time(moment: datetime, implied: time) -> str:
    return str(moment.date()) if moment.time() == implied else moment.isoformat().replace("+00:00", "Z")


class SqlRule(Rule):
    query: str
    threshold: Threshold | None = None
    """On the one value that the query returns. Without one, it must return no rows."""
    parameters: dict[str, Scalar] = {}  # noqa: RUF012
    """The one-page form's `tolerance` and `band`."""
    schedule: tuple[str, ...] = ()
    field: str | None = None
    """The property that the rule stands on: what `{property}` means in its query."""


class Relationship(Rule):
    fields: tuple[str, ...]
    target: str
    target_fields: tuple[str, ...]


class Golden(Rule):
    file: Path
    key: tuple[str, ...]


class Stream(Model):
    name: str
    place: Place
    setting_places: dict[str, Place] = {}  # noqa: RUF012
    """Where each key of the `stream` block stands, as it is spelt there."""
    topic: str
    raw_topic: str
    dead_letter_topic: str
    format: Format = Format.JSON
    framing: str = "none"
    schema_file: Path | None = None
    older_schema_files: tuple[Path, ...] = ()
    message_type: str | None = None
    subjects: tuple[str, ...] = ()
    key_subjects: tuple[str, ...] = ()
    apicurio_id: IdKind | None = None
    apicurio_id_bytes: int | None = None
    avro_encoding: Literal["binary", "json"] = "binary"
    dialect: Dialect = Dialect()
    """Of the registry in use, and not from the contract: see `served_by`."""
    mode: Mode = Mode.ENFORCE
    halt_above: Decimal | None = None
    """A share from 0 to 1."""
    unreadable_schema: Literal["pause", "reject"] = "pause"
    registry_rules: Literal["ignore", "warn", "enforce"] = "ignore"

    fields: tuple[Field, ...] = ()
    expressions: tuple[Expression, ...] = ()
    unlisted_fields: Literal["allow", "warn", "reject"] = "allow"
    tombstones: Literal["forward", "reject"] = "forward"
    envelope: str | None = None
    decimals: Literal["base64"] | None = None
    times: Literal["jackson"] | None = None
    event_type: str | None = None
    """Set where it describes one of the types of event on its topic."""
    event_type_from: str = "schema"
    other_events: Literal["reject", "forward"] = "reject"
    event_types: tuple[Stream, ...] = ()
    """Set where several objects share the topic. They have the rules, and this has what they share."""
    event_time: str | None = None
    max_lateness: timedelta | None = None
    max_clock_skew: timedelta | None = None
    backfills: tuple[Backfill, ...] = ()
    unique_keys: tuple[UniqueKey, ...] = ()
    unique_within: timedelta = timedelta(hours=24)
    ordered_by: Ordering | None = None

    guarantees: tuple[SerializeAsAny[Guarantee], ...] = ()
    sql_rules: tuple[SqlRule, ...] = ()
    relationships: tuple[Relationship, ...] = ()
    goldens: tuple[Golden, ...] = ()

    grain: str | None = None
    deletes: str | None = None
    history: Literal["immutable", "rewritable"] | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()

    @classmethod
    def without_rules(cls, framing: str = "none") -> Stream:
        """Makes a stream that asks only that records follow their writers' schemas."""
        return cls(
            name="", place=Place(Path()), topic="", raw_topic="", dead_letter_topic="", framing=framing
        )

    @property
    def objects(self) -> tuple[Stream, ...]:
        """Returns the objects of the contract that make it up, each of which has its own rules."""
        return self.event_types or (self,)

    @property
    def title(self) -> str:
        """Returns what tells it from every other object of its contract."""
        return f"{self.topic} {self.event_type}" if self.event_type else self.topic

    def qualified(self, rule: str) -> str:
        """Gives a rule's name as violations have it: two types can each have a rule of one name."""
        return f"{self.event_type}/{rule}" if self.event_type else rule

    @property
    def uses_registry(self) -> bool:
        """Tells whether its values name their schemas in a registry."""
        return FRAMINGS[self.framing].uses_registry

    def of_keys(self) -> Stream:
        """Gives the rules for its keys, which are those of their own schemas."""
        return Stream.without_rules().model_copy(update={"registry_rules": self.registry_rules})

    def served_by(self, registry: Registry | None) -> Stream:
        """Gives the stream with that registry's defaults. Raises UsageError for one of another kind."""
        if registry is None:
            return self
        if self.uses_registry and self.framing != registry.dialect.framing:
            raise UsageError(
                f"{self.raw_topic} has `framing: {self.framing}`, and the registry at {registry.url} serves "
                f"`framing: {registry.dialect.framing}`; change the one or the other. {REGISTRY_URLS}"
            )
        return self.model_copy(
            update={
                "dialect": registry.dialect,
                "event_types": tuple(each.served_by(registry) for each in self.event_types),
            }
        )

    @property
    def pauses_on_unreadable_schema(self) -> bool:
        return self.mode is Mode.ENFORCE and self.unreadable_schema == "pause"

    @property
    def enforced_keys(self) -> tuple[UniqueKey, ...]:
        updates = envelope_named(self.envelope).has_updates or self.history == "rewritable"
        return tuple(key for key in self.unique_keys if key.explicit or not updates)

    def place_of(self, setting: str) -> Place:
        return self.setting_places.get(setting, self.place)

    def walk(self) -> Iterator[tuple[str, Field]]:
        """Yields every named field with its path, parents first."""
        return _walk("", self.fields)

    def field(self, path: str) -> Field | None:
        return next((field for found, field in self.walk() if found == path), None)


def _walk(prefix: str, fields: tuple[Field, ...]) -> Iterator[tuple[str, Field]]:
    for field in fields:
        yield prefix + field.name, field
        yield from _walk(f"{prefix}{field.name}.", field.children)


class Consumer(Model):
    team: str
    place: Place
    contact: str | None = None
    codeowner: str | None = None
    groups: tuple[str, ...] = ()
    reads: tuple[str, ...] | None = None
    """None where it is not said, which counts as everything."""


class ChangePolicy(Model):
    deprecation_window: timedelta | None = None
    compatibility: str | None = None
    budget_objective: Decimal = Decimal("0.99")
    budget_window: timedelta = timedelta(days=30)


class Server(Model):
    name: str
    bootstrap_servers: str


class Unenforced(Model):
    """A term that was read and that nothing can check."""

    term: str
    reason: str
    place: Place
    stream: str | None = None


class Contract(Model):
    id: str
    version: str
    """As written. Empty where a one-page contract has none."""
    path: Path
    dialect: Literal["odcs", "one-page", "dcs"] = "odcs"
    places: dict[str, Place] = {}  # noqa: RUF012
    """Where each attribute of this class was written, by its name here."""
    name: str | None = None
    status: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    owner: str | None = None
    contact: str | None = None
    streams: tuple[Stream, ...] = ()
    servers: tuple[Server, ...] = ()
    """Its Kafka servers."""
    consumers: tuple[Consumer, ...] = ()
    change_policy: ChangePolicy = ChangePolicy()
    retention: timedelta | None = None
    end_of_support: datetime | None = None
    unenforced: tuple[Unenforced, ...] = ()
    remarks: tuple[Finding, ...] = ()
    """What reading the file found for lint to report."""
    document: Any = None
    """The whole file as plain data, for telling a patch from no change."""

    @property
    def objects(self) -> tuple[Stream, ...]:
        """Returns its streams, with each type of event apart."""
        return tuple(each for stream in self.streams for each in stream.objects)

    @property
    def major(self) -> int | None:
        """Returns the major version: from `version`; without one, from a suffix such as `_v2` on the id, else
        1.

        None if unreadable.
        """
        if self.version:
            number = re.match(r"[vV]?([0-9]{1,9})(?![0-9])", self.version)
            return int(number[1]) if number else None
        suffix = _MAJOR_SUFFIX.search(self.id)
        return int(suffix[1]) if suffix else 1

    @property
    def family(self) -> str:
        """Returns what all majors of this contract share: the id, less a one-page contract's `_v2`."""
        return _MAJOR_SUFFIX.sub("", self.id) if self.dialect == "one-page" else self.id

    def place_of(self, attribute: str) -> Place:
        return self.places.get(attribute, Place(self.path))
