import time
from uuid import UUID

import pytest

from tests.support.pipeline import FIELDS, order
from tests.support.registries import prefix
from tests.support.topics import Record

AVRO = {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}]}
AVRO_2 = {**AVRO, "fields": [*AVRO["fields"], {"name": "extra", "type": "long", "default": 0}]}
PROTO = """syntax = "proto3";
message First {
  optional int64 id = 1;
  message Zero { optional bool id = 3; }
  message One { optional int64 id = 2; }
}"""


def use(pipeline, registry, format, schema):
    pipeline.write(FIELDS[:1], format=format, framing="registry")
    pipeline.create()
    return registry.register(f"{pipeline.raw}-value", schema, format)


def test_each_framing_gets_its_verdict(pipeline, kafka, registry):
    schema_id = use(pipeline, registry, "avro", AVRO)
    foreign = registry.register("other-value", {**AVRO, "name": "Other"})
    good = prefix(schema_id) + b"\x02"
    guid = [("__value_schema_id", b"\x01" + UUID(str(registry.guid(schema_id))).bytes)]
    cases = [
        (Record(good, b"plain key"), None),
        (Record(b'{"a":1}'), "framing"),
        (Record(good), None),
        (Record(None, b"deleted"), None),
        (Record(b""), "framing"),
        (Record(prefix(987_654) + b"\x02"), "unknown_schema"),
        (Record(b"\x02", headers=guid), None),
        (Record(b"\x03\x00" + bytes(17)), "framing"),
    ]
    pipeline.send([record for record, _ in cases])
    gateway = pipeline.start("--registry", registry.url, "--registry-grace", "0s")
    gateway.await_metric("records_total", len(cases))
    cases.append((Record(prefix(foreign) + b"\x02"), "wrong_subject"))
    pipeline.send([cases[-1][0]])

    assert pipeline.codes(5) == [code for _, code in cases if code]
    assert [letter.value for letter in pipeline.dead_letters()] == [r.value for r, code in cases if code]
    assert [record[:3] for record in kafka.read(pipeline.clean)] == [r[:3] for r, code in cases if not code]
    assert "AWS Glue" in pipeline.dead_letters()[3].header("__contract.reason")
    assert "--mirror-subjects" in gateway.await_event("clean_subject_missing")["message"]


def test_protobuf_indexes_pick_the_message(pipeline, registry):
    start = prefix(use(pipeline, registry, "protobuf", PROTO))
    good = [start + b"\x00\x08\x01", start + b"\x02\x00\x08\x01", start + b"\x04\x00\x02\x10\x01"]
    pipeline.send([*good, start + b"\x04\x00\x02\x08\x01"])
    pipeline.drain("--registry", registry.url)
    assert (pipeline.forwarded(), pipeline.codes()) == (good, ["malformed"])


def test_a_registry_outage_pauses_one_stream_and_dead_letters_nothing(pipeline, new_pipeline, registry):
    old = prefix(use(pipeline, registry, "avro", AVRO)) + b"\x02"
    other = new_pipeline()
    gateway = pipeline.start(other.contract, "--registry", registry.url, "--mirror-subjects").ready()
    with registry.failing("503"):
        new_id = registry.register(f"{pipeline.raw}-value", AVRO_2)
        sent = [old, prefix(new_id) + b"\x02\x04", old]
        pipeline.send(sent)
        gateway.await_metric("paused", 1, cause="registry", topic=pipeline.clean)
        other.send([order(1)])
        assert other.forwarded(1) == [order(1)]
        assert gateway.metric("paused", topic=other.clean) == 0
        assert gateway.get("/healthz")[0] == 200
        assert "503" in gateway.await_event("paused")["message"]
    assert pipeline.forwarded(3) == sent
    gateway.await_metric("paused", 0)
    gateway.await_metric("records_total", 3, topic=pipeline.clean)
    gateway.await_metric("unlisted_fields", 1)
    assert pipeline.dead_letters() == []
    assert registry.confluent_client().get_latest_version(f"{pipeline.clean}-value").schema_id == new_id


