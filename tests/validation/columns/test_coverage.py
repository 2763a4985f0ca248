"""What passes by column. Agreeing with the validator is not enough: asking about everything would agree."""

import json
import math
import subprocess
import sys
import zlib
from decimal import Decimal
from itertools import islice
from uuid import UUID

import pytest

from benchmarks import orders, public_schemas
from gateway.contract.loading import load_contract, parse_contract
from gateway.formats.avro.fingerprints import fingerprint_of
from gateway.formats.rule_set import RegistryRule, RuleSet
from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from gateway.guarantees.tally import Tally
from gateway.validation.batches import LEAST_RECORDS, Screener
from gateway.validation.event_types import validator_for
from gateway.validation.inspection import column_use
from tests.support.environment import ROOT, corpus
from tests.support.streams import contract_text, replay_headers
from tests.validation.columns.cases import validator_of
from tests.validation.columns.comparing import NOW, Comparison, batch_of
from tests.validation.harness import Gate, avro_bytes, field, prefix, record, source, summary

POSITIVE = [field("n", "integer", {"minimum": 1})]
COUNTED = record(n="int")
ID = UUID(int=7)


def warm(validator, batch):
    """The first batch meets the writers. Gives the comparison after the second, and its verdicts."""
    comparison = Comparison(validator)
    comparison(batch)
    return comparison, list(map(summary, comparison(batch)))


@pytest.mark.parametrize("format", [Format.AVRO, Format.PROTOBUF])
def test_the_benchmarks_orders_need_no_python(format, tmp_path):
    file = orders.write_schema(tmp_path, format)
    text = orders.contract("orders", "orders.raw", format, file, unique=True, guarantees=True)
    (stream,) = parse_contract(text.replace('"registry"', '"none"').replace('"1d"', '"9999d"'), file).streams
    comparison = Comparison(validator_for(stream))
    comparison([value for _, value in islice(orders.payloads(file, format, b"", 0), 50)])
    assert all(comparison.by_column)
    assert column_use(stream, comparison.validator.limits).by_record == ()


@pytest.mark.parametrize("title", public_schemas.SCHEMAS)
def test_schemas_that_others_wrote_pass_by_column(title, tmp_path):
    name, format = public_schemas.SCHEMAS[title]
    file = corpus("realworld") / name
    public_schemas.write_contract(tmp_path / "c.yaml", "events", "events.raw", file)
    (stream,) = load_contract(tmp_path / "c.yaml").streams
    comparison = Comparison(validator_for(stream.model_copy(update={"framing": "none"})))
    comparison([value for _, value in islice(public_schemas.payloads(file, format, b""), 50)])
    assert all(comparison.by_column)


@pytest.mark.parametrize(
    ("settings", "frame", "headers"),
    [
        ({}, lambda payload: prefix() + payload, None),
        ({"framing": "apicurio"}, lambda payload: b"\0" + (1).to_bytes(8) + payload, None),
        ({"framing": "apicurio"}, bytes, [("apicurio.value.globalId", (1).to_bytes(8))]),
        ({"framing": "glue"}, lambda payload: b"\3\0" + ID.bytes + payload, None),
        ({"framing": "glue"}, lambda payload: b"\3\5" + ID.bytes + zlib.compress(payload), None),
    ],
)
def test_each_framing_with_a_registry(settings, frame, headers):
    more = {"apicurioId": "global", "apicurioIdBytes": 8} if "apicurio" in settings.values() else {}
    gate = Gate("avro", COUNTED, properties=POSITIVE, **settings, **more)
    validator = validator_for(gate.stream, values=lambda _: gate.sources[1])
    values = [frame(b"\2"), frame(b"\0"), b"garbage", None, frame(b"\4")]
    comparison, verdicts = warm(validator, batch_of(values, headers=[headers] * 5))
    assert comparison.by_column == [True, False, False, False, True]
    assert verdicts[1] == ["range n"]


def test_single_object_framing(tmp_path):
    (tmp_path / "a.avsc").write_text(json.dumps(COUNTED))
    gate = Gate("avro", properties=POSITIVE, folder=tmp_path, framing="single-object", schemaFile="a.avsc")
    header = b"\xc3\1" + fingerprint_of(read_schema_file(tmp_path / "a.avsc", Format.AVRO).type)
    comparison, _ = warm(gate.validator, batch_of([header + b"\2", header + b"\0"]))
    assert comparison.by_column == [True, False]


