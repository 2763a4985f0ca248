"""Names the setting under which a rejected record would have been read as its producer meant it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from gateway.binding.declared_types import physical_scale
from gateway.binding.fields import BoundField
from gateway.contract.model import Stream
from gateway.formats.shapes import CONTAINERS, NUMERIC, TEMPORAL
from gateway.violations import Code, Violation, first_error
from gateway.wire.envelopes import envelope_of

_OF_AN_ENVELOPE = (Code.REQUIRED, Code.TYPE, Code.SCHEMA, Code.FRAMING, Code.EXPRESSION, Code.DUPLICATE)
_BASE64 = re.compile(
    r"(?![0-9]+$)(?:[A-Za-z0-9+/]{4}){0,9}[A-Za-z0-9+/]{2}(?:==|[A-Za-z0-9+/][=A-Za-z0-9+/])"
).fullmatch
# Seconds that are read as milliseconds end in the first weeks of 1970.
_SECONDS = re.compile(r"1970-0[12]-\d\dT").match


def about_value(value: Any, bound: BoundField) -> str:
    """Gives the end of the message for a value of the wrong type. It is empty where there is no advice."""
    kind = bound.shape.kind
    if kind in TEMPORAL and isinstance(value, list) and 2 <= len(value) <= 7 and type(value[0]) is int:
        return "; if Jackson wrote it, set `times: jackson`"
    if kind in NUMERIC and isinstance(value, str) and _BASE64(value):
        scale = (
            "" if physical_scale(bound.declared) is not None else ", and a physicalType such as NUMERIC(12,2)"
        )
        return f"; if it is Kafka Connect's decimal, set `decimals: base64`{scale}"
    if kind in CONTAINERS and bound.path and isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        return "; if it is JSON in a string, give the field `physicalType: json`"
    return ""


def with_advice(
    found: Sequence[Violation], stream: Stream, outline: Callable[[], Any]
) -> Sequence[Violation]:
    """Adds to the first error, which is the reason. `outline` gives the record, or its members."""
    error = first_error(found)
    if error is None:
        return found
    if error.code in (Code.RANGE, Code.LATE) and _SECONDS(error.message) and not stream.times:
        advice = (
            "if it counts seconds, set `times: jackson` where they have a fraction, or else `unit: seconds`"
        )
    elif _may_lack_envelope(error, stream) and (envelope := envelope_of(outline())) not in (
        None,
        stream.envelope,
    ):
        advice = f"the record looks to be in an envelope; set `envelope: {envelope}`"
    else:
        return found
    return [each._replace(message=f"{each.message}; {advice}") if each is error else each for each in found]


def _may_lack_envelope(error: Violation, stream: Stream) -> bool:
    # In an envelope that is right, only the fields can be wrong.
    return error.code in _OF_AN_ENVELOPE and (
        not stream.envelope or error.field is None or stream.envelope == "connect"
    )
