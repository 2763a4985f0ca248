"""Seeded incidents for `gateway dlq why`, each with a planted cause or with none.

The traffic has what misleads: unique ids, constants, a rollout and a batch number that change over time,
skewed partitions and customers, a host that follows from the build, and a copy of the broken field.
"""

import json
import time
from random import Random
from typing import NamedTuple

from tests.support.dead_letters import Sales
from tests.support.registries import prefix
from tests.support.streams import HOUR, field
from tests.support.topics import Record

PLANTED = (
    "header",
    "two-builds",
    "no-header",
    "field",
    "nested",
    "customer",
    "schema",
    "partition",
    "outage",
)
UNPLANTED = ("chance", "bursts", "during-rollout", "retries")
STATUS = field(
    "status",
    quality=[{"metric": "invalidValues", "arguments": {"validValues": ["new", "paid"]}, "mustBe": 0}],
)
_SHARES = {"header": 0.1, "two-builds": 0.1, "no-header": 0.05, "customer": 0.02}


class Incident(NamedTuple):
    sales: Sales
    causes: set[tuple[str, object]]
    """Each one's dimension and value."""
    companions: set[str]
    """The dimensions that go with the cause, so that no comparison could tell them from it."""
    since: int | None
    """The timestamp of the first failing record with a cause."""
    letters: int


def incident(kafka, folder, registry, kind, seed, records=3000, hit_rate=None, background=None):
    """Writes an hour of traffic to the clean and the dead-letter topic, as the gateway would have."""
    random = Random(f"{kind} {seed}")
    hit_rate = hit_rate or random.choice([1, 1, 0.6, 0.3])
    background = random.choice([0, 0, 0.001, 0.003]) if background is None else background
    sales = Sales(kafka, folder, registry, partitions=4)
    subject = f"{sales.raw}-value"
    sales.agree(field("id", primaryKey=True), STATUS, settings={"subjects": [subject]})
    schemas = [registry.register(subject, {"type": "object", "description": n}, "json") for n in "12"]
    start, begins = round(time.time() * 1000) - 2 * HOUR, random.uniform(0.1, 0.6)
    passing, failing, since = [], [], None
    for number in range(records):
        progress, moment = number / records, start + number * HOUR // records
        event = usual_event(random, number, progress)
        is_hit = kind in PLANTED and progress >= begins and _plant(kind, event, random)
        fails = is_hit and (kind == "outage" or random.random() < hit_rate)
        since = since or (moment if fails else None)
        fails |= random.random() < (background if kind in PLANTED else _chance(kind, progress, begins))
        if fails and kind == "retries" and failing and number % 8:
            failing.append(failing[0]._replace(timestamp=moment))
            continue
        event["value"]["status"] = event["headers"]["status"] = (
            "payed" if fails else random.choice(["new", "paid"])
        )
        value = prefix(schemas[event["schema"]]) + json.dumps(event["value"]).encode()
        headers = [(name, text.encode()) for name, text in event["headers"].items()]
        (failing if fails else passing).append(
            Record(value, b"%d" % number, headers, moment, event["partition"])
        )
    kafka.produce(sales.topic, passing)
    sales.reject(failing)
    causes = {
        "header": {("header:build", "7.1")},
        "outage": {("header:build", "7.1")},
        "two-builds": {("header:build", "7.1"), ("header:build", "7.2")},
        "no-header": {("header:client", None)},
        "field": {("field:channel", "store")},
        "nested": {("field:address.country", "NO")},
        "customer": {("field:customer", "c-large")},
        "schema": {("schema", f"{subject} version 2")},
        "partition": {("partition", 2)},
    }.get(kind, set())
    return Incident(
        sales,
        causes,
        {"header:host"} if kind in ("header", "two-builds", "outage") else set(),
        since,
        len(failing),
    )


def usual_event(random, number, progress):
    headers = {
        "trace": f"{random.getrandbits(64):x}",
        "client": "java",
        "build": "7.0" if random.random() < progress else "6.9",
        "host": f"web-{random.randrange(6)}",
        "batch": str(int(progress * 40)),
    }
    value = {
        "id": f"s{number}",
        "customer": f"c{int(random.paretovariate(0.3)) % 5000}"
        if number % 2
        else f"c{random.randrange(10**6)}",
        "channel": random.choices(["web", "app", "store"], [6, 3, 1])[0],
        "address": {"country": random.choices(["DE", "FR", "NO", "ES"], [5, 3, 1, 1])[0]},
        "currency": "EUR",
        "gift": random.random() < 0.3,
        "amount": random.randrange(1, 50),
        "shift": "early" if progress < 0.5 else "late",
        "lines": [{"sku": f"k{random.randrange(12)}"} for _ in range(random.randint(1, 3))],
    }
    partition = random.choices(range(4), [5, 3, 1, 1])[0]
    return {"headers": headers, "value": value, "partition": partition, "schema": 0}


def _plant(kind, event, random):
    """Gives an event the cause, or says whether it has it already."""
    headers, value = event["headers"], event["value"]
    if kind in ("field", "nested", "partition"):
        has = value["channel"] == "store", value["address"]["country"] == "NO", event["partition"] == 2
        return has[("field", "nested", "partition").index(kind)]
    if kind != "outage" and random.random() >= _SHARES.get(kind, 0.2):
        return False
    if kind == "schema":
        event["schema"] = 1
    elif kind == "customer":
        value["customer"] = "c-large"
    elif kind == "no-header":
        del headers["client"]
    else:
        headers["build"] = random.choice(["7.1", "7.2"]) if kind == "two-builds" else "7.1"
        headers["host"] = headers["host"] if kind == "outage" else f"canary-{random.randrange(2)}"
    return True


def _chance(kind, progress, begins):
    """Gives the chance of a failure that depends on nothing in the record."""
    if kind == "bursts":
        return 0.5 if 0 < (progress - begins) % 0.33 < 0.02 else 0.001
    if kind == "during-rollout":
        return 0.3 * progress**4
    return 0.03
