"""Guesses at what a producer meant by a wrong value. A guess is offered only after a trial on the letters."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import quantiles
from typing import Any

from gateway.cel.runtime import Duration, Timestamp
from gateway.contract.checks import CheckKind
from gateway.contract.model import Field
from gateway.formats.shapes import MILLISECOND, NUMERIC, SECOND, Kind, Shape
from gateway.triage.fixes.functions import EPOCH_UNITS
from gateway.triage.fixes.similarity import Similarity, closest, words

X = "\0"
"""This stands for the wrong value in a guess's CEL. No literal holds it, since `literal` escapes it."""

_MOST_SPELLINGS = 200
_TRUTHS = {True: ("true", "yes", "y", "t", "on", "1"), False: ("false", "no", "n", "f", "off", "0")}
_NUMBER = r"[+-]?\d+(\.\d+)?"
# Each pattern, what makes plain digits of such text, and what it is called.
_NUMBER_SPELLINGS = (
    (rf"{_NUMBER}([eE][+-]?\d+)?", "", "number", "a number written as text"),
    (
        r"[+-]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d{3}|\d{1,3}(\.\d{3})+,\d+)",
        '.replace(".", "").replace(",", ".")',
        "decimal-comma",
        "a number with a decimal comma",
    ),
    (
        r"[+-]?\d{1,3}((,\d{3}){2,}|(,\d{3})+\.\d+)",
        '.replace(",", "")',
        "thousands",
        "a number with commas between its thousands",
    ),
    (
        r"[+-]?\d{1,3}( \d{3})+([.,]\d+)?",
        '.replace(" ", "").replace(",", ".")',
        "spaced",
        "a number with spaces between its thousands",
    ),
    (
        r"[+-]?[1-9]\d{0,2},\d{3}",
        '.replace(",", "")',
        "comma-thousands",
        "a number whose comma is read as a mark of thousands",
    ),
    (
        r"[+-]?[1-9]\d{0,2},\d{3}",
        '.replace(",", ".")',
        "comma-decimal",
        "a number whose comma is read as a decimal point",
    ),
)
_WITH_UNIT = re.compile(rf"\s*{_NUMBER}\s*(?P<unit>[^\W\d]{{1,12}}|[%€$£])\s*", re.ASCII).fullmatch
_UNIT_NAMES = {
    "time": {
        "ms millis milliseconds": "0.001",
        "s sec secs seconds": "1",
        "min mins minutes": "60",
        "h hours": "3600",
    },
    "mass": {"mg milligrams": "0.001", "g grams": "1", "kg kilograms": "1000"},
    "length": {"mm": "0.001", "cm": "0.01", "m meters metres": "1", "km": "1000"},
}
_UNITS = {
    name: (of, Decimal(size))
    for of, units in _UNIT_NAMES.items()
    for names, size in units.items()
    for name in names.split()
}
_FACTORS, _USUAL_FACTORS = (60, 100, 1000, 3600, 10**6), (100, 1000)
_ENOUGH_VALUES, _AS_LARGE = 20, 1.5
_CLOCK = "['T'][ ]H:mm[:ss[.SSSSSS][.SSS]][ ][XXX][XX]['UTC']['GMT']"
_MONTH, _LATE_DAY = "(0?[1-9]|1[0-2])", "(1[3-9]|[23][0-9])"
# Each pattern of a date, how such text starts, and what it is called.
_DATE_SPELLINGS = (
    ("yyyy-M-d", r"\d{4}-", "year-first"),
    ("yyyy/M/d", r"\d{4}/", "year-first"),
    ("yyyyMMdd", r"\d{8}(\D|$)", "compact"),
    ("d.M.yyyy", r"\d\d?\.", "day-first"),
    ("[EEE, ]d MMM yyyy", r"(\w{3}, )?\d\d? [A-Z]", "month-name"),
    ("MMM d, yyyy[,]", r"[A-Z]\w\w \d", "month-name"),
    *(
        spelling
        for mark in "/-"
        for spelling in (
            (f"d{mark}M{mark}yyyy", f"{_LATE_DAY}{mark}", "day-first"),
            (f"M{mark}d{mark}yyyy", f"{_MONTH}{mark}{_LATE_DAY}{mark}", "month-first"),
            (f"d{mark}M{mark}yyyy", f"{_MONTH}{mark}{_MONTH}{mark}", "as-day-first"),
            (f"M{mark}d{mark}yyyy", f"{_MONTH}{mark}{_MONTH}{mark}", "as-month-first"),
        )
    ),
)
# The years 1980 to 2200. At most one unit puts a count there.
_PLAUSIBLE = range(315_532_800 * SECOND, 7_258_118_400 * SECOND)


