"""`run`, `validate`, `dlq`, `audit` and the Python API read the same records alike."""

import io
import json
from random import Random
from typing import NamedTuple

import fastavro
import pytest
from google.protobuf.message_factory import GetMessageClass

import gateway
from gateway.formats.protobuf.varints import varint
from gateway.formats.schemas import parse_schema
from tests.support.gateway import Gateway
from tests.support.registries import prefix
from tests.support.streams import check, contract_text, field
from tests.support.topics import Record, unique
from tests.validation.harness import avro_bytes, record, source

CLOCK = {"type": "int", "logicalType": "time-millis"}
NEW_AVRO = record(n="int", total="long", clock=CLOCK)
NEW_AVRO["fields"][1]["aliases"] = ["sum"]
NEW_PROTO = 'syntax = "proto3"; message Event { int32 n = 1; int64 total = 2; map<string, int32> tags = 3; }'
SAME_JSON = {"properties": {"total": {"type": "integer"}}}


class Avro:
    """Records are written with an older schema, in which `total` was called `sum`."""

    file, own, old = "e.avsc", json.dumps(NEW_AVRO), record(n="int", sum="long", clock=CLOCK)
    old_name, indexes = "sum", b""

    def payload(self, n, total, damaged):
        bare = record(n="int", sum="long", clock="int")
        return avro_bytes(bare, {"n": n, "sum": total, "clock": 999_999_999 if damaged else 1})

    def sample_file(self, payloads):
        fastavro.writer(file := io.BytesIO(), self.old, [], sync_marker=bytes(16))
        return file.getvalue() + b"".join(
            b"\x02" + varint(2 * len(each)) + each + bytes(16) for each in payloads
        )


class Protobuf:
    file, own, old = "e.proto", NEW_PROTO, NEW_PROTO.replace("total", "sum")
    old_name, indexes = "sum", b"\0"

    def payload(self, n, total, damaged):
        message = GetMessageClass(parse_schema(source("protobuf", self.old)).message)
        return message(n=n, sum=total, tags={"a": 1}).SerializeToString() + b"\x48\x01" * damaged

    def sample_file(self, payloads):
        return b"".join(varint(len(each)) + each for each in payloads)


class Json:
    file, own, old = "e.json", json.dumps(SAME_JSON), SAME_JSON
    old_name, indexes = "total", b""

    def payload(self, n, total, damaged):
        return b'{"n": %d, "total": %d%s}' % (n, total, b', "total": 0' * damaged)

    def sample_file(self, payloads):
        return b"\n".join(payloads)


class Case(NamedTuple):
    total: int
    damaged: bool

    @property
    def codes(self):
        return ["malformed"] if self.damaged else ["range"] if self.total > 100 else []


def codes(line):
    return [violation["code"] for violation in line["violations"]]


def contract_for(topic, format, file):
    fields = field("n", "integer"), field("total", "integer", logicalTypeOptions={"maximum": 100})
    rows = check("all", check="noRows", query="SELECT n, total FROM {object}")
    settings = {"format": format, "schemaFile": file, "framing": "registry"}
    return contract_text(*fields, topic=topic, settings=settings, quality=[rows])


@pytest.mark.parametrize("kind", [Avro(), Protobuf(), Json()], ids=lambda each: type(each).__name__)
def test_every_command_reads_a_record_alike(cli, kafka, registry, tmp_path, kind):
    format, random, topic = type(kind).__name__.lower(), Random(12), unique("events")
    cases = [Case(random.randint(-50, 150), random.random() < 0.2) for _ in range(200)]
    payloads = [kind.payload(n, *case) for n, case in enumerate(cases)]
    expected = {n: case.codes for n, case in enumerate(cases) if case.codes}
    readable = {n: case.total for n, case in enumerate(cases) if not case.damaged}
    assert {codes[0] for codes in expected.values()} == {"malformed", "range"}

    (tmp_path / kind.file).write_text(kind.own)
    (contract := tmp_path / "c.yaml").write_text(contract_for(topic, format, kind.file))
    (samples := tmp_path / "samples").write_bytes(kind.sample_file(payloads))
    framing = prefix(registry.register(f"{topic}.raw-value", kind.old, format)) + kind.indexes
    records = [Record(framing + each) for each in payloads]
    kafka.create(f"{topic}.raw")
    kafka.produce(f"{topic}.raw", records)
    servers = ["-b", kafka.address, "--registry", registry.url]

    with Gateway(tmp_path, contract, *servers, "--create-topics", "--exit-at-end") as running:
        assert running.wait() == 0
    good = [each.value for n, each in enumerate(records) if n not in expected]
    assert [each.value for each in kafka.read(topic)] == good

    letters = cli("dlq", "export", contract, *servers).json_lines
    assert {each["source"]["offset"]: codes(each) for each in letters} == expected
    shown = [each["value"] for each in letters if codes(each) == ["range"]]
    assert {each["n"]: each[kind.old_name] for each in shown} == {
        n: t for n, t in readable.items() if t > 100
    }
    replay = cli("dlq", "replay", contract, *servers, "--format", "json").json_lines[-1]["summary"]
    assert (replay["passing"], replay["failing"]) == (0, len(expected))

    *rejected, _ = cli("validate", contract, samples, "--format", "json").json_lines
    assert {each["record"] - 1: codes(each) for each in rejected} == expected

    results = map(gateway.load(contract).validate, payloads)
    assert {n: [v.code for v in each.errors] for n, each in enumerate(results) if not each.ok} == expected

    # The clean topic gets the bad records too, as it does in warn mode.
    kafka.produce(topic, [each for n, each in enumerate(records) if n in expected])
    for where in (servers, ["--file", samples]):
        done = cli("audit", contract, *where, "--rows", "1000", "--format", "json")
        assert done.status == 100, done.err
        *lines, _ = done.json_lines
        rules = {each["rule"]: each for each in lines}
        assert dict(rules["all"]["rows"]) == readable
        assert rules["readable"]["offending"] == len(cases) - len(readable)
