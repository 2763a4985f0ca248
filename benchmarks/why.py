"""Measures `gateway dlq why` on Apache Kafka: how often it is right, and what a million letters cost.

    python -m benchmarks.why rates --seeds 10
    python -m benchmarks.why million

It starts a broker, unless GATEWAY_TEST_KAFKA names one. `million` exits 1 past 10 s or 300 MB.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from random import Random

from gateway.cli.app import run
from gateway.demo.registry import EmbeddedRegistry
from gateway.headers import DeadLetterHeaders
from gateway.triage.letters import rfc3339
from gateway.violations import Code, Severity, Violation
from tests.support.broker import Broker
from tests.support.dead_letters import Sales
from tests.support.incidents import PLANTED, STATUS, UNPLANTED, incident, usual_event
from tests.support.registries import RegistryAccess
from tests.support.streams import HOUR
from tests.support.topics import Cluster, Record

MOST_SECONDS, MOST_BYTES = 10, 300 * 10**6
SIZES = (1000, 3000, 10_000, 30_000)
PARTITIONS = 12


def rates(kafka: Cluster, folder: Path, seeds: range) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with EmbeddedRegistry() as registry:
        for kind in (*PLANTED, *UNPLANTED):
            for seed in seeds:
                made = incident(
                    kafka, folder, RegistryAccess(registry.url), kind, seed, SIZES[seed % len(SIZES)]
                )
                with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
                    assert run(["dlq", "why", *made.sales.arguments, "--format", "json"]) == 0
                found = [
                    (each["dimension"], each["value"])
                    for each in map(json.loads, out.getvalue().splitlines())
                ]
                wrong = [each for each in found if each not in made.causes and each[0] not in made.companions]
                result = {"incidents": True, "named": bool(made.causes.intersection(found))}
                result |= {"first": bool(made.causes.intersection(found[:1])), "wrong": bool(wrong)}
                for group in (kind, "all planted" if made.causes else "all without"):
                    counts[group].update(name for name, holds in result.items() if holds)
                if wrong or (made.causes and not result["first"]):
                    print(f"{kind} {seed}: {made.letters} letters, found {found}", file=sys.stderr)
                for topic in (made.sales.topic, made.sales.raw, made.sales.dlq):
                    kafka.delete(topic)
    print("| Incidents | Number | Cause named | Named first | Wrong finding |\n|---|--:|--:|--:|--:|")
    for group, count in sorted(counts.items(), key=lambda each: each[0].startswith("all")):
        cells = " | ".join(str(count[name]) for name in ("incidents", "named", "first", "wrong"))
        print(f"| {group} | {cells} |")


def large_incident(kafka: Cluster, folder: Path, letters: int) -> tuple[Sales, int]:
    """Writes so many letters, and as many passing records. Gives their stream, and when the cause began.

    A new build breaks the rule `new`, which takes over from the rule `old` after a third of the letters.
    """
    sales, start, begins = (
        Sales(kafka, folder, partitions=PARTITIONS),
        round(time.time() * 1000) - HOUR,
        letters // 3,
    )
    sales.agree(STATUS)
    describe, random = DeadLetterHeaders("sales", "1.0.0", "checkout", sales.raw), Random(0)
    causes = [
        [Violation(Code.ENUM, rule, "status", Severity.ERROR, '"payed" is not allowed')]
        for rule in ("old", "new")
    ]

    def record(number: int, fails: bool) -> Record:
        event, moment = usual_event(random, number, number / letters), start + number * HOUR // letters
        is_new = fails and number >= begins
        headers = [
            (name, text.encode())
            for name, text in (event["headers"] | ({"build": "7.1"} if is_new else {})).items()
        ]
        partition = random.randrange(PARTITIONS)
        headers = describe(headers, causes[is_new], partition, number, moment) if fails else headers
        value = json.dumps(event["value"] | {"status": "payed" if fails else "paid"}).encode()
        return Record(value, b"%d" % number, headers, moment, partition)

    for topic in (sales.dlq, sales.topic):
        kafka.produce(
            topic,
            (record(number, topic == sales.dlq) for number in range(letters)),
            **{"compression.type": "lz4"},
        )
    return sales, start + begins * HOUR // letters


def million(kafka: Cluster, folder: Path, letters: int) -> bool:
    """Runs the command three times on a large incident, and tells whether each run kept to the limits."""
    sales, planted = large_incident(kafka, folder, letters)
    expected = {"rule": "new", "dimension": "header:build", "value": "7.1"}
    within = True
    for _ in range(3):
        began = time.monotonic()
        process = subprocess.Popen(
            [sys.executable, "-m", "gateway", "dlq", "why", *sales.arguments, "--format", "json"],
            stdout=subprocess.PIPE,
        )
        [finding] = map(json.loads, process.stdout)
        usage = os.wait4(process.pid, 0)[2]
        seconds, peak = time.monotonic() - began, usage.ru_maxrss * 1024
        assert finding.items() >= expected.items(), finding
        since = f"since {finding['since']} (planted {rfc3339(planted)})"
        cpu = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU at a load of {os.getloadavg()[0]:.1f}"
        print(f"{letters:,} letters: {seconds:.1f} s, {peak / 10**6:.0f} MB, {cpu}, {since}")
        within &= seconds <= MOST_SECONDS and peak <= MOST_BYTES
    for topic in (sales.topic, sales.raw, sales.dlq):
        kafka.delete(topic)
    return within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rates", "million"])
    parser.add_argument("--seeds", type=int, default=12, help="Incidents of each kind.")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--letters", type=int, default=1_000_000)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = os.environ.get("GATEWAY_TEST_KAFKA") or stack.enter_context(Broker(folder)).address
        if options.what == "rates":
            rates(Cluster(address), folder, range(options.first_seed, options.first_seed + options.seeds))
        elif not million(Cluster(address), folder, options.letters):
            sys.exit(1)


if __name__ == "__main__":
    main()
