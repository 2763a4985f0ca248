"""Seeded random edits, judged by us and by buf, Apache Avro, and real decoders."""

import copy
import io
import json
import random
import subprocess
from collections import Counter

import avro.compatibility
import avro.schema
import fastavro
import jsonschema_rs
import pytest
from google.protobuf import descriptor_pool, message_factory

from gateway.breaking.protobuf.catalog import RULES
from gateway.breaking.rules import Category
from gateway.formats.protobuf.labels import is_repeated
from tests.breaking.conftest import write
from tests.breaking.schemas import compiled, enum, field, findings_between, obj, record
from tests.support.environment import tool

INTEGERS = [
    "int32",
    "int64",
    "uint32",
    "uint64",
    "sint32",
    "sint64",
    "fixed32",
    "sfixed32",
    "fixed64",
    "bool",
]
PROTO_TYPES = [
    *INTEGERS,
    "string",
    "bytes",
    "double",
    "State",
    "Part",
    "Box.State",
    "Box.Part",
    "map<string, int32>",
    "map<string, Part>",
]


def proto_pair(rng, package):
    def member(number):
        return {
            "label": rng.choice(["", "", "optional", "repeated", "oneof"]),
            "type": rng.choice(PROTO_TYPES),
            "name": f"f_{number}",
            "number": number,
        }

    def text(members, values, reserved):
        lines = ['syntax = "proto3";', f"package {package};", "message Order {", *reserved]
        for each in members:
            label = "" if each["type"].startswith("map") else each["label"]
            line = "{type} {name} = {number};".format(**each)
            lines.append(f"oneof o{each['number']} {{\n{line}\n}}" if label == "oneof" else f"{label} {line}")
        lines += ["}", "message Part { int32 a = 1; }", "enum State {", "ZERO = 0;", *values, "}"]
        return "\n".join(
            [*lines, "message Box {", "message Part { int32 a = 1; }", "enum State { ZERO = 0; A = 1; }", "}"]
        )

    old = [member(number) for number in (1, 2, 3)]
    new, values, reserved = copy.deepcopy(old), ["A = 1;"], ["reserved 9;"]
    for edit in rng.sample(
        ["type", "type", "integer", "label", "name", "add", "delete", "swap", "value", "release"], 2
    ):
        target = rng.choice(new)
        if edit in ("type", "label"):
            target[edit] = member(0)[edit]
        elif edit == "integer":
            old[min(target["number"], 3) - 1]["type"], target["type"] = (
                rng.choice(INTEGERS[:4]),
                rng.choice(INTEGERS[:4]),
            )
        elif edit == "name":
            target["name"] += "x"
        elif edit == "add":
            new.append(member(4))
        elif edit == "delete":
            new.remove(target)
            reserved += rng.sample(
                [f"reserved {target['number']};", f'reserved "{target["name"]}";'], rng.randint(0, 2)
            )
        elif edit == "swap":
            new[0]["number"], new[1]["number"] = new[1]["number"], new[0]["number"]
        elif edit == "value":
            values = rng.choice([[], ["B = 1;"], ["A = 2;"], ["A = 1;", "B = 2;"], ["reserved 1;"]])
        else:
            reserved.remove("reserved 9;")
    return text(old, ["A = 1;"], ["reserved 9;"]), text(new, values, reserved)


def proto_pairs(count):
    rng = random.Random(4)
    pairs = {f"p{index}.proto": proto_pair(rng, f"p{index}") for index in range(count)}
    return [{name: pair[side] for name, pair in pairs.items()} for side in (0, 1)]


@pytest.mark.parametrize("category", ["FILE", "PACKAGE", "WIRE_JSON", "WIRE", "CSR"])
def test_buf_reports_the_same_rules_at_the_same_places(breaking, tmp_path, category):
    old, new = proto_pairs(80)
    write(tmp_path / "old", old)
    write(tmp_path / "new", new | {"buf.yaml": f"version: v2\nbreaking: {{use: [{category}]}}\n"})
    command = [tool("buf"), "breaking", "--against", "../old", "--error-format", "json"]
    theirs = subprocess.run(command, cwd=tmp_path / "new", capture_output=True, text=True)
    assert theirs.returncode == 100, theirs.stderr

    def places(findings):
        return Counter(
            (each["type"], each["path"], each["start_line"], each["start_column"]) for each in findings
        )

    ours = breaking(tmp_path / "new", tmp_path / "old", "--category", category)
    assert places(ours.findings) == places(map(json.loads, theirs.stdout.splitlines()))


