"""A registry's `ruleSet`, beside the executors of Confluent's Python client."""

import json
import subprocess
import sys
from base64 import b64encode
from contextlib import closing, suppress
from datetime import UTC, datetime
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from random import Random

import pytest
from celpy.celtypes import StringType
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.schema_registry.rule_registry import RuleRegistry
from confluent_kafka.schema_registry.rules.cel import extra_func
from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor
from confluent_kafka.schema_registry.rules.cel.cel_field_executor import CelFieldExecutor
from confluent_kafka.serialization import MessageField, SerializationContext, SerializationError
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from gateway.cel.string_tests import STRING_TESTS
from gateway.contract.loading import parse_contract
from gateway.registry.catalog import Catalog
from gateway.registry.factory import connect
from gateway.validation.validator import Validator
from tests.support.pipeline import KEYED_FIELDS
from tests.support.registries import prefix
from tests.support.topics import unique
from tests.validation.harness import avro_bytes, contract_text, record, summary

NOW = 1_772_452_800_000


def tagged(schema, **tags):
    for each in schema["fields"]:
        each |= {"confluent:tags": tags[each["name"]]} if each["name"] in tags else {}
    return schema


AVRO = tagged(
    record(
        "shop.Order",
        id="string",
        qty="int",
        price="double",
        email=["null", "string"],
        state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]},
        home=["null", tagged(record("Address", zip="string", host="string"), zip=["PII"])],
        lines={"type": "array", "items": record("Line", sku="string", count="long")},
        notes={"type": "array", "items": "string"},
        at={"type": "long", "logicalType": "timestamp-millis"},
        day={"type": "int", "logicalType": "date"},
        total={"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 2},
        either=["int", "string"],
    ),
    email=["PII", "MAIL"],
    notes=["PII"],
)
PROTO = """syntax = "proto3";
package shop;
import "confluent/meta.proto";
import "google/protobuf/timestamp.proto";
message Order {
  string id = 1;
  int32 qty = 2;
  double price = 3;
  optional string email = 4 [(confluent.field_meta) = {tags: ["PII", "MAIL"]}];
  State state = 5;
  Address home = 6;
  repeated Line lines = 7;
  repeated string notes = 8 [(confluent.field_meta).tags = "PII"];
  google.protobuf.Timestamp at = 9;
}
enum State { NEW = 0; PAID = 1; }
message Address { string zip = 1 [(confluent.field_meta).tags = "PII"]; string host = 2; }
message Line { string sku = 1; int64 count = 2; }
"""


def json_object(**properties):
    return {
        "type": "object",
        "properties": {k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()},
    }


PII = {"type": "string", "confluent:tags": ["PII"]}
JSON = json_object(
    id="string",
    qty="integer",
    price="number",
    email={"type": ["string", "null"], "confluent:tags": ["PII", "MAIL"]},
    state={"type": "string", "enum": ["NEW", "PAID"]},
    home=json_object(zip=PII, host="string"),
    lines={"type": "array", "items": json_object(sku="string", count="integer")},
    notes={"type": "array", "items": {"type": "string"}, "confluent:tags": ["PII"]},
)
SCHEMAS = {"avro": json.dumps(AVRO), "protobuf": PROTO, "json": json.dumps(JSON)}
METADATA = {"tags": {"**.sku": ["CODE"]}}


def rule(expr, name="r", **more):
    kind = "CEL_FIELD" if "value" in expr else "CEL"
    return {"name": name, "kind": "CONDITION", "mode": "WRITE", "type": kind, "expr": expr, **more}


