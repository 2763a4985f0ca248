"""The words of an expression."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from gateway.cel.runtime import UINT_MAX, Uint
from gateway.wording import quoted


class ExpressionError(Exception):
    """An expression cannot be compiled. `position` counts its characters from 0."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.position = position


class Token(NamedTuple):
    kind: str
    """`literal`, `name`, `end`, or an operator itself."""
    value: object
    start: int
    end: int


_TOKEN = re.compile(
    r"""(?P<space>[ \t\r\n\f]+|//[^\n]*)
    |(?P<quote>(?P<prefix>[bB]?[rR]?)(?P<mark>\"\"\"|'''|"|'))
    |(?P<fraction>\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)
    |(?P<integer>(?:0[xX][0-9a-fA-F]+|\d+)[uU]?)
    |(?P<name>[A-Za-z_]\w*|`[\w./ -]+`)
    |(?P<operator>&&|\|\||[<>=!]=|[-+*/%<>!?:.,()\[\]{}])""",
    re.VERBOSE | re.ASCII,
)
_ESCAPE = re.compile(
    r"\\(?:([0-3][0-7]{2})|[xX]([0-9a-fA-F]{2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))", re.S
)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None}
_MEANT = {"=": "==", "&": "&&", "|": "||", "“": '"', "”": '"', "‘": "'", "’": "'"}
_LONGEST_NUMBER = 400


def tokenize(text: str) -> Iterator[Token]:
    start = 0
    while start < len(text):
        match = _TOKEN.match(text, start)
        if not match:
            hint = f"; write {_MEANT[text[start]]}" if text[start] in _MEANT else ""
            raise ExpressionError(f"unexpected {quoted(text[start])}{hint}", start)
        word, end = match[0], match.end()
        if match["quote"]:
            value, end = _string(text, end, match["mark"], match["prefix"].lower())
            yield Token("literal", value, start, end)
        elif match["fraction"] or match["integer"]:
            yield Token("literal", _number(word, bool(match["fraction"]), start), start, end)
        elif word in _CONSTANTS:
            yield Token("literal", _CONSTANTS[word], start, end)
        elif match["operator"] or word == "in":
            yield Token(word, None, start, end)
        elif match["name"]:
            yield Token("name", word.strip("`"), start, end)
        start = end
    yield Token("end", None, start, start)


def _number(word: str, fraction: bool, start: int) -> int | Decimal:
    if len(word) <= _LONGEST_NUMBER:
        if fraction:
            exponent = int(word.lower().partition("e")[2] or 0)
            if abs(exponent) <= _LONGEST_NUMBER and float(word) != float("inf"):
                return Decimal(word)
        elif (number := int(word.rstrip("uU"), 16 if "x" in word.lower() else 10)) <= UINT_MAX:
            return Uint(number) if word[-1] in "uU" else number
    raise ExpressionError(f"the number {quoted(word)} is out of range", start)


def _string(text: str, start: int, mark: str, prefix: str) -> tuple[str | bytes, int]:
    pieces: list[bytes] = []
    position = start
    while not text.startswith(mark, position):
        if position == len(text) or (len(mark) == 1 and text[position] in "\r\n"):
            raise ExpressionError(f"this string has no closing {mark}", start - len(mark))
        if "r" not in prefix and (escape := _ESCAPE.match(text, position)):
            pieces.append(_unescape(escape, "b" in prefix))
            position = escape.end()
        else:
            pieces.append(_encode(ord(text[position]), position))
            position += 1
    value = b"".join(pieces)
    return value if "b" in prefix else value.decode(), position + len(mark)


def _unescape(escape: re.Match[str], binary: bool) -> bytes:
    octal, hexadecimal, point, letter = escape.groups()
    if octal or hexadecimal:
        code = int(octal, 8) if octal else int(hexadecimal, 16)
        return bytes([code]) if binary else chr(code).encode()
    if point and not binary:
        return _encode(int(point[1:], 16), escape.start())
    if letter in _ESCAPED:
        return _ESCAPED[letter].encode()
    message = 'unknown escape; double the backslash, or use a raw string such as r"\\d+"'
    raise ExpressionError(message, escape.start())


def _encode(point: int, position: int) -> bytes:
    if point > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
        raise ExpressionError(f"U+{point:04X} is not a character", position)
    return chr(point).encode()
