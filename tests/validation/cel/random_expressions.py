"""Seeded random expressions that are well typed in standard CEL, and records to run them on."""

import random
from datetime import UTC, datetime, timedelta

from gateway.formats.shapes import ANY
from tests.validation.cel import harness as h

SHAPES = {
    "bool": h.BOOL,
    "int": h.INT,
    "uint": h.UINT,
    "double": h.DOUBLE,
    "string": h.STRING,
    "bytes": h.BYTES,
    "timestamp": h.TIMESTAMP,
    "duration": h.DURATION,
    "ints": h.array(h.INT),
    "strings": h.array(h.STRING),
    "counts": h.mapping(h.INT),
    "dyn": ANY,
}
VALUES = {
    "bool": [True, False],
    "int": [0, 1, -1, 2, 3, -7, 100, 2**31, 2**62, 2**63 - 1, -(2**63)],
    "uint": [0, 1, 2, 7, 2**32, 2**63, 2**64 - 1],
    "double": [0.0, -0.0, 1.0, -2.5, 0.1, 1e6, 123456.75, 1e-7, 1e300, 1e19, float("inf"), float("nan")],
    "string": ["", "a", "b", "ab", "né😀", "12", "-3", "1.5", "true", "1h30m", "2024-02-29T23:59:59.5+01:00"],
    "bytes": [b"", b"a", b"ab", b"\xff", "é".encode()],
    "timestamp": [
        datetime(1970, 1, 1, tzinfo=UTC),
        datetime(1969, 12, 31, 23, 59, 59, 500_000, tzinfo=UTC),
        datetime(2024, 3, 31, 0, 59, 59, 123_456, tzinfo=UTC),
        datetime(2024, 12, 31, 23, 30, tzinfo=UTC),
    ],
    "duration": [timedelta(0), timedelta(seconds=1.5), timedelta(minutes=-90), timedelta(days=40_000)],
    "ints": [[], [0], [1, 2, 3], [0, -1, 0], [2**63 - 1, 1]],
    "strings": [[], ["a"], ["a", "b", "a"], ["12", "x", ""]],
    "counts": [{}, {"a": 1}, {"a": 0, "b": 2}],
    "dyn": [None, True, 0, 5, "a", "12", b"a", [], [1, "a"], {"a": 1}, {"a": {"b": [1]}}],
}
_LITERALS = {
    "bool": ["true", "false"],
    "int": ["0", "1", "2", "(-1)", "(-7)", "0x10", "9223372036854775807", "(-9223372036854775808)"],
    "uint": ["0u", "1u", "3u", "18446744073709551615u"],
    # Arithmetic between bare literals is exact here, on purpose, so they go through double().
    "double": ["double(0.0)", "double(0.5)", "double(-1.5)", "double(1e308)", "double(.1)"],
    "string": ['""', '"a"', "'b'", r'"\u00e9\n"', 'r"\\n"', '"12"', '"""a"b"""'],
    "bytes": ['b""', 'b"a"', r'b"\xff"', r'b"\303\251"'],
    "timestamp": [
        'timestamp("2024-01-01T00:00:00Z")',
        'timestamp("9999-12-31T23:59:59Z")',
        "timestamp(86400)",
    ],
    "duration": ['duration("0")', 'duration("1h")', 'duration("-1.5s")', 'duration("1m0.000001s")'],
    "ints": ["[1, 2]", "[0]"],
    "strings": ['["a", "b"]'],
    "counts": ['{"a": 1, "c": 0}'],
    "dyn": ["dyn(null)", "dyn(1)"],
}
_ORDERED = ["bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration"]
_PARTS = "FullYear Month Date DayOfMonth DayOfWeek DayOfYear Hours Minutes Seconds Milliseconds".split()  # noqa: SIM905

