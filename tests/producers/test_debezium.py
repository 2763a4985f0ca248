"""PostgreSQL, Kafka Connect and Debezium in front of the gateway, with the JSON converter's defaults."""

import json
from decimal import Decimal
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from tests.producers.recipes import broken_rules, recipe, relay
from tests.producers.servers import debezium, postgres
from tests.support.streams import contract_text, field
from tests.support.topics import eventually, unique

pytestmark = [pytest.mark.kafka, pytest.mark.timeout(600)]

# Too large and too random for PostgreSQL to keep in the row, so an update that leaves it has a placeholder.
LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"
TABLES = """
CREATE TABLE orders (
    id bigint PRIMARY KEY, qty int NOT NULL, total numeric(12,2) NOT NULL DEFAULT 19.99,
    rate numeric DEFAULT 0.125, hundreds numeric(5,-2) DEFAULT 1200, weight double precision DEFAULT 1.5,
    local_at timestamp DEFAULT '2026-03-02 12:00:00.123456',
    short_at timestamp(3) DEFAULT '2026-03-02 12:00:00.123',
    placed_at timestamptz NOT NULL DEFAULT '2026-03-02 14:00:00+02', due date DEFAULT '2026-03-09',
    cutoff time DEFAULT '17:30:00', attrs jsonb NOT NULL DEFAULT '{"channel": "web"}',
    ref uuid NOT NULL DEFAULT gen_random_uuid(), blob bytea DEFAULT '\\x00ff', tags text[] DEFAULT '{a,b}',
    note text NOT NULL DEFAULT 'none');
CREATE TABLE stock (id int PRIMARY KEY, qty int NOT NULL, price numeric(8,2));
ALTER TABLE stock REPLICA IDENTITY FULL;
CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload jsonb);
CREATE PUBLICATION dbz_publication FOR ALL TABLES;
INSERT INTO orders (id, qty) VALUES (1, 1), (2, 0), (3, 3);
INSERT INTO stock VALUES (1, 5, 2.50);
"""
CHANGES = f"""
INSERT INTO orders (id, qty) SELECT n, n % 5 FROM generate_series(4, 15) n;
INSERT INTO orders (id, qty, rate, weight, local_at, placed_at, due, cutoff)
    VALUES (16, 1, 'NaN', 'NaN', 'infinity', 'infinity', 'infinity', '24:00:00');
INSERT INTO orders (id, qty, weight, local_at, placed_at, blob, tags, total, rate, due, cutoff, hundreds)
    VALUES (17, 1, '-Infinity', '-infinity', '-infinity', NULL, '{{NULL,c}}', -5, NULL, NULL, NULL, NULL);
INSERT INTO orders (id, qty, note, attrs, blob, tags)
    VALUES (18, 1, {LARGE}, jsonb_build_object('channel', {LARGE}), {LARGE}::bytea, ARRAY[{LARGE}]);
UPDATE orders SET qty = 2 WHERE id IN (1, 18);
DELETE FROM orders WHERE id IN (3, 4);
INSERT INTO stock VALUES (2, 1, -0.01);
UPDATE stock SET qty = 6 WHERE id = 1;
UPDATE stock SET qty = 4 WHERE id = 1;
DELETE FROM stock WHERE id = 2;
TRUNCATE stock;
INSERT INTO outbox SELECT gen_random_uuid(), 'order', 'o', 'Placed', jsonb_build_object('qty', n)
    FROM generate_series(0, 1) n;
"""
LAST = 99
UNWRAP = {"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState"}
CONNECTORS = {
    "plain": {"skipped.operations": "none", "table.include.list": "public.orders,public.stock"},
    "flat": UNWRAP,
    "rewritten": UNWRAP | {"transforms.unwrap.delete.tombstone.handling.mode": "rewrite"},
    "iso": {
        "time.precision.mode": "isostring",
        "decimal.handling.mode": "double",
        "binary.handling.mode": "hex",
    },
    "parts": {"time.precision.mode": "structured", "binary.handling.mode": "base64"},
    "connect": {"time.precision.mode": "connect", "decimal.handling.mode": "string"}
    | {"datatype.propagate.source.type": ".*NUMERIC"},
    "nanos": {"time.precision.mode": "nanoseconds", "binary.handling.mode": "base64-url-safe"},
}


