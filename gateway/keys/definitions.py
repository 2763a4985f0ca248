"""Works out which keys a stream has to remember."""

from __future__ import annotations

import json
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from gateway.contract.model import Stream
from gateway.guarantees.counts import (
    RepeatedKeys,
)


@dataclass(frozen=True)
class KeyDefinition:
    fields: tuple[str, ...]
    """Sorted, so that listing them in another order forgets nothing."""
    ordered_field: str | None = None
    event_type: str | None = None

    @classmethod
    def of(cls, stream: Stream, fields: tuple[str, ...], ordered_field: str | None = None) -> KeyDefinition:
        return cls(tuple(sorted(fields)), ordered_field, stream.event_type)

    @property
    def fingerprint(self) -> int:
        """Gives the number that marks its entries in the changelog. Those of any other are ignored."""
        parts = [self.fields, self.ordered_field, *filter(None, [self.event_type])]
        return xxh3_64_intdigest(json.dumps(parts).encode())

    def __str__(self) -> str:
        return ", ".join(self.fields)


def key_definitions(stream: Stream) -> list[KeyDefinition]:
    """Lists each key once: rules and guarantees on the same fields share what is remembered."""
    if stream.event_types:
        return [definition for each in stream.event_types for definition in key_definitions(each)]
    found = [KeyDefinition.of(stream, key.fields) for key in stream.enforced_keys]
    counts = (guarantee.counted for guarantee in stream.guarantees)
    found += [KeyDefinition.of(stream, count.fields) for count in counts if isinstance(count, RepeatedKeys)]
    if stream.ordered_by:
        found.append(KeyDefinition.of(stream, stream.ordered_by.key, stream.ordered_by.field))
    return [definition for definition in dict.fromkeys(found) if definition.fields]


def needs_key_state(stream: Stream) -> bool:
    return bool(key_definitions(stream))