EVERYWHERE = [
    rule("message.qty > 0 && message.qty % 2 == 1"),
    rule("message.price * 3.0 <= 0.3"),
    rule("message.qty > 2 ; size(message.id) == 3"),
    rule("message.id.isUuid() || message.id.matches('^a')"),
    rule("message.home.zip.startsWith('1')"),
    rule("message.home.host.isHostname() || message.home.host.isIpv6()"),
    rule("has(message.email) && has(message.home) && message.qty != 1"),
    rule("message.lines.all(l, l.count < 4) && !('x' in message.notes)"),
    rule("10 / message.qty > 2"),
    rule("value.isEmail()", tags=["MAIL"]),
    rule("size(value) > 3", tags=["PII", "OTHER"]),
    rule("value != 'x'", tags=["CODE"]),
    rule("name == 'count' ; value < message.sku.size() + 2"),
    rule("typeName == 'STRING' && !('PII' in tags) ; size(value) > 1 && value != 'PAID'"),
    rule("name != 'at' && (typeName == 'INT' || typeName == 'LONG') ; value >= 1"),
    rule("fullName.endsWith('.host') ; value.isIpv4()"),
    rule("message.qty > 0", mode="WRITEREAD", onFailure="ERROR,NONE"),
]
CASES = [(format, each) for format in SCHEMAS for each in EVERYWHERE] + [
    ("avro", rule("message.state == 'PAID' || message.day > 20001")),
    ("avro", rule("message.at > timestamp('2026-01-02T00:00:00Z')")),
    ("avro", rule("decimals.le(decimals.add(message.total, message.total), decimal('3.00'))")),
    ("avro", rule("name == 'either' && typeName == 'INT' ; value > 0")),
    ("avro", rule("message.email == null || message.email.contains('@')")),
    ("protobuf", rule("message.state == 1")),
    ("protobuf", rule("has(message.qty) && has(message.lines)")),
    ("protobuf", rule("message.at > timestamp('2026-01-02T00:00:00Z')")),
    ("json", rule("message.state == 'PAID'")),
]


def generated(format, count=40):
    chance = Random(16)
    pick = chance.choice
    for _ in range(count):
        home = {"zip": pick(["1234", "12", "9876"]), "host": pick(["a.example", "10.0.0.1", "::1", "-a"])}
        order = {
            "id": pick(["abc", "b", "xyz", "123e4567-e89b-12d3-a456-426614174000"]),
            "qty": chance.randint(0, 5),
            "price": pick([0.05, 0.1, 2.5]),
            "email": pick([None, "a@example.com", "a@example.com", "a@", "nobody"]),
            "state": pick(["NEW", "PAID"]),
            "home": pick([None, home, home, home]),
            "lines": [
                {"sku": pick(["x", "ab"]), "count": chance.randint(0, 4)} for _ in range(chance.randint(0, 2))
            ],
            "notes": pick([[], ["x"], ["long enough"]]),
        }
        at = datetime(2026, 1, chance.randint(1, 3), tzinfo=UTC)
        if format == "avro":
            more = {"day": chance.randint(20000, 20003), "total": pick([Decimal("1.50"), Decimal("1.51")])}
            yield order | more | {"at": at, "either": pick([0, 1, "text"])}
        else:
            yield {k: v for k, v in order.items() if v is not None} | (
                {"at": at} if format == "protobuf" else {}
            )


@pytest.fixture(scope="module")
def order_class(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("proto")).joinpath("order.proto").write_text(PROTO)
    imports = [
        import_module(f"{name}_pb2")
        for name in ("google.protobuf.timestamp", "confluent_kafka.schema_registry.confluent.meta")
    ]
    known = descriptor_pb2.FileDescriptorSet()
    for file in (descriptor_pb2, *imports):
        file.DESCRIPTOR.CopyToProto(known.file.add())
    (folder / "known").write_bytes(known.SerializeToString())
    protoc = [
        sys.executable,
        "-m",
        "grpc_tools.protoc",
        "-I.",
        "--descriptor_set_in=known",
        "-oout",
        "order.proto",
    ]
    subprocess.run(protoc, cwd=folder, check=True)
    [file] = descriptor_pb2.FileDescriptorSet.FromString((folder / "out").read_bytes()).file
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name["Order"])


