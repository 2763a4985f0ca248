"""A registered schema that nothing can read, on a stream in each mode."""

import pytest

from tests.support.gateway import Gateway
from tests.support.registries import prefix
from tests.support.streams import contract_text, field
from tests.support.topics import Record, unique

GOOD = 'syntax = "proto3"; message Sale { string id = 1; }'
BROKEN = 'syntax = "proto3";\nmessage Sale { Gone id = 1; }'
CAUSE = 'version 2: line 2: "Gone" is not defined'


@pytest.fixture
def start(kafka, registry, tmp_path):
    """Starts a gateway on three records, of which the second has the broken schema."""

    def started(*flags, **settings):
        topic = unique("sales")
        good, broken = (registry.register(f"{topic}.raw-value", each, "protobuf") for each in (GOOD, BROKEN))
        values = [prefix(each) + b"\0\n\x01a" for each in (good, broken, good)]
        kafka.create(f"{topic}.raw")
        kafka.produce(f"{topic}.raw", list(map(Record, values)))
        contract = tmp_path / "c.yaml"
        contract.write_text(
            contract_text(field("id"), topic=topic, settings={"format": "protobuf", **settings})
        )
        servers = ["-b", kafka.address, "--registry", registry.url, "--create-topics"]
        return Gateway(tmp_path, contract, *servers, *flags), topic, values

    return started


def test_warn_forwards_its_records_and_says_why(start, kafka):
    gateway, topic, values = start("--exit-at-end", mode="warn", unreadableSchema="pause")
    with gateway:
        assert gateway.wait() == 0
    forwarded = kafka.read(topic)
    assert [each.value for each in forwarded] == values
    assert ["is not defined" in str(each.headers) for each in forwarded] == [False, True, False]
    [said] = gateway.events("unreadable_schema")
    assert f"{topic}.raw-value {CAUSE}" in said["message"]


def test_observe_counts_its_records(start):
    gateway, _, _ = start(mode="observe")
    with gateway:
        gateway.until(lambda: gateway.metric("violations_total", rule="unreadableSchema") == 1)
        assert gateway.metric("paused") == 0


def test_reject_dead_letters_its_records_and_the_rest_flow(start, kafka):
    gateway, topic, values = start("--exit-at-end", unreadableSchema="reject")
    with gateway:
        assert gateway.wait() == 0
    assert [each.value for each in kafka.read(topic)] == [values[0], values[2]]
    [letter] = kafka.read(f"{topic}.dlq")
    assert (letter.value, CAUSE in letter.header("__contract.reason")) == (values[1], True)


def test_by_default_the_stream_pauses_and_its_advice_works(start, kafka, tmp_path):
    gateway, topic, values = start()
    with gateway:
        paused = gateway.await_event("paused")
        assert paused["cause"] == "schema"
        assert CAUSE in paused["message"] and "unreadableSchema: reject" in paused["message"]
        assert kafka.read(f"{topic}.dlq") == []
        contract = tmp_path / "c.yaml"
        contract.write_text(
            contract.read_text().replace('"format"', '"unreadableSchema": "reject", "format"')
        )
        assert [each.value for each in kafka.read(topic, 2)] == [values[0], values[2]]
