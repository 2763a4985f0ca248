"""Where the gateway's CPU goes. As a module, this is `gateway` with a clock around each stage of a batch.

A profiler would distort calls of a few hundred nanoseconds. These clocks are read once a batch.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchmarks.rig import Feed, Rig
from tests.support.topics import eventually

_OTHER_THREADS = "librdkafka's threads: fetch, decompress, compress, send"


def profile(rig: Rig, feed: Feed) -> dict[str, float]:
    timed = replace(rig, launcher=[sys.executable, "-m", __name__])
    with timed.running("gateway", [feed]) as running:
        eventually(lambda: sum(rig.kafka.committed(running.groups[0]).values()) >= feed.records)
    seconds = json.loads(running.log.read_text().splitlines()[-1])
    return {stage: spent / feed.records * 1e6 for stage, spent in seconds.items()}


def main() -> None:
    from gateway.cli.app import run
    from gateway.kafka.sinks import Sink
    from gateway.kafka.source import Source
    from gateway.relay.batch_validator import BatchValidator
    from gateway.relay.stream import StreamRelay

    spent: Counter[str] = Counter()
    totals: dict[str, float] = {}

    def clock(owner: type, method: str, stage: str) -> None:
        original: Callable[..., Any] = getattr(owner, method)

        def timed(*arguments: Any) -> Any:
            start = time.thread_time()
            try:
                return original(*arguments)
            finally:
                spent[stage] += time.thread_time() - start

        setattr(owner, method, timed)

    stages = ["consume, and take messages apart", "decode and check", "produce and commit"]
    for owner, method, stage in zip(
        (Source, BatchValidator, Sink), ("fetch", "verdicts", "deliver"), stages, strict=True
    ):
        clock(owner, method, stage)
    loop = StreamRelay.run

    def timed_loop(relay: StreamRelay) -> None:
        process, thread = time.process_time(), time.thread_time()
        loop(relay)
        totals["thread"] = time.thread_time() - thread
        totals["process"] = time.process_time() - process

    StreamRelay.run = timed_loop
    run(sys.argv[2:])
    rest = {"route, count, free the batch": totals["thread"] - sum(spent.values())}
    rest[_OTHER_THREADS] = totals["process"] - totals["thread"]
    print(json.dumps({stage: spent[stage] for stage in stages} | rest), file=sys.stderr)


if __name__ == "__main__":
    main()
