"""Lays out a value line by line with its offending fields marked, and bytes as hex."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from gateway.contract.model import Stream
from gateway.formats.json.writing import to_json
from gateway.triage.binding import Node
from gateway.triage.letters import declared_path
from gateway.validation import fields_read
from gateway.values.quoting import HIDDEN
from gateway.violations import Violation
from gateway.wording import printable

_MOST_LINES = 2000
_WIDEST = 500
_ROW, _ROWS = 16, 32


class Line(NamedTuple):
    text: str
    """This is indented, and safe to print."""
    marks: tuple[Violation, ...] = ()


class HexRow(NamedTuple):
    offset: int
    cells: list[str]
    text: str
    failing: int | None
    """This is the failing byte's index in `cells`, or one past the last where the data ends too soon."""


def outline(value: Any, root: Node, violations: Sequence[Violation], stream: Stream) -> list[Line]:
    """Gives a value's lines. A violation marks its field, or without one those that its rule reads."""
    reads = {rule.name: fields_read(rule.text) for rule in stream.expressions}
    reads |= {key.name: set(key.fields) for key in stream.unique_keys}

    def marks(path: str) -> tuple[Violation, ...]:
        return tuple(
            each
            for each in violations
            if (each.field == path if each.field else declared_path(path) in reads.get(each.rule, ()))
        )

    laid_out = _lines(value, root, "", "", "", "")
    lines = [Line(text, marks(path) if path else ()) for text, path in islice(laid_out, _MOST_LINES)]
    return [*lines, Line("… (--format json gives all of it)")] if next(laid_out, None) else lines


def hex_rows(data: bytes, failing: int | None) -> list[HexRow]:
    """Gives the start of the data, or as much of it around the failing byte."""
    failing = None if failing is None else min(failing, len(data))
    first = max(0, (failing or 0) // _ROW - _ROWS + 4) * _ROW
    rows = []
    for offset in range(first, min(max(len(data), (failing or 0) + 1), first + _ROW * _ROWS), _ROW):
        chunk = data[offset : offset + _ROW]
        text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in chunk)
        here = failing - offset if failing is not None and 0 <= failing - offset < _ROW else None
        rows.append(HexRow(offset, [f"{byte:02x}" for byte in chunk], text, here))
    return rows


def _lines(value: Any, node: Node, path: str, indent: str, label: str, end: str) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict | list) or not value:
        yield f"{indent}{label}{_scalar(value)}{end}", path
        return
    keyed = isinstance(value, dict)
    yield f"{indent}{label}{'{' if keyed else '['}", path
    for number, part in enumerate(node.parts(value), 1):
        below, name = (path + part.step).removeprefix("."), f"{_scalar(part.key)}: " if keyed else ""
        yield from _lines(part.value, part.node, below, indent + "  ", name, "," * (number < len(value)))
    yield f"{indent}{'}' if keyed else ']'}{end}", ""


def _scalar(value: object) -> str:
    if value is HIDDEN:
        return HIDDEN
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else to_json(value)
    return printable(text if len(text) <= _WIDEST else f"{text[:_WIDEST]}…")