@pytest.fixture(scope="module")
def captured(kafka, tmp_path_factory):
    """The raw topics of one history of the tables, and what the table held before and after its truncate."""
    shop = unique("shop")
    orders = {name: f"{shop}-{name}.public.orders" for name in CONNECTORS}
    stock, outbox = f"{shop}-plain.public.stock", f"{shop}.event.order"
    kafka.create(*orders.values(), stock, outbox)
    connectors = {
        f"{shop}-{name}": {"table.include.list": "public.orders"} | own for name, own in CONNECTORS.items()
    }
    connectors[f"{shop}-outbox"] = {
        "table.include.list": "public.outbox",
        "transforms": "route",
        "transforms.route.type": "io.debezium.transforms.outbox.EventRouter",
        "transforms.route.route.topic.replacement": f"{shop}.event.${{routedByValue}}",
    }
    with postgres() as database:

        def table():
            return {int(id): int(qty) for id, qty in database.run("SELECT id, qty FROM orders")}

        database.run(TABLES)
        with debezium(tmp_path_factory.mktemp("connect"), kafka, database, connectors):
            database.run(CHANGES)
            before = table()
            database.run(f"TRUNCATE orders; INSERT INTO orders (id, qty) VALUES ({LAST}, 1);")
            for topic in orders.values():
                eventually(lambda t=topic: LAST in map(key_of, kafka.read(t)), f"the last row in {topic}")
            kafka.read(outbox, 2)
            return SimpleNamespace(orders=orders, stock=stock, outbox=outbox, before=before, after=table())


def key_of(record):
    return record.key and json.loads(record.key)["payload"]["id"]


def payload_of(record):
    return record.value and json.loads(record.value)["payload"]


def rebuilt(records):
    """Each row's quantity, as a sink would have it."""
    table = {}
    for record in records:
        payload = payload_of(record) or {}
        row = payload.get("after") if "op" in payload else payload
        if payload.get("op") == "t":
            table.clear()
        elif row and row.get("__deleted") != "true":
            table[key_of(record)] = row["qty"]
        else:
            table.pop(key_of(record), None)
    return table


@pytest.mark.parametrize("name", CONNECTORS)
def test_with_inits_contract_and_one_rule_just_the_rows_that_break_it_are_rejected(
    cli, kafka, captured, tmp_path, name
):
    raw, topic, path = captured.orders[name], unique("orders"), tmp_path / "orders.odcs.yaml"
    made = cli("init", "--topic", raw, "-b", kafka.address, "--name", topic, "-o", path)
    assert made.status == 0, made.err
    contract = YAML().load(path)
    settings = contract["schema"][0]["customProperties"][0]["value"]
    assert settings["envelope"] == ("debezium-flat" if "transforms" in CONNECTORS[name] else "debezium")
    properties = {each["name"]: each for each in contract["schema"][0]["properties"]}
    kinds = {"total": "number", "rate": "number", "local_at": "timestamp", "placed_at": "timestamp"}
    kinds |= {"due": "date", "cutoff": "time", "attrs": "object", "tags": "array", "ref": "string"}
    assert {name: properties[name].get("logicalType") for name in kinds} == kinds
    settings["mode"], properties["qty"]["logicalTypeOptions"] = "enforce", {"minimum": 1}
    YAML().dump(contract, path)

    relay(kafka, tmp_path, path)

    assert [letter.header("__contract.reason") for letter in kafka.read(f"{topic}.dlq")] == [
        "range: qty: 0 is below the minimum 1"
    ] * 4
    assert list(map(key_of, kafka.read(f"{topic}.dlq"))) == [2, 5, 10, 15]
    clean = kafka.read(topic)
    assert len(clean) == len(kafka.read(raw)) - 4
    good = {id: qty for id, qty in captured.before.items() if qty}
    # Only the first connector is told to send truncates.
    assert rebuilt(clean) == (captured.after if name == "plain" else good | captured.after)
    assert name != "plain" or rebuilt(clean[:-2]) == good


