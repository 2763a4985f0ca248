"""What lint says of an expression, and what a failing rule says of a record."""

import pytest

from gateway.contract.checks import Check, CheckKind
from gateway.formats.shapes import ANY, Kind, Shape
from gateway.validation.planning.expressions import fields_read
from tests.validation.cel import harness as h

ORDER = h.record(
    state=Shape(Kind.ENUM, symbols={"paid": 0, "refunded": 1}),
    refunds=h.MONEY,
    ratio=h.DOUBLE,
    count=h.INT,
    email=h.STRING.or_null(),
    at=h.TIMESTAMP,
    address=h.record(zip=h.STRING, floor=h.INT.or_null()).or_null(),
    items=h.array(h.record(sku=h.STRING, quantity=h.INT)),
    extra=ANY.or_null(False),
)
VALUES = {
    "state": "refunded",
    "refunds": 0,
    "count": 0,
    "email": "secret",
    "at": 0,
    "address": None,
    "items": [{"sku": "a", "quantity": 1}, {"sku": "secret", "quantity": 500}],
    "extra": {"a": [7]},
}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("refund > 0", 'the record has no field "refund"; did you mean "refunds"?'),
        (
            "items.all(i, i.qantity > 0)",
            'at "qantity > 0)": i has no field "qantity"; did you mean "quantity"?',
        ),
        ('1 + "x" == 2', "`+` does not apply to int and string; convert one side with string(), int()"),
        ("ratio * count > 1", "convert one side with double()"),
        ("at > '2024-01-01'", 'write a time as timestamp("'),
        ("state == 1", "`==` does not apply to string and int"),
        ("state in [1]", "`in` does not apply to string and int"),
        ("'a' in state", "use contains()"),
        ("count", "expected a condition, but this is of type int"),
        ("(count > 0 ? 1 : 'a') == 1", "does not apply to int and string"),
        ("items.sku == 'a'", "reach its elements with all()"),
        ("state.startswith('a')", 'did you mean "startsWith"?'),
        ("len(items) > 0", 'did you mean "size"?'),
        ("contains(state, 'a')", "write x.contains(...)"),
        ("size(count) > 0", "size() does not apply to int; it takes string, or bytes, or list, or map"),
        ("extra.size(1) > 0", "size() does not apply to dyn and int"),
        ("has(email)", "has(this.email)"),
        ("items.all(i.quantity > 0)", "all() takes a name and an expression"),
        ("kafka.topic == 'a'", 'kafka has no field "topic"; there are headers, key, timestamp'),
        ("state.matches('(')", "cannot be used"),
        ("extra.matches('(a)\\\\1')", "cannot be matched in linear time"),
        ("state.matches('\\d')", "use a raw string"),
        ("at + duration('1d') > at", "the units are h, m, s"),
        ("at.getHours('Europe/Pariss') > 0", "unknown time zone"),
        ("state = 'paid'", 'unexpected "="; write =='),
        ("count > 0 AND count < 5", 'found "AND"; write &&'),
        ("count >", "expected a value, but the expression ends"),
        ("", "expected a value, but the expression ends"),
        ("count > 9223372036854775808", "out of range"),
        ("ratio > 1e99999999999999999999", "out of range"),
        ("'" + "\\n" * 5000, "this string has no closing '"),
        ("Order{id: 1} == 1", "messages cannot be constructed"),
        ("address.?zip == 'a'", "expected a name"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_refused_at_load_with_its_fix(text, complaint):
    (finding,) = h.findings(text, ORDER)
    assert (finding.rule, finding.severity, finding.place) == ("EXPRESSION_INVALID", "error", h.PLACE)
    assert complaint in finding.message


@pytest.mark.parametrize(
    ("text", "nullable"),
    [
        ("email.contains('@')", ["email"]),
        ("email != null || size(email) > 0", ["email"]),
        ("address.floor > 0", ["address", "address.floor"]),
        ("address == null || address.floor > 0", ["address.floor"]),
        ("email == 'a' || email in ['b']", []),
        ("email == null || email.contains('@')", []),
        ("!has(address.floor) || address.floor > size(address.zip)", []),
        ("email != null && count > 0 ? size(email) > 0 : true", []),
    ],
)
def test_an_unguarded_read_of_a_nullable_field_is_a_warning(text, nullable):
    found = h.findings(text, ORDER)
    assert [(f.rule, f.severity) for f in found] == [("EXPRESSION_NULLABLE", "warning")] * len(nullable)
    assert all(f"where {name} is null" in f.message for name, f in zip(nullable, found, strict=True))


def test_a_required_field_needs_no_guard():
    required = Check(name="email.required", place=h.PLACE, kind=CheckKind.REQUIRED)
    assert h.findings("email.contains('@')", ORDER, fields=[h.field("email", checks=(required,))]) == []


@pytest.mark.parametrize("text", ["state != 'refundd'", "state in ['paid', 'refundd']"])
def test_a_symbol_that_the_enum_lacks_is_a_warning(text):
    (finding,) = h.findings(text, ORDER)
    assert finding.severity == "warning"
    assert finding.message.endswith('state is never "refundd"; did you mean "refunded"?')


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ('state != "refunded" || refunds > 0', 'is false (state = "refunded", refunds = 0.00)'),
        ("items.all(i, i.quantity <= 100)", "is false (items = [2 items], i.quantity = 500)"),
        ("!items.exists(i, i.sku == 'a')", 'is false (items = [2 items], i.sku = "a")'),
        ("[1, 2].all(n, items.exists(i, i.quantity == n))", "is false (items = [2 items])"),
        ("at > timestamp(1)", "is false (at = 1970-01-01T00:00:00Z)"),
        ("extra.a[0] < 5", "is false (extra.a[0] = 7)"),
        ("items[5].quantity > 0", "cannot be evaluated: index out of range (items[5].quantity = null)"),
        ("address.floor > 1", "cannot be evaluated: a value is null (address.floor = null)"),
        ("1 / count > 0", "cannot be evaluated: division by zero (count = 0)"),
        ("false", "is false"),
    ],
)
def test_a_failing_rule_shows_the_values_it_read(text, ending):
    (violation,) = h.checker(text, ORDER)(VALUES)
    assert (violation.code, violation.rule, violation.message) == ("expression", "rule", f"{text} {ending}")


@pytest.mark.parametrize(
    "text",
    [
        "email == 'a'",
        "int(email) > 0",
        "{'a': 1}[email] > 0",
        "'a'.matches(email + '(')",
        "at.getHours(email) > 0",
        "[email].all(e, e == 'a')",
        "items.all(i, i.sku != email)",
        "dyn(this).email == 'a'",
        "kafka.key == b'a' || kafka.headers['h'] == b'a'",
    ],
)
def test_a_classified_value_is_never_shown(text):
    check = h.checker(text, ORDER, fields=[h.field("email", classified=True)])
    (violation,) = check({**VALUES, "ratio": 0.0}, b"secret", [("h", b"secret")])
    assert "<classified>" in violation.message
    assert "secret" not in violation.message
    assert b"secret".hex() not in violation.message


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("gross - refunds", {"gross", "refunds"}),
        ("has(this.a.b) && this['c-d'] > size(kafka.key)", {"a.b", "c-d"}),
        ("items.filter(i, i.n > low).all(i, i.sku != '')", {"items", "items.n", "items.sku", "low"}),
        ("items[0].sku == 'a' && type(x) == int && [1].all(n, n > 0)", {"items.sku", "x"}),
        ("the sum of its lines", set()),
    ],
)
def test_fields_read(text, paths):
    assert fields_read(text) == paths
