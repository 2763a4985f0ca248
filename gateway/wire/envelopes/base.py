"""Defines what the gateway needs to know of an envelope around the row that a contract describes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.formats.shapes import ANY, Shape
from gateway.limits import Limits
from gateway.violations import Code, Violation
from gateway.wire.framing.protocol import Headers


class _UnknownHeaders(tuple[tuple[str, bytes | None], ...]):
    __slots__ = ()


UNKNOWN_HEADERS: Headers = _UnknownHeaders()
"""The headers of a record that comes from a file or a test. What they would have said is not judged."""

Attributes = Mapping[str, Any]
"""What `envelope.NAME` can name. Each is a logical type, `ms`, `us` or `ns` for a count that is a time,
`row`, or more attributes. A `!` after a name says that it is always there. The name `*` allows any other."""


class EnvelopeError(ValueError):
    """The record is not in the envelope that its contract declares."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.violation = Violation.of_record(code, message)


class Opened(NamedTuple):
    content: Any
    """The row or, where the envelope has a `row`, the record that holds it. None where there is neither."""
    attributes: Mapping[str, Any] | None = None
    """None where they are not known, or are the members of `content`."""
    is_tombstone: bool = False


class Envelope:
    """The envelope of a stream that has none: the record is the row. Each real one changes what differs."""

    description = ""
    """What `explain` says of it."""
    row = ""
    """The member that holds the row. Empty where the opened record is the row."""
    copies: tuple[str, ...] = ()
    """Other members with the row's fields. No rule judges them, and their secrets are masked alike."""
    attributes: Attributes = MappingProxyType({})
    may_lack_row = False
    """A record without a row, such as a delete, passes."""
    may_be_wrapped = False
    """In JSON it can come inside Kafka Connect's `{schema, payload}`."""
    must_be_wrapped = False
    row_may_be_text = False
    """The row can be JSON in a string."""
    from_database = False
    """Its values can be a database's, such as NaN or an infinite time."""
    has_updates = False
    """A repeated primary key is a change to its row, and no duplicate."""
    placeholders: Sequence[Any] = ()
    """The values that stand for a column that was not sent. No rule judges them."""

    def open(self, document: Any, headers: Headers | None, limits: Limits) -> Opened:
        """Takes a decoded record, without Connect's wrapper. Raises EnvelopeError, or a parser's errors."""
        return Opened(document)

    @property
    def opens_each_record(self) -> bool:
        """Tells whether an Avro or Protobuf record needs `open` too, for attributes outside its schema."""
        return bool(self.attributes) and not self.row

    def markers(self, members: Collection[str]) -> list[str]:
        """Picks the members of a row that `open` must see, so that a binary format decodes only those."""
        return []

    def wrapper(self, document: dict[str, Any]) -> str | None:
        """Names the member of a JSON record that holds all the rest, where one does."""
        return "payload" if self.may_be_wrapped and is_wrapped(document) else None

    def fault(self, members: Collection[str]) -> Violation | None:
        """Says why an unwrapped record with these members is not such an envelope."""
        return None

    def is_metadata(self, member: str, value: Any) -> bool:
        """Tells whether a member beside the row is sure to hold none of the row's values."""
        return member == "schema" and self.may_be_wrapped

    def recognises(self, document: Any, headers: Headers | None, *, wrapped: bool) -> bool:
        """Tells whether a record, without Connect's wrapper, is surely in this envelope."""
        return False

    def wrap(self, row: dict[str, Any]) -> Any:
        """Gives the smallest record that holds a new row."""
        return {self.row: row} if self.row else row

    def row_of(self, document: Any, headers: Headers | None, limits: Limits) -> Any:
        """Gives what the contract describes in a decoded record, or None where it has no row.

        Raises as `open` does.
        """
        content = document["payload"] if self.may_be_wrapped and is_wrapped(document) else document
        row = None if content is None else self.open(content, headers, limits).content
        row = row.get(self.row) if self.row and isinstance(row, dict) else row
        return parse_text(row, limits) if self.row_may_be_text else row

    def with_row(self, document: Any, row: Any) -> Any:
        """Gives a decoded record with another row in the place of the one that `row_of` gives."""
        wrapper = self.wrapper(document) if isinstance(document, dict) else None
        content = document[wrapper] if wrapper else document
        stored = to_json(row) if isinstance(content.get(self.row) if self.row else content, str) else row
        content = content | {self.row: stored} if self.row else stored
        return document | {wrapper: content} if wrapper else content

    def content_shape(self, record: Shape | None) -> Shape | None:
        """Gives the type of what `open` gives. A schema can describe that, or the wrapper around it too."""
        wrapper = record and self.wrapper(dict.fromkeys(record.members))
        if record is None or wrapper is None:
            return record
        return record.members[wrapper].shape if wrapper in record.members else ANY

    def row_shape(self, record: Shape | None) -> Shape | None:
        if (record := self.content_shape(record)) is None or not self.row:
            return record
        return record.members[self.row].shape if self.row in record.members else ANY

    def path_in_row(self, path: str) -> str:
        """Turns a dotted path in the record into one in the row. Empty where it leads elsewhere."""
        if not self.row:
            return path
        member, _, rest = path.partition(".")
        return rest if member in (self.row, *self.copies) else ""


def is_wrapped(document: Any) -> bool:
    """Tells whether a record is what Kafka Connect's JSON converter writes unless `schemas.enable` is off."""
    return (
        isinstance(document, dict)
        and document.keys() == {"schema", "payload"}
        and isinstance(document["schema"], dict | None)
    )


def parse_text(value: Any, limits: Limits) -> Any:
    """Gives the JSON in a string, and any other value as it is. Raises MalformedError or LimitError."""
    return parse_json(value.encode(errors="surrogatepass"), 0, limits) if isinstance(value, str) else value


def header_texts(headers: Headers | None, prefix: str = "") -> dict[str, str]:
    """Gives the headers whose names have a prefix, without it. Of two with one name, the last counts."""
    return {
        name[len(prefix) :]: value.decode(errors="replace")
        for name, value in headers or ()
        if name.startswith(prefix) and value is not None
    }
