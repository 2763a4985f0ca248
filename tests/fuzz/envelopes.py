"""Any bytes, in any envelope, get a verdict, and can be shown, audited and sampled."""

import json
from contextlib import suppress
from functools import cache

from gateway.authoring.init.describing import from_samples
from gateway.errors import UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.limits import DEFAULT_LIMITS
from gateway.samples.rows import Rows
from gateway.triage.binding import bind
from gateway.triage.masking import Hidden
from gateway.wire.envelopes import ENVELOPES
from gateway.wire.writers import Writer
from tests.support.streams import Partition, field, stream_of

FIELDS = (
    field("id", "integer", primaryKey=True),
    field(
        "total", "number", physicalType="NUMERIC(12,2)", logicalTypeOptions={"minimum": 0, "multipleOf": 0.01}
    ),
    field("rate", "number"),
    field("at", "timestamp", logicalTypeOptions={"defaultTimezone": "Europe/Oslo"}),
    field("due", "date"),
    field("cutoff", "time"),
    field("attrs", "object", physicalType="jsonb", properties=[field("email", classification="restricted")]),
    {"name": "other"},
)
_TIME = "io.debezium.time."
_STATED = {
    "id": ({"type": "int64"}, 1),
    "total": (
        {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
        "B88=",
    ),
    "rate": (
        {"type": "struct", "name": "io.debezium.data.VariableScaleDecimal", "fields": []},
        {"scale": 1, "value": "fQ=="},
    ),
    "at": ({"type": "int64", "name": f"{_TIME}MicroTimestamp"}, 1772452800000000),
    "due": ({"type": "string", "name": f"{_TIME}IsoDate"}, "2026-03-02Z"),
    "cutoff": (
        {"type": "struct", "name": f"{_TIME}StructuredTime", "fields": []},
        {"hour": 1, "minute": 2, "second": 3},
    ),
    "attrs": ({"type": "string", "name": "io.debezium.data.Json"}, '{"email": "a@example.com"}'),
    "other": ({"type": "map", "keys": {"type": "int8"}, "values": {"type": "double"}}, [[1, "NaN"]]),
}
_HEADERS = [(f"ce_{name}", b"1") for name in ("id", "source", "type", "specversion")] + [("__op", b"u")]


@cache
def streams():
    made = []
    for name, envelope in ENVELOPES.items():
        texts = ["total + rate >= 0", "other != 1", *['envelope.op != "t"'] * ("op!" in envelope.attributes)]
        texts += ["envelope.before == null || envelope.before.total <= total"] * bool(envelope.row)
        rules = [{"type": "custom", "engine": "cel", "implementation": text} for text in texts]
        settings = {
            "envelope": name,
            "decimals": "base64",
            "times": "jackson",
            "eventTime": "at",
            "maxLateness": "1d",
        }
        made.append(stream_of(*FIELDS, settings=settings, quality=rules))
    return [
        (Partition(stream), Rows(stream, None, DEFAULT_LIMITS), bind(stream, Writer(None))) for stream in made
    ]


def seeds():
    row = {name: value for name, (_, value) in _STATED.items()}
    struct = {"type": "struct", "fields": [schema | {"field": name} for name, (schema, _) in _STATED.items()]}
    bare = row | {
        "at": [2026, 3, 2, 12, 0],
        "rate": {"$numberLong": "1"},
        "__deleted": "false",
        "__source_lsn": "1",
    }
    change = {"type": "struct", "fields": [struct | {"field": name} for name in ("before", "after")]}
    documents = [
        *(bare, json.dumps(bare), {"schema": struct, "payload": row}),
        {"op": "u", "before": bare, "after": json.dumps(bare), "source": {"ts_ms": 1}},
        {"schema": change, "payload": {"op": "u", "before": row, "after": row}},
        {"specversion": "1.0", "id": "1", "source": "/", "type": "t", "data": bare},
        {"specversion": "1.0", "id": "1", "source": "/", "type": "t", "data_base64": "e30="},
    ]
    for number in range(2 * len(ENVELOPES)):
        yield from (bytes([number]) + json.dumps(each, separators=(",", ":")).encode() for each in documents)


def test_one_input(data):
    if data:
        judged(data)


def judged(data):
    partition, rows, root = streams()[data[0] // 2 % len(ENVELOPES)]
    headers = _HEADERS if data[0] % 2 else None
    violations = partition.judge(data[1:], headers=headers)
    for violation in violations:
        assert str(violation).isprintable()
    partition.rollback()
    with suppress(MalformedError, LimitError):
        document = parse_json(data[1:])
        to_json(Hidden().mask(document, root))
        with suppress(UsageError):
            from_samples([(document, None)], "fuzz", "fuzz", [headers])
        rows.reader(rows.root, lambda *_: None)(rows.of_plain(document))
    return violations
