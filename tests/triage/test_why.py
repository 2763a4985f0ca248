"""`gateway dlq why` on Apache Kafka. `benchmarks/why.py` measures it on many more such incidents."""

import json
import time

import pytest

from gateway.triage.letters import rfc3339
from tests.support.dead_letters import EMAIL, ID, Sales, amount, sale
from tests.support.incidents import PLANTED, UNPLANTED, incident
from tests.support.streams import field


def found(cli, sales, *more):
    return {(each["dimension"], each["value"]) for each in sales.json(cli, "why", *more)}


@pytest.mark.parametrize("kind", PLANTED + UNPLANTED)
def test_it_names_the_planted_cause_and_nothing_else(cli, kafka, registry, tmp_path, kind):
    made = incident(kafka, tmp_path, registry, kind, seed=0, records=1200, hit_rate=1)
    assert {each for each in found(cli, made.sales) if each[0] not in made.companions} == made.causes


def test_the_batch_numbers_of_short_bursts_are_no_cause(cli, kafka, registry, tmp_path):
    """So many records pass that they are sampled, and the even sample misses a burst."""
    assert found(cli, incident(kafka, tmp_path, registry, "bursts", seed=1002, records=10_000).sales) == set()


def test_a_sample_of_a_large_topic_gives_both_shares_and_the_exact_start(
    cli, kafka, registry, tmp_path, monkeypatch
):
    for name, value in {"WHOLE": 500, "_ENOUGH_LETTERS": 1000, "_SINCE_SECONDS": 60}.items():
        monkeypatch.setattr(f"gateway.triage.why.{name}", value)
    made = incident(kafka, tmp_path, registry, "outage", seed=1, records=6000, background=0.2)
    first = made.sales.json(cli, "why")[0]
    assert (first["rule"], first["dimension"], first["value"]) == ("status.enum", "header:build", "7.1")
    assert 0.7 < first["share_of_failing"] < 1
    assert (first["share_of_passing"], first["since"]) == (0, rfc3339(made.since))
    assert "status.enum: about " in made.sales.dlq_command(cli, "why").out


def traffic(kafka, tmp_path, bad, good, *fields, **more):
    """Each of `bad` and `good` gives the keywords of a sale for its number."""
    sales, now = Sales(kafka, tmp_path), round(time.time() * 1000)
    sales.agree(ID, amount(100), *fields, **more)
    sales.reject([sale(n, timestamp=now - 1000 + n, **bad(n)) for n in range(0, 200, 5)])
    kafka.produce(sales.topic, [sale(n, timestamp=now - 1000 + n, **good(n)) for n in range(200) if n % 5])
    return sales


def test_the_text_has_both_shares_and_since_when_or_says_that_there_is_no_cause(cli, kafka, tmp_path):
    def build(name):
        return [("build", name)]

    sales = traffic(
        kafka,
        tmp_path,
        lambda _: {"headers": build(b"7.1")},
        lambda _: {"value": 5, "headers": build(b"7.0")},
    )
    text = sales.dlq_command(cli, "why").out
    assert '100% of these have the header build = "7.1", against 0% of passing records, since 20' in text
    sales = traffic(kafka, tmp_path, lambda _: {}, lambda _: {"value": 5})
    assert "No cause found: no header" in sales.dlq_command(cli, "why").out
    finished = sales.dlq_command(cli, "why", "--format", "json")
    assert (finished.out, "amount.range: No cause found" in finished.err) == ("", True)


def test_the_fields_that_an_expression_reads_are_no_cause(cli, kafka, tmp_path):
    rule = {
        "id": "refund",
        "type": "custom",
        "engine": "cel",
        "implementation": 'state != "refunded" || amount > 0',
    }
    sales = traffic(
        kafka,
        tmp_path,
        lambda _: {"value": 0, "state": "refunded", "till": 4},
        lambda n: {"value": 5, "state": "paid", "till": n % 4},
        field("state", required=True),
        quality=[rule],
    )
    assert found(cli, sales) == {("field:till", 4)}


def test_a_classified_value_stays_masked_wherever_it_is_repeated(cli, kafka, tmp_path):
    def by(email):
        return {"email": email, "headers": [("user", email.encode())], "tags": {email: 1}}

    tags = field("tags", "object", classification="confidential")
    sales = traffic(
        kafka,
        tmp_path,
        lambda _: by("ada@example.com"),
        lambda n: by(f"c{n % 7}@example.com") | {"value": 5},
        EMAIL,
        tags,
    )
    assert found(cli, sales) == {
        (name, "<classified>") for name in ("header:user", "field:email", "field:tags")
    }
    assert "ada@" not in sales.dlq_command(cli, "why").out
    assert ("field:email", "ada@example.com") in found(cli, sales, "--reveal")


def test_without_a_clean_topic_it_judges_the_raw_one(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    records = [sale(n, 5 if n % 5 else 500, till=min(n % 5, 1)) for n in range(200)]
    sales.reject(records[::5])
    assert "too few passing records" in sales.dlq_command(cli, "why").out
    kafka.produce(sales.raw, records)
    assert found(cli, sales) == {("field:till", 0)}
    assert (
        json.loads(sales.dlq_command(cli, "why", "--code", "enum", "--format", "json").out or "null") is None
    )
