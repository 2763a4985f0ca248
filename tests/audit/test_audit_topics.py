import io
import json
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
from confluent_kafka import TopicPartition

from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from tests.support.registries import prefix
from tests.support.streams import HOUR, contract_text, field
from tests.support.topics import PATIENCE, Record, unique

NOW = int(time.time() * 1000)


def sale(hours_ago, partition=0, **fields):
    return Record(json.dumps(fields).encode(), timestamp=NOW - hours_ago * HOUR, partition=partition)


def moment(hours_ago):
    return datetime.fromtimestamp(NOW // 1000 - hours_ago * 3600, UTC).isoformat()


def test_a_key_in_two_partitions_is_found_within_the_window_asked_for(audit, write, kafka):
    kafka.create(topic := unique("sales"), partitions=3)
    early, late = [sale(60, id="old"), sale(40, id="reused")], [sale(1, 1, id="old"), sale(1, 2, id="twice")]
    inside = [
        sale(5, id="twice"),
        sale(4, 1, id="twice"),
        sale(3, 1, id="reused"),
        Record(None, b"k", None, NOW - 3 * HOUR),
    ]
    kafka.produce(topic, early + inside + late)
    write(field("id", primaryKey=True), topic=topic, queries={"from": "SELECT $since < $until"})
    done = audit("-b", kafka.address, "--since", moment(50), "--until", moment(2))
    assert (done.status, done.summary["records"], done.summary["history_complete"]) == (100, 4, True)
    assert done.rules["id.duplicate"]["rows"] == [["twice", "partition 1 offset 0", "partition 0 offset 2"]]
    assert done.rules["from"]["rows"] == [[True]]


def test_less_history_than_was_asked_for_is_said(audit, write, kafka):
    kafka.create(topic := unique("sales"), partitions=2)
    kafka.produce(topic, [sale(30, 0), sale(30, 1), sale(5, 1)])
    write(field("id"), topic=topic)
    young = audit("-b", kafka.address, "--since", "2d")
    assert f"its first record is from {moment(30)[:19]}Z" in young.err
    for deletion in kafka.admin.delete_records([TopicPartition(topic, 1, 1)]).values():
        deletion.result(PATIENCE)
    cut = audit("-b", kafka.address, "--since", "1d", "--metrics-file", "audit.prom")
    assert (cut.status, cut.summary["history_complete"]) == (0, False)
    assert f"partition 1 have been deleted, and its oldest is from {moment(5)[:19]}Z" in cut.err
    assert f'history_complete{{contract="sales",topic="{topic}"}} 0.0' in Path("audit.prom").read_text()


def test_each_avro_writer_is_read_as_the_contract_s_schema(audit, write, kafka, registry):
    def schema(name, scale, *others, **more):
        money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": scale}
        return {"type": "record", "name": "Sale", "fields": [{"name": name, "type": money, **more}, *others]}

    def written(writer, **record):
        fastavro.schemaless_writer(payload := io.BytesIO(), writer, record)
        return prefix(registry.register(f"{topic}.raw-value", writer)) + payload.getvalue()

    kafka.create(topic := unique("sales"))
    old = schema("sum", 3)
    new = schema("total", 2, {"name": "shop", "type": "string", "default": "web"}, aliases=["sum"])
    values = [written(old, sum=Decimal("1.005")), written(new, total=Decimal("2.50"), shop="app")]
    kafka.produce(topic, [*values, b"junk", prefix(999_999) + b"x"])
    Path("sale.avsc").write_text(json.dumps(new))
    write(topic=topic, settings={"schemaFile": "sale.avsc"}, queries={"all": "FROM {object} ORDER BY 1"})
    done = audit("-b", kafka.address, "--registry", registry.url)
    assert done.rules["all"]["rows"] == [[Decimal("1.005"), "web"], [Decimal("2.5"), "app"]]
    assert [row[0] for row in done.rules["readable"]["rows"]] == [
        "partition 0 offset 2",
        "partition 0 offset 3",
    ]
    with registry.failing("503"):
        outage = audit("-b", kafka.address, "--registry", registry.url)
    assert (outage.status, outage.out) == (1, "")


def test_another_contract_s_topic_is_read_whole_as_a_table(audit, write, kafka, registry):
    kafka.create(sales := unique("sales"), shops := unique("shops"))
    proto = 'syntax = "proto3"; message Shop { string code = 1; }'
    Path("shop.proto").write_text(proto)
    before_renaming = prefix(registry.register(f"{shops}.raw-value", proto.replace("code", "c"), "protobuf"))
    payload = read_schema_file(Path("shop.proto"), Format.PROTOBUF).encode({"code": "oslo"})
    kafka.produce(shops, [Record(before_renaming + b"\0" + payload, timestamp=NOW - 100 * HOUR)])
    kafka.produce(sales, [sale(1, shop="oslo"), sale(1, shop="rome")])
    Path("shops.yaml").write_text(contract_text(topic=shops, settings={"schemaFile": "shop.proto"}))
    write(field("shop", relationships=[{"to": "shops.code"}]), topic=sales)
    done = audit(
        "-b", kafka.address, "--registry", registry.url, "--since", "1d", "--table", "shops=shops.yaml"
    )
    assert done.rules["shop.relationship"]["rows"] == [["rome", "partition 0 offset 1"]]


def test_a_related_stream_of_the_same_contract_needs_no_flag(audit, kafka):
    kafka.create(sales := unique("sales"), shops := unique("shops"))
    kafka.produce(shops, [sale(1, code="oslo")])
    kafka.produce(sales, [sale(1, shop="oslo"), sale(1, shop="rome")])
    objects = [
        {
            "name": "sales",
            "physicalName": sales,
            "properties": [field("shop", relationships=[{"to": "shops.code"}])],
        },
        {"name": "shops", "physicalName": shops, "properties": [field("code")]},
    ]
    Path("contract.yaml").write_text(contract_text(schema=objects))
    assert audit("-b", kafka.address, "--stream", "sales").rules["shop.relationship"]["offending"] == 1
