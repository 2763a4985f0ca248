"""Standard error, open files and the other things that a process can run out of."""

import fcntl
import os
import resource
from functools import partial

import pytest

from tests.support.pipeline import order
from tests.support.topics import eventually


def test_a_full_pipe_as_standard_error_stops_neither_the_stream_nor_sigterm(pipeline):
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    pipeline.create()
    pipeline.send([order(1)])
    gateway = pipeline.start(stderr=writing)
    assert pipeline.forwarded(1) == [order(1)]
    assert gateway.stop() == 0
    assert pipeline.start("--group", "second", stderr=writing).wait() == 2
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize("workers", ["1", "2"])
@pytest.mark.parametrize("closed", [[2], [0, 1, 2], "by its reader"])
def test_it_runs_with_standard_error_closed(pipeline, closed, workers):
    def close():
        if closed == "by its reader":
            os.dup2(os.pipe()[1], 2)
        else:
            os.closerange(closed[0], 3)

    pipeline.create()
    pipeline.send([order(1)])
    flags = "--exit-at-end", "--log-format", "auto", "--workers", workers
    assert pipeline.start(*flags, preexec_fn=close).wait() == 0
    assert pipeline.forwarded() == [order(1)]


def test_the_soft_limit_of_open_files_is_raised_and_a_low_hard_limit_is_named(new_pipeline, tmp_path):
    first, *others = streams = [new_pipeline() for _ in range(8)]

    def start(soft, hard):
        limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        return first.start(*(each.contract for each in others), preexec_fn=limit)

    refused = start(100, 100)
    assert refused.wait() == 2
    advised = int(refused.log.partition("`ulimit -n ")[2].partition("`")[0])
    gateway = start(100, advised).ready()
    for each in streams:
        each.send([order(1)])
    eventually(lambda: gateway.metric("records_total") == 8)
    assert gateway.events("paused") == []
