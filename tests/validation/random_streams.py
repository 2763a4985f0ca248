"""A seeded random stream: its schema in each format, a contract on it, and records."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

START = datetime(2030, 1, 1, tzinfo=UTC)
_STATES = ["NEW", "PAID", "GONE"]
_NAMES = ["class", "lambda", "data", "p", "found", "key", "size", "items", "None", "keys", "Clear", "after"]


@dataclass(frozen=True)
class Leaf:
    logical: str
    avro: object
    protobuf: str
    json: str
    values: list
    options: list
    conditions: list


_LEAVES = {
    "text": Leaf(
        *("string", "string", "string", "string"),
        ["", "a", "secret", "é漢", "a@example.com"],
        [{"minLength": 1}, {"maxLength": 2}, {"pattern": "^[a-z]+$"}, {"format": "email"}],
        ['{} != "a"', "size({}) < 3", '{}.startsWith("a")', '{} in ["a", ""]'],
    ),
    "count": Leaf(
        *("integer", "long", "int64", "integer"),
        [0, 1, 2, -7, 300, 2**63 - 1, -(2**63)],
        [{"minimum": 0}, {"exclusiveMaximum": 300}, {"multipleOf": 2}, {"format": "i8"}],
        ["{} > 0", "{} + 1 > 0", "10 / {} > 1", "{} < 1.5"],
    ),
    "whole": Leaf(
        *("number", "int", "sint32", "integer"),
        [0, 1, 3, -7, 2**31 - 1],
        [{"minimum": 0.5}, {"multipleOf": 1.5}],
        ["{} > 0", "{} * 0.5 < 1", "{} / 2 == 1.5"],
    ),
    "ratio": Leaf(
        *("number", "double", "double", "number"),
        [0.0, 0.1, 0.3, -2.5, 2.0, 1e22],
        [{"minimum": 0.1}, {"maximum": 0.3}, {"multipleOf": 0.1}],
        ["{} > 0.1", "{} == 0.3", "{} <= 2"],
    ),
    "flag": Leaf("boolean", "boolean", "bool", "boolean", [True, False], [], ["{}", "{} != true"]),
    "state": Leaf(
        *("string", "State", "State", "string"), _STATES, [{"maxLength": 3}], ['{} != "GONE"', "size({}) > 3"]
    ),
    "moment": Leaf(
        *("timestamp", {"type": "long", "logicalType": "timestamp-micros"}),
        *("google.protobuf.Timestamp", "string"),
        [START + timedelta(hours=hours) for hours in (-900_000, -30, -1, 0, 0.5, 2)],
        [{"minimum": "2029-12-31T00:00:00Z"}, {"maximum": "2030-01-01T01:00:00", "defaultTimezone": "CET"}],
        ['{} < timestamp("2030-01-01T00:00:00Z")', "{} <= kafka.timestamp", '{}.getHours("CET") < 2'],
    ),
    "millis": Leaf(
        *("timestamp", "long", "int64", "integer"),
        [int(START.timestamp() + seconds) * 1000 for seconds in (-200_000, -5, 0, 9000)],
        [{"minimum": "2029-12-31T00:00:00Z"}],
        ['kafka.timestamp - {} < duration("1h")'],
    ),
}


@dataclass
class Node:
    kind: str
    name: str
    wire_name: str
    type_name: str
    nullable: bool = False
    members: list = field(default_factory=list)
    item: "Node | None" = None


class RandomStream:
    def __init__(self, random):
        self.random = random
        self._numbers = itertools.count()
        self.root = self._node("", "record", 0)
        self.root.nullable = False
        self.debezium = random.random() < 0.3
        self.top = self.root
        if self.debezium:
            self.root.nullable, self.root.wire_name = True, "after"
            self.top = Node("record", "", "", "Envelope", members=[self.root, Node("text", "", "op", "")])
        self.properties = [self._property(member, self.root) for member in self.root.members]
        self.quality, self.settings = [], {"envelope": "debezium"} if self.debezium else {}
        self._add_rules()

    def _node(self, wire_name, kind, depth):
        random, number = self.random, next(self._numbers)
        name = f"n{number}" if random.random() < 0.3 else wire_name
        node = Node(
            kind, name, wire_name, f"T{number}", kind not in ("array", "map") and random.random() < 0.5
        )
        kinds = [*_LEAVES, *(["record", "record", "array", "map"] if depth < 3 else [])]
        if kind == "record":
            names = random.sample(_NAMES, random.randint(1, 3 if depth else 6))
            node.members = [self._node(each, random.choice(kinds), depth + 1) for each in names]
        elif kind in ("array", "map"):
            node.item = self._node("", random.choice([*_LEAVES, *["record"] * 6]), depth + 1)
            node.item.nullable = False
        return node

    def _property(self, node, parent=None):
        random, leaf = self.random, _LEAVES.get(node.kind)
        written = {"logicalType": leaf.logical if leaf else node.kind.replace("record", "object")}
        if parent:
            written |= {"name": node.name, "physicalName": node.wire_name, "required": random.random() < 0.1}
        if leaf and leaf.options and random.random() < 0.2:
            written["logicalTypeOptions"] = random.choice(leaf.options)
        if node.kind == "text":
            written["classification"] = "restricted"
        twins = [each for each in parent.members if each.kind == node.kind] if parent and leaf else []
        if len(twins) > 1 and twins[0] is node and twins[1].name not in ("class", "None"):
            written["customProperties"] = [{"property": "derivation", "value": twins[1].name}]
        if node.kind == "record":
            written["properties"] = [self._property(member, node) for member in node.members]
        elif node.kind == "array":
            written["items"] = self._property(node.item)
            written["logicalTypeOptions"] = random.choice([{}, {}, {"maxItems": 1}, {"uniqueItems": True}])
        elif node.kind == "map":
            written["map"] = {"key": {"logicalType": "string"}, "value": self._property(node.item)}
        return written

    def _add_rules(self):
        random, paths = self.random, dict(self._paths(self.root))
        for number in range(random.randrange(3)):
            rule = {"id": f"rule{number}", "type": "custom", "engine": "cel"}
            text = self._condition(self.root, "this")
            self.quality.append(rule | {"implementation": text, "severity": random.choice(["error", "info"])})
        key = random.sample(list(paths), min(len(paths), random.randint(1, 2)))
        self.quality.append({"metric": "duplicateValues", "arguments": {"properties": key}, "mustBe": 0})
        for path, kind in paths.items():
            if kind in ("count", "moment", "ratio") and random.random() < 0.5:
                self.settings["orderedBy"] = {"key": [random.choice(list(paths))], "field": path}
            if kind in ("moment", "millis") and random.random() < 0.5:
                self.settings |= {"eventTime": path, "maxLateness": "1d", "maxClockSkew": "1h"}
            if kind in ("count", "ratio", "whole"):
                self._guarantee(check="quantile", field=path, q=0.5, baseline=2, band="50%")
            if kind in ("state", "flag", "ratio"):
                self._guarantee(check="share", field=path, value=_LEAVES[kind].values[1], between=[0, 0.5])

    def _guarantee(self, **settings):
        self.quality.append({"type": "custom", "engine": "gateway", "implementation": settings})

    def _paths(self, record, prefix=""):
        for member in record.members:
            yield prefix + member.name, member.kind
            yield from self._paths(member, f"{prefix}{member.name}.")

    def _condition(self, node, value):
        random, variable = self.random, f"x{next(self._numbers)}"
        if node.kind == "record":
            member = random.choice(node.members)
            inner = self._condition(member, f'{value}["{member.name}"]')
            return random.choice([inner, f'({value}["{member.name}"] == null || {inner})'])
        if node.item:
            inner = self._condition(node.item, variable if node.kind == "array" else f"{value}[{variable}]")
            return f"{value}.{random.choice(['all', 'exists', 'exists_one'])}({variable}, {inner})"
        return random.choice(_LEAVES[node.kind].conditions).format(value)

    def value(self, node=None):
        random, node = self.random, node or self.top
        if node.nullable and random.random() < 0.15:
            return None
        if node.kind == "record":
            return {member.wire_name: self.value(member) for member in node.members}
        if node.kind == "array":
            return [self.value(node.item) for _ in range(random.randrange(3))]
        if node.kind == "map":
            return {key: self.value(node.item) for key in "ab"[: random.randrange(3)]}
        return random.choice(_LEAVES[node.kind].values)

    def avro(self):
        undefined = {"State": {"type": "enum", "name": "State", "symbols": _STATES}}

        def schema(node):
            if node.kind == "record":
                fields = [{"name": each.wire_name, "type": schema(each)} for each in node.members]
                written = {"type": "record", "name": node.type_name, "fields": fields}
            elif node.item:
                written = {
                    "type": node.kind,
                    "items" if node.kind == "array" else "values": schema(node.item),
                }
            else:
                written = _LEAVES[node.kind].avro
                written = undefined.pop(str(written), written)
            return ["null", written] if node.nullable else written

        return schema(self.top)

    def protobuf(self):
        lines = ['syntax = "proto3";', 'import "google/protobuf/timestamp.proto";']
        pending = [self.top]

        def type_of(node):
            if node.item:
                return ("repeated {}" if node.kind == "array" else "map<string, {}>").format(
                    type_of(node.item)
                )
            pending.extend([node] * (node.kind == "record"))
            return "optional " * node.nullable + (
                _LEAVES[node.kind].protobuf if not node.members else node.type_name
            )

        for message in pending:
            fields = (f"{type_of(each)} {each.wire_name} = {n};" for n, each in enumerate(message.members, 1))
            lines.append(f"message {message.type_name} {{ {' '.join(fields)} }}")
        return "\n".join([*lines, "enum State { NEW = 0; PAID = 1; GONE = 2; }"])

    def json_schema(self, node=None):
        node = node or self.top
        if node.kind == "record":
            written = {
                "type": "object",
                "properties": {m.wire_name: self.json_schema(m) for m in node.members},
            }
        elif node.kind == "array":
            written = {"type": "array", "items": self.json_schema(node.item)}
        elif node.kind == "map":
            written = {"type": "object", "additionalProperties": self.json_schema(node.item)}
        else:
            written = {"type": _LEAVES[node.kind].json}
        return {"anyOf": [{"type": "null"}, written]} if node.nullable else written