def test_two_writers_in_one_batch_share_their_keys():
    properties = [field("n", "integer", primaryKey=True)]
    gate = Gate("avro", COUNTED, record(pad="string", n="long"), properties=properties)
    comparison = Comparison(gate.validator)
    comparison([gate.encode({"n": 0}), gate.encode({"pad": "", "n": 1}, 2)])
    numbers = [(2, 2), (3, 1), (2, 1), (4, 2), (0, 2), (5, 1)]
    verdicts = comparison([gate.encode({"pad": "x", "n": n}, writer) for n, writer in numbers])
    assert comparison.by_column == [True, True, False, True, False, True]
    assert list(map(summary, verdicts)) == [[], [], ["duplicate n"], [], ["duplicate n"], []]


def test_a_replay_a_record_without_a_time_and_a_bad_key_go_to_the_validator():
    gate = Gate("avro", COUNTED, properties=POSITIVE, keySubjects=["events.raw-key"])
    good = gate.encode({"n": 1})
    batch = batch_of(
        [good] * 5,
        keys=[good, None, good, good, good + b"\0"],
        headers=[[("trace", b"1")], None, replay_headers(NOW), None, None],
        timestamps=[NOW, NOW, NOW, -1, NOW],
    )
    comparison, verdicts = warm(gate.validator, batch)
    assert comparison.by_column == [True, True, False, False, False]
    assert verdicts[4] == ["malformed kafka.key"]


def test_a_rule_that_the_columns_cannot_do_runs_alone_for_each_record():
    schema = record(skipped="string", at="string", n="int")
    properties = [*POSITIVE, field("at", "timestamp")]
    rule = {"id": "office_hours", "type": "custom", "engine": "cel", "implementation": "at.getHours() > 8"}
    validator = validator_of("avro", schema, properties, [rule])
    rows = [
        ("2030-01-01T09:00:00Z", 1),
        ("2030-01-01T03:00:00Z", 1),
        ("noon", 1),
        ("2030-01-01T09:00:00Z", 0),
    ]
    comparison, verdicts = warm(
        validator, [avro_bytes(schema, {"skipped": "x", "at": at, "n": n}) for at, n in rows]
    )
    assert comparison.by_column == [True, False, False, False]
    assert verdicts[1:] == [["expression"], ["type at"], ["range n"]]
    checker = validator.value_validators.column_checker(validator.resolver.own_writer)
    assert [rule.name for rule in checker.by_record.rules] == ["office_hours"]
    assert "Read at" in (code := checker.leftovers.passes.__doc__)
    assert "Read skipped" not in code
    assert "Read n" not in code


def test_the_conditions_of_a_rule_set_still_run():
    rule = RegistryRule("small", kind="CONDITION", type="CEL", expr="message.n < 3")
    written = source("avro", COUNTED, rule_set=RuleSet((rule,)))
    gate = Gate("avro", written, registryRules="enforce")
    comparison, verdicts = warm(gate.validator, [prefix() + b"\2", prefix() + b"\x08"])
    assert (comparison.by_column, verdicts) == ([True, False], [[], ["expression"]])


def test_buf_validate_options_still_run():
    schema = """syntax = "proto3"; import "buf/validate/validate.proto";
        message A { int32 n = 1 [(buf.validate.field).int32.lt = 3]; }"""
    comparison, verdicts = warm(validator_of("protobuf", schema), [b"\x08\1", b"\x08\4"])
    assert (comparison.by_column, verdicts) == ([True, False], [[], ["expression n"]])


