"""Plain data as YAML with comments, quoted so that YAML 1.1 and 1.2 readers agree on every value."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gateway.wording import printable

_BARE = re.compile(r"[A-Za-z_](?:[A-Za-z0-9_./ ()-]*[A-Za-z0-9_.)])?")
_NOT_TEXT_IN_YAML_1_1 = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_WIDTH = 110


class Comment(str):
    """As a list's item or a mapping's key, a comment at that position."""


class OneLine(dict[str, Any]):
    """A short mapping, written in braces."""


def to_yaml(document: dict[str, Any]) -> str:
    """Entries that are None or empty are left out."""
    lines: list[str] = []
    spaced = False
    for key, value in document.items():
        entry = list(_block({key: value}, 0))
        if (
            entry
            and lines
            and not lines[-1].startswith("#")
            and (spaced or len(entry) > 1 or entry[0][0] == "#")
        ):
            lines.append("")
        spaced = len(entry) > 1 if entry else spaced
        lines += entry
    return "\n".join(lines) + "\n"


def _block(value: dict[str, Any] | list[Any], indent: int) -> Iterator[str]:
    margin = " " * indent
    entries = value.items() if isinstance(value, dict) else ((None, item) for item in value)
    for key, item in entries:
        comment = item if key is None else key
        lead = f"{margin}-" if key is None else f"{margin}{_scalar(key)}:"
        if isinstance(comment, Comment):
            yield from _comment(comment, margin)
        elif key is not None and item in (None, [], {}):
            continue
        elif (flow := _flow(item)) and (len(lead + flow) < _WIDTH or not isinstance(item, list)):
            yield f"{lead} {flow}"
        elif isinstance(item, str):
            yield f"{lead} |" + ("" if item.endswith("\n") else "-")
            yield from (f"{margin}  {line}" if line else "" for line in item.removesuffix("\n").split("\n"))
        else:
            yield from _nested(lead, list(_block(item, indent + 2)), in_list=key is None)


def _nested(lead: str, lines: list[str], *, in_list: bool) -> Iterator[str]:
    first = next((index for index, line in enumerate(lines) if not line.lstrip().startswith("#")), None)
    if first is None:
        yield from (line[2:] for line in lines)
        yield f"{lead} {{}}"
    elif in_list:
        yield from (line[2:] for line in lines[:first])
        yield f"{lead} {lines[first][len(lead) + 1 :]}"
        yield from lines[first + 1 :]
    else:
        yield lead
        yield from lines


def _comment(text: str, margin: str) -> Iterator[str]:
    for line in map(printable, text.split("\n")):
        wrapped = textwrap.wrap(line, max(_WIDTH - len(margin) - 2, 40), break_long_words=False)
        yield from (f"{margin}# {part}" for part in wrapped)


def _flow(value: Any) -> str | None:
    """On one line, for a scalar or a list of them. None for anything else."""
    if isinstance(value, OneLine):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, dict) or (isinstance(value, str) and _fits_a_block(value)):
        return None
    if not isinstance(value, list):
        return _scalar(value)
    if any(isinstance(item, dict | list | Comment) for item in value):
        return None
    return f"[{', '.join(map(_scalar, value))}]"


def _fits_a_block(text: str) -> bool:
    lines = text.removesuffix("\n").split("\n")
    return (
        len(lines) > 1 and bool(lines[0][:1].strip() and lines[-1].strip()) and "".join(lines).isprintable()
    )


def _scalar(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int | float | Decimal):
        return f"{Decimal(str(value)):f}"
    text = str(value)
    if _BARE.fullmatch(text) and text.lower() not in _NOT_TEXT_IN_YAML_1_1:
        return text
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(char: str) -> str:
    if char in '"\\':
        return f"\\{char}"
    if char.isprintable():
        return char
    return {"\n": "\\n", "\t": "\\t"}.get(char) or (
        "\ufffd" if "\ud800" <= char <= "\udfff" else f"\\U{ord(char):08x}"
    )