def extreme(descriptor):
    by_type = {
        descriptor.CPPTYPE_INT32: -(2**31),
        descriptor.CPPTYPE_INT64: -(2**63),
        descriptor.CPPTYPE_UINT32: 2**32 - 1,
        descriptor.CPPTYPE_UINT64: 2**64 - 1,
    }
    if descriptor.cpp_type == descriptor.CPPTYPE_STRING:
        return b"\xff" if descriptor.type == descriptor.TYPE_BYTES else "é"
    return by_type.get(descriptor.cpp_type, 1)


def test_protobuf_pairs_called_compatible_keep_every_stored_value():
    rules = [each for each in RULES if {Category.WIRE, Category.STREAM} & set(each.categories)]
    schemas = compiled(proto_pairs(400))
    broken = {each.place.path.stem for each in findings_between(*schemas, rules) if each.severity == "error"}
    pools = [descriptor_pool.DescriptorPool() for _ in schemas]
    for pool, schema in zip(pools, schemas, strict=True):
        for file in schema.files.values():
            pool.Add(file.proto)
    passed = {f"p{index}" for index in range(400)} - broken
    assert len(passed) > 30
    for package in passed:
        old, new = (
            message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{package}.Order")) for pool in pools
        )
        scalars = [each for each in old.DESCRIPTOR.fields if not each.message_type]
        written = old(
            **{each.name: [extreme(each)] if is_repeated(each) else extreme(each) for each in scalars}
        )
        read = new.FromString(written.SerializeToString())
        for each in scalars:
            if twin := new.DESCRIPTOR.fields_by_number.get(each.number):
                value = getattr(read, twin.name)
                assert (value[0] if is_repeated(twin) else value) in (extreme(each), "é".encode()), package


AVRO_VALUES = {
    "null": None,
    "boolean": True,
    "int": 7,
    "long": 2**40,
    "float": 0.5,
    "double": 0.25,
    "string": "a",
}


def avro_type(rng, name, depth=0):
    plain = list(AVRO_VALUES)
    kind = rng.choice(["plain", "plain", "union", "enum", *(["array", "map", "record"] if depth < 2 else [])])
    if kind == "plain":
        return rng.choice(plain)
    if kind == "union":
        return rng.sample(plain, rng.randint(1, 3))
    if kind == "enum":
        return enum(
            "A", *rng.sample("BC", rng.randint(0, 2)), name=name, **rng.choice([{}, {"default": "A"}])
        )
    if kind == "record":
        return avro_record(rng, name, depth + 1)
    return {"type": kind, "items" if kind == "array" else "values": avro_type(rng, name, depth + 1)}


def avro_record(rng, name="Order", depth=0):
    return record(*(field(each, avro_type(rng, name + each, depth)) for each in "ab"), name=name)


def avro_edit(rng, schema):
    """Change one field, somewhere in the record."""
    target = rng.choice(schema["fields"])
    held = target["type"]
    if isinstance(held, dict) and held["type"] == "record" and rng.random() < 0.7:
        return avro_edit(rng, held)
    if isinstance(held, dict) and held["type"] == "enum" and rng.random() < 0.7:
        return held.update(symbols=["A", *rng.sample("BC", rng.randint(0, 2))])
    return rng.choice(
        [
            lambda: target.update(type=avro_type(rng, schema["name"] + target["name"], 1)),
            lambda: target.update(type=rng.choice(["long", "double", ["null", "string", "double"]])),
            lambda: target.update(name="z", aliases=rng.choice([[], [target["name"]]])),
            lambda: schema["fields"].append(field("y", "int", **rng.choice([{}, {"default": 1}]))),
            lambda: schema["fields"].remove(target),
        ]
    )()


def avro_value(rng, schema):
    if not isinstance(schema, dict):
        return AVRO_VALUES[schema if isinstance(schema, str) else rng.choice(schema)]
    return {
        "enum": lambda: rng.choice(schema["symbols"]),
        "array": lambda: [avro_value(rng, schema["items"])],
        "map": lambda: {"k": avro_value(rng, schema["values"])},
        "record": lambda: {each["name"]: avro_value(rng, each["type"]) for each in schema["fields"]},
    }[schema["type"]]()


