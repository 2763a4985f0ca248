"""Our verdicts equal those of Google's C++ evaluator. CEL_EXPRESSIONS=50000 runs more."""

import os
import random
from collections import Counter
from datetime import datetime, timedelta

import pytest
from cel_expr_python import cel

from gateway.formats.times import from_datetime, from_timedelta
from tests.validation.cel import harness as h
from tests.validation.cel.random_expressions import SHAPES, VARIABLES, random_expression, random_record

EXPRESSIONS = int(os.environ.get("CEL_EXPRESSIONS", "1000"))
RECORDS = 6
SHAPE = h.record(**{name: SHAPES[kind] for name, kind in VARIABLES.items()})
TYPES = {
    "ints": cel.Type.List(cel.Type.INT),
    "strings": cel.Type.List(cel.Type.STRING),
    "counts": cel.Type.Map(cel.Type.STRING, cel.Type.INT),
}


def ours(value):
    if isinstance(value, datetime):
        return from_datetime(value)
    return from_timedelta(value) if isinstance(value, timedelta) else value


def always_fails(text):
    try:
        return cel.NewEnv().compile(text).eval(data={}).type() == cel.Type.ERROR
    except RuntimeError as error:  # It reads a variable, or aborts on a map's repeated key.
        return "duplicate key" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "has({'a': 1}.a)",
        "has({'a': 1}.c)",
        "has({}.a)",
        "has({1: 2}.a)",
        "has(dyn({'a': 1}).c)",
        "has({'a': {'b': 1}}.a.c)",
        "has([{'a': 1}][0].c)",
        "has({'a-b': 1}.`a-c`)",
        "has({'a': 1}.c) ? {'a': 1}.c == 1 : true",
        "!has({'a': 1}.c) || {'a': 1}.c == 1",
        "'c' in {'a': 1} && {'a': 1}['c'] == 1",
        "(size([1]) > 0 && size([1]) > 1) && [1][1] == 1",
        "2 / 0 > 3 || true",
    ],
)
def test_a_missing_key_that_is_tested_for_or_never_reached_is_no_error(text):
    assert h.evaluate(text) is cel.NewEnv().compile(text).eval(data={}).value()


@pytest.mark.parametrize(
    "text", ["has({'a': {'b': 1}}.c.b)", "true ? {'a': 1}.c == 1 : true", "false || [1][1] == 1"]
)
def test_a_missing_key_that_is_reached_is_refused(text):
    [finding] = h.findings(text, h.record())
    assert always_fails(text)
    assert "can never be evaluated" in finding.message


def test_random_expressions_have_the_verdicts_of_cel_expr_python():
    google = cel.NewEnv(
        variables={
            name: TYPES.get(kind) or getattr(cel.Type, kind.upper()) for name, kind in VARIABLES.items()
        }
    )
    seen, differences = Counter(), []
    for seed in range(EXPRESSIONS):
        chance, parts = random.Random(seed), []
        text = random_expression(chance, "bool", chance.randint(1, 4), parts)
        try:
            program = google.compile(text)
        except RuntimeError as error:
            assert "duplicate key" in str(error), text
            continue
        for finding in h.findings(text, SHAPE):
            justified = "can never be evaluated" in finding.message and any(map(always_fails, parts))
            if finding.severity == "error" and not justified:
                differences.append((text, finding.message))
        check = h.checker(text, SHAPE)
        for _ in range(RECORDS):
            values = random_record(chance)
            try:
                result = program.eval(data=values)
            except RuntimeError as error:
                # It aborts here, where the specification has an error that && and || can absorb.
                assert "duplicate key" in str(error), text
                continue
            expected = "error" if result.type() == cel.Type.ERROR else result.value()
            seen[expected] += 1
            if h.outcome(check({name: ours(value) for name, value in values.items()})) != expected:
                differences.append((text, expected, {name: values[name] for name in values if name in text}))
                break
    shortest = sorted(differences, key=lambda difference: len(difference[0]))[:20]
    assert not differences, "\n".join(map(str, shortest))
    assert min(seen[True], seen[False], seen["error"]) > EXPRESSIONS * RECORDS / 10
