"""Lists what could tell one record from another: its headers, field values, schema and partition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from gateway.cel.runtime import Duration, Timestamp
from gateway.headers import PREFIX, Header
from gateway.triage.rows import Decoded
from gateway.triage.views import readable

HEADER, FIELD, SCHEMA, PARTITION = "header:", "field:", "schema", "partition"
_MOST_FIELDS, _MOST_HEADERS, _MOST_ITEMS, _LONGEST = 200, 50, 20, 200
# Copies of the row, and counts that only say when.
_NO_ATTRIBUTES = frozenset({"before", "after", "data", "data_base64", "time", "ts_ms", "ts_us", "ts_ns"})


class Feature(NamedTuple):
    dimension: str
    value: Any
    """This is None where the record lacks the header or field."""


class Present:
    """Stands for the value of a field that is there and is not compared, such as a time or a long text."""


def header_features(headers: Sequence[Header] | None, framing: frozenset[str]) -> Iterator[Feature]:
    """Yields a feature for each header, but for those in `framing`, which only name the schema."""
    for name, data in islice(headers or (), _MOST_HEADERS):
        if not name.startswith(PREFIX) and name not in framing and data is not None:
            yield Feature(HEADER + name, readable(data, _LONGEST) if len(data) <= _LONGEST else Present)


def field_features(decoded: Decoded) -> Iterator[Feature]:
    yield from islice(_leaves(decoded.values, FIELD), _MOST_FIELDS)
    # Where the attributes are headers or added fields, they have been listed as those.
    if decoded.attributes is decoded.document or decoded.stream.envelope == "debezium":
        yield from islice(_leaves(decoded.attributes, f"{FIELD}envelope.", _NO_ATTRIBUTES), _MOST_HEADERS)


def _leaves(
    members: Mapping[str, Any], prefix: str, left_out: frozenset[str] = frozenset()
) -> Iterator[Feature]:
    for name, member in members.items():
        if name in left_out:
            continue
        for value in islice(member, _MOST_ITEMS) if isinstance(member, list) else (member,):
            if isinstance(value, dict):
                yield from _leaves(value, f"{prefix}{name}.", left_out)
            elif value is not None:
                yield Feature(f"{prefix}{name}", value if _is_comparable(value) else Present)


def _is_comparable(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST
    is_number = isinstance(value, int | float) or (isinstance(value, Decimal) and value.is_finite())
    return is_number and not isinstance(value, Timestamp | Duration) and value == value
