"""What the comparison with Google's evaluator cannot cover: decimals, nulls, records and other writers."""

from decimal import Decimal
from fractions import Fraction
from random import Random

import pytest

from gateway.formats.shapes import ANY, DAY, SECOND, Kind, Member, Shape
from tests.validation.cel import harness as h

ADDRESS = h.record(zip=h.STRING.or_null(), since=h.TIMESTAMP)
ORDER = h.record(
    net=h.MONEY,
    tax=h.MONEY,
    rate=Shape(Kind.DECIMAL, scale=4),
    tip=h.MONEY.or_null(),
    number=h.NUMBER,
    whole=h.NUMBER,
    count=h.INT,
    size=h.UINT,
    ratio=h.DOUBLE,
    single=h.FLOAT,
    flag=h.BOOL.or_null(),
    day=Shape(Kind.DATE),
    clock=Shape(Kind.TIME),
    type=Shape(Kind.ENUM, symbols={"paid": 0, "refunded": 1}),
    home=ADDRESS,
    work=ADDRESS.or_null(),
    items=h.array(h.record(price=h.NUMBER, quantity=h.INT)),
    names=h.mapping(h.STRING, keys=h.INT),
    extra=Shape(Kind.RECORD, open=True),
    **{"order-id": h.STRING},
)
VALUES = {
    "net": 1010,
    "tax": 192,
    "rate": 1900,
    "tip": None,
    "number": Decimal("0.1"),
    "whole": 7,
    "count": 3,
    "size": 2,
    "ratio": 0.1,
    "single": 0.10000000149011612,
    "flag": None,
    "day": DAY,
    "clock": 3600 * SECOND,
    "type": "paid",
    "home": {"zip": "75001", "since": SECOND},
    "work": None,
    "items": [{"price": Decimal("0.10"), "quantity": 3}, {"price": 2, "quantity": 1}],
    "names": {1: "one"},
    "extra": {"price": Decimal("0.30"), "n": 7, "none": None, "tags": ["a"]},
    "order-id": "A-1",
}


@pytest.mark.parametrize(
    "text",
    [
        "0.10 == 0.30 - 0.20",
        "net + tax == 12.02 && net > 10 && net < 10.101 && -net == -10.1",
        "net * rate == 1.919 && net * count == 30.3 && net / 4 == 2.525 && net % 3 == 1.1",
        "number * 3 == 0.3 && number + net == 10.2 && whole / 2 == 3.5 && count / 2 == 1",
        "number + 1e30 - 1e30 == 0.1 && -(number + 1e30) + 1e30 == -0.1",
        "count * 0.1 == 0.3 && ratio * 3.0 != 0.3 && ratio == 0.1 && ratio == number",
        "net * (count > 1 ? 0.07 : 0.19) == 0.707 && ratio * (count > 1 ? 0.5 : 1.0) == 0.05",
        '{"paid": 0.19}[type] == rate && rate in [0.07, 0.19] && ratio in [0.1] && whole in [7.0]',
        "single <= 0.1 && single == 0.1 && single in [0.1] && decimal(single) == 0.1",
        "1.0 / 0.0 > 1e308 && string(1.0) == '1' && type(1.5) == double && type(net) == double",
        "string(net) == '10.10' && int(net) == 10 && double(net) == 10.1 && decimal('10.1') == net",
        "size + 1 == 3 && size + 1u == 3u && size < count && size(items) == 2",
        "items.map(i, i.price * i.quantity).sum() == 2.3",
        "items.filter(i, false).map(i, i.price).sum() == 0",
        "[duration('1h'), clock].sum() == duration('2h') && [ratio, 0.4].sum() == 0.5",
        "day == timestamp('1970-01-02T00:00:00Z') && (day + clock).getHours() == 1",
        "type(day) == google.protobuf.Timestamp && type(type) == string",
        "tip == null && tip != 0 && tip != net && !(tip in [0]) && flag != true && flag != false",
        "(tip == null || tip > 0) && (has(this.tip) ? tip : 0) == 0",
        "(tip > 0 || true) && !(tip > 0 && false) && (flag || true)",
        "work.zip == null && !has(work.zip) && has(home.zip) && home['zip'] == this.home.zip",
        "[home, work].exists(a, a.since == timestamp(1)) && dyn(home).since < timestamp(2) && home != work",
        "'zip' in home && 'tip' in this == false && this.exists(name, name == 'order-id')",
        "this['order-id'] == 'A-1' && this.`order-id`.startsWith('A') && dyn(this).net == 10.1",
        "extra.price - 0.2 == 0.1 && extra.n / 2 == 3 && extra.price * extra.n == 2.1 && extra.n > 6.5",
        "has(extra.n) && !has(extra.none) && !has(extra.other) && 'none' in extra && 'a' in extra.tags",
        "names[1] == 'one' && names[size - 1u] == 'one' && !(dyn(true) in names) && names.all(k, k == 1)",
        "'abc'.matches('^' + 'a') && 'A-1'.matches(this['order-id']) && [1,] == [1] // comment",
        "timestamp('0001-01-01T00:00:00Z').getFullYear('-01:00') == 0",
    ],
)
def test_is_true(text):
    assert h.evaluate(text, ORDER, VALUES) is True
    assert h.evaluate(f"!({text}\n)", ORDER, VALUES) is False


@pytest.mark.parametrize(
    "text",
    [
        "tip > 0",
        "tip + net == net",
        "flag",
        "!flag",
        "flag ? true : true",
        "size(work.zip) == 0",
        "net / (count - 3) > 0",
        "number % (count - 3) > 0",
        "size - 3 > 0",
        "int(ratio - 9223372036854775808.0) < 0",
        "items[-1].quantity == 1",
        "extra.other == 1",
        "extra.tags > 1",
        "extra.tags[extra.tags] == 1",
        "extra.n.all(x, true)",
        "'a'.matches(type + '(')",
        "day.getHours(type) == 0",
        "day.getHours('Europe' + (flag == null ? '' : 'x')) == 0",
    ],
)
def test_cannot_be_evaluated(text):
    assert h.evaluate(text, ORDER, VALUES) == "error"


