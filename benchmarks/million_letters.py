"""Measures `dlq why` and the console on a million letters, and how soon pages say that the broker is down.

    python -m benchmarks.million_letters

It starts a broker of its own, since it stops it. It exits 1 if any of the limits below is passed.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.processes import cpu_seconds, mebibytes
from gateway.headers import DeadLetterHeaders
from gateway.triage.letters import rfc3339
from gateway.violations import Code, Severity, Violation
from tests.console.harness import get
from tests.support.broker import Broker
from tests.support.dead_letters import Sales
from tests.support.incidents import STATUS, usual_event
from tests.support.streams import HOUR
from tests.support.topics import Cluster, Record, eventually

WHY_SECONDS, WHY_BYTES, PAGE_SECONDS, OUTAGE_SECONDS = 10, 300 * 10**6, 2, 3
PARTITIONS, LOADS = 12, 5
GATEWAY = [sys.executable, "-m", "gateway"]
PARTIAL = ("did not send every letter", "still being read", "Reading the dead letters")


def large_incident(kafka: Cluster, folder: Path, letters: int) -> tuple[Sales, int]:
    """Writes the letters and a tenth as many passing records. Gives their stream and the cause's start.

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

    def records(numbers: range, fails: bool) -> Iterator[Record]:
        """Makes a new event for every tenth record, and gives each record its own id and trace."""
        for count, number in enumerate(numbers):
            if count % 10 == 0 or not fails:
                event = usual_event(random, number, number / letters)
                usual = {name: text.encode() for name, text in event["headers"].items()}
                value = json.dumps(event["value"] | {"id": "s%d", "status": "payed" if fails else "paid"})
            moment, partition = start + number * HOUR // letters, number // numbers.step % PARTITIONS
            is_new = fails and number >= begins
            headers = [*(usual | {"trace": b"%x" % number} | ({"build": b"7.1"} if is_new else {})).items()]
            headers = describe(headers, causes[is_new], partition, number, moment) if fails else headers
            yield Record((value % number).encode(), b"%d" % number, headers, moment, partition)

    settings = {"compression.type": "lz4", "linger.ms": 500}
    kafka.produce(sales.dlq, records(range(letters), True), **settings)
    kafka.produce(sales.topic, records(range(0, letters, 10), False), **settings)
    return sales, start + begins * HOUR // letters


def measure_why(sales: Sales, planted: int, letters: int) -> bool:
    """Runs `dlq why` three times, and tells whether each run kept to the limits."""
    expected = {"rule": "new", "dimension": "header:build", "value": "7.1"}
    within = True
    for _ in range(3):
        began = time.monotonic()
        process = subprocess.Popen(
            [*GATEWAY, "dlq", "why", *sales.arguments, "--format", "json"],
            stdout=subprocess.PIPE,
        )
        finding, *others = map(json.loads, process.stdout)
        usage = os.wait4(process.pid, 0)[2]
        seconds, peak = time.monotonic() - began, usage.ru_maxrss * 1024
        assert finding.items() >= expected.items(), finding
        since = f"since {finding['since']} (planted {rfc3339(planted)})"
        cpu = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU at a load of {os.getloadavg()[0]:.1f}"
        print(f"{letters:,} letters: {seconds:.1f} s, {peak / 10**6:.0f} MB, {cpu}, {since}", flush=True)
        if others:
            print(f"Wrong findings: {others}", flush=True)
        within &= seconds <= WHY_SECONDS and peak <= WHY_BYTES and not others
    return within


class Timer:
    """Loads pages of one console, and prints a row of a table for each."""

    def __init__(self, url: str, pid: int) -> None:
        self.url, self.pid, self.within = url, pid, True

    def row(self, name: str, path: str, text: str, limit: float = PAGE_SECONDS) -> None:
        """`text` is what the page must say. A load that lacks it, or shows only a part, is a miss."""
        walls, cpus, misses = [], [], 0
        for _ in range(LOADS):
            began, used = time.monotonic(), cpu_seconds(self.pid)
            html = get(self.url + path)[1]
            walls.append(time.monotonic() - began)
            cpus.append(cpu_seconds(self.pid) - used)
            misses += text not in html or any(each in html for each in PARTIAL)
        self.within &= max(walls) <= limit and not misses
        figures = sorted(walls)[LOADS // 2], max(walls), max(cpus), os.getloadavg()[0]
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in figures)} | {misses} |", flush=True)

    def until(self, name: str, path: str, text: str) -> None:
        began, used = time.monotonic(), cpu_seconds(self.pid)
        eventually(lambda: text in get(self.url + path)[1] or time.sleep(1), text, timeout=900)
        cpu = cpu_seconds(self.pid) - used
        print(f"| {name} | | {time.monotonic() - began:.1f} | {cpu:.1f} | {os.getloadavg()[0]:.2f} | |")


def measure_pages(timer: Timer, broker: Broker, stream: str, letters: int) -> None:
    print("| Page | Median s | Slowest s | Most CPU s | Load | Partial |\n|---|--:|--:|--:|--:|--:|")
    timer.until("The first load", stream, f"1 to 25 of {letters:,}")
    timer.row("All streams", "/", f"{letters:,}")
    timer.row("A stream", stream, f"1 to 25 of {letters:,}")
    timer.row("Its middle page", f"{stream}?page={letters // 50}", f"to {letters // 2:,} of")
    timer.row("One key", f"{stream}?key=7", "1 to 1 of 1")
    timer.row("A letter", f"{stream}/letters/3/500", "payed")
    timer.row("A rule, while its cause is sought", f"{stream}?rule=new", "Why new fails")
    timer.until("Until its cause and fixes show", f"{stream}?rule=new", "status-paid")
    timer.row("A rule, afterwards", f"{stream}?rule=new", "have the header build")
    broker.process.send_signal(signal.SIGSTOP)
    try:
        timer.row("The broker hangs", stream, "Kafka does not answer", OUTAGE_SECONDS)
    finally:
        broker.kill()
    timer.row("The broker is gone", stream, "Kafka does not answer", OUTAGE_SECONDS)
    broker.start()
    timer.until("Until it is seen to be back", stream, f"1 to 25 of {letters:,}")
    print(f"The console's memory peaked at {mebibytes(timer.pid, peak=True):.0f} MiB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--letters", type=int, default=1_000_000)
    letters = parser.parse_args().letters
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        sales, planted = large_incident(Cluster(broker.address), Path(folder), letters)
        within = measure_why(sales, planted, letters)
        command = [*GATEWAY, "console", *sales.arguments, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
            try:
                timer = Timer(console.stdout.readline().split()[-1], console.pid)
                measure_pages(timer, broker, f"/streams/{sales.topic}", letters)
            finally:
                console.kill()
    sys.exit(not (within and timer.within))


if __name__ == "__main__":
    main()
