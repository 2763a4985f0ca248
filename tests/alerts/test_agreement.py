"""`validate` over a file and Prometheus over a window reach the same verdict on the same records."""

import random

import pytest

from gateway.guarantees.verdicts import judge_file
from tests.support.prometheus import History, judged, times, traffic
from tests.support.streams import NOON, check, contract_of, field

OPERATORS = {
    "mustBe": 10,
    "mustNotBe": 10,
    "mustBeLessThan": 10,
    "mustBeLessOrEqualTo": 10,
    "mustBeGreaterThan": 10,
    "mustBeGreaterOrEqualTo": 10,
    "mustBeBetween": [10, 20],
    "mustNotBeBetween": [10, 20],
}
NULLS = [
    {"id": f"{operator}_{unit}", "metric": "nullValues", "unit": unit, operator: bound}
    for operator, bound in OPERATORS.items()
    for unit in ("rows", "percent")
]
QUALITY = [
    check("median", check="quantile", field="amount", q=0.5, baseline=50, band="10%"),
    check(
        "tail", check="quantile", field="amount", q=0.9, baseline={"EU": 55, "US": 80}, band="5%", by="region"
    ),
    check("share", check="share", field="region", value="US", between=["30%", "50%"]),
    check("clock", check="eventTime", field="at", minMedianLag="1s"),
    {"id": "rows", "metric": "rowCount", "mustBeBetween": [150, 300]},
    {"id": "repeats", "metric": "duplicateValues", "arguments": {"properties": ["id"]}, "mustBeLessThan": 30},
]
FIELDS = (
    field("id", "integer", required=True),
    field("region"),
    field("amount", "number"),
    field("at", "timestamp"),
    field("email", quality=NULLS),
)


def sample(seed, count, nulls, bad):
    chance = random.Random(seed)
    middle, american, age = (
        chance.choice([40, 50, 60]),
        chance.choice([0.2, 0.4, 0.6]),
        chance.choice([900, 9000]),
    )
    return [{}] * bad + [
        {
            "id": chance.randrange(1000),
            "region": "US" if chance.random() < american else "EU",
            "amount": middle + chance.randrange(-6, 7),
            "at": NOON - chance.randrange(age),
            "email": None if number < nulls else "a@example.com",
        }
        for number in range(count)
    ]


# Nulls lie on and beside each threshold, as a count and as a percentage; so do errors, and the sample size.
CASES = [(99, 10, 0), (100, 10, 1), (198, 9, 2), (200, 20, 3), (200, 40, 0), (300, 21, 0), (400, 90, 40)]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_file_and_a_window_of_the_same_records_get_the_same_verdicts(tmp_path, case):
    contract, records = contract_of(*FIELDS, quality=QUALITY), sample(CASES.index(case), *case)
    partition, failing = judged(contract.streams[0], records)
    outcomes = judge_file(contract.streams[0], partition.tally, len(records), failing)
    assert {"held", "broken"} <= {outcome.status for outcome in outcomes} or len(records) < 100

    expected = []
    for outcome in outcomes:
        segment = outcome.message.split('"')[1] if outcome.name == "tail" else ""
        if outcome.status != "skipped":
            expected.append(
                ({"guarantee": outcome.name, "segment": segment}, int(outcome.status == "broken"))
            )
    gains = traffic(contract, records)
    history = History(contract, step=15).run(30, times(0, gains)).run(15, gains).run(15, times(0, gains))
    history.gives("max by (guarantee, segment) (contract_gateway:guarantee_broken)", *expected).verify(
        tmp_path
    )
