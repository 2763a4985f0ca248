"""The benchmarks are not timed here. This only keeps them running."""

import sys

import pytest

from benchmarks.measuring import drain
from benchmarks.rig import Rig
from gateway.demo.registry import EmbeddedRegistry
from gateway.formats.source import Format


@pytest.mark.skipif(sys.platform != "linux", reason="they read /proc")
def test_the_floor_and_the_gateway_each_drain_the_benchmarks_orders(kafka, tmp_path):
    with EmbeddedRegistry() as registry:
        rig = Rig(kafka, registry, tmp_path)
        feed = rig.feed(Format.AVRO, 60_000)
        assert 180 < feed.mean_bytes < 220
        assert len(drain(rig, "floor", [feed]).megabytes_by_tenth) == 10
        assert len(drain(rig, "gateway", [feed], unique=True, guarantees=True).megabytes_by_tenth) == 10
