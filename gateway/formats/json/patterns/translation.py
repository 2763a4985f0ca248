"""Rewrites a Java or JavaScript pattern in the syntax of Rust's `regex` engine.

What only one of the two accepts means what it does there. Where both accept a pattern and disagree, a
class is Java's, as in a registry, and `$`, `.` and `\\s` are JavaScript's, as JSON Schema specifies.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import and_

from gateway.formats.json.patterns.characters import (
    HIGH,
    LINE_ENDS,
    LOW,
    SHORTHANDS,
    VERTICAL_SPACE,
    Characters,
    character,
    paired,
    with_property,
)

_MOST_NESTING = 50
_CONTROLS = {"t": 9, "n": 10, "f": 12, "r": 13, "a": 7, "e": 27, "b": 8}
_ASSERTIONS = {"A": r"\A", "G": r"\A", "z": r"\z", "b": r"\b", "B": r"\B"}
_LINE_BREAK = rf"(?:\r\n|[{VERTICAL_SPACE}])"
_LAST_LINE_END = rf"(?:(?:\r\n|[{LINE_ENDS}\x{{85}}])?\z)"

_QUOTATION = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_IGNORED = re.compile(r"(?:\s|#.*)*", re.ASCII)
_QUANTIFIER = re.compile(r"([*+?]|\{(\d{1,10})(?:,(\d{0,10}))?\})([?+]?)", re.ASCII)
_UP_TO = re.compile(r"\{,(\d{1,10})\}", re.ASCII)
_FLAGS = re.compile(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])")
_GROUP_NAME = re.compile(r"\?P?<([\w$]+)>")
_SPECIAL_GROUP = re.compile(r"\?(?:<?[=!]|>)")
_BACK_REFERENCE = re.compile(r"\\([1-9][0-9]?)|\\k<([\w$]+)>|\(\?P=(\w+)\)")
_PROPERTY = re.compile(r"[pP](?:\{(\^?)([\w =.-]+)\}|([A-Z]))")
_POSIX_CLASS = re.compile(
    r"\[:\^?(?:alnum|alpha|ascii|blank|cntrl|x?digit|graph|lower|print|punct|space|upper|word):]"
)
_HEXADECIMAL = re.compile(r"[xu]\{0*(10\h{4}|\h{1,5})\}|x(\h{2})|u(\h{4})".replace(r"\h", "[0-9a-fA-F]"))
_OCTAL = re.compile(r"0?[0-3][0-7]{0,2}|0?[4-7][0-7]?")
_CONTROL = re.compile(r"c([A-Za-z@-_])")
_LOW_SURROGATE = re.compile(r"\\u([dD][c-fC-F][0-9a-fA-F]{2})|([\udc00-\udfff])")
_RANGE_DASH = re.compile(r"-(?=[^\]])")
_MOST_CLASS_RETRIES = 100


class InvalidPatternError(ValueError):
    """The pattern is invalid. Neither Java nor JavaScript accepts the pattern."""


class UnsupportedPatternError(ValueError):
    """The pattern may be valid, and the engine cannot match it."""


@dataclass(frozen=True)
class Translation:
    text: str
    backtracks: bool
    """Whether it has look-around or the like, which the engine cannot match in linear time."""


def translate(pattern: str) -> Translation:
    """Translates a pattern for the engine. Raises InvalidPatternError or UnsupportedPatternError."""
    return _Translator(_QUOTATION.sub(_unquoted, pattern)).translation()


def _unquoted(match: re.Match[str]) -> str:
    return match[0] if match[1] is None else "".join(rf"\x{{{ord(each):x}}}" for each in match[1])


class _Translator:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._at = 0
        self._flags: frozenset[str] = frozenset()
        self._groups: list[str | None] = []
        self._backtracks = False
        self._class_retries = 0

    def translation(self) -> Translation:
        text = self._alternatives(0)
        if self._at < len(self._pattern):
            raise InvalidPatternError('a ")" closes no group')
        return Translation(text, self._backtracks)

    def _take(self, text: str) -> bool:
        found = self._pattern.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _match(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self._pattern, self._at):
            self._at = found.end()
        return found

    def _peek(self) -> str:
        if "x" in self._flags:
            self._match(_IGNORED)
        return self._pattern[self._at : self._at + 1]

    def _alternatives(self, depth: int) -> str:
        if depth > _MOST_NESTING:
            raise UnsupportedPatternError(f"its groups are nested more than {_MOST_NESTING} deep")
        terms = []
        while self._peek() not in ("", ")"):
            terms.append("|" if self._take("|") else self._quantified(self._atom(depth)))
        return "".join(terms)

    def _quantified(self, atom: str) -> str:
        repeated = False
        while self._peek():
            if up_to := self._match(_UP_TO):  # Text to JavaScript, and a quantifier to Python.
                return rf"(?:{atom}{{0,{up_to[1]}}}|{atom}\{{,{up_to[1]}\}})" if atom else ""
            if not (found := self._match(_QUANTIFIER)):
                break
            quantifier, least, most, manner = found.groups()
            if most and int(least) > int(most):
                raise InvalidPatternError(f"the bounds of {quantifier} are in the wrong order")
            if not atom or re.match(r"\(\?<?[=!]", atom):  # The engine refuses to repeat what has no width.
                atom = atom if quantifier == "+" or int(least or 0) else f"(?:{atom}|)" if atom else ""
                continue
            atom = (f"(?:{atom})" if repeated else atom) + quantifier + manner
            self._backtracks |= manner == "+"
            repeated = True
        return atom

    def _atom(self, depth: int) -> str:
        if (reference := self._back_reference()) is not None:
            return self._cased(reference)
        if self._take("("):
            return self._group(depth)
        if (symbol := self._peek()) in "*+?":
            raise InvalidPatternError(f'a "{symbol}" has nothing to repeat')
        if _QUANTIFIER.match(self._pattern, self._at):  # Java lets braces repeat nothing.
            return ""
        if self._take("^") or self._take("$"):
            return f"(?Rm:{symbol})" if "m" in self._flags else symbol
        if self._take("."):
            return "(?s:.)" if "s" in self._flags else r"[^\n]" if "d" in self._flags else f"[^{LINE_ENDS}]"
        for letter, text in (*_ASSERTIONS.items(), ("Z", _LAST_LINE_END), ("R", _LINE_BREAK)):
            if self._take("\\" + letter):
                return text
        return self._cased(str(self._with_low_half(self._set())))

    def _cased(self, atom: str) -> str:
        return f"(?i:{atom})" if "i" in self._flags else atom

    def _back_reference(self) -> str | None:
        found = _BACK_REFERENCE.match(self._pattern, self._at)
        if not found:
            return None
        name = found[2] or found[3]
        number = int(found[1] or 0) or (name in self._groups and self._groups.index(name) + 1)
        if not 0 < number <= len(self._groups):
            if found[1] and len(found[1]) == 2:  # An octal escape.
                return None
            raise UnsupportedPatternError(f"{found[0]} names no group before it")
        self._at, self._backtracks = found.end(), True
        return rf"(?:\{number})"

    def _group(self, depth: int) -> str:
        outer = self._flags
        if flags := self._match(_FLAGS):
            self._flags = outer.union(flags[1]).difference(flags[2] or "")
            if flags[3] == ")":
                return ""
            opening = "(?:"
        elif special := self._match(_SPECIAL_GROUP):
            opening, self._backtracks = "(" + special[0], True
        else:
            named = self._match(_GROUP_NAME)
            if not named and self._take("?"):
                raise UnsupportedPatternError(f'"(?{self._peek()}" starts no group that is known')
            opening = "("
            self._groups.append(named and named[1])
        inside = self._alternatives(depth + 1)
        if not self._take(")"):
            raise InvalidPatternError('a "(" is never closed')
        self._flags = outer
        if opening == "(?:" and not inside:
            return ""
        return f"{opening}{inside})"

    def _set(self) -> Characters:
        if not self._take("["):
            return self._member()
        start = self._at
        # A class that Java leaves open is read to the pattern's end, so such tries are rationed.
        if self._class_retries < _MOST_CLASS_RETRIES:
            with suppress(InvalidPatternError):
                return self._class(nests=_MOST_NESTING)
        self._at = start
        self._class_retries += 1
        return self._class(nests=0)

    def _with_low_half(self, first: Characters) -> Characters:
        """Joins a set of high surrogates with the set of low ones after it."""
        if not first.halves(HIGH):
            return first
        start = self._at
        if not first.halves(LOW):
            if self._pattern.startswith("(?:", start):
                raise UnsupportedPatternError("a group comes between the halves of a surrogate pair")
            if self._pattern.startswith(("[", "\\u"), start) or _LOW_SURROGATE.match(self._pattern, start):
                if (second := self._set()).halves(LOW):
                    return first.followed_by(second)
                self._at = start
        return Characters.union([first, first.followed_by(first)])

    def _class(self, nests: int) -> Characters:
        """Reads a character class.

        In Java a class can hold others, `&&` and a first `]`. With `nests` of 0 it is JavaScript's.
        """
        negated, start = self._take("^"), self._at
        operands: list[list[Characters]] = [[]]
        while self._peek() != "]" or (nests and self._at == start):
            if posix := self._match(_POSIX_CLASS):
                operands[-1].append(Characters(classes=posix[0]))
            elif nests and self._take("&&"):
                operands.append([])
            elif nests and self._take("["):
                if nests == 1:
                    raise InvalidPatternError("its classes are nested too deeply")
                operands[-1].append(self._class(nests - 1))
            else:
                operands[-1].append(self._range(nests))
        self._take("]")
        if nests and not all(operands):
            raise InvalidPatternError('an "&&" lacks a side')
        members = reduce(and_, map(Characters.union, operands))
        return ~members if negated else members

    def _range(self, nests: int) -> Characters:
        first = self._member()
        if first.classes or (nests and self._pattern.startswith("-[", self._at)):
            return first
        if not self._match(_RANGE_DASH):
            return first
        last = self._member()
        if last.classes:  # As in `[.-\w]`, where the dash is only a dash.
            return Characters.union([first, character(ord("-")), last])
        low, high = first.ranges[0][0], last.ranges[0][0]
        if low > high:
            raise InvalidPatternError(f"the range {chr(low)!a} to {chr(high)!a} is in the wrong order")
        return Characters(((low, high),))

    def _member(self) -> Characters:
        symbol = self._next('a "[" is never closed')
        member = self._escape() if symbol == "\\" else character(ord(symbol))
        if member.halves(HIGH) and (low := self._match(_LOW_SURROGATE)):
            return character(paired(member.ranges[0][0], int(low[1], 16) if low[1] else ord(low[2])))
        return member

    def _escape(self) -> Characters:
        if found := self._match(_HEXADECIMAL):
            return character(int(found[1] or found[2] or found[3], 16))
        if found := self._match(_OCTAL):
            return character(int(found[0], 8))
        if found := self._match(_CONTROL):
            return character(ord(found[1]) % 32)
        if found := self._match(_PROPERTY):
            members = with_property(found[2] or found[3])
            return ~members if (found[0][0] == "P") != bool(found[1]) else members
        if self._take("X") or self._take("N{"):
            raise UnsupportedPatternError(r"\X and \N{...} are not supported")
        letter = self._next("it ends with a backslash")
        if letter.isascii() and (shorthand := SHORTHANDS.get(letter.lower())):
            is_unicode = "U" in self._flags and letter in "dDwW"
            members = Characters(classes="\\" + letter.lower() if is_unicode else shorthand)
            return ~members if letter.isupper() else members
        return character(_CONTROLS.get(letter, ord(letter)))

    def _next(self, missing: str) -> str:
        if self._at == len(self._pattern):
            raise InvalidPatternError(missing)
        self._at += 1
        return self._pattern[self._at - 1]