# <type> stands for an expression of that type, and @type binds a new variable for the rest of the form.
_FORMS = {
    "bool": [
        *["(<bool> && <bool>)", "(<bool> || <bool>)", "(!<bool>)", "(<bool> && <bool> || <bool> || <bool>)"]
        * 5,
        *(f"(<{kind}> {sign} <{kind}>)" for kind in _ORDERED for sign in ("<", "<=", ">", ">=")),
        *(f"(<{kind}> {sign} <{kind}>)" for kind in SHAPES for sign in ("==", "!=")),
        *(f"(<dyn> == <{kind}>)" for kind in SHAPES),
        *(f"(<dyn> < <{kind}>)" for kind in ("int", "uint", "string", "timestamp", "dyn")),
        *(f"(type(<dyn>) == {name})" for name in ("int", "uint", "string", "list", "map", "null_type")),
        *(f"<ints>.{macro}(@int, <bool>)" for macro in ("all", "exists", "exists_one") * 3),
        *(f"<strings>.{macro}(@string, <bool>)" for macro in ("all", "exists", "exists_one")),
        *(f"<dyn>.{macro}(@dyn, <bool>)" for macro in ("all", "exists")),
        "<counts>.all(@string, <bool>)",
        *("(<int> in <ints>)", "(<string> in <strings>)", "(<string> in <counts>)", "(<dyn> in <ints>)"),
        *("(<double> in [<double>, <double>])", "(<int> in <dyn>)", "(<dyn> && <bool>)"),
        *("has(<counts>.a)", "has(<counts>.b)", "has(dyn(<counts>).b)", "has([<counts>][0].b)"),
        *('has({"a": <counts>}.a.b)', "has({<string>: <ints>}.b)"),
        *(f"<string>.{name}(<string>)" for name in ("contains", "startsWith", "endsWith")),
        *('<string>.matches("^[a-z]+$")', 'matches(<string>, "[0-9]|b")', "bool(<string>)"),
        *("(<double> < 0.5)", "(<double> == 0.1)", "(<dyn> == null)", '<dyn>.startsWith("a")'),
    ],
    "int": [
        *(f"(<int> {sign} <int>)" for sign in "+-*/%" * 3),
        *("(-(<int>))", "<ints>[<int>]", "<counts>[<string>]", "<counts>.a"),
        *(f"size(<{kind}>)" for kind in ("string", "bytes", "ints", "counts", "dyn")),
        *(f"int(<{kind}>)" for kind in ("uint", "double", "string", "timestamp")),
        "int(dyn(<string>))",
        *(f"<timestamp>.get{part}()" for part in _PARTS),
        *(f'<timestamp>.get{part}("{zone}")' for part in _PARTS[:7] for zone in ("Europe/Paris", "-05:30")),
        *(f"<duration>.get{part}()" for part in _PARTS[6:]),
    ],
    "uint": [
        *(f"(<uint> {sign} <uint>)" for sign in "+-*/%"),
        "uint(<int>)",
        "uint(<double>)",
        "uint(<string>)",
    ],
    "double": [
        *(f"(<double> {sign} <double>)" for sign in "+-*/"),
        *("(-<double>)", "(<double> * 0.1)", "double(<int>)", "double(<uint>)", "double(<string>)"),
    ],
    "string": [
        "(<string> + <string>)",
        "<strings>[<int>]",
        *(f"string(<{kind}>)" for kind in _ORDERED if kind != "double"),
        # Not any double: the oracle prints the sign of a NaN.
        *("string(double_a)", "string(double(<int>) / 7.0)"),
    ],
    "bytes": ["(<bytes> + <bytes>)", "bytes(<string>)"],
    # Not any string: the oracle reads more than RFC 3339, such as a year of six digits.
    "timestamp": ["(<timestamp> + <duration>)", "(<timestamp> - <duration>)", "timestamp(string_a)"],
    "duration": [
        "(<timestamp> - <timestamp>)",
        "(<duration> + <duration>)",
        "(<duration> - <duration>)",
        "duration(<string>)",
    ],
    "ints": [
        *("[<int>, <int>]", "(<ints> + <ints>)", "<ints>.filter(@int, <bool>)", "<ints>.map(@int, <int>)"),
        "<strings>.map(@string, <bool>, <int>)",
    ],
    "strings": ["[<string>]", "<ints>.map(@int, <string>)", "<strings>.filter(@string, <bool>)"],
    "counts": ["{<string>: <int>}", '{"a": <int>, <string>: <int>}'],
    "dyn": [
        *(f"dyn(<{kind}>)" for kind in SHAPES if kind not in ("uint", "double")),
        *(
            "<dyn>[dyn(<int>)]",
            "<dyn>[dyn(<string>)]",
            "dyn(<dyn> + <dyn>)",
            "dyn([<int>, <string>, <duration>])",
        ),
    ],
}
VARIABLES = {f"{kind}_{letter}": kind for kind in SHAPES for letter in "ab"}


def random_expression(chance: random.Random, kind, depth, parts, variables=VARIABLES):
    """Each compound part of the expression is added to `parts`."""
    if depth == 0 or chance.random() < 0.1:
        names = [name for name, held in variables.items() if held == kind]
        return chance.choice(_LITERALS[kind] if chance.random() < 0.25 else names + names[2:] * 3)
    rest = f"(<bool> ? <{kind}> : <{kind}>)" if chance.random() < 0.08 else chance.choice(_FORMS[kind])
    text = ""
    while rest:
        hole = next((name for name in SHAPES if rest.startswith((f"<{name}>", f"@{name},"))), None)
        if hole is None:
            text, rest = text + rest[0], rest[1:]
        elif rest[0] == "@":
            name = f"x{len(variables)}"
            variables = {**variables, name: hole}
            text, rest = text + name, rest[len(hole) + 1 :]
        else:
            text, rest = (
                text + random_expression(chance, hole, depth - 1, parts, variables),
                rest[len(hole) + 2 :],
            )
    parts.append(text)
    return text


def random_record(chance: random.Random):
    return {name: chance.choice(VALUES[kind]) for name, kind in VARIABLES.items()}