def test_debeziums_envelope_with_rules_on_the_row_and_on_the_envelope():
    money = {"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 2}
    row = record("Value", n="int", price=money, notes="string")
    schema = record(
        before=["null", row], after=["null", "Value"], source=record("Source", lsn="long"), op="string"
    )
    rules = [
        {"type": "custom", "engine": "cel", "implementation": text}
        for text in ("envelope.op != 't'", "envelope.before == null || price >= envelope.before.price")
    ]
    share = {"check": "share", "field": "notes", "value": "x", "between": [0, 0.5]}
    rules.append({"type": "custom", "engine": "gateway", "implementation": share})
    properties = [*POSITIVE, field("price", "number"), field("notes", "string")]
    validator = validator_of("avro", schema, properties, rules, {"envelope": "debezium"})

    def change(op, before, after, notes="x"):
        rows = (price and {"n": 1, "price": Decimal(price), "notes": notes} for price in (before, after))
        return avro_bytes(schema, dict(zip(("before", "after"), rows, strict=True), source={"lsn": 1}, op=op))

    changes = [("c", None, 5), ("u", 5, 6), ("u", 6, 5), ("d", 5, None), ("t", None, None)]
    changes.append(("u", 5, 6, "__debezium_unavailable_value"))
    comparison, verdicts = warm(validator, [change(*each) for each in changes])
    assert comparison.by_column == [True, True, False, False, False, False]
    assert verdicts == [[], [], ["expression"], [], ["expression"], []]
    assert validator.value_validators.column_checker(validator.resolver.own_writer).leftovers is None


def test_an_envelope_in_markers_or_headers_is_still_opened():
    schema = record(n="int", __deleted="string")
    flat = validator_of("avro", schema, POSITIVE, settings={"envelope": "debezium-flat"})
    rows = [avro_bytes(schema, {"n": 1, "__deleted": deleted}) for deleted in ("false", "true")]
    assert warm(flat, rows)[0].by_column == [True, False]

    events = validator_of("avro", COUNTED, POSITIVE, settings={"envelope": "cloudevents"})
    headers = [(f"ce_{name}", b"1.0") for name in ("specversion", "id", "source", "type")]
    comparison, verdicts = warm(events, batch_of([b"\2"] * 2, headers=[headers, headers[:2]]))
    assert (comparison.by_column, verdicts) == ([True, False], [[], ["framing"]])


@pytest.mark.parametrize("type_from", ["schema", "header:type"])
def test_each_type_of_event_has_its_own_rules(type_from):
    written = json.loads(contract_text())
    written["servers"] = [{"server": "test", "type": "kafka", "host": "127.0.0.1:1", "format": "avro"}]
    settings = {"topic": "sales", "eventTypeFrom": type_from, "subjects": ["sales.raw-value"]}
    written["schema"] = [
        {
            "name": name,
            "properties": [field("n", "integer", bound)],
            "customProperties": [{"property": "stream", "value": settings | {"eventType": name}}],
        }
        for name, bound in (("Up", {"minimum": 1}), ("Down", {"maximum": -1}))
    ]
    (stream,) = parse_contract(json.dumps(written), ROOT / "sales.odcs.yaml").streams
    names = {1: "Up", 2: "Down", 3: "Other"}
    validator = validator_for(stream, values=lambda number: source("avro", record(names[number], n="int")))
    events = [(1, b"\2"), (2, b"\2"), (2, b"\1"), (3, b"\2")]
    headers = [[("type", names[number].encode())] for number, _ in events]
    comparison, verdicts = warm(
        validator, batch_of([prefix(n) + data for n, data in events], headers=headers)
    )
    assert comparison.by_column == [True, False, True, False]
    assert verdicts == [[], ["range n"], [], ["wrong_subject"]]


def test_small_batches_and_those_after_a_failing_one_go_straight_to_the_validator():
    validator = validator_of("avro", COUNTED, POSITIVE)
    screener, tally = Screener(validator), Tally(validator.stream)

    def screened(value, size=LEAST_RECORDS):
        if screening := screener.screen([batch_of([value] * size)], tally, has_key_state=False):
            screener.learn(size - len(list(screening.to_ask(0, None, math.inf))), size)
        return screening is not None

    assert [screened(b"\2", LEAST_RECORDS - 1), screened(b"\2"), screened(b"\2")] == [False, True, True]
    assert sum(screened(b"\0") for _ in range(200)) < 12
    assert all([screened(b"\2") for _ in range(40)][33:])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(("command", "loads"), [("lint", False), ("alerts", False), ("explain", True)])
def test_numpy_is_loaded_only_where_it_is_used_and_starts_no_threads(command, loads):
    script = """import atexit, os, sys
from gateway.cli.app import main
atexit.register(lambda: print("numpy" in sys.modules, len(os.listdir("/proc/self/task"))))
main()"""
    done = subprocess.run(
        [sys.executable, "-c", script, command, ROOT / "contracts"], capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == f"{loads} 1"
