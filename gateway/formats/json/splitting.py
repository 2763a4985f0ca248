"""Cuts a file into JSON documents without parsing them, so that a bad one spoils only itself."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gateway.errors import Place, UsageError

_TOKEN = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?|[][{},]')
_NOT_JSON = {(b"```", b"~~~"): "a Markdown fence", (b"//", b"/*", b"#"): "a comment"}
_NOT_SPACE = re.compile(rb"\S|\Z")


def split_documents(lines: Iterable[bytes], path: Path) -> Iterator[tuple[int, bytes]]:
    """Yields each document with its line, from JSON Lines, one array, or objects laid out over
    several lines.
    """
    numbered = enumerate(lines, 1)
    number, first = next(((number, line) for number, line in numbered if line.strip()), (0, b""))
    for marks, cause in _NOT_JSON.items():
        if first.lstrip().startswith(marks):
            raise UsageError(f"not valid JSON: the file starts with {cause}; remove it", Place(path, number))
    if first.lstrip().startswith(b"[") or first.strip() == b"{":
        text = b"\n" * (number - 1) + first + b"".join(line for _, line in numbered)
        line, counted_to = 1, 0
        for start, end in _spans(text, path):
            line, counted_to = line + text.count(b"\n", counted_to, start), start
            yield line, text[start:end]
    else:
        yield from ((n, line.strip()) for n, line in chain([(number, first)], numbered) if line.strip())


def _spans(text: bytes, path: Path) -> Iterator[tuple[int, int]]:
    values = list(_top_level(text, path))
    if len(values) > 1 or text[values[0][0]] != ord("["):
        yield from values
        return
    (start, end), depth = values[0], 0
    start = _skip_space(text, start + 1)
    for token in _TOKEN.finditer(text, start, end):
        if token[0] in (b",", b"]") and not depth:
            if token.start() > start:
                yield start, token.start()
            start = _skip_space(text, token.end())
        depth += (token[0] in (b"[", b"{")) - (token[0] in (b"]", b"}"))


def _top_level(text: bytes, path: Path) -> Iterator[tuple[int, int]]:
    def refuse(position: int, reason: str) -> UsageError:
        return UsageError(f"not valid JSON: {reason}", Place(path, text.count(b"\n", 0, position) + 1))

    start = _skip_space(text, 0)
    while start < len(text):
        if text[start] not in b"[{":
            raise refuse(start, "there is text after the last closing bracket")
        closers = []
        for token in _TOKEN.finditer(text, start):
            if token[0] in (b"[", b"{"):
                closers.append(b"]" if token[0] == b"[" else b"}")
            elif token[0] in (b"]", b"}") and token[0] != closers.pop():
                raise refuse(token.start(), "this bracket closes one of the other kind")
            if not closers:
                break
        else:
            raise refuse(start, "the bracket on this line is never closed; is the file cut short?")
        yield start, token.end()
        start = _skip_space(text, token.end())


def _skip_space(text: bytes, position: int) -> int:
    found = _NOT_SPACE.search(text, position)
    return found.start() if found else len(text)
