"""The tokens of `.proto` text, with their positions."""

from __future__ import annotations

import re
from pathlib import Path

from gateway.errors import Place, SchemaError
from gateway.wording import quoted

_SPACE = re.compile(r"(?:[\s\ufeff]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
# Confluent's parser takes a hyphen in a name and a line break in a string.
_TOKEN = re.compile(
    r"""\.?\d(?:[eE]\+|[\w.-])*+|\w[\w-]*|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|/\*|.|""",
    re.DOTALL | re.ASCII,
)
_WORD = re.compile(r"\w|\.\d", re.ASCII)
_ESCAPE = re.compile(
    rb"\\(?:(?P<octal>[0-7]{1,3})|[xX](?P<hex>[0-9a-fA-F]{1,2})"
    rb"|(?P<unicode>u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    rb"|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|[abfnrtv\\?'\"])"
)
_CONTROLS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


class Scanner:
    """A cursor in a text. `token` is the next token, and is empty at the end."""

    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path = text, path
        self._start, self._line = 0, 1
        self.token = ""
        self._move_to(0)

    @property
    def place(self) -> Place:
        return Place(self._path, self._line)

    @property
    def at_string(self) -> bool:
        return len(self.token) > 1 and self.token[0] in "\"'"

    @property
    def following(self) -> str:
        """Returns the token after `token`."""
        return self._token_at(self._start + len(self.token))[0]

    def take(self) -> str:
        token = self.token
        self._move_to(self._start + len(token))
        return token

    def accept(self, token: str) -> bool:
        return self.token == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(quoted(token))

    def word(self, expected: str = "a name") -> str:
        if not _WORD.match(self.token):
            raise self.unexpected(expected)
        return self.take()

    def dotted(self, expected: str = "a name") -> str:
        """Reads a name such as `.shop.Order`."""
        parts = ["." * self.accept(".") + self.word(expected)]
        while self.token.startswith("."):
            parts.append("." * self.accept(".") + self.word())
        return "".join(parts)

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        try:
            number = integer_of(self.token)
        except ValueError:
            raise self.unexpected("a number") from None
        if not -(2**31) <= sign * number < 2**31:
            raise self.unexpected("a number of at most 32 bits")
        self.take()
        return sign * number

    def string(self) -> bytes:
        """Reads a string, or several in a row, which are one."""
        if not self.at_string:
            raise self.unexpected("a string in quotes")
        parts = []
        while self.at_string:
            parts.append(unescaped(self.take()[1:-1]))
        return b"".join(parts)

    def raw(self, pattern: re.Pattern[str]) -> str | None:
        """Reads what `pattern` matches from here, whatever tokens it holds."""
        if not (match := pattern.match(self._text, self._start)):
            return None
        self._move_to(match.end())
        return match[0]

    def unexpected(self, expected: str) -> SchemaError:
        unclosed = {"/*": "a comment", '"': "a string", "'": "a string"}.get(self.token)
        found = f"{unclosed} that is never closed" if unclosed else quoted(self.token)
        column = self._start - self._text.rfind("\n", 0, self._start)
        return SchemaError(
            f"expected {expected}, and found {found if self.token else 'the end of the file'}",
            Place(self._path, self._line, column),
        )

    def _move_to(self, position: int) -> None:
        match = self._token_at(position)
        self._line += self._text.count("\n", self._start, match.start())
        self._start, self.token = match.start(), match[0]

    def _token_at(self, position: int) -> re.Match[str]:
        space = _SPACE.match(self._text, position)
        match = space and _TOKEN.match(self._text, space.end())
        assert match  # Both patterns match the empty string.
        return match


def integer_of(word: str) -> int:
    """Gives the value of a decimal, octal or hexadecimal literal. Raises ValueError."""
    return int(word, 16 if "x" in word.lower() else 8 if re.fullmatch("-?0[0-7]+", word) else 10)


def unescaped(text: str) -> bytes:
    r"""Gives the bytes of a string literal's content. What is no escape, such as a pattern's `\d`, stays."""
    return _ESCAPE.sub(_escaped_bytes, text.encode(errors="replace"))


def _escaped_bytes(escape: re.Match[bytes]) -> bytes:
    if escape["unicode"]:
        units = escape[0].decode("unicode_escape").encode("utf-16", "surrogatepass")
        return units.decode("utf-16", "replace").encode()
    if digits := escape["octal"] or escape["hex"]:
        return bytes([int(digits, 8 if escape["octal"] else 16) & 0xFF])
    return bytes([_CONTROLS.get(escape[0][1], escape[0][1])])
