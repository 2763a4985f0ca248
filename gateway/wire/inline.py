"""Takes Kafka Connect's `{schema, payload}` apart. The schema repeats in every record, and is read once."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, Generic, TypeVar

from gateway.formats.connect.inline_schemas import inline_shape
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.formats.shapes import ANY, Shape
from gateway.limits import Limits
from gateway.wire.envelopes.base import Envelope, is_wrapped

MOST_SCHEMAS = 64
"""How many a stream keeps. A table has one at a time."""

_START, _BETWEEN = b'{"schema":', b',"payload":'

Prepared = TypeVar("Prepared")


class InlineSchemas(Generic[Prepared]):
    """Keeps what `prepare` makes of each schema's shape, such as a validator."""

    def __init__(self, envelope: Envelope, prepare: Callable[[Shape], Prepared], limits: Limits) -> None:
        self._limits = limits

        def prepared(text: bytes) -> Prepared:
            schema = parse_json(text, 0, limits)
            try:
                return prepare(inline_shape(schema))
            except MalformedError:
                if envelope.row:  # Debezium's envelope has never depended on its schema.
                    return prepare(ANY)
                raise

        self._prepared = lru_cache(MOST_SCHEMAS)(prepared)
        self._latest: tuple[bytes, Prepared] | None = None

    def of_bytes(self, data: bytes, start: int) -> tuple[Prepared, Any] | None:
        """Gives the schema and payload of a record as the converter spells it, without parsing the schema.

        Gives None for any other record, good or bad: parse that whole, and call `of_document`.
        """
        if not (self._latest and data.startswith(self._latest[0], start)) and not self._learn(data, start):
            return None
        assert self._latest
        opening, prepared = self._latest
        if data[-1:] == b"}":
            with suppress(MalformedError):
                return prepared, parse_json(data[start + len(opening) : -1], 0, self._limits)
        return None

    def of_document(self, document: Any) -> tuple[Prepared, Any] | None:
        """Gives None where the record is not wrapped. Raises MalformedError for a damaged schema."""
        if not is_wrapped(document):
            return None
        return self._prepared(to_json(document["schema"]).encode()), document["payload"]

    def _learn(self, data: bytes, start: int) -> bool:
        end = data.find(_BETWEEN, start) if data.startswith(_START, start) else -1
        if end < 0:
            return False
        try:
            self._latest = data[start : end + len(_BETWEEN)], self._prepared(data[start + len(_START) : end])
        except (MalformedError, LimitError):
            return False
        return True
