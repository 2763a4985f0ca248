"""Several types of event on one topic."""

import json

import pytest

import gateway
from gateway.contract.loading import parse_contract
from gateway.errors import ContractError
from gateway.validation.event_types import validator_for
from gateway.violations import Code, Violation
from tests.support.prometheus import History, traffic
from tests.support.streams import Partition, check, contract_text, field
from tests.support.topics import Record, unique
from tests.validation.harness import avro_bytes, prefix, record, source

QTY = field("qty", "integer", logicalTypeOptions={"minimum": 1})
KEY = field("id", primaryKey=True)


def typed(name, *fields, quality=(), topic="shop", **settings):
    block = {"topic": topic, "eventType": f"shop.{name}", **settings}
    custom = [{"property": "stream", "value": block}]
    return {"name": name, "customProperties": custom, "properties": list(fields), "quality": list(quality)}


def text_of(*objects, **top):
    return json.dumps(json.loads(contract_text(schema=list(objects), **top)), indent=1)


def shop(tmp_path, topic="shop", **settings):
    return parse_contract(
        text_of(typed("Placed", KEY, QTY, topic=topic, **settings), typed("Refunded", KEY, topic=topic)),
        tmp_path / "c.yaml",
    )


def rules(validator, value, headers=None):
    return [each.rule for each in validator.check(value, None, headers, None)]


AVRO = [record(f"shop.{name}", id="string", qty="int") for name in ("Placed", "Refunded", "Shipped")]
PROTO = "syntax = 'proto3'; package shop;" + "".join(
    f"message {n} {{ int32 qty = 1; }}" for n in ("Placed", "Refunded", "Shipped")
)
ROW, EVENT = {"id": "a", "qty": 0}, {"specversion": "1.0", "id": "1", "source": "/"}
NAMES = ["shop.Placed", "shop.Refunded", "shop.Shipped"]
# The settings, the registry's schemas, and a record with its headers for each of the three types.
WAYS = {
    "avro": (
        {"format": "avro"},
        [source("avro", each) for each in AVRO],
        lambda n: (prefix(n) + avro_bytes(AVRO[n], ROW), None),
    ),
    "a union": (
        {"format": "avro"},
        [source("avro", AVRO)],
        lambda n: (prefix(0) + bytes([2 * n]) + avro_bytes(AVRO[n], ROW), None),
    ),
    "protobuf": (
        {"format": "protobuf"},
        [source("protobuf", PROTO)],
        lambda n: (prefix(0) + bytes([2, 2 * n]), None),
    ),
    "a title": (
        {"framing": "registry"},
        [source("json", {"title": name}) for name in NAMES],
        lambda n: (prefix(n) + json.dumps(ROW).encode(), None),
    ),
    "a header": (
        {"eventTypeFrom": "header:t"},
        [],
        lambda n: (json.dumps(ROW).encode(), [("t", NAMES[n].encode())]),
    ),
    "a field": (
        {"eventTypeFrom": "field:meta.t"},
        [],
        lambda n: (json.dumps(ROW | {"meta": {"t": NAMES[n]}}).encode(), None),
    ),
    "cloudevents": (
        {"envelope": "cloudevents"},
        [],
        lambda n: (json.dumps(EVENT | {"type": NAMES[n], "data": ROW}).encode(), None),
    ),
    "an attribute": (
        {"envelope": "debezium", "eventTypeFrom": "field:envelope.source.table"},
        [],
        lambda n: (json.dumps({"op": "c", "after": ROW, "source": {"table": NAMES[n]}}).encode(), None),
    ),
}


@pytest.mark.parametrize(("others", "third"), [("reject", ["wrong_subject"]), ("forward", [])])
@pytest.mark.parametrize(("settings", "schemas", "event"), WAYS.values(), ids=WAYS)
def test_each_type_has_its_own_rules(tmp_path, settings, schemas, event, others, third):
    def lookup(number):
        return schemas[number] if number < len(schemas) else Violation.of_record(Code.UNKNOWN_SCHEMA, "")

    [stream] = shop(tmp_path, otherEvents=others, **settings).streams
    validator = validator_for(stream, values=lookup)
    assert [rules(validator, *event(n)) for n in range(3)] == [["shop.Placed/qty.range"], [], third]
    assert rules(validator, None) == []
    assert len(rules(validator, b"\xff")) == 1
    [violation] = validator.check(event(0)[0], None, event(0)[1], None)
    assert str(violation) == "range: qty: 0 is below the minimum 1 (in shop.Placed)"


