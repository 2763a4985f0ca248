"""Fixtures for the real broker."""

import os

import pytest

from tests.support.broker import Broker, require_kafka
from tests.support.pipeline import Pipeline
from tests.support.topics import Cluster


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"kafka", "new_broker"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.kafka)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A broker that tests share: the one at GATEWAY_TEST_KAFKA, else one for this test process."""
    if address := os.environ.get("GATEWAY_TEST_KAFKA"):
        yield Cluster(address)
        return
    require_kafka()
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield Cluster(broker.address)


@pytest.fixture(scope="module")
def new_broker(tmp_path_factory):
    """Starts a `Broker` that a test may configure, stop and restart. It ends with the module."""
    require_kafka()
    started = []

    def start(settings=None, **options):
        started.append(Broker(tmp_path_factory.mktemp("broker"), settings, **options).start())
        return started[-1]

    yield start
    for broker in started:
        broker.kill()


@pytest.fixture
def new_pipeline(kafka, tmp_path):
    """Makes a `Pipeline`. Its gateways end with the test, and a failure shows their logs."""
    made = []

    def make(cluster=kafka):
        made.append(Pipeline(cluster, tmp_path))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def pipeline(new_pipeline):
    return new_pipeline()
