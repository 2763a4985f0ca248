import json
import zlib
from random import Random
from uuid import UUID

import pytest

from gateway.errors import OutageError
from gateway.formats.source import ApicurioId
from tests.validation.harness import Gate, field, prefix, record, source, summary

GUID = UUID(int=7)
HEADER = ("__value_schema_id", b"\x01" + GUID.bytes)
POSITIVE = [field("x", "integer", {"minimum": 1})]


@pytest.fixture
def gate():
    gate = Gate("avro", record(x="int"), properties=POSITIVE)
    gate.sources[GUID] = gate.sources[1]
    return gate


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "is empty"),
        (b"\0\0", "ends after 2"),
        (b'{"a":1}', "plain JSON"),
        (b"\x03\x00" + bytes(17), "AWS Glue"),
    ],
)
def test_a_value_that_names_no_schema_says_why(gate, value, reason):
    (violation,) = gate.violations(value)
    assert violation.code == "framing"
    assert reason in violation.message


def test_the_last_guid_header_frames_a_bare_value(gate):
    for _ in range(2):  # The second round is served from the caches.
        assert gate.violations(b"\x02", headers=[HEADER]) == []
        assert summary(gate.violations(b"\x00", headers=[(HEADER[0], b"junk"), HEADER])) == ["range x"]
        assert summary(gate.violations(b"\x02", headers=[HEADER, (HEADER[0], b"junk")])) == ["framing"]
        assert gate.violations(prefix() + b"\x02", headers=[("trace", None), (HEADER[0], None)]) == []
        assert summary(gate.violations(prefix() + b"\x02", headers=[HEADER])) == ["malformed"]


def test_protobuf_indexes_follow_the_guid_in_the_header():
    gate = Gate("protobuf", "syntax = 'proto3'; message A { string s = 1; } message B { int32 x = 1; }")
    gate.sources[GUID] = gate.sources[1]
    assert gate.violations(b"\x08\x01", headers=[(HEADER[0], HEADER[1] + b"\x02\x02")]) == []
    assert summary(gate.violations(b"\x08\x01", headers=[(HEADER[0], HEADER[1] + b"\x00")])) == ["malformed"]


def test_an_unknown_id_passes_once_it_is_registered(gate):
    assert summary(gate.violations(prefix(2) + b"\x02")) == ["unknown_schema"]
    gate.sources[2] = gate.sources[1]
    assert gate.violations(prefix(2) + b"\x02") == []


def test_an_outage_is_no_verdict(gate):
    class Down(dict):
        def get(self, _):
            raise OutageError("the registry is down")

    gate.sources = Down()
    with pytest.raises(OutageError):
        gate.violations(prefix() + b"\x02")


def test_a_schema_in_another_format_than_the_contracts_is_refused(gate):
    gate.sources[2] = source("json", {})
    assert gate.raw(b"{}", 2) == ["schema"]


def test_a_bare_payload_is_read_with_the_schema_file(tmp_path):
    (tmp_path / "e.avsc").write_text(json.dumps(record(x="int")))
    gate = Gate("avro", properties=POSITIVE, folder=tmp_path, schemaFile="e.avsc", framing="none")
    assert [summary(gate.violations(value)) for value in (b"\x02", b"\x00", b"")] == [
        [],
        ["range x"],
        ["malformed"],
    ]


def test_tombstones_pass_unless_the_contract_rejects_them(gate):
    assert gate.violations(None) == []
    assert summary(Gate("json", tombstones="reject").violations(None)) == ["tombstone"]


def test_keys_are_opaque_unless_key_subjects_are_set(gate):
    assert gate.violations(prefix() + b"\x02", key=b"plain") == []
    keyed = Gate(
        "avro", record(x="int"), source("json", {"type": "integer"}), properties=POSITIVE, keySubjects=["k"]
    )
    assert keyed.violations(prefix() + b"\x02", key=prefix(2) + b"1") == []
    assert keyed.violations(prefix() + b"\x02", key=None) == []
    assert summary(keyed.violations(prefix() + b"\x00", key=b"plain")) == ["framing kafka.key", "range x"]
    (violation,) = keyed.violations(None, key=prefix(2) + b'"hush"')
    assert (violation.code, "hush" in violation.message) == ("schema", False)


def test_a_replay_is_judged_at_its_original_time_and_skips_no_field_rule():
    gate = Gate("json", properties=[field("at", "timestamp"), *POSITIVE], eventTime="at", maxLateness="1h")
    value, now = gate.encode({"at": 1000, "x": 0}), 10**12
    original = ("__contract.timestamp", b"2000")
    assert summary(gate.violations(value, headers=[original], timestamp=now)) == ["range x", "late at"]
    assert summary(
        gate.violations(value, headers=[("__contract.attempt", b"1"), original], timestamp=now)
    ) == ["range x"]


