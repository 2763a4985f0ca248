import subprocess
import sys

import pytest

from tests.support.environment import ROOT
from tests.validation.harness import Gate, field, one_of, record, summary

LINKED = record("Node", next=["null", "Node"])
TREE = "syntax = 'proto3'; message Node { Node next = 1; repeated int32 sizes = 2; repeated Node kids = 3; }"


def chain(depth):
    return {"next": chain(depth - 1) if depth > 1 else None}


@pytest.mark.parametrize(("format", "schemas"), [("json", []), ("avro", [LINKED]), ("protobuf", [TREE])])
def test_nesting_is_allowed_up_to_the_limit(format, schemas):
    gate = Gate(format, *schemas, limits={"nesting": 10})
    assert (gate(chain(10)), gate(chain(11))) == ([], ["limit"])


@pytest.mark.parametrize(
    ("format", "schemas"),
    [("json", []), ("avro", [record(sizes={"type": "array", "items": "int"})]), ("protobuf", [TREE])],
)
def test_items_and_size_are_allowed_up_to_the_limit(format, schemas):
    gate = Gate(format, *schemas, limits={"items": 50})
    assert (gate({"sizes": [1] * 50}), gate({"sizes": [1] * 51})) == ([], ["limit"])
    size = len(gate.encode({"sizes": [1] * 20}))
    gate = Gate(format, *schemas, limits={"record_bytes": size})
    assert (gate({"sizes": [1] * 20}), gate({"sizes": [1] * 21})) == ([], ["limit"])


@pytest.mark.parametrize(
    "number", ["1e999999999", "1e-999999999", "0." + "1" * 3000, "1" * 5000, "1e" + "9" * 30], ids=len
)
def test_a_number_that_is_too_wide_is_a_limit(number):
    gate = Gate("json", properties=[field("x", "number", {"multipleOf": 0.3})])
    assert summary(gate.violations(b'{"x": %s}' % number.encode())) == ["limit"]


def test_warnings_past_the_limit_hide_no_error_and_reject_nothing():
    items = {
        "logicalType": "string",
        "logicalTypeOptions": {"maxLength": 1},
        "quality": one_of("a", severity="warning"),
    }
    gate = Gate("json", properties=[field("x", "array", items=items)], limits={"violations": 5})
    warned = gate.violations(gate.encode({"x": ["b"] * 1000}))
    assert [(each.code, each.severity) for each in warned] == [("enum", "warning")] * 5 + [
        ("limit", "warning")
    ]
    assert gate({"x": ["b"] * 1000 + ["long"]})[0] == "length x[1000]"


BOMBS = f"""
import resource
from tests.validation.harness import Gate, record, summary

nulls = Gate("avro", record(x={{"type": "array", "items": "null"}}), rules=["size(x) > 0"])
linked, tree, plain = Gate("avro", {LINKED!r}), Gate("protobuf", {TREE!r}), Gate("json")
tree.raw(b"")
with open("/proc/self/statm") as statm:
    used = int(statm.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
deep = b""
for _ in range(300):
    size = len(deep)
    deep = b"\\x0a" + (bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])) + deep
print(
    *nulls.raw(bytes.fromhex("fe ff ff ff ff 01 00")),
    *linked.raw(b"\\x02" * 1_000_000 + b"\\0"),
    *tree.raw(b"\\x1a\\x00" * 8_000_000),
    *tree.raw(deep),
    *summary(plain.violations(b"[" + b"[]," * 5_000_000 + b"0]")),
    *summary(plain.violations(b"[" * 100_000)),
    *summary(plain.violations(bytes(17 * 2**20))),
)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_bombs_get_a_limit_verdict_within_200_megabytes():
    finished = subprocess.run([sys.executable, "-c", BOMBS], cwd=ROOT, capture_output=True, text=True)
    assert finished.stdout.split() == ["limit"] * 7, finished.stderr
