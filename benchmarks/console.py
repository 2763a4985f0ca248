"""Measures the console's pages on a million letters, and how soon they say that the broker is down.

    python -m benchmarks.console

It starts a broker of its own, since it stops it. It exits 1 if a page takes over 2 s, or an outage over 3 s.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.processes import cpu_seconds, mebibytes
from benchmarks.why import large_incident
from tests.console.harness import get
from tests.support.broker import Broker
from tests.support.topics import Cluster, eventually

PAGE_SECONDS, OUTAGE_SECONDS, LOADS = 2, 3, 5
GATEWAY = [sys.executable, "-m", "gateway"]
PARTIAL = ("did not send every letter", "still being read", "Reading the dead letters")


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


def measure(timer: Timer, broker: Broker, arguments: list[str], stream: str, letters: int) -> None:
    print("| Page | Median s | Slowest s | Most CPU s | Load | Partial |\n|---|--:|--:|--:|--:|--:|")
    timer.until("The first load", stream, f"of {letters:,}")
    timer.row("All streams", "/", f"{letters:,}")
    timer.row("A stream", stream, f"1 to 25 of {letters:,}")
    timer.row("Its middle page", f"{stream}?page={letters // 50}", f"to {letters // 2:,} of")
    timer.row("One key", f"{stream}?key=7", "1 to 1 of 1")
    timer.row("A letter", f"{stream}/letters/3/500", "payed")
    timer.row("A rule, while its cause is sought", f"{stream}?rule=new", "Why new fails")
    timer.until("Until its cause and fixes show", f"{stream}?rule=new", "status-paid")
    timer.row("A rule, afterwards", f"{stream}?rule=new", "have the header build")
    dismiss = ["dlq", "dismiss", *arguments, "--rule", "old", "--reason", "Old", "--execute"]
    subprocess.run([*GATEWAY, *dismiss], check=True, stdout=subprocess.DEVNULL)
    timer.until("Until a dismissal of a third shows", stream, f"{letters // 3:,}</b> dismissed")
    timer.row("A stream, afterwards", stream, f"{letters // 3:,}</b> dismissed")
    broker.process.send_signal(signal.SIGSTOP)
    try:
        timer.row("The broker hangs", stream, "Kafka does not answer", OUTAGE_SECONDS)
    finally:
        broker.kill()
    timer.row("The broker is gone", stream, "Kafka does not answer", OUTAGE_SECONDS)
    broker.start()
    timer.until("Until it is seen to be back", stream, f"of {letters:,}")
    print(f"The console's memory peaked at {mebibytes(timer.pid, peak=True):.0f} MiB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--letters", type=int, default=1_000_000)
    letters = parser.parse_args().letters
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        sales, _ = large_incident(Cluster(broker.address), Path(folder), letters)
        command = [*GATEWAY, "console", *sales.arguments, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
            try:
                timer = Timer(console.stdout.readline().split()[-1], console.pid)
                measure(timer, broker, sales.arguments, f"/streams/{sales.topic}", letters)
            finally:
                console.kill()
    sys.exit(not timer.within)


if __name__ == "__main__":
    main()