@pytest.mark.parametrize("name", CONNECTORS)
def test_each_mode_gives_rules_and_sql_the_same_values(cli, kafka, captured, tmp_path, name):
    exact = {
        "total": ("number", 19.99),
        "rate": ("number", 0.125),
        "hundreds": ("number", 1200),
        "short_at": ("timestamp", "2026-03-02T12:00:00.123Z"),
        "placed_at": ("timestamp", "2026-03-02T12:00:00Z"),
        "due": ("date", "2026-03-09"),
        "cutoff": ("time", "17:30:00"),
    }
    fields = [
        field(n, kind, logicalTypeOptions={"minimum": v, "maximum": v}) for n, (kind, v) in exact.items()
    ]
    fields.append(field("attrs", "object", properties=[field("channel", required=True)]))
    query = {
        "check": "noRows",
        "query": "SELECT total, short_at::text, attrs.channel FROM {object} WHERE id = 6",
    }
    settings = {"envelope": "debezium-flat" if "transforms" in CONNECTORS[name] else "debezium"}
    rule = {"id": "six", "type": "custom", "engine": "gateway", "implementation": query}
    (path := tmp_path / "c.yaml").write_text(
        contract_text(field("id", "integer"), *fields, settings=settings, quality=[rule])
    )
    records = [each for each in kafka.read(captured.orders[name]) if each.value]
    (file := tmp_path / "r.jsonl").write_bytes(b"\n".join(each.value for each in records))

    *rejected, _ = cli("validate", path, file, "--format", "json").json_lines
    found = {
        key_of(records[each["record"] - 1]): {v["field"] for v in each["violations"]} for each in rejected
    }
    # Debezium itself makes a null of a decimal's NaN, and in parts of a time of 24:00.
    odd = {"iso": {"rate", "cutoff"}, "connect": {"rate", "cutoff"}, "parts": set()}.get(name, {"cutoff"})
    assert found == {16: {"placed_at", "due", *odd}, 17: {"total", "placed_at"}}

    audited = cli("audit", path, "--file", file, "--format", "json").out.splitlines()
    rules = {each.get("rule"): each for each in (json.loads(line, parse_float=Decimal) for line in audited)}
    [[total, moment, channel]] = rules["six"]["rows"]
    assert (total, moment[:23], channel) == (Decimal("19.99"), "2026-03-02 12:00:00.123", "web")
    # SQL's decimals have no NaN, and this one's bounds say that it is no good value.
    assert rules.get("readable", {}).get("offending", 0) == ("rate" in odd)


def test_the_recipes_hold(kafka, captured, tmp_path):
    stock, orders = unique("stock"), unique("orders")
    texts = {
        stock: recipe("debezium")
        .replace("shop.public.stock", captured.stock)
        .replace("name: stock", f"name: {stock}"),
        orders: recipe("outbox")
        .replace("outbox.event.order", captured.outbox)
        .replace("name: orders", f"name: {orders}"),
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.yaml").write_text(text)
    kafka.produce(captured.outbox, kafka.read(captured.outbox)[-1:])  # As after a connector's restart.

    relay(kafka, tmp_path, *tmp_path.glob("*.yaml"))

    assert broken_rules(kafka, stock) == [["price.range"], ["never_falls"], ["no_truncate"]]
    assert [(payload_of(each) or {}).get("op") for each in kafka.read(stock)] == ["r", "u", "d", None]
    assert broken_rules(kafka, orders) == [["qty.range"], ["once"]]
    assert list(map(payload_of, kafka.read(orders))) == ['{"qty": 1}']