def test_each_type_remembers_its_own_keys_across_a_restart(tmp_path):
    partition = Partition(shop(tmp_path, eventTypeFrom="field:t").streams[0])
    assert [partition.codes({"t": name, "id": "a"}) for name in NAMES[:2]] == [[], []]
    partition.commit()
    partition.restart()
    assert [partition.codes({"t": name, "id": "a"}) for name in NAMES[:2]] == [["duplicate"]] * 2


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([typed("A", format="avro", mode="warn"), typed("B", mode="enforce")], "mode differs from line"),
        (
            [typed("A", format="avro"), typed("B", eventType="shop.A")],
            '"A" has the eventType "shop.A" already',
        ),
        ([typed("A")], "set eventTypeFrom to header:NAME or field:PATH"),
        ([typed("A", eventTypeFrom="key")], "must be schema, header:NAME or field:PATH"),
        ([typed("A", eventType=None, otherEvents="forward")], "otherEvents needs an eventType"),
    ],
)
def test_a_contract_that_does_not_say_one_thing_is_refused(tmp_path, objects, cause):
    with pytest.raises(ContractError, match=cause):
        parse_contract(text_of(*objects), tmp_path / "c.yaml")


def test_files_the_api_explain_and_drill_know_the_types(cli, tmp_path):
    (path := tmp_path / "c.yaml").write_text(
        text_of(typed("Placed", QTY, eventTypeFrom="field:t"), typed("Refunded", KEY))
    )
    (records := tmp_path / "r.jsonl").write_text(
        "\n".join(json.dumps({"t": name, "id": "a", "qty": 0}) for name in NAMES[:2])
    )
    *rejected, _ = cli("validate", path, records, "--format", "json").json_lines
    assert [(each["record"], each["violations"][0]["rule"]) for each in rejected] == [
        (1, "shop.Placed/qty.range")
    ]
    assert (
        cli("validate", path, records, "--stream", "shop.Placed", "--format", "json").json_lines[-1][
            "summary"
        ]["rejected"]
        == 2
    )
    assert [gateway.load(path).validate({"t": name, "id": "a", "qty": 0}).ok for name in NAMES] == [
        False,
        True,
        False,
    ]
    assert gateway.load(path, stream="Refunded").validate({"id": "a"}).ok
    terms = {
        (each.get("event_type"), each["term"]) for each in cli("explain", path, "--format", "json").json_lines
    }
    assert {("shop.Placed", "qty.range"), ("shop.Refunded", "id.duplicate")} <= terms
    assert "shop.Placed/qty.range" in cli("explain", path).out
    assert "send a record whose qty is" in cli("drill", path, "--stream", "Placed").out


def test_audit_reads_one_type(cli, kafka, tmp_path):
    kafka.create(topic := unique("shop"))
    objects = (typed(name, KEY, topic=topic, eventTypeFrom="header:t") for name in ("Placed", "Refunded"))
    (path := tmp_path / "c.yaml").write_text(text_of(*objects))
    kafka.produce(topic, [Record(b'{"id": "a"}', headers=[("t", NAMES[n].encode())]) for n in (0, 1, 1)])
    assert [cli("audit", path, "-b", kafka.address, "--stream", name).status for name in NAMES[:2]] == [
        0,
        100,
    ]
    assert (
        "choose one with --stream: shop.Placed, shop.Refunded" in cli("audit", path, "-b", kafka.address).err
    )


def test_an_alert_names_the_type_whose_guarantee_is_broken(tmp_path):
    median = check("median", check="quantile", field="qty", q=0.5, baseline=10, band="25%")
    rows = {"metric": "rowCount", "mustBeGreaterThan": 0}
    objects = (
        typed("Placed", QTY, quality=[median], eventTypeFrom="field:t"),
        typed("Refunded", QTY, quality=[median, rows]),
    )
    contract = parse_contract(text_of(*objects), tmp_path / "c.yaml")

    def sent(*quantities):
        return traffic(
            contract, [{"t": name, "qty": qty} for name, qty in zip(NAMES, quantities, strict=False)] * 120
        )

    def firing(*alerts):
        query = 'group by (alertname, event_type) (ALERTS{alertstate="firing"})'
        history.gives(query, *(({"alertname": name, "event_type": named}, 1) for name, named in alerts))

    history = History(contract).run(120, sent(10, 10)).never_fired()
    history.run(90, sent(10, 1000))
    firing(("ContractQuantileDrift", "shop.Refunded"))
    history.run(120, sent(0, 10))
    firing(("ContractViolationRate", "shop.Placed"))
    history.run(8 * 60, sent(10))
    firing(("ContractVolume", "shop.Refunded"), ("ContractErrorBudgetSpent", "shop.Refunded"))
    history.verify(tmp_path)
