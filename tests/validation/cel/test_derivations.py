from decimal import Decimal

import pytest

from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import LogicalType
from gateway.formats.shapes import ANY, DAY
from tests.validation.cel import harness as h

CENTS = Check(name="total.range", place=h.PLACE, kind=CheckKind.DIGITS, value=(10, 2))


def derive(text, total, a, **attributes):
    return h.checker(
        None, h.record(total=total, a=a), fields=[h.field("total", derivation=text, **attributes)]
    )


@pytest.mark.parametrize(
    ("text", "total", "a", "given", "right", "wrong"),
    [
        ("a + a", h.MONEY, h.MONEY, 105, 210, 211),
        ("a", h.MONEY, h.INT, 3, 300, 3),
        ("a * 0.5", h.MONEY, h.MONEY, 105, 53, 52),
        ("a * 0.5", h.MONEY, h.MONEY, -105, -53, -52),
        ("a / 8", h.MONEY, h.MONEY, 100, 13, 12),
        ("a / 3", h.MONEY, h.NUMBER, 1, 33, 34),
        ("a", h.MONEY, h.DOUBLE, 1.005, 101, 100),
        ("a * 0.19", h.INT, h.INT, 50, 10, 9),
        ("a - 0.2", h.NUMBER, h.NUMBER, Decimal("0.3"), Decimal("0.10"), Decimal("0.1000000000001")),
        ("a * 3.0", h.DOUBLE, h.DOUBLE, 0.1, 0.3, 0.3000001),
        ("a * 3.0", h.FLOAT, h.DOUBLE, 0.1, 0.3000001, 0.30001),
        ("a * 3.0", h.DOUBLE, h.FLOAT, 0.10000000149011612, 0.3, 0.30001),
        ("a - 0.1 - 0.2", h.DOUBLE, h.DOUBLE, 0.3, 0.0, 1e-12),
        ("-(100000000.0 - a)", h.DOUBLE, h.DOUBLE, 100000000.01, 0.01, 0.010001),
        ("a * 3.0 - 0.3", h.FLOAT, h.FLOAT, 0.10000000149011612, 0.0, 1e-5),
        ("a / a", h.DOUBLE, h.DOUBLE, 0.0, float("nan"), 1.0),
        ("a.x * 2", h.MONEY, ANY, {"x": Decimal("0.0625")}, 13, 12),
        ("a + '!'", h.STRING, h.STRING, "a", "a!", "a"),
        ("a > 0", h.BOOL, h.INT, 1, True, False),
        ("a + duration('24h')", h.TIMESTAMP, h.TIMESTAMP, 0, DAY, DAY + 1),
    ],
)
def test_a_field_must_equal_its_derivation_at_its_own_precision(text, total, a, given, right, wrong):
    check = derive(text, total, a)
    assert check({"a": given, "total": right}) == []
    assert h.outcome(check({"a": given, "total": wrong})) is False


def test_the_contract_can_give_a_json_number_a_scale_or_a_tolerance():
    rounded = derive("a / 3", h.NUMBER, h.NUMBER, checks=(CENTS,))
    assert rounded({"a": 2, "total": Decimal("0.67")}) == []
    assert rounded({"a": 2, "total": Decimal("0.66")}) != []
    double = derive("a / 3", h.NUMBER, h.NUMBER, physical_type="double")
    assert double({"a": 2, "total": Decimal("0.6666666666666666")}) == []
    assert double({"a": 2, "total": Decimal("0.66667")}) != []


@pytest.mark.parametrize("text", ["a + 1", "a == 5 ? 1 : 2", "[a].map(x, x + 1)[0]"])
def test_a_null_input_or_field_passes(text):
    check = derive(text, h.INT.or_null(), h.INT.or_null())
    assert check({"a": None, "total": 9}) == check({"a": 1, "total": None}) == []
    assert check({"a": 1, "total": 9}) != []


@pytest.mark.parametrize("text", ["a == null ? 0 : a", "has(this.a) ? a : 0"])
def test_a_derivation_that_says_what_null_means_is_held_to_it(text):
    check = derive(text, h.INT, h.INT.or_null())
    assert check({"a": None, "total": 0}) == []
    assert check({"a": None, "total": 9}) != []


def test_the_violation_names_the_field_and_both_values():
    (violation,) = derive("a * 2", h.MONEY, h.MONEY)({"a": 150, "total": 301})
    assert violation[:3] == ("expression", "total.expression", "total")
    assert violation.message == "3.01 differs from a * 2, which is 3.00 (a = 1.50)"


@pytest.mark.parametrize("secret", ["a", "total"])
def test_a_value_derived_from_or_for_a_classified_field_is_hidden(secret):
    fields = [
        h.field("a", classified=secret == "a"),
        h.field("total", derivation="a * 2", classified=secret == "total"),
    ]
    (violation,) = h.checker(None, h.record(total=h.INT, a=h.INT), fields=fields)({"a": 21, "total": 77})
    assert "42" not in violation.message
    assert {"a": "21", "total": "77"}[secret] not in violation.message


@pytest.mark.parametrize(
    ("container", "kind", "hold", "place"),
    [
        (h.array, LogicalType.ARRAY, list, "lines[2].total"),
        (h.mapping, LogicalType.MAP, lambda lines: dict(zip("abc", lines, strict=True)), 'lines["c"].total'),
    ],
)
def test_a_nested_derivation_reads_its_siblings_and_then_the_record(container, kind, hold, place):
    shape = h.record(lines=container(h.record(price=h.INT, total=h.INT).or_null()), price=h.INT, rate=h.INT)
    line = h.field("", fields=(h.field("total", derivation="price * rate + this.price"),))
    check = h.checker(None, shape, fields=[h.field("lines", type=kind, items=line)])
    lines = hold([{"price": 2, "total": 7}, None, {"price": 3, "total": 7}])
    (violation,) = check({"lines": lines, "price": 1, "rate": 3})
    assert (violation.field, violation.declared_field) == (place, "lines.total")


@pytest.mark.parametrize("text", ["a - fees", "SUM(a)", "what the customer paid", "a + 'x' + fees"])
def test_a_derivation_that_names_no_field_is_meaning_only_even_if_a_writer_has_it(text):
    options = {"fields": [h.field("total", derivation=text)]}
    shape, written = h.record(total=h.INT, a=h.INT), h.record(total=h.INT, a=h.INT, fees=h.INT)
    assert [(f.rule, f.severity) for f in h.findings(None, shape, **options)] == [
        ("DERIVATION_MEANING_ONLY", "warning")
    ]
    assert h.checker(None, shape, written=written, **options)({"a": 1, "fees": 1, "total": 9}) == []


@pytest.mark.parametrize("text", ["a + 'x'", "string(a)"])
def test_a_derivation_of_the_wrong_type_is_an_error(text):
    options = {"fields": [h.field("total", derivation=text)]}
    shape = h.record(total=h.INT, a=h.INT)
    assert [(f.rule, f.severity) for f in h.findings(None, shape, **options)] == [
        ("EXPRESSION_INVALID", "error")
    ]
    assert h.checker(None, shape, **options)({"a": 1, "total": 1})
