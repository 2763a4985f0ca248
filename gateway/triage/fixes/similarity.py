"""Tells how closely a wrong word resembles a right one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import IntEnum

from gateway.triage.binding import folded

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+").findall
_LONGEST = 64


class Similarity(IntEnum):
    SAME = 0
    """They differ only in case, spaces or separators."""
    SLIP = 1
    """They differ by one slip of the hand, or sound alike."""
    NEAR = 2
    """They are close, and may well be different words."""


def closest(wrong: str, known: Iterable[str]) -> list[tuple[str, Similarity]]:
    """Gives the known words that are most like it, which is several where none stands out."""
    found = [(word, degree) for word in known if (degree := similarity(wrong, word)) is not None]
    best = min((degree for _, degree in found), default=None)
    if best is Similarity.SLIP:  # A short word that is one edit away is as good a guess, though no sure one.
        return [
            (word, best)
            for word, degree in found
            if degree is best or _edits(folded(wrong), folded(word)) == 1
        ]
    return [(word, degree) for word, degree in found if degree is best]


def similarity(wrong: str, right: str) -> Similarity | None:
    one, other = folded(wrong), folded(right)
    # 1.5 is not 15, and tier3 is no misspelling of tier2.
    if not one or max(len(one), len(other)) > _LONGEST or _numbers(wrong) != _numbers(right):
        return None
    if one == other:
        return Similarity.SAME
    edits, (part, right_part) = _edits(one, other), _differing(wrong, right)
    shorter, longer = sorted(map(len, (part, right_part)))
    is_swap = shorter == longer and sorted(part) != sorted(right_part)
    if longer >= 4 and (
        (edits == 1 and not (is_swap and longer < 5)) or (edits == 2 and _sounds_alike(part, right_part))
    ):
        return Similarity.SLIP
    is_cut_short = shorter >= 4 and (one.startswith(other) or other.startswith(one))
    return (
        Similarity.NEAR
        if (edits == 1 and longer >= 3) or (edits == 2 and longer >= 5) or is_cut_short
        else None
    )


def abbreviates(short: str, long: str) -> bool:
    """Tells whether each word of one name is made of letters of the other's, as `qty` is of `quantity`."""
    ones, others = words(short), words(long)
    return len(ones) == len(others) and all(
        one == other or (len(one) >= 3 and re.match(".*".join(map(re.escape, one)), other) is not None)
        for one, other in zip(ones, others, strict=True)
    )


def words(name: str) -> list[str]:
    return [word.casefold() for word in _WORDS(name[:_LONGEST])]


def _numbers(text: str) -> list[str]:
    return re.findall(r"(?:(?<!\w)-)?\d+", text)


def _differing(one: str, other: str) -> tuple[str, str]:
    """Leaves out the words that both have: `plan_a` and `plan_b` differ in all of a very short word."""
    ones, others = words(one), words(other)
    return "".join(each for each in ones if each not in others), "".join(
        each for each in others if each not in ones
    )


def _sounds_alike(one: str, other: str) -> bool:
    """Tells whether they start alike and have the same consonants, as `payed` and `paid` have."""
    skeletons = (
        re.sub(r"(.)\1+", r"\1", word[:1] + re.sub("[aeiouy]", "", word[1:])) for word in (one, other)
    )
    return len(set(skeletons)) == 1


def _edits(one: str, other: str) -> int:
    """Counts the insertions, deletions, substitutions and swaps of neighbours between two words, up to 3."""
    if abs(len(one) - len(other)) > 2:
        return 3
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, known in enumerate(other, 1):
            row.append(min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (letter != known)))
            if i > 1 and j > 1 and letter == other[j - 2] and one[i - 2] == known:
                row[-1] = min(row[-1], rows[-2][j - 2] + 1)
        rows.append(row)
    return min(rows[-1][-1], 3)