@pytest.mark.parametrize("late", ["new", "known under another subject"])
@pytest.mark.parametrize("garbage", [0, 1], ids=["alone", "after garbage"])
def test_a_replica_that_learns_a_schema_late_rejects_no_good_record(pipeline, registry, garbage, late):
    first = use(pipeline, registry, "avro", AVRO)
    if late != "new":
        registry.register("other-value", AVRO_2)
    gateway = pipeline.start("--registry", registry.url).ready()
    good = [prefix(first + 1) + b"\x02\x04"] * 1000
    pipeline.send([prefix(987_654) + b"\x02"] * garbage + good)
    time.sleep(3)
    assert registry.register(f"{pipeline.raw}-value", AVRO_2) == first + 1
    gateway.await_metric("records_total", 1000 + garbage)
    assert (pipeline.forwarded(), pipeline.codes()) == (good, ["unknown_schema"] * garbage)


def test_a_record_that_waits_for_its_schema_holds_only_its_own_partition(pipeline, kafka, registry):
    good = prefix(use(pipeline, registry, "avro", AVRO)) + b"\x02"
    kafka.grow(pipeline.raw, 2)
    pipeline.send([good, prefix(987_654) + b"\x02", good])
    pipeline.start("--registry", registry.url, "--registry-grace", "1h")
    pipeline.await_committed({0: 1, 1: 0})
    pipeline.send([Record(good, partition=1)])
    pipeline.await_committed({0: 1, 1: 1})


def test_a_trickle_of_garbage_waits_together_and_not_in_turn(pipeline, registry):
    good = prefix(use(pipeline, registry, "avro", AVRO)) + b"\x02"
    gateway = pipeline.start("--registry", registry.url, "--registry-grace", "4s").ready()

    def trickle():
        for number in range(60):
            yield from [prefix(900_000 + number) + b"\x02", *[good] * 9]
            time.sleep(0.1)

    pipeline.send(trickle())
    # One after another, their waits would outlast this test's patience.
    gateway.await_metric("records_total", 600)
    assert (len(pipeline.forwarded()), pipeline.codes()) == (540, ["unknown_schema"] * 60)


@pytest.mark.parametrize("flags", [(), ("--mirror-subjects",)])
def test_an_edit_during_a_registry_outage_keeps_the_schemas_that_were_known(pipeline, registry, flags):
    good = prefix(use(pipeline, registry, "avro", AVRO)) + b"\x02"
    pipeline.send([good])
    gateway = pipeline.start("--registry", registry.url, *flags)
    gateway.await_metric("records_total", 1)
    with registry.failing("503"):
        pipeline.write(FIELDS[:1], {"version": "1.0.1"}, format="avro", framing="registry")
        gateway.await_event("reloaded")
        pipeline.send([good])
        gateway.until(lambda: gateway.metric("records_total") == 2 or gateway.events("paused"))
    assert gateway.events("paused") == []


def test_a_registered_schema_that_cannot_be_read_pauses(pipeline, registry):
    use(pipeline, registry, "json", {"type": "object"})
    broken = registry.register(f"{pipeline.raw}-value", {"$ref": "#/nothing"}, "json")
    pipeline.send([prefix(broken) + order(1)])
    pipeline.start("--registry", registry.url).await_metric("paused", 1, cause="schema")
    assert pipeline.dead_letters() == []


@pytest.mark.parametrize(("fault", "status", "words"), [(None, 2, "holds avro schemas"), ("503", 1, "503")])
def test_a_wrong_or_absent_registry_is_told_at_start(pipeline, registry, fault, status, words):
    use(pipeline, registry, "avro", AVRO)
    pipeline.write(FIELDS[:1], format="protobuf", framing="registry")
    registry.fault = fault
    assert words in pipeline.drain("--registry", registry.url, "--wait-at-start=0s", status=status).log


def test_a_gateway_that_starts_during_an_outage_waits_for_it_or_for_sigterm(pipeline, registry):
    good = prefix(use(pipeline, registry, "avro", AVRO)) + b"\x02"
    pipeline.send([good])
    with registry.failing("503"):
        waiting, stopped = (
            pipeline.start("--registry", registry.url, "--wait-at-start=forever") for _ in "ab"
        )
        assert "503" in waiting.await_event("waiting")["message"]
        assert (waiting.get("/healthz")[0], waiting.get("/readyz")[0]) == (200, 503)
        stopped.await_event("waiting")
        assert stopped.stop() == 0
    assert pipeline.forwarded(1) == [good]