@dataclass(frozen=True)
class Guess:
    """A guess is a possible repair of one value.

    Two with one `when` are rival readings of the same values.
    """

    name: str
    meaning: str
    """This completes "the field is …"."""
    when: str
    value: str
    doubt: str | None = None
    """This says why someone must confirm it, even if it is the only one that passes."""
    rank: int = 0
    """This orders guesses: a letter that one of a lower rank repairs needs none of a higher one."""


@dataclass(frozen=True)
class Fault:
    """Holds the values of one field that break one rule."""

    name: str
    declared: Field | None
    shape: Shape
    values: Sequence[Any]
    passing: Callable[[], Sequence[Any]]
    """This gives the field's values in records that passed."""
    may_quote: bool

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(value for value in self.values if isinstance(value, str)))


def guesses(fault: Fault) -> Iterator[Guess]:
    kind = fault.shape.kind
    if kind in NUMERIC:
        yield from _number_spellings(fault)
        yield from _numbers_with_units(fault)
        yield from _other_scales(fault)
    elif kind in (Kind.TIMESTAMP, Kind.DATE):
        yield from _time_spellings(fault)
        yield from _time_units(fault)
    elif kind is Kind.BOOLEAN:
        yield from _truths(fault)
    else:
        yield from _allowed_values(fault)
        yield from _text_forms(fault)


def literal(value: object) -> str:
    """Writes a string, number or bool in CEL."""
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _matching(pattern: str, *, whole: bool = True) -> str:
    return f'{X}.trim().matches(r"^{pattern}{"$" * whole}")'


def _any_matches(fault: Fault, pattern: str) -> bool:
    return any(re.match(pattern, text.strip(), re.ASCII) for text in fault.texts)


def _allowed_values(fault: Fault) -> Iterator[Guess]:
    checks = (
        [each for each in fault.declared.checks if each.kind is CheckKind.ALLOWED] if fault.declared else []
    )
    allowed = [value for check in checks for value in check.value if isinstance(value, str)]
    spellings: dict[tuple[tuple[str, Similarity], ...], list[str]] = defaultdict(list)
    for text in fault.texts[:_MOST_SPELLINGS] if fault.may_quote else ():
        spellings[tuple(closest(text, allowed or fault.shape.symbols))].append(text)
    for meant, texts in spellings.items():
        listed = ", ".join(map(literal, sorted(texts)))
        when = f"{X} == {listed}" if len(texts) == 1 else f"{X} in [{listed}]"
        for word, degree in meant:
            doubt = "It is only near that value, and may be a new one." if degree is Similarity.NEAR else None
            yield Guess(word, f"{listed} for {literal(word)}", when, literal(word), doubt)


def _text_forms(fault: Fault) -> Iterator[Guess]:
    if any(type(value) in (int, bool) for value in fault.values):
        when = f"type({X}) == int || type({X}) == bool"
        yield Guess("text", "a whole number or a truth value where text belongs", when, f"string({X})")
    if not fault.texts:
        return
    for rank, name, meaning, change, doubt in (
        (1, "spaces", "padded with spaces", ".trim()", None),
        (2, "upper-case", "not in upper case", ".trim().upperAscii()", None),
        (2, "lower-case", "not in lower case", ".trim().lowerAscii()", None),
        (
            3,
            "inner-spaces",
            "broken up by spaces",
            '.trim().replace(" ", "")',
            "The spaces may stand for something else.",
        ),
    ):
        yield Guess(name, meaning, f"{X} != {X}{change}", X + change, doubt, rank)


def _truths(fault: Fault) -> Iterator[Guess]:
    for truth, spellings in _TRUTHS.items():
        when = f"string({X}).trim().lowerAscii() in {literal(spellings)}"
        yield Guess(literal(truth), f"another spelling of {literal(truth)}", when, literal(truth))


def _number_spellings(fault: Fault) -> Iterator[Guess]:
    for pattern, change, name, meaning in _NUMBER_SPELLINGS:
        if _any_matches(fault, f"{pattern}$"):
            yield Guess(name, meaning, _matching(pattern), f"decimal({X}{change})")


