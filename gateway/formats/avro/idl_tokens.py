"""The words, literals and comments of Avro IDL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_PART = r"(?:`[^\W\d]\w*`|[^\W\d]\w*)"
_TOKEN = re.compile(
    rf"""(?P<doc>/\*\*(?!/).*?\*/)
    | (?P<skipped>\s+ | //[^\n]* | /\*.*?\*/ | \x1a.*)
    | (?P<text>"(?:[^"\\\n]|\\[nrbft\\'"0-7]|\\u[0-9a-fA-F]{{4}})*+")
    | (?P<number>[-+]?(?:0[xX][0-9a-fA-F.]+(?:[pP][-+]?[0-9]+)?
        | (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)[lLfFdD]? | [-+](?:NaN|Infinity))
    | (?P<name>{_PART}(?:[.-]{_PART})*)
    | (?P<sign>/\*|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u....|[0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = dict(zip("nrbft", "\n\r\b\f\t", strict=True))


class Token(NamedTuple):
    kind: str
    """`name`, `text`, `number`, `sign` or `end`."""
    text: str
    offset: int
    doc: str | None
    """The `/** comment */` before it, as it is written."""


def tokens(text: str) -> Iterator[Token]:
    doc = None
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "doc":
            doc = match[0]
        elif match.lastgroup != "skipped":
            yield Token(match.lastgroup or "", match[0], match.start(), doc)
            doc = None
            if match[0] in ("/*", '"'):  # Never closed. Each further one would be sought to the end again.
                break
    yield Token("end", "", len(text), None)


def text_of(literal: str) -> str:
    """Gives the value of a string literal, whose escapes are Java's."""

    def unescaped(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] == "u":
            return chr(int(code[1:], 16))
        return chr(int(code, 8)) if code.isdigit() else _CONTROLS.get(code, code)

    units = _ESCAPE.sub(unescaped, literal[1:-1])
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def number_of(literal: str) -> int | float:
    """Gives the value of a number as Java writes it. Raises ValueError."""
    digits = literal.lower()
    if whole := re.fullmatch(r"(-?(?:(0x[0-9a-f]+)|(0[0-9]*)|[0-9]+))l?", digits):
        return int(whole[1], 16 if whole[2] else 8 if whole[3] else 10)
    return (float.fromhex if "x" in digits else float)(digits.rstrip("fd"))


def prose_of(comment: str) -> str:
    """Gives a documentation comment's text, without the stars or the indentation that start its lines."""
    first, *rest = comment[3:-2].strip().split("\n")
    for stars in ("**", "*"):
        if all(line.lstrip().startswith(stars) for line in (first, *rest)):
            return "\n".join(line.lstrip()[len(stars) :].removeprefix(" ") for line in (first, *rest))
    indent = min((len(line) - len(line.lstrip()) for line in rest if line.strip()), default=0)
    return "\n".join([first, *(line[indent:] for line in rest)])