class Subject:
    """A schema with rules in the registry, and a contract that runs them."""

    def __init__(self, registry, format, rules, schema=None, setting="enforce", rule_set=(), **more):
        self.registry, self.format, self.topic = registry, format, unique("orders")
        self.name = f"{self.topic}-value"
        request = {"schema": json.dumps(schema) if schema else SCHEMAS[format], "schemaType": format.upper()}
        request |= {"ruleSet": {"domainRules": rules, **dict(rule_set)}, "metadata": METADATA}
        self.id = registry.store.register(self.name, request)["id"]
        self.writers = []
        self.validator = self.validator_of(
            contract_text((), format, subjects=[self.name], registryRules=setting, **more)
        )

    def validator_of(self, text):
        with closing(connect(self.registry.settings)) as client:
            source = Catalog(client, [self.name]).resolve(self.id)
        [stream] = parse_contract(text, Path("c.yaml")).streams
        return Validator(
            stream, values=lambda _: source, keys=lambda _: source, on_writer=self.writers.append
        )

    def check(self, payload, timestamp=NOW):
        return list(self.validator.check(prefix(self.id) + payload, None, None, timestamp))

    def payload(self, order, order_class):
        """As a producer writes it that runs no rules."""
        if self.format == "protobuf":
            return b"\0" + order_class(**order).SerializeToString()
        return avro_bytes(AVRO, order) if self.format == "avro" else json.dumps(order).encode()

    def confluents_verdicts(self, orders, order_class):
        rules = RuleRegistry()
        rules.register_executor(CelExecutor())
        rules.register_executor(CelFieldExecutor())
        client = self.registry.confluent_client()
        options = {
            "conf": {"auto.register.schemas": False, "use.latest.version": True},
            "rule_registry": rules,
        }
        if self.format == "protobuf":
            serialize, orders = (
                ProtobufSerializer(order_class, client, **options),
                [order_class(**o) for o in orders],
            )
        elif self.format == "avro":
            serialize = AvroSerializer(client, SCHEMAS["avro"], **options)
        else:
            serialize = JSONSerializer(SCHEMAS["json"], client, **options)
        for order in orders:
            try:
                yield bool(serialize(order, SerializationContext(self.topic, MessageField.VALUE)))
            except SerializationError:
                yield False


def serialized(order_class):
    """Confluent's Python client reads a registered Protobuf schema only as a descriptor."""
    return b64encode(order_class.DESCRIPTOR.file.serialized_pb).decode()


@pytest.mark.parametrize(("format", "condition"), CASES, ids=[f"{f}: {each['expr']}" for f, each in CASES])
def test_verdicts_are_those_of_confluents_python_executors(
    registry, order_class, monkeypatch, format, condition
):
    monkeypatch.setitem(SCHEMAS, "protobuf", serialized(order_class))
    subject, orders = Subject(registry, format, [condition]), list(generated(format))
    found = [subject.check(subject.payload(order, order_class)) for order in orders]
    theirs = list(subject.confluents_verdicts(orders, order_class))
    assert [
        (order, ours)
        for order, ours, passes in zip(orders, found, theirs, strict=True)
        if passes == bool(ours)
    ] == []
    assert set(theirs) == {True, False}
    assert {(each.code, each.rule, each.severity) for ours in found for each in ours} == {
        ("expression", "r", "error")
    }


def test_each_string_test_takes_all_that_pythons_takes_and_more_only_where_javas_does():
    chance = Random(3)
    parts = [
        *'a1.@-_:/#%[] "<',
        "://",
        "::",
        "http",
        "example",
        "255",
        "123e4567-e89b-12d3-a456-426614174000",
        "1.2.3.4",
        "@a.b",
    ]
    texts = {"".join(chance.choices(parts, k=chance.randint(0, 6))) for _ in range(5000)}
    for name, ours in STRING_TESTS.items():
        function, accepted = extra_func.EXTRA_FUNCS[name], set()
        for text in texts:
            with suppress(ValueError):
                accepted |= {text} if function(StringType(text)) else set()
        more = set(filter(ours, texts)) - accepted
        assert (bool(accepted), [text for text in accepted if not ours(text)]) == (True, []), name
        assert not more or name in ("isUri", "isUriRef", "isUuid"), (name, more)
    assert [STRING_TESTS["isUri"](each) for each in ("https://a.example", "mailto:a@b.c", "a b:c", "/a")] == [
        True,
        True,
        False,
        False,
    ]


SMALL = tagged(
    record(n="int", ssn="string", at={"type": "long", "logicalType": "timestamp-millis"}), ssn=["PII"]
)


def small(n=1, ssn="hush", at=NOW):
    return avro_bytes(SMALL, {"n": n, "ssn": ssn, "at": at})