def _numbers_with_units(fault: Fault) -> Iterator[Guess]:
    """Offers the number in "812 ms". It is sure only where the field's unit or name says what it counts."""
    stated = (fault.declared and fault.declared.unit) or "".join(words(fault.name)[-1:])
    own = _UNITS.get(stated.lower())
    found = dict.fromkeys(match["unit"] for match in map(_WITH_UNIT, fault.texts) if match)
    for unit in list(found)[:5]:
        value, doubt, given = f'decimal({X}.replace({literal(unit)}, ""))', None, _UNITS.get(unit)
        if own and given and own[0] == given[0]:
            ratio = given[1] / own[1]
            value += "" if ratio == 1 else f" * {ratio:f}" if ratio > 1 else f" / {own[1] / given[1]:f}"
        elif unit.lower() != stated.lower():
            doubt = f"The contract does not say that the field counts {unit}."
        if fault.may_quote or given:
            when = _matching(rf"{_NUMBER}\s*{'[$]' if unit == '$' else unit}")
            yield Guess(unit, f"a number followed by {unit}", when, value, doubt)


def _other_scales(fault: Fault) -> Iterator[Guess]:
    """Offers cents for euros and the like. Only the values that passed can confirm such a factor."""
    if not (wrong := _sizes(fault.values)):
        return
    right = _sizes(fault.passing())
    caution = "Records of the same producer that stayed within the limit have passed unrepaired."
    for factor in _FACTORS:
        for sign, name, scale in (("/", "large", 1 / factor), ("*", "small", factor)):
            doubt = "Too few values show which unit was meant."
            if len(right) >= _ENOUGH_VALUES:
                if not _spread_alike([size * scale for size in wrong], right):
                    continue
                doubt = doubt if len(set(wrong)) < _ENOUGH_VALUES // 2 else ""
            elif factor not in _USUAL_FACTORS:
                continue
            meaning = f"{factor:,} times too {name}, as in another unit. {caution}".removesuffix(".")
            when = f"type({X}) != string"
            yield Guess(
                f"{'by' if sign == '/' else 'times'}-{factor}",
                meaning,
                when,
                f"decimal({X}) {sign} {factor}",
                doubt or None,
            )


def _sizes(values: Sequence[Any]) -> list[float]:
    is_number = (
        isinstance(v, int | float | Decimal) and not isinstance(v, bool | Timestamp | Duration)
        for v in values
    )
    return [
        abs(float(Decimal(value)))
        for value, wanted in zip(values, is_number, strict=True)
        if wanted and value and value == value
    ]


def _spread_alike(one: Sequence[float], other: Sequence[float]) -> bool:
    """Compares the quartiles or, for a few values, asks only that they lie among the others."""
    if len(set(one)) < _ENOUGH_VALUES // 2:
        return min(other) <= min(one) and max(one) <= max(other)
    pairs = zip(quantiles(one, n=4), quantiles(other, n=4), strict=True)
    return all(ours <= _AS_LARGE * theirs and theirs <= _AS_LARGE * ours for ours, theirs in pairs)


def _time_spellings(fault: Fault) -> Iterator[Guess]:
    declared, is_date = fault.declared, fault.shape.kind is Kind.DATE
    zone = f", {literal(declared.time_zone)}" if declared and declared.time_zone and not is_date else ""
    needs_zone = declared and any(each.kind is CheckKind.TIME_ZONE and each.value for each in declared.checks)
    doubt = "A time without a zone is taken to be in UTC." if needs_zone and not zone else None
    for pattern, start, name in _DATE_SPELLINGS:
        if _any_matches(fault, start):
            value = f"parseTime({X}.trim(), {literal(pattern if is_date else pattern + _CLOCK)}{zone})"
            yield Guess(name, f"written as {pattern}", _matching(start, whole=False), value, doubt)


def _time_units(fault: Fault) -> Iterator[Guess]:
    own = fault.shape.unit or MILLISECOND
    read_as = next((name for name, size in EPOCH_UNITS.items() if size == own), "ms")
    counts = [
        int(value) / own
        for value in fault.values
        if isinstance(value, Timestamp) and value.bit_length() < 200
    ]
    digits = [float(text) for text in fault.texts if re.fullmatch(r"\d{9,19}(\.\d{1,9})?", text, re.ASCII)]
    for unit, size in EPOCH_UNITS.items():
        if unit == "d" and fault.shape.kind is not Kind.DATE:
            continue
        low, high = (f"{-(-edge // size)}" for edge in (_PLAUSIBLE.start, _PLAUSIBLE.stop))
        for numbers, count, meaning in (
            (
                counts * (size != own),
                f'toEpoch({X}, "{read_as}")',
                f"a count of {unit} that was read as {read_as}",
            ),
            (digits, f"decimal({X})", f"a count of {unit} written as text"),
        ):
            if any(int(number * size) in _PLAUSIBLE for number in numbers):
                yield Guess(
                    f"in-{unit}",
                    meaning,
                    f"{count} >= {low} && {count} < {high}",
                    f'fromEpoch({count}, "{unit}")',
                )
