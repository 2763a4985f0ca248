"""Sets of characters, and how Rust's `regex` engine spells them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

Range = tuple[int, int]

HIGH: Range = (0xD800, 0xDBFF)
LOW: Range = (0xDC00, 0xDFFF)
_SCALARS: tuple[Range, ...] = ((0, 0xD7FF), (0xE000, 0x10FFFF))
_EVERYTHING = r"\x{0}-\x{10ffff}"
LINE_ENDS = r"\n\r\x{2028}\x{2029}"
VERTICAL_SPACE = r"\n-\r\x{85}\x{2028}\x{2029}"

SHORTHANDS = {
    "d": "0-9",
    "w": "0-9A-Za-z_",
    "s": r"\t-\r\p{Zs}\x{2028}\x{2029}\x{feff}",
    "h": r"\t\p{Zs}\x{180e}",
    "v": VERTICAL_SPACE,
}
_POSIX = "Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space".split()  # noqa: SIM905
_JAVA_PROPERTIES = {
    **{name: f"[:{name.lower()}:]" for name in _POSIX},
    "all": _EVERYTHING,
    "L1": r"\x{0}-\x{ff}",
    "LD": r"\p{L}\p{Nd}",
    "IsAlnum": r"\p{Alphabetic}\p{Nd}",
    "javaDigit": r"\p{Nd}",
    "javaLetter": r"\p{L}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaSpaceChar": r"\p{Z}",
    "InBasicLatin": r"\x{0}-\x{7f}",
    "InBasic_Latin": r"\x{0}-\x{7f}",
    "Cs": f"[^{_EVERYTHING}]",
}


@dataclass(frozen=True)
class Characters:
    """A set of characters. Its ranges may hold surrogates, which match only in pairs."""

    ranges: tuple[Range, ...] = ()
    classes: str = ""
    """Further members, in the engine's syntax."""

    @classmethod
    def union(cls, members: Iterable[Characters]) -> Characters:
        members = list(members)
        ranges = tuple(each for member in members for each in member.ranges)
        return cls(ranges, "".join(member.classes for member in members))

    def __invert__(self) -> Characters:
        return Characters(classes=f"[^{self._members()}]")

    def __and__(self, other: Characters) -> Characters:
        return Characters(classes=f"[{self}&&{other}]")

    def __str__(self) -> str:
        return spelled(self.only) if self.only is not None else f"[{self._members()}]"

    @property
    def only(self) -> int | None:
        """Returns the one whole character that it holds, if that is all."""
        if self.classes or len(self.ranges) != 1:
            return None
        first, last = self.ranges[0]
        return first if first == last and not is_surrogate(first) else None

    def halves(self, kind: Range) -> list[Range]:
        """Returns its high or low surrogates, where it names any: `\\u0000-\\uffff` only passes over them."""
        return _within([each for each in self.ranges if any(map(is_surrogate, each))], [kind])

    def followed_by(self, other: Characters) -> Characters:
        """Returns the characters that one of its high surrogates spells with one of the other's low ones."""
        ranges = []
        for first, last in self.halves(HIGH):
            for low in other.halves(LOW):
                spans = [(first, last)] if low == LOW else [(each, each) for each in range(first, last + 1)]
                ranges += [(paired(start, low[0]), paired(end, low[1])) for start, end in spans]
        return Characters(tuple(ranges))

    def _members(self) -> str:
        ranges = "".join(
            spelled(first) if first == last else f"{spelled(first)}-{spelled(last)}"
            for first, last in _within(self.ranges, _SCALARS)
        )
        return ranges + self.classes or f"[^{_EVERYTHING}]"


def character(code: int) -> Characters:
    return Characters(((code, code),))


def with_property(name: str) -> Characters:
    """Returns the set of `\\p{name}`. The engine knows Unicode's own names, with or without Java's `Is`."""
    return Characters(classes=_JAVA_PROPERTIES.get(name, rf"\p{{{name}}}"))


def is_surrogate(code: int) -> bool:
    return HIGH[0] <= code <= LOW[1]


def paired(high: int, low: int) -> int:
    return 0x10000 + ((high - HIGH[0]) << 10) + low - LOW[0]


def spelled(code: int) -> str:
    return chr(code) if code < 0x80 and chr(code).isalnum() else rf"\x{{{code:x}}}"


def _within(ranges: Iterable[Range], bounds: Iterable[Range]) -> list[Range]:
    shared = ((max(a, c), min(b, d)) for a, b in ranges for c, d in bounds)
    return [(first, last) for first, last in shared if first <= last]
