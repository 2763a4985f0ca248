"""Any text is refused at load or compiles, and what compiles gives a verdict on every record."""

from decimal import Decimal

from gateway.formats.shapes import ANY
from gateway.limits import Limits
from gateway.validation.planning.expressions import fields_read
from tests.validation.cel import harness as h

_LIMITS = Limits(cel_steps=10_000)
_ITEM = h.record(n=h.NUMBER.or_null(), t=h.TIMESTAMP)
_FIELDS = {
    "i": (h.INT, -(2**63), 3),
    "u": (h.UINT, 2**64 - 1, 0),
    "f": (h.FLOAT, float("nan"), 0.5),
    "p": (h.MONEY, -105, 0),
    "n": (h.NUMBER, Decimal("1e900"), 7),
    "s": (h.STRING, "12", "é("),
    "y": (h.BYTES, b"\xff", b""),
    "c": (h.BOOL, True, False),
    "t": (h.TIMESTAMP, 2**90, 0),
    "d": (h.DURATION, -1, 2**70),
    "l": (h.array(_ITEM.or_null()), [{"n": 1, "t": 0}, None, {"n": None, "t": 1}], []),
    "m": (h.mapping(h.DOUBLE), {"s": 1.5}, {}),
    "o": (_ITEM, {"n": Decimal("0.1"), "t": 5}, {"n": None, "t": 0}),
    "a": (ANY, {"a": [1, None, Decimal("0.5")], "s": "x"}, 10**400),
}
_SHAPE = h.record(z=h.INT, **{name: shape.or_null() for name, (shape, *_) in _FIELDS.items()})
_RECORDS = [
    {"z": 1, **{name: (*values, None)[n] for name, (_, *values) in _FIELDS.items()}} for n in range(3)
]

_VALUES = [
    *_FIELDS,
    "this",
    "kafka.key",
    "kafka.headers",
    "x",
    "null",
    "true",
    "0",
    "2",
    "1u",
    "0.1",
    "0.0",
    "'s'",
    "[]",
    "{}",
]
_FORMS = [
    *(f"(@ {sign} @)" for sign in ("+", "-", "*", "/", "%", "<", "==", "!=", "in", "&&", "||")),
    *(f"{name}(@)" for name in ("-", "!", "size", "int", "uint", "double", "decimal", "string", "bytes")),
    *(f"{name}(@)" for name in ("bool", "dyn", "type", "timestamp", "duration")),
    *(f"@.{macro}(x, @)" for macro in ("all", "exists", "exists_one", "map", "filter")),
    *(
        "(@ ? @ : @)",
        "[@]",
        "[@, @]",
        "{@: @}",
        "@[@]",
        "@.n",
        "@.t",
        "@.a",
        "has(@.n)",
        "has(@.s)",
        "@.sum()",
    ),
    *("@.matches(@)", "@.contains(@)", "@.getHours()", "@.getDate(@)"),
]


def test_one_input(data: bytes) -> None:
    """An odd first byte makes the rest choices in a grammar, which gets past the parser more often."""
    text = _grow(data[1:40]) if data[:1] and data[0] % 2 else data[1:].decode(errors="replace")
    fields_read(text)
    for rule, fields in ((f"{text}\n!= null", []), (None, [h.field("z", derivation=text)])):
        h.findings(rule, _SHAPE, fields=fields, limits=_LIMITS)
        check = h.checker(rule, _SHAPE, fields=fields, limits=_LIMITS)
        for values in _RECORDS:
            h.outcome(check(values, b"k", [("s", None)]))


def _grow(choices: bytes) -> str:
    text = "@"
    for choice in choices:
        pool = _FORMS if choice % 2 else _VALUES
        text = text.replace("@", pool[choice // 2 % len(pool)], 1)
    return text.replace("@", "z")