OTHER_FRAMINGS = [
    ("registry", prefix(9) + b"\x02\x02\x02\x02", None),
    ("apicurio", b"\x00" + (9).to_bytes(8) + b"\x02", None),
    ("apicurio", b"\x02\x02", [("apicurio.value.globalId", bytes(8))]),
    ("glue", b"\x03\x00" + GUID.bytes + b"\x02", None),
]


@pytest.mark.parametrize("stated", ["registry", "apicurio", "glue", "none"])
def test_a_record_in_another_framing_is_told_the_key_to_set(stated):
    gate = Gate("json", framing=stated, apicurioIdBytes=8)
    for framing, value, headers in OTHER_FRAMINGS:
        (violation,) = gate.violations(value, headers=headers)
        assert (f"set `framing: {framing}`" in violation.message) == (framing != stated), violation.message


@pytest.mark.parametrize(
    ("payload", "fault"),
    [
        (b'{"x": 1, "u": null}', None),
        (b'{"u": {"bytes": "\\u00ff"}, "x": 1}', None),
        (b'{"x": 1, "u": {"float": "NaN"}}', None),
        (b'{"x": 1}', "lacks the field u"),
        (b'{"x": 1, "u": null, "hush": 1}', "has a field that its schema lacks"),
        (b'{"x": 2147483648, "u": null}', "x is not int"),
        (b'{"x": true, "u": null}', "x is not int"),
        (b'{"x": 1, "u": "hush"}', "u is not [null, bytes, float]"),
        (b'{"x": 1, "u": {"bytes": "\\u0100"}}', "u is not bytes"),
        (b'{"x": 1, "u": {"float": 1e39}}', "u is not float"),
        (b'{"x": 1, "u": {"float": [1]}}', "u is not float"),
        (b"\x02\x00", "not valid JSON"),
    ],
)
def test_avros_json_encoding_is_read_strictly(payload, fault):
    gate = Gate("avro", record(x="int", u=["null", "bytes", "float"]), framing="apicurio")
    gate.sources[ApicurioId("global", 1)] = gate.sources[1]
    headers = [("apicurio.value.globalId", (1).to_bytes(8)), ("apicurio.value.encoding", b"JSON")]
    found = gate.violations(payload, headers=headers)
    assert [(each.code, fault in each.message) for each in found] == [("malformed", True)] * bool(fault)
    assert "hush" not in str(found)


@pytest.mark.parametrize("format", ["avro", "protobuf", "json"])
@pytest.mark.parametrize("framing", ["apicurio", "glue"])
def test_any_bytes_and_headers_get_a_verdict_that_no_cache_changes(framing, format):
    proto = "syntax = 'proto3'; message A { int32 x = 1; map<string, A> m = 2; } message B { string s = 1; }"
    schema = {"avro": record(x="int"), "protobuf": proto, "json": {"type": "object"}}[format]

    def new_gate():
        gate = Gate(format, schema, framing=framing)
        gate.sources |= dict.fromkeys((GUID, ApicurioId("content", 1)), gate.sources[1])
        return gate

    starts = [b"", prefix(), b"\x03\x00" + GUID.bytes, b"\x03\x05" + GUID.bytes]
    parts = [
        b"\x00",
        b"\x01",
        b"\x02",
        b"\xff",
        b"\x08\x01",
        b"\x03\x0a\x01B",
        b"\x0a",
        b"{}",
        zlib.compress(b"\x02"),
    ]
    names = [f"apicurio.value.{part}" for part in ("contentId", "artifactId", "version", "encoding")]
    values = [None, b"", b"\xff", b"B", b"JSON", b"BINARY", (1).to_bytes(8)]
    chance, warm, cold, passed = Random(7), new_gate(), new_gate(), 0
    for _ in range(4000):
        value = chance.choice(starts) + b"".join(chance.choices(parts, k=chance.randint(0, 3)))
        headers = [
            (name, chance.choice(values))
            for name in chance.sample([*names, "apicurio.protobuf.type"], chance.randint(0, 2))
        ]
        cold.validator.resolver._by_prefix.clear()
        cold.validator.value_validators.usual = 0, {}
        found = warm.violations(value, headers=headers)
        assert found == cold.violations(value, headers=headers), (value, headers)
        passed += not found
    assert passed
