"""Puts a value that someone corrected into the form that its producer stores it in.

So a person can write 19.99 where the record had base64, a time where it had microseconds, and an object where
it had JSON in a string.
"""

from __future__ import annotations

from base64 import b64encode
from contextlib import suppress
from decimal import Decimal
from typing import Any

from gateway.binding.declared_types import physical_scale
from gateway.binding.fields import BoundField
from gateway.binding.record import RecordBinding
from gateway.contract.model import Encoding, Stream
from gateway.formats import scalars
from gateway.formats.connect.inline_schemas import inline_shape
from gateway.formats.connect.logical_types import JSON_TEXT
from gateway.formats.faults import MalformedError
from gateway.formats.json.writing import to_json
from gateway.formats.protobuf.varints import varint
from gateway.formats.scalars import UnfitError
from gateway.formats.shapes import ANY, NUMERIC, Kind
from gateway.formats.source import Format
from gateway.values.exact import EXACT
from gateway.wire.envelopes.base import is_wrapped
from gateway.wire.writers import Writer


def in_stored_form(corrected: Any, original: Any, stream: Stream, writer: Writer) -> Any:
    """Takes two whole records as plain values. Raises UnfitError."""
    written = writer.schema.shape if writer.schema else ANY
    if is_wrapped(corrected):
        with suppress(MalformedError):
            written = inline_shape(corrected["schema"])
    binding = RecordBinding(stream, writer.expected, written)
    wrapper = binding.envelope.wrapper(corrected) if isinstance(corrected, dict) else None

    def within(steps: list[str], new: Any, old: Any) -> Any:
        if not steps:
            return stored_value(new, old, binding.root, stream.format)
        if not isinstance(new, dict) or steps[0] not in new:
            return new
        return new | {steps[0]: within(steps[1:], new[steps[0]], _part(old, steps[0]))}

    return within(list(filter(None, (wrapper, binding.envelope.row))), corrected, original)


def stored_value(new: Any, old: Any, bound: BoundField, format: Format) -> Any:
    """Gives the stored form of one plain value, which takes the place of `old`. Raises UnfitError."""
    if new == old:
        return new
    if (
        isinstance(new, dict | list)
        and bound.shape.stated is JSON_TEXT
        and (isinstance(old, str) or (old is None and bound.path))
    ):
        return to_json(new)
    if isinstance(new, dict) and bound.shape.kind is Kind.RECORD:
        inner = {name: bound.bind(name) for name in new}
        return {
            name: stored_value(new[name], _part(old, name), each, format) if each else new[name]
            for name, each in inner.items()
        }
    if isinstance(new, list) and bound.shape.kind is Kind.ARRAY:
        olds = old if isinstance(old, list) else []
        return [
            stored_value(item, olds[min(n, len(olds) - 1)] if olds else None, bound.bind_items(), format)
            for n, item in enumerate(new)
        ]
    if type(new) in (int, Decimal) and type(old) not in (int, Decimal) and bound.shape.kind in NUMERIC:
        return _decimal(Decimal(new), bound)
    if isinstance(new, str) and format is Format.JSON and bound.written and bound.written.unit:
        return scalars.as_nanos(new, bound.written, bound.path) // bound.written.unit
    return new


def _decimal(number: Decimal, bound: BoundField) -> Any:
    stated, scale = bound.shape.stated, max(0, -int(number.as_tuple().exponent))
    declared = bound.declared and Encoding.BASE64_DECIMALS in bound.declared.encodings
    fixed = stated.scale if stated else physical_scale(bound.declared) if declared else None
    if fixed is None and stated is None:
        return number
    units = scalars.as_decimal(number, bound.shape, bound.path).scaleb(
        scale if fixed is None else fixed, EXACT
    )
    if units != int(units):
        raise UnfitError(bound.path, f"it has more than its {fixed} decimal places")
    data = scalars.twos_complement(int(units))
    if fixed is not None:
        return b64encode(data).decode()
    if bound.written and bound.written.kind is Kind.RECORD:
        return {"scale": scale, "value": b64encode(data).decode()}
    if bound.written and bound.written.kind is Kind.BYTES:  # Avro's big-decimal. Doubling is its zigzag.
        return varint(2 * len(data)) + data + varint(2 * scale)
    return f"{number:f}"


def _part(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
