from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import ContractError
from gateway.limits import DEFAULT_LIMITS


def read(text, **limits):
    return parse_yaml(text, Path("c.yaml"), replace(DEFAULT_LIMITS, **limits))


@pytest.mark.parametrize(
    "word", ["NO", "on", "2024-01-31", "12:30:00", "007", "0x1F", "1_000", ".nan", "1e9999"]
)
def test_what_only_looks_like_another_type_stays_text(word):
    assert read(f"a: {word}").plain() == {"a": word}


def test_numbers_are_exact_and_remember_how_they_were_written():
    node = read("a: 1.10\nb: 0.1000000000000000000001\nc: !!str 5")
    assert node["a"].text() == "1.10"
    assert node.plain() == {"a": Decimal("1.10"), "b": Decimal("0.1000000000000000000001"), "c": "5"}


def test_a_repeated_key_is_refused_with_both_lines():
    [refusal] = read("a: 1\nb: 2\na: 3").problems.refusals
    assert (refusal.place.line, refusal.message) == (3, '"a" is already set on line 1; keep one')


def test_merged_keys_give_way_to_a_mappings_own():
    assert read("base: &b {x: 1, y: 2}\nown: {y: 3, <<: *b}")["own"].plain() == {"x": 1, "y": 3}


def test_an_emoji_escaped_as_json_does_is_one_character():
    assert read(r'{"a": "\ud83d\udeb2"}').plain() == {"a": "🚲"}


def test_aliases_that_multiply_are_refused_before_they_are_expanded():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12)]
    with pytest.raises(ContractError, match="more than 500,000 values"):
        read("\n".join(["l0: &l0 x", *levels]))


def test_depth_is_limited_through_aliases_too():
    with pytest.raises(ContractError, match="deeper than 5"):
        read("a: &a [[[x]]]\nb: [[[*a]]]", nesting=5)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: 1", 2, "not tabs"),
        ("```yaml\na: 1\n```", 1, "Markdown fence"),
        ("a: 1\nb:\xa02\nc: 3", 3, "no-break space"),
        ("a: 1\nb: this: that", 2, "quote any text"),
        ('a: "^\\d+$"', 1, "single quotes"),
        ("a: [1, 2\nb: 3", 2, "starts on line 1"),
        ("a: 1\nb: \x00", 2, "U+0000"),
        ("a: &a [*a]", 1, "no anchor"),
        ("a: 1\n---\nb: 2", 3, "second YAML document"),
        ("# nothing", 1, "empty"),
        ("a: {{ template }}", 1, "a key must be text"),
        ('a: "\\ud83d"', 1, "half of a character"),
        ("a: " + "[" * 300 + "]" * 300, 1, "deeper than 200"),
    ],
)
def test_text_that_is_no_yaml_is_refused_with_line_and_cause(text, line, cause):
    with pytest.raises(ContractError) as refusal:
        read(text)
    assert refusal.value.place.line == line
    assert cause in refusal.value.message
