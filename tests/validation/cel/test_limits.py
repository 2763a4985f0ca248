import subprocess
import sys
from decimal import Decimal

import pytest

from gateway.cel.syntax import MAX_DEPTH
from gateway.formats.shapes import ANY
from gateway.limits import Limits
from tests.support.environment import ROOT
from tests.validation.cel import harness as h

SHAPE = h.record(n=h.INT, maybe=h.INT.or_null(), text=h.STRING, number=h.NUMBER, ids=h.array(h.INT), any=ANY)
VALUES = {
    "n": 1,
    "maybe": 1,
    "text": "a" * 100_000,
    "number": Decimal("1.1"),
    "ids": [*range(20_000)],
    "any": 1,
}
BOMBS = """
import resource
from tests.validation.cel.test_limits import SHAPE, VALUES, h

with open("/proc/self/statm") as statm:
    used = int(statm.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
for text in (
    "[text]" + ".map(x, x + x)" * 40,
    "[text + '\\U0001F642']" + ".map(x, x + x)" * 40,
    "[ids]" + ".map(x, x + x)" * 40,
    "[number]" + ".map(x, x * x)" * 40,
    "ids.map(a, ids.map(b, [a, b]))",
    "ids.map(a, text + string(a))",
    "ids.map(a, bytes(text))",
):
    print(h.evaluate(f"size({text}) > 0", SHAPE, VALUES))
"""


@pytest.mark.parametrize(
    "text",
    [
        "ids.all(a, ids.all(b, a + b >= 0))",
        "ids.all(a, ids.all(b, a + b >= 0)) || true",
        "ids.all(a, a in ids)",
        "ids.all(a, ids == ids)",
        "ids.all(a, ids.sum() > 0)",
        "ids.all(a, !text.contains('b'))",
        "ids.all(a, !text.matches('b'))",
        "ids.all(a, !dyn(text).contains('b'))",
        "ids.all(a, text <= text)",
        "[text]" + ".map(x, x + x)" * 40 + ".size() > 0",
        "[ids]" + ".map(x, x + x)" * 40 + ".size() > 0",
        "[n]" + ".map(x, [x, x])" * 40 + ".all(x, x == x)",
        "[duration('1s')]" + ".map(x, [x, x])" * 40 + ".all(x, dyn(x) != null)",
        "[number]" + ".map(x, x * x)" * 40 + "[0] > 0",
        "[dyn(number)]" + ".map(x, x * x)" * 40 + "[0] > 0",
        "decimal('1e' + string(n * 999999)) > 0",
    ],
    ids=lambda text: text[:40],
)
def test_too_much_work_or_growth_is_a_limit(text):
    assert h.evaluate(text, SHAPE, VALUES, limits=Limits(cel_steps=100_000)) == "limit"


def test_each_record_has_all_of_the_steps():
    check = h.checker("ids.all(id, id >= 0)", SHAPE, limits=Limits(cel_steps=10))
    assert [h.outcome(check({"ids": [0] * size})) for size in (10, 10, 11, 10)] == [True, True, "limit", True]
    assert "more than 10 steps (the limit cel_steps)" in check({"ids": [0] * 11})[0].message


def test_a_pattern_that_would_backtrack_is_answered():
    assert h.evaluate("text.matches('^(a+)+b$')", SHAPE, VALUES) is False


NESTINGS = {
    "sum": lambda depth: "maybe" + " + maybe" * depth + " > 0",
    "quotient": lambda depth: "maybe" + " / 1" * depth + " > 0",
    "dynamic": lambda depth: "any" + " * any" * depth + " > 0",
    "brackets": lambda depth: "(" * depth + "n > 0" + ")" * depth,
    "negation": lambda depth: "-" * depth + "maybe != 0",
    "choice": lambda depth: "maybe < 0 ? false : " * depth + "true",
    "lists": lambda depth: "size(" + "[" * depth + "n" + "]" * depth + ") == 1",
    "equal lists": lambda depth: " == ".join(["[" * depth + "n" + "]" * depth] * 2),
    "loops": lambda depth: "[n].all(x, " * depth + "x / maybe > 0" + ")" * depth,
    "calls": lambda depth: "int(" * depth + "maybe" + ")" * depth + " > 0",
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_deep_expressions_run_up_to_the_limit_and_are_refused_past_it(nest):
    assert h.evaluate(nest(MAX_DEPTH - 4), SHAPE, VALUES) is True
    for depth in (MAX_DEPTH + 1, 2000):
        (finding,) = h.findings(nest(depth), SHAPE)
        assert "levels deep" in finding.message


def test_long_flat_expressions_run_and_longer_ones_are_refused():
    assert h.evaluate(" && ".join(["maybe > 0"] * 1500), SHAPE, VALUES) is True
    assert h.evaluate(f"n in {[*range(5000)]}", SHAPE, VALUES) is True
    (finding,) = h.findings(f"n in {[*range(20_000)]}", SHAPE)
    assert "longer than 50,000 characters" in finding.message


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_growth_meets_the_default_limits_within_200_megabytes():
    finished = subprocess.run([sys.executable, "-c", BOMBS], cwd=ROOT, capture_output=True, text=True)
    assert finished.stdout.split() == ["limit"] * 7, finished.stderr
