"""Translated patterns, against Java's own engine."""

import subprocess
from pathlib import Path
from random import Random

import pytest

from gateway.formats.json.patterns.engine import searcher
from gateway.formats.json.patterns.translation import InvalidPatternError, translate
from tests.support.environment import tool

PIECES = r"""
    a b é - _ . } ] < \< \> \- \_ \/ \. \@ \d \D \w \W \s \S \t \x41 \u00e9 \012 \ud83d\ude00 😀 \Qa.\E
    \p{L} \p{Alpha} \P{Lu} \p{IsLatin} [ab] [^a] [\w-\.] [\w-] [-a] [a-c&&[^b]] [a[0-9]] [\d-a] [+--]
    [\]] []a] [.] [\u0020-\ud7ff] [\ud83d\ude00-\ud83d\ude4f] ^ $ | * + ? *? {2} {1,2} (a|b) (?:ab)
    (?<n>a) (?i)a (?i:B) (?=a) (?!b) (?<=a) (a)\1 \b
""".split()  # noqa: SIM905
LETTERS = "aaabbAB1é-_. }]</@\t😀"


def matches(pattern, text):
    return searcher(translate(pattern))(text)


def java_verdicts(cases):
    lines = (
        " ".join(each.encode("utf-16-be").hex() for each in (pattern, *texts)) for pattern, texts in cases
    )
    command = [tool("java"), "-XX:TieredStopAtLevel=1", Path(__file__).with_name("Patterns.java")]
    return subprocess.run(
        command, input="\n".join(lines), capture_output=True, text=True, check=True
    ).stdout.split()


def test_a_pattern_that_java_takes_matches_what_it_does_there():
    random = Random(12)
    cases = [
        (
            "".join(random.choices(PIECES, k=random.randint(1, 4))),
            ["".join(random.choices(LETTERS, k=random.randint(0, 4))) for _ in range(30)],
        )
        for _ in range(3000)
    ]
    taken = [(*case, java) for case, java in zip(cases, java_verdicts(cases), strict=True) if java != "-"]
    assert len(taken) > 2000
    differing = []
    for pattern, texts, java in taken:
        search = searcher(translate(pattern))
        differing += [
            (pattern, text) for text, bit in zip(texts, java, strict=True) if search(text) != int(bit)
        ][:1]
    assert differing == []


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^{[a-z]+}$", "{a}", "a"),
        (r"^[^]$", "\n", "ab"),
        (r"^[[]a$", "[a", "a"),
        (r"^\u{1F600}$", "😀", "u"),
        (r"^[.-\w]$", "-", ":"),
        (r"^([\x20-\ud7ff]|[\ud800-\udbff][\udc00-\udfff])*$", "a😀", "\x01"),
        (r"^a$", "a", "a\n"),
    ],
)
def test_a_pattern_means_what_it_does_in_javascript(pattern, good, bad):
    assert (matches(pattern, good), matches(pattern, bad)) == (True, False)


@pytest.mark.parametrize("pattern", ["(a", "a)", "[a", "*a", "a\\", "[b-a]", "a{2,1}"])
def test_what_neither_takes_is_refused(pattern):
    with pytest.raises(InvalidPatternError):
        translate(pattern)
