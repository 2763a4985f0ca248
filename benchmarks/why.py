"""Measures how often `gateway dlq why` is right, on seeded incidents on Apache Kafka.

    python -m benchmarks.why

It starts a broker, unless GATEWAY_TEST_KAFKA names one.
"""

import argparse
import io
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path

from gateway.cli.app import run
from gateway.demo.registry import EmbeddedRegistry
from tests.support.broker import Broker
from tests.support.incidents import PLANTED, UNPLANTED, incident
from tests.support.registries import RegistryAccess
from tests.support.topics import Cluster

SIZES = (1000, 3000, 10_000, 30_000)


def rates(kafka: Cluster, folder: Path, seeds: range, kinds: list[str]) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with EmbeddedRegistry() as registry:
        for kind in kinds:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8, help="Incidents of each kind.")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--kind", action="append", choices=PLANTED + UNPLANTED, help="Only these kinds.")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = os.environ.get("GATEWAY_TEST_KAFKA") or stack.enter_context(Broker(folder)).address
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        rates(Cluster(address), folder, seeds, options.kind or [*PLANTED, *UNPLANTED])


if __name__ == "__main__":
    main()