def test_decimal_arithmetic_agrees_with_fractions_whatever_the_representation():
    shape = h.record(a=h.MONEY, b=Shape(Kind.DECIMAL, scale=9), c=h.NUMBER, d=h.INT, result=h.NUMBER)
    chance = Random(1)

    def expression(depth, leaves):
        if not depth:
            return chance.choice(leaves)
        (left, x), (right, y) = expression(depth - 1, leaves), expression(chance.randrange(depth), leaves)
        return chance.choice(
            [(f"({left} + {right})", x + y), (f"({left} - {right})", x - y), (f"({left} * {right})", x * y)]
        )

    for _ in range(200):
        a, b, c, d = (chance.randint(-(10**size), 10**size) for size in (30, 12, 35, 2))
        leaves = [("a", Fraction(a, 100)), ("b", Fraction(b, 10**9)), ("c", Fraction(c, 1000)), ("d", d)]
        text, exact = expression(3, [*leaves, ("0.125", Fraction(1, 8)), ("2e3", 2000)])
        values = {"a": a, "b": b, "c": Decimal(f"{c}e-3"), "d": d}
        check = h.checker(f"{text} == result", shape)
        for error in (0, 1):
            result = Decimal(f"{exact * 10**80 + error}e-80")
            assert h.outcome(check({**values, "result": result})) == (not error), text


def test_the_kafka_record_is_readable():
    text = "kafka.key == b'k' && string(kafka.headers['a']) == '2' && kafka.timestamp == timestamp(5)"
    check = h.checker(f"{text} && !has(kafka.headers.b)", h.record())
    assert check({}, b"k", [("a", b"1"), ("a", b"2"), ("b", None)], 5000) == []
    assert h.outcome(check({}, b"k", None, 5000)) == "error"
    assert h.outcome(check({})) is False


def test_has_is_false_for_the_zero_of_a_protobuf_field_without_presence():
    shapes = {"n": h.INT, "state": Shape(Kind.ENUM, symbols={"UNSET": 0, "PAID": 1}), "tags": h.array(h.INT)}
    members = {name: Member(name, shape, tracks_presence=False) for name, shape in shapes.items()}
    message = Shape(Kind.RECORD, members=members)
    unset, given = {"n": 0, "state": "UNSET", "tags": []}, {"n": 1, "state": "PAID", "tags": [0]}
    for name in shapes:
        assert h.evaluate(f"has(this.{name})", message, unset) is False
        assert h.evaluate(f"has(this.{name})", message, given) is True


@pytest.mark.parametrize(
    ("text", "expected", "written", "value", "verdict"),
    [
        ("x * 0.5 == 1.5", h.DOUBLE, h.INT, 3, True),
        ("x * 2 == 3", h.INT, h.DOUBLE, 1.5, True),
        ("x + double(1) == 2.5", h.DOUBLE, h.MONEY, 150, True),
        ("x + 1 > 0", h.INT, h.STRING, "a", "error"),
        ("x", h.BOOL, h.STRING, "a", "error"),
        ("x == null || x > 0", h.INT.or_null(), Shape(Kind.NULL), None, True),
        ("type(x) == string ? x.size() > 0 : x > 0", ANY, h.INT, 1, True),
        ("x != 'none'", ANY, h.INT, 1, True),
        ("x.a == 1 && !has(x.b) && x.b == null", ANY, h.record(a=h.INT), {"a": 1}, True),
    ],
)
def test_a_writer_with_other_types_is_judged_by_its_values(text, expected, written, value, verdict):
    assert h.evaluate(text, h.record(x=expected), {"x": value}, written=h.record(x=written)) == verdict


def test_a_writers_own_field_cannot_take_a_built_in_name():
    check = h.checker(
        "kafka.key == null && this.x == 1",
        h.record(x=h.INT),
        written=h.record(x=h.INT, kafka=h.INT, this=h.INT),
    )
    assert check({"x": 1}) == []


def test_only_what_a_rule_reads_is_asked_for():
    binding = h.binding_for("this.net > 0 && size(names) > 0 && items.all(i, i.quantity > 0)", ORDER)
    h.bind_expressions(binding, binding.stream)
    assert set(binding.fields_read) == {"net", "names", "items"}
    items = binding.root.members["items"]
    assert not items.whole
    assert [name for name, slot in items.items.members.items() if slot.needed] == ["quantity"]


def test_a_rule_that_reads_an_encrypted_field_is_skipped_and_named():
    fields = [h.field("type", encrypted=True)]
    binding = h.binding_for("net > 0 && type == 'paid'", ORDER, fields=fields)
    assert h.bind_expressions(binding, binding.stream) == ([], ["rule"])
    assert not binding.fields_read
    assert [found.rule for found in h.findings("type == 'paid'", ORDER, fields=fields)] == ["UNENFORCED"]


def test_a_field_without_a_known_value_fails_no_rule():
    check = h.checker("count > 0", ORDER)
    assert check({"count": None}, unknown=("count",)) == []
    assert check({"count": 0}, unknown=("net",)) != []


def test_contract_text_is_never_run_as_python():
    name = "x\"'); raise SystemExit #{0}\\"
    literal = '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
    check = h.checker(f"this[{literal}] == {literal}", h.record(**{name: h.STRING}))
    assert check({name: name}) == []
    assert h.outcome(check({name: "other"})) is False
