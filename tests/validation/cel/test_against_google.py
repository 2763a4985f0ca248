"""Our verdicts equal those of Google's C++ evaluator. CEL_EXPRESSIONS=50000 runs more."""

import os
import random
from collections import Counter
from datetime import datetime, timedelta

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


def test_random_expressions_have_the_verdicts_of_cel_expr_python():
    google = cel.NewEnv(
        variables={
            name: TYPES.get(kind) or getattr(cel.Type, kind.upper()) for name, kind in VARIABLES.items()
        }
    )
    seen, differences = Counter(), []
    for seed in range(EXPRESSIONS):
        chance = random.Random(seed)
        text = random_expression(chance, "bool", chance.randint(1, 4))
        try:
            program = google.compile(text)
        except RuntimeError as error:
            assert "duplicate key" in str(error), text
            continue
        for finding in h.findings(text, SHAPE):
            if finding.severity == "error" and "can never be evaluated" not in finding.message:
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