@pytest.mark.parametrize("mode", ["backward", "forward"])
def test_apache_avro_agrees_and_pairs_called_compatible_decode(compare, mode):
    rng = random.Random(5)
    old = {f"{index}.avsc": avro_record(rng) for index in range(200)}
    new = copy.deepcopy(old)
    for schema in new.values():
        avro_edit(rng, schema)
    broken = {
        each["path"]
        for each in compare(old, new, "--compatibility", mode, "--category", "RESOLUTION").findings
    }
    assert 40 < len(broken) < 160
    for name in old:
        reader, writer = (new[name], old[name]) if mode == "backward" else (old[name], new[name])
        parsed = (avro.schema.parse(json.dumps(each)) for each in (reader, writer))
        verdict = (
            avro.compatibility.ReaderWriterCompatibilityChecker().get_compatibility(*parsed).compatibility
        )
        assert (name in broken) == (verdict.name == "incompatible"), (reader, writer)
        for _ in range(0 if name in broken else 3):
            data = io.BytesIO()
            fastavro.schemaless_writer(data, writer, avro_value(rng, writer))
            decoded = fastavro.schemaless_reader(io.BytesIO(data.getvalue()), writer, reader)
            assert decoded.keys() == {each["name"] for each in reader["fields"]}


ATOMS = [None, True, 0, 1, 2, 2.5, 4, "", "a", "ab", "b"]
SAMPLES = [
    *ATOMS,
    [],
    {},
    *([x] for x in ATOMS),
    *([x, y] for x in (1, "a") for y in ATOMS),
    *({k: x} for k in "abz" for x in ATOMS),
    *({"a": x, "b": y} for x in (1, "a") for y in ATOMS),
]


def json_keyword(rng, depth):
    def inner():
        return json_schema(rng, depth + 1)

    types = ["null", "boolean", "integer", "number", "string", "array", "object"]
    flat = [
        lambda: {"type": rng.choice(types)},
        lambda: {"type": rng.sample(types, 3)},
        lambda: {"enum": rng.sample(ATOMS, 3)},
        lambda: {
            rng.choice(
                ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
            ): rng.randint(1, 3)
        },
        lambda: {
            rng.choice(["min", "max"]) + rng.choice(["Length", "Items", "Properties"]): rng.randint(0, 2)
        },
        lambda: {"pattern": rng.choice(["^a", "b$"])},
        lambda: {"required": rng.sample("ab", 1)},
        lambda: {rng.choice(["additionalProperties", "items", "unevaluatedProperties"]): False},
        lambda: {"uniqueItems": True},
        lambda: {"dependentRequired": {"a": ["b"]}},
    ]
    nested = [
        lambda: obj(rng.random() < 0.5, **{name: inner() for name in rng.sample("ab", rng.randint(1, 2))}),
        lambda: {rng.choice(["items", "not", "contains", "additionalProperties", "propertyNames"]): inner()},
        lambda: {rng.choice(["anyOf", "allOf", "oneOf", "prefixItems"]): [inner(), inner()]},
        lambda: {"patternProperties": {rng.choice(["^a", "[az]"]): inner()}},
        lambda: {"if": inner(), "then": inner()},
    ]
    return rng.choice(flat + nested * 2 if depth < 2 else flat)()


def json_schema(rng, depth=0):
    return {key: value for _ in range(rng.randint(1, 2)) for key, value in json_keyword(rng, depth).items()}


def json_edit(rng, schema):
    inner = [
        each
        for key, value in schema.items()
        for each in (
            value.values()
            if key.endswith("roperties") and key[0] == "p"
            else value
            if isinstance(value, list)
            else [value]
        )
        if isinstance(each, dict) and key != "dependentRequired"
    ]
    if inner and rng.random() < 0.6:
        return json_edit(rng, rng.choice(inner))
    if schema and rng.random() < 0.6:
        schema.pop(rng.choice(list(schema)))
    return schema.update(json_keyword(rng, 1) if rng.random() < 0.7 else {})


def test_json_schemas_that_pass_without_a_word_accept_all_old_data(compare):
    rng = random.Random(6)
    old = {f"{index}.schema.json": json_schema(rng) for index in range(600)}
    new = copy.deepcopy(old)
    for schema in new.values():
        json_edit(rng, schema)
    passed = old.keys() - {each["path"] for each in compare(old, new, "--compatibility", "backward").findings}
    assert len(passed) > 150
    wrong = []
    for name in sorted(passed):
        before, after = (jsonschema_rs.Draft202012Validator(side[name]) for side in (old, new))
        lost = [each for each in SAMPLES if before.is_valid(each) and not after.is_valid(each)]
        wrong += [(old[name], new[name], lost[0])] if lost else []
    assert not wrong, "\n".join(map(json.dumps, wrong))