def test_the_setting_chooses_between_nothing_a_warning_and_an_error(registry):
    rules = [
        rule("size(value) == 9", "ssnLength", tags=["PII"], doc="Nine digits"),
        rule("message.n > 1", "big"),
    ]
    ignoring = Subject(registry, "avro", rules, SMALL, "ignore")
    assert (ignoring.check(small()), len(ignoring.writers[0].unenforced)) == ([], 2)
    for setting, severity in (("warn", "warning"), ("enforce", "error")):
        subject = Subject(registry, "avro", rules, SMALL, setting)
        assert [(each.rule, each.field, each.severity, each.message) for each in subject.check(small())] == [
            ("ssnLength", "ssn", severity, "size(value) == 9 is false (Nine digits)"),
            ("big", None, severity, "message.n > 1 is false"),
        ]
        assert (subject.check(small(2, "123456789")), subject.writers[0].unenforced) == ([], ())
        assert summary(subject.check(small()[:-1])) == ["malformed"]


HIDE = {"name": "hide", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"]}


@pytest.mark.parametrize(
    ("rules", "rule_set", "why"),
    [
        ([rule("false", disabled=True)], {}, None),
        ([rule("false", onFailure="NONE")], {}, None),
        ([rule("false", mode="WRITEREAD", onFailure="NONE,ERROR")], {}, None),
        ([rule("false")], {"enableAt": "NONE"}, None),
        ([rule("10 / (message.n - 1) > 0 ; false")], {}, None),
        ([rule("message.ssn != ';'", params={"cel.ignore.guard.separator": "true"})], {}, None),
        ([rule("false", mode="READ")], {}, "is not for writing"),
        ([rule("false", onFailure="PAGE")], {}, "whose action PAGE"),
        ([rule("false", type="JSONATA")], {}, "of the type JSONATA"),
        ([rule("message.n", kind="TRANSFORM")], {}, "is a transform"),
        ([], {"migrationRules": [rule("false", mode="UPGRADE")]}, "is a migration"),
        ([rule("message.n >")], {}, "does not compile"),
        ([rule("message.nope > 1")], {}, 'no field "nope"'),
        ([rule("n > 5")], {}, 'no variable "n"'),
        ([rule("message.ssn.upperAscii() == ''")], {}, "no such function"),
        ([rule("value > 5", tags=["PII"])], {}, "on the field ssn, where it does not compile"),
        ([rule("message.ssn == ''"), HIDE], {}, "reads ssn, which is transformed after it"),
        ([rule("value == ''", tags=["PII"]), HIDE], {}, "on the field ssn, which is transformed"),
        ([rule("false"), rule("message", "t", kind="TRANSFORM")], {}, "t may have changed the record"),
    ],
)
def test_a_rule_that_is_not_run_rejects_nothing_and_is_named(registry, rules, rule_set, why):
    subject = Subject(registry, "avro", rules, SMALL, rule_set=rule_set)
    assert subject.check(small()) == []
    named = [each for each in subject.writers[0].unenforced if each.startswith("the rule r ")]
    assert [why in each for each in named] == [True] * bool(why), named


def test_a_condition_on_other_fields_runs_beside_encryption(registry):
    subject = Subject(registry, "avro", [rule("message.n > 1", onFailure="DLQ"), HIDE], SMALL)
    assert [each.rule for each in subject.check(small())] == ["r"]


def test_a_field_rule_for_numbers_gets_a_timestamps_number_as_in_java(registry):
    """Python's executor gives it a timestamp, and so fails every record."""
    subject = Subject(registry, "avro", [rule("typeName == 'LONG' ; value >= 1")], SMALL)
    assert [summary(subject.check(small(at=at))) for at in (1, 0)] == [[], ["expression at"]]


def test_a_timestamp_is_one_or_its_number_and_now_is_the_records_time(registry):
    subject = Subject(
        registry, "avro", [rule("message.at < now", "past"), rule("message.at > 1000", "raw")], SMALL
    )
    verdicts = [[each.rule for each in subject.check(small(at=at))] for at in (NOW, NOW + 1, 5)]
    assert (verdicts, subject.check(small(at=NOW + 1), None)) == ([[], ["past"], ["raw"]], [])


@pytest.mark.parametrize("format", ["avro", "json"])
def test_a_field_rule_follows_a_schema_that_holds_itself(registry, format):
    avro = tagged(record("Node", label="string", next=["null", "Node"]), label=["PII"])
    schema = avro if format == "avro" else json_object(label=PII, next={"$ref": "#"})
    chain = {"label": "a", "next": {"label": "b", "next": {"label": ""}}}
    payload = avro_bytes(avro, chain) if format == "avro" else json.dumps(chain).encode()
    subject = Subject(registry, format, [rule("value != ''", tags=["PII"])], schema)
    assert summary(subject.check(payload)) == ["expression next.next.label"]


@pytest.mark.parametrize("format", SCHEMAS)
def test_damaged_records_get_a_verdict_from_all_rules_at_once(registry, order_class, format):
    rules = [each | {"name": f"r{n}"} for n, (of, each) in enumerate(CASES) if of == format]
    subject, chance, codes = Subject(registry, format, rules), Random(5), set()
    for order in generated(format, 1500):
        payload = bytearray(subject.payload(order, order_class))
        payload[chance.randrange(len(payload))] = chance.choice(b'\x00\x01\x02\x7f\xff"{[1t')
        codes |= {each.code for each in subject.check(bytes(payload))}
    assert codes >= {"expression", "malformed"}


def test_a_keys_rules_run_too(registry):
    subject = Subject(registry, "avro", [rule("message.n > 1")], SMALL, keySubjects=["k"])
    [violation] = subject.validator.check(
        prefix(subject.id) + small(2), prefix(subject.id) + small(1), None, NOW
    )
    assert (violation.rule, violation.field) == ("r", "kafka.key")


def test_run_holds_a_producer_without_rules_to_them_and_lint_names_the_rest(cli, registry, pipeline):
    rules = {
        "domainRules": [
            rule("message.amount < 100", "modest"),
            rule("message", "tidy", kind="TRANSFORM", mode="READ"),
        ]
    }
    request = {
        "schema": json.dumps(json_object(id="integer", amount="integer")),
        "schemaType": "JSON",
        "ruleSet": rules,
    }
    framing = prefix(registry.store.register(f"{pipeline.raw}-value", request)["id"])
    pipeline.write(KEYED_FIELDS, framing="registry", registryRules="enforce")
    pipeline.create()
    # The rejected record must not use up its key.
    pipeline.send(sent := [framing + b'{"id": 1, "amount": %d}' % amount for amount in (500, 5)])
    pipeline.drain("--registry", registry.url)
    [letter] = pipeline.dead_letters()
    assert (pipeline.forwarded(), json.loads(letter.header("__contract.violations"))[0]["rule"]) == (
        sent[1:],
        "modest",
    )
    linted = cli("lint", pipeline.contract, "--registry", registry.url).out
    assert ("the rule tidy" in linted, "modest" in linted) == (True, False)


CARRIED = {
    "odd": ("message.qty > 2 ; message.qty % 2 == 1", []),
    "codes": ("value != 'x'", ["CODE"]),
    "counts": ("name == 'count' ; value < message.sku.size() + 2 && [1].all(value, value == 1)", []),
    "long": ("typeName == 'STRING' ; size(value) > 3", ["PII"]),
}


@pytest.mark.parametrize("format", SCHEMAS)
def test_init_carries_conditions_and_tags_into_the_contract(cli, registry, order_class, format):
    rules = [rule(expr, name, tags=tags) for name, (expr, tags) in CARRIED.items()]
    subject = Subject(registry, format, [*rules, rule("message.id.trim() != ''", "foreign")])
    made = cli("init", "--from", f"subject:{subject.name}", "--registry", registry.url)
    assert (made.status, "Left out: the rule foreign" in made.out) == (0, True), made
    carried = subject.validator_of(made.out)
    assert [each.name for each in carried.stream.expressions] == list(CARRIED), made.out
    assert [carried.stream.field(path).tags for path in ("email", "home.zip", "lines.sku")] == [
        ("MAIL", "PII"),
        ("PII",),
        ("CODE",),
    ]
    failed = set()
    for order in generated(format, 100):
        payload = subject.payload(order, order_class)
        failed |= (expected := {each.rule for each in subject.check(payload)})
        assert {
            each.rule for each in carried.check(prefix(subject.id) + payload, None, None, NOW)
        } == expected, order
    assert failed == set(CARRIED)
