"""`python -m benchmarks [SECTION...]` prints the tables of those sections, by default of all."""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import public_schemas, scale
from benchmarks.measuring import Drained, drain, latency
from benchmarks.profile import profile
from benchmarks.rig import Feed, Rig, kafka_for_benchmarks, print_table
from gateway.demo.registry import EmbeddedRegistry
from gateway.formats.source import Format
from tests.support.environment import CORPORA

Case = tuple[str, str, Feed, dict[str, bool], str]
"""A title, a kind, its feed, the contract's terms, and the title of its floor."""


def cost(rig: Rig, records: int, rounds: int) -> None:
    avro, protobuf, schema_json = (rig.feed(format, records) for format in Format)
    bare_json = rig.feed(Format.JSON, records, bare=True)
    cases: list[Case] = [
        ("Avro: floor", "floor", avro, {}, "Avro: floor"),
        ("Avro: gateway", "gateway", avro, {}, "Avro: floor"),
        ("Avro: with guarantees", "gateway", avro, {"guarantees": True}, "Avro: floor"),
        ("Avro: with uniqueness", "gateway", avro, {"unique": True}, "Avro: floor"),
        ("Avro: with both", "gateway", avro, {"unique": True, "guarantees": True}, "Avro: floor"),
        ("Avro: 1% bad", "gateway", rig.feed(Format.AVRO, records, bad_percent=1), {}, "Avro: floor"),
        (
            "Avro: 120 fields",
            "gateway",
            rig.feed(Format.AVRO, records // 4, extra_fields=108),
            {},
            "Avro: floor",
        ),
        ("Avro: all dead-lettered", "gateway", avro, {"reject_all": True}, "Avro: floor"),
        (
            "Avro: deserializer and pydantic",
            "pydantic",
            rig.feed(Format.AVRO, records // 4),
            {},
            "Avro: floor",
        ),
        ("Avro: deserializer and CEL rules", "cel", rig.feed(Format.AVRO, 2000, cel=True), {}, "Avro: floor"),
        (
            "Avro: gateway and the same CEL rules",
            "gateway",
            rig.feed(Format.AVRO, records // 4, cel=True),
            {"registry_rules": True},
            "Avro: floor",
        ),
        ("Protobuf: floor", "floor", protobuf, {}, "Protobuf: floor"),
        ("Protobuf: gateway", "gateway", protobuf, {}, "Protobuf: floor"),
        ("Protobuf: with uniqueness", "gateway", protobuf, {"unique": True}, "Protobuf: floor"),
        ("JSON: floor", "floor", bare_json, {}, "JSON: floor"),
        ("JSON: gateway", "gateway", bare_json, {}, "JSON: floor"),
        ("JSON: with uniqueness", "gateway", bare_json, {"unique": True}, "JSON: floor"),
        ("JSON: with a JSON Schema", "gateway", schema_json, {}, "JSON: floor"),
    ]
    _compare(rig, cases, rounds)


def streams(rig: Rig, records: int, rounds: int) -> None:
    """The first half of a long backlog is left out, so that the JVM has compiled its code."""
    feed = rig.feed(Format.AVRO, 6 * records)
    kinds = {"Floor": "floor", "Gateway": "gateway", "Kafka Streams": "streams"}
    _compare(rig, [(title, kind, feed, {}, "Floor") for title, kind in kinds.items()], rounds, warm_up=0.5)


def public(rig: Rig, records: int, rounds: int) -> None:
    if not (folder := CORPORA / "realworld").is_dir():
        print(f"No figures for public schemas: there is no {folder}. Set CORPORA.\n")
        return
    feeds = {
        title: rig.feed(format, records, public_schema=folder / file)
        for title, (file, format) in public_schemas.SCHEMAS.items()
    }
    _compare(rig, _beside_their_floors(feeds), rounds)


def envelopes(rig: Rig, records: int, rounds: int) -> None:
    feeds = {
        "The row alone": rig.feed(Format.JSON, records // 2, bare=True),
        "Debezium's payload alone": rig.feed(Format.JSON, records // 2, bare=True, debezium="bare"),
        "Debezium's default JSON": rig.feed(Format.JSON, records // 2, bare=True, debezium="wrapped"),
    }
    _compare(rig, _beside_their_floors(feeds), rounds)


def _beside_their_floors(feeds: dict[str, Feed]) -> list[Case]:
    return [
        (f"{title}: {kind}", kind, feed, {}, f"{title}: floor")
        for title, feed in feeds.items()
        for kind in ("floor", "gateway")
    ]


def _compare(rig: Rig, cases: list[Case], rounds: int, warm_up: float = 0.1) -> None:
    runs: dict[str, list[Drained]] = defaultdict(list)
    drain(rig, "floor", [cases[0][2]])  # For the broker's own warm-up.
    for _ in range(rounds):
        for title, kind, feed, terms, _ in cases:
            runs[title].append(drain(rig, kind, [feed], warm_up, **terms))
            print(f"{title}: {runs[title][-1].cpu_microseconds:.2f} µs", file=sys.stderr)
    cpu = {title: [run.cpu_microseconds for run in runs[title]] for title in runs}
    print_table(
        ["Path", "Bytes", "CPU µs a record", "Range", "Times the floor", "Records a second", "Peak MB"],
        (
            [
                title,
                f"{feed.mean_bytes:.0f}",
                f"{statistics.median(cpu[title]):,.2f}",
                f"{min(cpu[title]):,.2f} to {max(cpu[title]):,.2f}",
                f"{statistics.median(cpu[title]) / statistics.median(cpu[floor]):.2f}",
                f"{statistics.median(run.records_per_second for run in runs[title]):,.0f}",
                f"{max(run.peak_megabytes for run in runs[title]):.0f}",
            ]
            for title, _, feed, _, floor in cases
        ),
    )


def latencies(rig: Rig, records: int, rounds: int) -> None:
    rows = []
    for kind in ("floor", "gateway", "pydantic"):
        median, high = latency(rig, kind, rig.feed(Format.AVRO, 10), seconds=7 * rounds)
        rows.append([kind, f"{median:.0f}", f"{high:.0f}"])
    print_table(["At 1,000 records a second", "Median ms", "p99 ms"], rows)


def growth(rig: Rig, records: int, rounds: int) -> None:
    def row(title: str, feeds: list[Feed], **terms: bool) -> Drained:
        run = drain(rig, "gateway", feeds, **terms)
        memory = [f"{megabytes:.0f}" for megabytes in (*run.megabytes_by_tenth[::9], run.peak_megabytes)]
        rows.append([title, f"{run.cpu_microseconds:.2f}", *memory])
        return run

    rows: list[list[str]] = []
    million = rig.feed(Format.AVRO, 2 * records)
    plain = row(f"{million.records:,} records", [million])
    keyed = row(f"{million.records:,} records, all remembered", [million], unique=True)
    row(f"{20 * records:,} records", [rig.feed(Format.AVRO, 20 * records)])
    row("10 contracts, all busy", [rig.feed(Format.AVRO, records // 2) for _ in range(10)])
    print_table(["Avro", "CPU µs a record", "MB after a tenth", "MB at the end", "Peak MB"], rows)
    per_key = (keyed.megabytes_by_tenth[-1] - plain.megabytes_by_tenth[-1]) * 1e6 / million.records
    print(f"Bytes a remembered key: {per_key:.0f}\n")


def profiles(rig: Rig, records: int, rounds: int) -> None:
    feeds = {
        "Avro": rig.feed(Format.AVRO, 2 * records),
        "Avro, 120 fields": rig.feed(Format.AVRO, records, extra_fields=108),
        "Protobuf": rig.feed(Format.PROTOBUF, 2 * records),
        "JSON": rig.feed(Format.JSON, records, bare=True),
        "With a JSON Schema": rig.feed(Format.JSON, records),
    }
    columns = [profile(rig, feed) for feed in feeds.values()]
    rows = ([stage, *(f"{each[stage]:.2f}" for each in columns)] for stage in columns[0])
    print_table(["CPU µs a record", *feeds], rows)


def scales(rig: Rig, records: int, rounds: int) -> None:
    scale.measure(rig.kafka, rig.folder, keys=records)


def main() -> None:
    sections = {
        "cost": cost,
        "streams": streams,
        "public": public,
        "envelopes": envelopes,
        "latency": latencies,
        "growth": growth,
        "profile": profiles,
        "scale": scales,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(sections))
    parser.add_argument("--records", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.sections) - sections.keys():
        parser.error(f"there is no section {unknown.pop()}")
    with (
        tempfile.TemporaryDirectory() as folder,
        kafka_for_benchmarks(Path(folder)) as kafka,
        EmbeddedRegistry() as registry,
    ):
        for name in options.sections or sections:
            sections[name](Rig(kafka, registry, Path(folder)), options.records, options.rounds)


if __name__ == "__main__":
    main()
