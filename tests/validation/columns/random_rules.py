"""A seeded contract of one or two random rules on a record with every type, and values at the types' edges.

With so few rules, no other rule hides a false pass by asking about the same record.
"""

import json
from decimal import Decimal

from tests.validation.columns.comparing import NOW
from tests.validation.harness import field, one_of, record

_LONGS = [0, 0, 1, 1, 2, 3, -1, -7, 10, 300, 2**31, 3_037_000_500, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
_INTS = [0, 1, 2, 3, -1, -7, 10, 64, 2**31 - 1, -(2**31)]
_DOUBLES = [0.0, -0.0, 0.1, 0.3, 0.5, 1.0, 2.0, -2.5, 1e30, float("inf"), float("nan")]
_TEXTS = [
    "",
    "a",
    "ab",
    "a\0",
    "refunded",
    "refunded!",
    "é漢",
    "aé",
    "ab-12",
    "ab-12\n",
    "a@b.org",
    "a" * 70,
    "a" * 69 + "é",
]
_TIMES = [NOW + lag for lag in (0, -1, 1, -1000, -3_600_000, -3_600_001, 60_000, 60_001)] + [0, -1, 2**50]
_UNITS = [0, 1, 5, 50, 100, 149, 150, 200, -150, -1, 99_999, 10**17, 10**18 - 1, 2**63, -(2**63), 10**21]
_TEXT_TESTS = ["startsWith", "endsWith", "contains"]
_STATES = ["NEW", "PAID", "GONE"]
_PATTERNS = [
    "^a",
    "b$",
    "^[a-z]+$",
    r"^[a-z]{2}-\d+$",
    "^(a|ab)$",
    r"\w@\w",
    "^.{2}$",
    "[^a]",
    "(?i)AB",
    r"^\S*$",
    "é",
]


def _decimal(scale, **more):
    return {"type": "bytes", "logicalType": "decimal", "precision": 22, "scale": scale, **more}


def _scaled(scale):
    return [Decimal(units).scaleb(-scale) for units in _UNITS]


# A field's sort in CEL, its logical type, its types in Avro and Protobuf, and its values.
_FIELDS = {
    "big": ("int", "integer", "long", "int64", _LONGS),
    "wide": ("int", "integer", "long", "sint64", _LONGS),
    "small": ("int", "integer", "int", "int32", _INTS),
    "packed": ("int", "integer", "int", "sfixed32", _INTS),
    "count": ("uint", "integer", None, "uint64", [0, 1, 2, 10, 2**63 - 1, 2**63, 2**64 - 1]),
    "tiny": ("uint", "integer", None, "fixed32", [0, 1, 3, 2**32 - 1]),
    "cents": ("decimal", "number", "long", "sfixed64", _LONGS),
    "price": ("decimal", "number", _decimal(2), None, _scaled(2)),
    "rate": ("decimal", "number", _decimal(4, type="fixed", name="Rate", size=12), None, _scaled(4)),
    "ratio": ("double", "number", "double", "double", _DOUBLES),
    "single": ("double", "number", "float", "float", _DOUBLES),
    "flag": ("bool", "boolean", "boolean", "bool", [True, False]),
    "title": ("string", "string", "string", "string", _TEXTS),
    "note": ("string", "string", "string", "string", _TEXTS),
    "state": ("string", "string", {"type": "enum", "name": "State", "symbols": _STATES}, "State", _STATES),
    "blob": ("bytes", "string", "bytes", "bytes", [b"", b"a", b"\xff\xfe", b"refunded"]),
    "at": ("timestamp", "timestamp", {"type": "long", "logicalType": "timestamp-millis"}, "int64", _TIMES),
    "seen": ("timestamp", "timestamp", "long", "int64", _TIMES),
}
_OPTIONS = {
    "integer": [
        {"minimum": 1},
        {"maximum": 2.5},
        {"exclusiveMinimum": -1},
        {"multipleOf": 3},
        {"format": "i32"},
        {"maximum": 10**30},
    ],
    "number": [
        {"minimum": 0.1},
        {"exclusiveMaximum": 1.495},
        {"maximum": 1.5},
        {"multipleOf": 0.5},
        {"minimum": -(10**25)},
    ],
    "string": [
        {"minLength": 2},
        {"maxLength": 2},
        {"format": "email"},
        *({"pattern": each} for each in _PATTERNS),
    ],
    "timestamp": [{"minimum": "2029-12-31T23:00:00Z"}, {"exclusiveMaximum": "2030-01-01T00:00:00Z"}],
    "boolean": [{}],
}
_LISTED = {
    "integer": [0, 1, 2**63],
    "number": [0, 1.5, 0.1],
    "string": ["a", "refunded", "PAID", "é漢", ""],
    "boolean": [True],
}
_LITERALS = {
    "int": ["0", "1", "2", "-7", "3037000500", "9223372036854775807"],
    "uint": ["0u", "1u", "3u"],
    "decimal": ["0", "1", "1.5", "0.005", "-1.50", "100000000000000000.5"],
    "double": ["0.0", "0.1", "0.5", "2.0"],
    "bool": ["true", "false"],
    "string": ["''", "'a'", "'refunded'", "'PAID'", "'é漢'"],
    "bytes": ["b'a'"],
    "timestamp": ["timestamp('2030-01-01T00:00:00Z')", "kafka.timestamp"],
}


class RandomRules:
    """The record has some scalars, a record with the same ones, a list of such, and a list and a map."""

    def __init__(self, random, format):
        self.random, self.format = random, format
        usable = [name for name, about in _FIELDS.items() if about[2 if format == "avro" else 3]]
        self.names = random.sample(usable, random.randint(2, 6))
        self._optional = {name for name in self.names if random.random() < 0.4}
        self._element = random.choice(self.names)
        self._is_proto2 = random.random() < 0.3
        self._oneof = random.sample(self.names, 2) if format == "protobuf" and random.random() < 0.3 else []
        self._first_number = random.choice([1, 1, 12, 3000])
        top, inner, line = ([field(name, _FIELDS[name][1]) for name in self.names] for _ in range(3))
        element, entry = ({"logicalType": _FIELDS[self._element][1]} for _ in range(2))
        self._containers = [
            field("inner", "object", properties=inner),
            field("lines", "array", items={"logicalType": "object", "properties": line}),
            field("list", "array", items=element),
            field("table", "map", map={"key": {"logicalType": "string"}, "value": entry}),
        ]
        self._places = [*top, *top, *inner, *line, element, entry]
        self.properties, self.quality, self.settings = top + self._containers, [], {}
        adders = [
            *[self._add_expression] * 5,
            *[self._add_check] * 2,
            self._add_derivation,
            self._add_state,
            self._add_guarantee,
        ]
        for add in random.choices(adders, k=random.choice([1, 1, 2])):
            add()

    def _add_check(self):
        random = self.random
        if random.random() < 0.15:
            container = random.choice(self._containers)
            options = {
                "array": [{"minItems": 1}, {"maxItems": 1}, {"uniqueItems": True}],
                "map": [{"maxProperties": 1}],
            }
            container["logicalTypeOptions"] = random.choice(options.get(container["logicalType"], [{}]))
            container["required"] = random.random() < 0.5
            return
        place, choice = random.choice(self._places), random.random()
        kind = place["logicalType"]
        if choice < 0.2:
            place["required"] = True
        elif choice < 0.45 and kind in _LISTED:
            missing = [
                {
                    "metric": "missingValues",
                    "arguments": {"missingValues": [*_LISTED[kind], None]},
                    "mustBe": 0,
                }
            ]
            place["quality"] = random.choice([one_of(*_LISTED[kind]), missing])
        else:
            place["logicalTypeOptions"] = random.choice(_OPTIONS[kind])

    def _add_expression(self):
        text = self._expression("bool", self.random.randint(1, 3), ["", "", "inner."])
        self.quality.append({"type": "custom", "engine": "cel", "implementation": text})

    def _add_derivation(self):
        place = self.random.choice([each for each in self._places if "name" in each])
        text = self._expression(_FIELDS[place["name"]][0], self.random.randint(0, 2), [""])
        place["customProperties"] = [{"property": "derivation", "value": text}]

    def _add_state(self):
        random, paths = self.random, [prefix + name for name in self.names for prefix in ("", "inner.")]
        times = [path for path in paths if path.endswith(("at", "seen"))]
        if times and random.random() < 0.6:
            self.settings |= {"eventTime": random.choice(times), "maxLateness": "1h", "maxClockSkew": "1m"}
            reload = {
                "id": "reload",
                "from": "1969-01-01T00:00:00Z",
                "to": "2029-12-31T23:59:59Z",
                "until": "2031-01-01T00:00:00Z",
            }
            self.settings |= {"backfills": [reload]} if random.random() < 0.3 else {}
        elif random.random() < 0.2:
            self.settings["orderedBy"] = {"key": [random.choice(paths)], "field": random.choice(paths)}
        else:
            limit = random.choice(
                [{"mustBe": 0}, {"mustBe": 0, "severity": "warning"}, {"mustBeLessThan": 5}]
            )
            key = {"properties": random.sample(paths, random.randint(1, 4))}
            self.quality.append({"metric": "duplicateValues", "arguments": key, **limit})

    def _add_guarantee(self):
        random, name, by = self.random, self.random.choice(self.names), self.random.choice(self.names)
        path, kind = random.choice(["", "inner.", "lines."]) + name, _FIELDS[name][1]
        if kind == "timestamp":
            self.settings["eventTime"], written = name, {"check": "eventTime", "minMedianLag": "1s"}
        elif kind in ("integer", "number") and random.random() < 0.6:
            written = {"check": "quantile", "field": path, "q": 0.5, "baseline": 1, "band": "50%"}
            if _FIELDS[by][1] in _LISTED and random.random() < 0.5:
                written |= {"by": by, "baseline": dict.fromkeys(_LISTED[_FIELDS[by][1]], 1)}
        elif random.random() < 0.7:
            written = {
                "check": "share",
                "field": path,
                "value": random.choice(_LISTED[kind]),
                "between": [0, 0.5],
            }
        else:
            random.choice([each for each in self._places if "name" in each])["quality"] = [
                {"metric": "nullValues", "mustBeLessThan": 5}
            ]
            return
        self.quality.append({"type": "custom", "engine": "gateway", "implementation": written})

    def _expression(self, sort, depth, holders):
        random = self.random

        def of(wanted, more=()):
            return self._expression(wanted, depth - 1, [*holders, *more, *more])

        own = [holder + name for name in self.names if _FIELDS[name][0] == sort for holder in holders]
        if depth <= 0:
            return random.choice(own if own and random.random() < 0.75 else _LITERALS[sort])
        name, line = random.choice(self.names), f"x{depth}"
        some, path, inside = _FIELDS[name][0], random.choice(holders) + name, [f"{line}."]
        forms = [lambda: f"({of('bool')} ? {of(sort)} : {of(sort)})", lambda: of(sort)]
        if sort == "bool":
            element = _FIELDS[self._element][0]
            forms += [
                *[lambda: f"({of(some)} {random.choice(['<', '<=', '>', '>=', '==', '!='])} {of(some)})"] * 5,
                lambda: (
                    f"({of('decimal')} {random.choice(['<', '=='])} {of(random.choice(['int', 'double']))})"
                ),
                *[lambda: f"({of('bool')} {random.choice(['&&', '||'])} {of('bool')})"] * 2,
                lambda: f"!{of('bool')}",
                lambda: f"({path} {random.choice(['==', '!='])} null)",
                lambda: f"has({random.choice(['this.', 'inner.'])}{name})",
                lambda: f"has(this.{random.choice(['inner', 'lines', 'table'])})",
                lambda: f"({path} in [{', '.join(_LITERALS[some][:3])}])",
                lambda: (
                    f"lines.{random.choice(['all', 'exists', 'exists_one'])}({line}, {of('bool', inside)})"
                ),
                lambda: f"list.all({line}, {line} != {of(element)})",
                lambda: f"table.exists({line}, {line} == {of('string')})",
                lambda: f"{of('string')}.{random.choice(_TEXT_TESTS)}({random.choice(_LITERALS['string'])})",
                lambda: f"{of('string')}.matches(r'{random.choice(_PATTERNS)}')",
            ]
        elif sort in ("int", "uint", "decimal", "double"):
            forms += [
                lambda: f"({of(sort)} {random.choice('++--**/%' if 'int' in sort else '++--**/')} {of(sort)})"
            ] * 4
            forms += [lambda: f"lines.map({line}, {of(sort, inside)}).sum()"]
            forms += [
                lambda: f"lines.filter({line}, {of('bool', inside)}).map({line}, {of(sort, inside)}).sum()"
            ]
            forms += [lambda: f"-({of(sort)})"] * (sort != "uint")
            forms += (
                [lambda: f"size({random.choice(['lines', 'list', 'table', of('string')])})"]
                * 2
                * (sort == "int")
            )
        elif sort == "timestamp":
            forms += [
                lambda: f"({of(sort)} {random.choice('+-')} duration('{random.choice(['1h', '2000000h'])}'))"
            ]
        return random.choice(forms)()

    def schema(self):
        return self._avro() if self.format == "avro" else self._protobuf()

    def _avro(self):
        defined = set()

        def type_of(name, may_be_null=True):
            written = _FIELDS[name][2]
            if isinstance(written, dict) and "name" in written:
                written, _ = written["name"] if name in defined else written, defined.add(name)
            return ["null", written] if may_be_null and name in self._optional else written

        own = {name: type_of(name) for name in self.names}
        inner = ["null", record("Inner", **{name: type_of(name) for name in self.names})]
        lines = {"type": "array", "items": "Inner"}
        items, values = type_of(self._element), type_of(self._element)
        return record(
            **own,
            inner=inner,
            lines=lines,
            list={"type": "array", "items": items},
            table={"type": "map", "values": values},
        )

    def _protobuf(self):
        def declared(name, number):
            label = "optional " if self._is_proto2 or name in self._optional else ""
            return f"{'' if name in self._oneof else label}{_FIELDS[name][3]} {name} = {number};"

        numbered = {
            name: declared(name, number) for number, name in enumerate(self.names, self._first_number)
        }
        own = " ".join(text for name, text in numbered.items() if name not in self._oneof)
        own += f" oneof choice {{ {' '.join(map(numbered.get, self._oneof))} }}" * bool(self._oneof)
        element, first = _FIELDS[self._element][3], self._first_number + 10
        return f"""syntax = "proto{3 - self._is_proto2}";
            message Event {{ {own} {"optional" * self._is_proto2} Inner inner = {first};
              repeated Inner lines = {first + 1}; repeated {element} list = {first + 2};
              map<string, {element}> table = {first + 3}; }}
            message Inner {{ {own} }}
            enum State {{ NEW = 0; PAID = 1; GONE = 5; }}"""

    def value(self):
        random = self.random

        def scalar(name, may_be_null):
            values = _FIELDS[name][4]
            if may_be_null and name in self._optional and random.random() < 0.2:
                return None
            return random.choice(values if random.random() < 0.4 else values[:7])

        def scalars():
            return {name: scalar(name, True) for name in self.names}

        def some():
            return range(random.choice([0, 1, 1, 2, 3]))

        is_avro = self.format == "avro"
        return scalars() | {
            "inner": scalars() if random.random() < 0.85 else None,
            "lines": [scalars() for _ in some()],
            "list": [scalar(self._element, is_avro) for _ in some()],
            "table": {
                random.choice(["a", "b", "c", "é", "a" * 20]): scalar(self._element, is_avro) for _ in some()
            },
        }

    def __str__(self):
        return json.dumps([self.schema(), self.properties, self.quality, self.settings])
