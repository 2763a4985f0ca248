"""Changes to the signed-off examples."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gateway.breaking.contract.changes import Change, described, paired
from gateway.breaking.contract.rules import ContractRule
from gateway.contract.model import Field, Golden, LogicalType, Stream
from gateway.errors import Place, UsageError
from gateway.tables.columns import settle_columns
from gateway.tables.layout import find_table, folded
from gateway.tables.notations import CellType
from gateway.values.quoting import HIDDEN
from gateway.wording import counted

_CELL_TYPES = {LogicalType.INTEGER: CellType.NUMBER, LogicalType.NUMBER: CellType.NUMBER}
_LABELS = ("name", "description")


class _Cell(NamedTuple):
    value: Any
    text: str


@dataclass(frozen=True)
class _Example:
    label: str
    line: int
    cells: dict[str, _Cell]
    """By the column's folded name."""


def golden_changes(old: Stream, new: Stream) -> Iterator[Change]:
    """The files that both streams name must be on disk."""
    for before, after in paired(
        old.goldens, new.goldens, lambda rule: rule.name, lambda rule: rule.file.name
    ):
        if before and after:
            yield from _rule_changes(before, after, old, new)
        elif before:
            message = f"the golden values {before.name} were removed"
            yield Change(ContractRule.GOLDEN_CHANGED, message, new.place, before.file.name, "removed")
        elif after:
            message = f"the golden values {after.name} were added"
            yield Change(ContractRule.GUARANTEE_STRENGTHENED, message, after.place, None, after.file.name)


def _rule_changes(before: Golden, after: Golden, old: Stream, new: Stream) -> Iterator[Change]:
    yield from described(f"the golden values {after.name}", before, after, lambda _: after.place, *_LABELS)
    if before.blocks != after.blocks:
        rule = ContractRule.GOLDEN_CHANGED if before.blocks else ContractRule.GUARANTEE_STRENGTHENED
        yield Change(
            rule, f"the severity of {after.name} changed", after.place, before.severity, after.severity
        )
    if set(before.key) != set(after.key):
        keys = ", ".join(before.key), ", ".join(after.key)
        yield Change(ContractRule.GOLDEN_CHANGED, f"the key of {after.name} changed", after.place, *keys)
    elif (content := _content(before.file)) != _content(after.file):
        examples = {}
        with suppress(UsageError):  # An unreadable file must not block its repair.
            examples = _examples(before, old) if content else {}
        yield from _example_changes(examples, after, old, new)


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _example_changes(olds: dict[Any, _Example], rule: Golden, old: Stream, new: Stream) -> Iterator[Change]:
    if not rule.file.is_file():
        message = f"the golden file {rule.file.name} was deleted"
        yield Change(ContractRule.GOLDEN_CHANGED, message, rule.place, rule.file.name, "deleted")
        return
    news, columns = _examples(rule, new), _columns(old)
    for key, example in olds.items():
        compared = tuple(
            path for name in example.cells if name in columns and (path := columns[name][0]) not in rule.key
        )
        if key not in news:
            message = f"the golden example for {example.label} was removed"
            yield Change(ContractRule.GOLDEN_CHANGED, message, Place(rule.file), paths=compared)
            continue
        for name, cell in example.cells.items():
            now = news[key].cells.get(name)
            if now is None or now.value != cell.value:
                paths = (columns[name][0],) if name in columns else compared
                verb, text = ("edited", now.text) if now else ("removed", "removed")
                message = f"the golden {paths[0] if name in columns else name} for {example.label} was {verb}"
                place = Place(rule.file, news[key].line)
                yield Change(ContractRule.GOLDEN_CHANGED, message, place, cell.text, text, paths)
    if added := [
        each for key, each in news.items() if key not in olds or each.cells.keys() - olds[key].cells.keys()
    ]:
        message = f"{rule.name} has new values in {counted(len(added), 'example')}"
        yield Change(ContractRule.GUARANTEE_STRENGTHENED, message, Place(rule.file, added[0].line))


def _columns(stream: Stream) -> dict[str, tuple[str, Field]]:
    """The field that each folded header stands for."""
    return {
        folded(prefix + name): (path, field)
        for prefix in ("expected", "")
        for path, field in stream.walk()
        for name in (path.removesuffix(field.name) + field.wire_name, path)
    }


def _examples(rule: Golden, stream: Stream) -> dict[Any, _Example]:
    columns = _columns(stream)
    table = find_table(rule.file, columns)
    names = [folded(name) for name in table.header.cells]
    fields = {index: columns[name][1] for index, name in enumerate(names) if name in columns}
    typed = {index: _CELL_TYPES[field.type] for index, field in fields.items() if field.type in _CELL_TYPES}
    readings = settle_columns(table, typed)
    key = [name for path in sorted(rule.key) for name in names if columns.get(name, ("",))[0] == path]

    def cell(index: int, text: str) -> _Cell:
        field = fields.get(index)
        value = text if field and field.type is LogicalType.STRING else readings[index].value(text)
        return _Cell(value, HIDDEN if field and field.classified else text)

    examples = {}
    for row in table.rows():
        cells = {name: cell(index, row.cells[index]) for index, name in enumerate(names) if name}
        parts = [cells[name] for name in key] or list(cells.values())
        label = ", ".join(part.text for part in parts)
        examples[tuple(part.value for part in parts)] = _Example(label, row.line, cells)
    return examples
