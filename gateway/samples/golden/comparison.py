"""Finds each example's record by its key, and tells where they differ."""

from __future__ import annotations

import unicodedata
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gateway.errors import UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.writing import to_json
from gateway.formats.shapes import TEMPORAL, Kind
from gateway.samples.columns import Column
from gateway.samples.files import Entry
from gateway.samples.golden.examples import Example, Examples, canonical_form, read_examples
from gateway.samples.rows import Rows
from gateway.tables.printing import aligned
from gateway.values.exact import as_written
from gateway.values.quoting import HIDDEN, quote, quoter
from gateway.violations import Severity
from gateway.wording import counted, printable, quoted

_WIDEST_VALUE = 200


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One way in which the records fall short of an example. Values are text; classified ones are masked."""

    rule: str
    severity: Severity
    file: Path
    line: int
    key: Mapping[str, str]
    field: str | None
    """None, like `expected` and `actual`, where no record has the key."""
    expected: str | None
    actual: str | None


class _Misfit(NamedTuple):
    """A value of the wrong type, which equals no example."""

    value: Any


def read_goldens(rows: Rows) -> list[Examples]:
    if not rows.stream.goldens:
        how = "add a rule with `engine: gateway` and `implementation: {check: golden, file: ..., key: [...]}`"
        raise UsageError(f"{rows.stream.name} has no golden examples; {how}", rows.stream.place)
    return [read_examples(rule, rows) for rule in rows.stream.goldens]


class Comparison:
    """Compares records with golden examples.

    Every record with an example's key must match it. Records with other keys are passed by.
    """

    def __init__(self, rows: Rows, goldens: Sequence[Examples]) -> None:
        self.goldens = goldens
        self._rows = rows
        self._read = rows.reader(rows.root, lambda _, value: _Misfit(value))
        self._found: dict[tuple[str, int], list[Difference]] = {}

    def see_entry(self, entry: Entry) -> None:
        with suppress(MalformedError, LimitError):  # The validator reports these.
            self._see(self._rows.of_entry(entry))

    def see_plain(self, document: Any) -> None:
        with suppress(MalformedError, LimitError):
            self._see(self._rows.of_plain(document))

    @property
    def examples(self) -> int:
        return sum(len(golden.by_key) for golden in self.goldens)

    @property
    def failed(self) -> bool:
        return any(difference.severity is Severity.ERROR for difference in self.differences())

    @property
    def counts(self) -> dict[str, int]:
        return {"examples": self.examples, "unmet": count_unmet(self.differences())}

    def differences(self) -> list[Difference]:
        return [
            difference
            for golden in self.goldens
            for example in golden.by_key.values()
            for difference in self._found.get(
                (golden.rule.name, example.line), [_difference(golden, example)]
            )
        ]

    def _see(self, decoded: Any) -> None:
        row = self._read(decoded)
        if not isinstance(row, dict):
            return
        values = dict(_flattened(self._rows.root, row))
        for golden in self.goldens:
            if example := golden.by_key.get(tuple(_canonical_form(column, values) for column in golden.key)):
                found = self._found.setdefault((golden.rule.name, example.line), [])
                for column in golden.compared:
                    if _canonical_form(column, values) != _canonical_form(column, example.values):
                        difference = _difference(golden, example, column, values.get(column))
                        found += [] if difference in found else [difference]


def side_by_side(differences: Sequence[Difference]) -> Iterator[str]:
    """Yields a table for each rule."""
    for rule in dict.fromkeys(difference.rule for difference in differences):
        own = [difference for difference in differences if difference.rule == rule]
        unmet = counted(len({each.line for each in own}), "golden example is", "golden examples are")
        yield printable(f"{own[0].file}: {own[0].severity}: {unmet} not met [{rule}]")
        rows = [
            (
                str(each.line),
                *each.key.values(),
                each.field or "",
                each.expected or "",
                each.actual or "no record",
            )
            for each in own
        ]
        yield from (
            f"  {line}" for line in aligned([("line", *own[0].key, "field", "expected", "actual"), *rows])
        )


def count_unmet(differences: Sequence[Difference]) -> int:
    return len({(difference.rule, difference.line) for difference in differences})


def _flattened(record: Column, row: dict[str, Any]) -> Iterator[tuple[Column, Any]]:
    for member in record.members:
        yield member, (value := row[member.name])
        if isinstance(value, dict):
            yield from _flattened(member, value)


def _canonical_form(column: Column, values: Mapping[Column, Any]) -> Hashable:
    value = values.get(column)
    return object() if _holds_misfit(value) else canonical_form(column, value)


def _holds_misfit(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_misfit, value.values() if isinstance(value, dict) else value))
    return isinstance(value, _Misfit)


def _difference(
    golden: Examples, example: Example, column: Column | None = None, actual: Any = None
) -> Difference:
    return Difference(
        rule=golden.rule.name,
        severity=golden.rule.severity,
        file=golden.rule.file,
        line=example.line,
        key={part.path: _key_text(part, example.values[part]) for part in golden.key},
        field=column.path if column else None,
        expected=_shown(column, example.values[column]) if column else None,
        actual=_shown(column, actual) if column else None,
    )


def _key_text(column: Column, value: Any) -> str:
    return value if isinstance(value, str) and not column.secret else _shown(column, value)


def _shown(column: Column, value: Any) -> str:
    if column.secret:
        return HIDDEN
    if _holds_misfit(value):
        written = value.value if isinstance(value, _Misfit) else value
        return f"{quote(written)} (not a valid {column.kind})"
    if column.kind in TEMPORAL:
        return quoter(column.kind)(value)
    if isinstance(value, dict | list):
        text = to_json(value)
        return text if len(text) <= _WIDEST_VALUE else text[:_WIDEST_VALUE] + "…"
    if column.kind is Kind.FLOAT and value is not None:
        return str(as_written(value, column.bound.shape.bits))
    if isinstance(value, str) and not unicodedata.is_normalized("NFC", value):
        return to_json(value[:_WIDEST_VALUE])  # Without escapes it would look just like its composed twin.
    return quoted(value, _WIDEST_VALUE) if isinstance(value, str) else quote(value)
