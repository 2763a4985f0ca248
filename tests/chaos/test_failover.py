"""A cluster of three that loses one."""

import pytest

from tests.chaos.suite import SHORT, run
from tests.support.broker import require_kafka
from tests.support.replicated import ReplicatedCluster

pytestmark = pytest.mark.kafka


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_kafka()
    with ReplicatedCluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def test_each_record_arrives_once_while_brokers_restart(cluster, tmp_path):
    report = run("failover-classic", cluster, tmp_path, SHORT, seed=1).report
    assert not report.problems, str(report)
    assert {"clean", "warned", "duplicate", "range"} <= report.verdicts.keys()
