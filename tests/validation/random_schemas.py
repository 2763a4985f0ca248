"""Seeded random Avro schemas, values for them, and damage to bytes."""

import itertools
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LOGICAL = [
    {"type": "int", "logicalType": "date"},
    {"type": "int", "logicalType": "time-millis"},
    {"type": "long", "logicalType": "time-micros"},
    {"type": "long", "logicalType": "timestamp-millis"},
    {"type": "long", "logicalType": "timestamp-micros"},
    {"type": "string", "logicalType": "uuid"},
    {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 1},
    {"type": "bytes", "logicalType": "decimal", "precision": 24, "scale": 4},
]
_PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"]


class RandomAvro:
    def __init__(self, random):
        self.random = random
        self.named = {}
        self._numbers = itertools.count()

    def record(self, depth=0):
        name = f"R{next(self._numbers)}"
        schema = self.named[name] = {"type": "record", "name": name, "fields": []}
        fields = [{"name": f"f{i}", "type": self.schema(depth + 1)} for i in range(self.random.randrange(6))]
        if self.random.random() < 0.2:
            fields.append({"name": "next", "type": ["null", name]})
        schema["fields"] = fields
        schema["complete"] = True
        return schema

    def schema(self, depth):
        choice = self.random.randrange(10 if depth < 4 else 5)
        if choice < 2:
            return self.random.choice(_PRIMITIVES)
        if choice < 4:
            return self.random.choice(_LOGICAL)
        if choice == 4:
            return self._named_leaf()
        if choice == 5:
            return {"type": "array", "items": self.schema(depth + 1)}
        if choice == 6:
            return {"type": "map", "values": self.schema(depth + 1)}
        if choice == 7:
            branches = self.random.sample(["null", "long", "string", "boolean"], self.random.randrange(3))
            branches.insert(self.random.randint(0, len(branches)), self.record(depth))
            return branches
        complete = [name for name, schema in self.named.items() if schema.get("complete")]
        return self.random.choice(complete) if choice == 8 and complete else self.record(depth)

    def _named_leaf(self):
        name = f"N{next(self._numbers)}"
        symbols = [f"S{i}" for i in range(self.random.choice([1, 3, 200]))]
        return self.random.choice(
            [
                {"type": "enum", "name": name, "symbols": symbols},
                {"type": "fixed", "name": name, "size": self.random.randrange(1, 9)},
                {
                    "type": "fixed",
                    "name": name,
                    "size": 6,
                    "logicalType": "decimal",
                    "precision": 12,
                    "scale": 2,
                },
            ]
        )

    def value(self, schema, depth=0):
        random = self.random
        if isinstance(schema, list):
            return self.value("null" if depth > 5 and "null" in schema else random.choice(schema), depth)
        schema = self.named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
        count = range(random.choice([0, 1, 3, 70] if depth < 2 else [0, 1, 2]))
        match schema.get("logicalType", schema["type"]):
            case "record":
                return {field["name"]: self.value(field["type"], depth + 1) for field in schema["fields"]}
            case "array":
                return [self.value(schema["items"], depth + 1) for _ in count]
            case "map":
                return {self._text(): self.value(schema["values"], depth + 1) for _ in count}
            case "enum":
                return random.choice(schema["symbols"])
            case "fixed":
                return random.randbytes(schema["size"])
            case "decimal":
                units = random.randrange(10 ** random.randint(1, schema["precision"]))
                return Decimal(random.choice([1, -1]) * units).scaleb(-schema["scale"])
            case kind:
                return self._scalar(kind)

    def _scalar(self, kind):
        random = self.random
        return {
            "null": lambda: None,
            "boolean": lambda: random.random() < 0.5,
            "int": lambda: self._integer(31),
            "long": lambda: self._integer(63),
            "float": lambda: struct.unpack("f", struct.pack("f", random.uniform(-1e9, 1e9)))[0],
            "double": lambda: random.uniform(-1e99, 1e99),
            "bytes": lambda: random.randbytes(random.choice([0, 5, 63, 64, 300])),
            "string": self._text,
            "uuid": lambda: UUID(int=random.getrandbits(128)),
            "date": lambda: date.fromordinal(random.randint(1, 3_000_000)),
            "time-millis": lambda: time(random.randrange(24), 7, 9, random.randrange(1000) * 1000),
            "time-micros": lambda: time(random.randrange(24), 7, 9, random.randrange(10**6)),
            "timestamp-millis": lambda: EPOCH + timedelta(milliseconds=self._integer(44, least=30)),
            "timestamp-micros": lambda: EPOCH + timedelta(microseconds=self._integer(54)),
        }[kind]()

    def _integer(self, most_bits, least=0):
        edge = 2 ** self.random.randint(least, most_bits)
        return self.random.choice([-edge, edge - 1, self.random.randrange(-edge, edge)])

    def _text(self):
        return "".join(self.random.choices('ab\0\n"é漢🙂', k=self.random.choice([0, 3, 20, 70])))


def mutate(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 5])):
        at = random.randint(0, len(data))
        replacement = random.choice([b"", b"\0", b"\x01", b"\x7f", b"\x80", b"\xff" * 9, random.randbytes(2)])
        data[at : at + random.choice([0, 1, 1, 4, len(data)])] = replacement
    return bytes(data)
