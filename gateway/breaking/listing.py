"""Writes the list of rules as a table, as JSON, and as the manual's page."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from gateway.breaking.catalog import Entry
from gateway.breaking.rules import Category
from gateway.formats.source import Format
from gateway.violations import Severity

_TITLES = {Format.PROTOBUF: "Protobuf", Format.AVRO: "Avro", Format.JSON: "JSON Schema"}
_INTRODUCTION = """\
# Rules

This page lists every rule that [`gateway breaking`](breaking.md) checks, so that you can look up the id in a
finding. Rules come in categories, and `--category` chooses which run:

```sh
gateway breaking proto --against .git#branch=main --category WIRE --category STREAM
```

The rules in WIRE_JSON, RESOLUTION, STREAM and CONTRACT run by default. Those in FILE, PACKAGE, WIRE_JSON,
WIRE and CSR have the ids and the behaviour of [buf](https://buf.build)'s.

This page is the output of `gateway rules --format markdown`."""


def _purpose(entry: Entry) -> str:
    if entry.level:
        return f"{entry.purpose} A {entry.level} change."
    return entry.purpose + (" A warning." if entry.severity is Severity.WARNING else "")


def as_text(entries: Sequence[Entry]) -> Iterator[str]:
    rows = [("ID", "FORMATS", "CATEGORIES", "PURPOSE")]
    rows += [(each.id, ",".join(each.formats), ",".join(each.categories), _purpose(each)) for each in entries]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def as_json(entries: Sequence[Entry]) -> Iterator[str]:
    for each in entries:
        facts: dict[str, object] = {"id": each.id, "categories": each.categories, "default": each.is_default}
        facts |= {"level": each.level} if each.level else {}
        yield json.dumps(
            facts | {"formats": each.formats, "severity": each.severity, "purpose": each.purpose}
        )


def as_markdown(entries: Sequence[Entry]) -> Iterator[str]:
    yield _INTRODUCTION
    contracts = [each for each in entries if Category.CONTRACT in each.categories]
    general = [each for each in entries if not each.categories]
    for form, title in _TITLES.items():
        if rows := [each for each in entries if form in each.formats and each not in (*contracts, *general)]:
            yield f"\n## {title}\n\n| Rule | Categories | What must hold |\n|---|---|---|"
            yield from (f"| `{each.id}` | {', '.join(each.categories)} | {_purpose(each)} |" for each in rows)
    if contracts:
        yield from _contract_tables(contracts)
    if general:
        yield "\n## The check itself\n\nThese always run.\n\n| Rule | What must hold |\n|---|---|"
        yield from (f"| `{each.id}` | {_purpose(each)} |" for each in general)


def _contract_tables(entries: Sequence[Entry]) -> Iterator[str]:
    yield "\n## Contracts\n\nThe category CONTRACT. See [Change a contract](changing-contracts.md)."
    yield "\n| Rule | What must hold |\n|---|---|"
    yield from (f"| `{each.id}` | {_purpose(each)} |" for each in entries if not each.level)
    yield "\nEach of these changes is a note where `version` rises as far, and otherwise an error."
    yield "\n| Rule | Level | Change |\n|---|---|---|"
    changes = sorted((each for each in entries if each.level), key=lambda each: each.level or "")
    yield from (f"| `{each.id}` | {each.level} | {each.purpose} |" for each in changes)
