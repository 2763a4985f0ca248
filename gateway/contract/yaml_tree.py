"""Parses YAML text into nodes.

Only `true`, `false`, `null` and plain decimal numbers are anything but text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from gateway.contract.nodes import Node, Problems, as_number
from gateway.contract.terms import Scalar
from gateway.errors import ContractError, Place
from gateway.limits import Limits
from gateway.wording import quoted

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]")


def parse_yaml(text: str, path: Path, limits: Limits) -> Node:
    """Parses YAML text into nodes.

    Raises ContractError where the text is not YAML. Lesser problems are noted on the nodes.
    """
    try:
        return _Builder(YAML(typ="base", pure=True).parse(text), path, limits).document()
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, path) from None
    except ReaderError as error:
        place = Place(path, text.count("\n", 0, error.position) + 1)
        message = f"the file holds the control character U+{error.character:04X}; remove it"
        raise ContractError(message, place) from None
    except RecursionError:
        raise ContractError("the file is nested deeper than can be read", Place(path)) from None
    except (AssertionError, ValueError, OverflowError) as error:
        # The parser's answer to an unknown %YAML version, or to an escape past the end of Unicode.
        raise ContractError(f"this is not valid YAML: {error}", Place(path)) from None


def _syntax_error(error: MarkedYAMLError, text: str, path: Path) -> ContractError:
    mark = error.problem_mark or error.context_mark
    message = f"this is not valid YAML: {error.problem or error.context}"
    if error.context and error.context_mark and error.context_mark.line != mark.line:
        message += f", {error.context} that starts on line {error.context_mark.line + 1}"
    lines = text.split("\n")
    if text.startswith("```", mark.index):
        message += "; remove the Markdown fence"
    elif "\xa0" in "".join(lines[max(mark.line - 1, 0) : mark.line + 1]):
        message += "; this line or the one above has a no-break space, which must be a plain one"
    elif text.startswith("\t", mark.index):
        message += "; indent with spaces, not tabs"
    elif "mapping values are not allowed" in message:
        message += '; check the indentation, and quote any text that holds ": "'
    elif "unknown escape" in message:
        message += "; put text with backslashes in single quotes"
    return ContractError(message, Place(path, mark.line + 1, mark.column + 1))


class _Builder:
    def __init__(self, stream: Iterator[Any], path: Path, limits: Limits) -> None:
        self._events = stream
        self._path = path
        self._limits = limits
        self._problems = Problems()
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        """Each with the number of nodes and of levels that it stands for."""
        self._size = 0
        self._deepest = 0

    def document(self) -> Node:
        roots = [
            self._node(next(self._events), "the contract", 0)
            for event in self._events
            if isinstance(event, events.DocumentStartEvent)
        ]
        roots = [root for root in roots if root]
        if not roots:
            raise ContractError(
                "the file is empty; `gateway init` writes a first contract", Place(self._path)
            )
        if len(roots) > 1:
            raise ContractError("a second YAML document starts here; keep one in a file", roots[1].place)
        return roots[0]

    def _node(self, event: Any, label: str, depth: int) -> Node:
        place = Place(self._path, event.start_mark.line + 1, event.start_mark.column + 1)
        if isinstance(event, events.AliasEvent):
            return replace(self._alias(event.anchor, place, depth), place=place, label=label)
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._grow(1, depth, place)
        if isinstance(event, events.ScalarEvent):
            text = _whole_characters(event.value, place)
            value = _plain_scalar(text) if event.style is None and not _is_tagged_text(event) else text
            node = Node(value, place, self._problems, label, text)
        elif isinstance(event, events.SequenceStartEvent):
            items = [self._node(item, label, depth + 1) for item in self._until(events.SequenceEndEvent)]
            node = Node(items, place, self._problems, label)
        else:
            node = Node(self._entries(depth + 1), place, self._problems, label)
        if event.anchor:
            self._anchors[event.anchor] = (node, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _entries(self, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for event in self._until(events.MappingEndEvent):
            key = self._node(event, "a key", depth)
            if key.is_list or key.is_mapping:
                raise ContractError("a key must be text; quote a value that starts with { or [", key.place)
            name = key.written
            value = replace(self._node(next(self._events), name, depth), place=key.place)
            if name == "<<" and getattr(event, "style", None) is None:
                for source in value.one_or_many():
                    merged = source.entries() | merged
            elif name in entries:
                message = f"{quoted(name)} is already set on line {entries[name].place.line}; keep one"
                key.refuse(message, "DUPLICATE_KEY")
            else:
                entries[name] = value
        return merged | entries

    def _alias(self, anchor: str, place: Place, depth: int) -> Node:
        if anchor not in self._anchors:
            message = f"no anchor {quoted(anchor)} ends before this alias; quote text that starts with *"
            raise ContractError(message, place)
        node, size, levels = self._anchors[anchor]
        self._grow(size, depth + levels, place)
        return node

    def _grow(self, size: int, depth: int, place: Place) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if self._size > self._limits.yaml_nodes:
            limit = f"{self._limits.yaml_nodes:,} values (--max yaml_nodes)"
            raise ContractError(f"with its aliases expanded, the file has more than {limit}", place)
        if depth > self._limits.nesting:
            limit = f"{self._limits.nesting} levels (--max nesting)"
            raise ContractError(f"the file is nested deeper than {limit}", place)

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event


def _is_tagged_text(event: Any) -> bool:
    return str(event.tag).endswith(":str")


def _whole_characters(text: str, place: Place) -> str:
    """Joins surrogate pairs into characters.

    JSON writes an emoji as two escapes, which the parser leaves apart.
    """
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise ContractError("an escape here names half of a character; write the whole", place) from None


def _plain_scalar(text: str) -> Scalar:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    number = None if _LEADING_ZERO.match(text) else as_number(text)
    if number is None:
        return text
    return int(number) if text.lstrip("+-").isdigit() else number
