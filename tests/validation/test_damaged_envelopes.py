"""The fuzzer's target, on seeded damage to the structure of its seeds."""

import json
from random import Random

from tests.fuzz import envelopes

ODD = [
    None,
    True,
    -1,
    2**70,
    1e300,
    0.5,
    "",
    "NaN",
    "infinity",
    "{",
    "null",
    "AA==",
    "int8",
    [],
    [[]],
    [1, 2],
    {},
]


def damaged(value, random):
    if not (isinstance(value, dict | list) and value) or random.random() < 0.15:
        return random.choice(ODD)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[key] = damaged(value[key], random)
    if random.random() < 0.1:
        del copy[key]
    return copy


def test_each_gets_a_verdict():
    random, seeds, codes = Random(15), list(envelopes.seeds()), set()
    for seed in random.choices(seeds, k=8000):
        document = damaged(damaged(json.loads(seed[1:]), random), random)
        found = envelopes.judged(seed[:1] + json.dumps(document, separators=(",", ":")).encode())
        codes |= {each.code for each in found}
    assert codes >= {"framing", "malformed", "schema", "type", "range", "expression"}
