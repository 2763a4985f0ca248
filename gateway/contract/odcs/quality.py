"""The `quality` rules of an object or a property."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import Expression, LogicalType, SqlRule, UniqueKey
from gateway.contract.nodes import Node
from gateway.contract.odcs.draft import Draft, custom_properties, given, rule_basics
from gateway.contract.odcs.gateway_checks import read_gateway_check
from gateway.contract.odcs.options import field_value
from gateway.contract.terms import Scalar, Threshold
from gateway.contract.translation import UNENFORCED_BECAUSE
from gateway.guarantees.kinds.failure_count import FailureCount
from gateway.guarantees.kinds.row_count import RowCount
from gateway.wording import did_you_mean, quoted

OPERATORS = (
    "mustBe",
    "mustNotBe",
    "mustBeGreaterThan",
    "mustBeGreaterOrEqualTo",
    "mustBeLessThan",
    "mustBeLessOrEqualTo",
    "mustBeBetween",
    "mustNotBeBetween",
)
_NONE_AT_ALL = Threshold(low=Decimal(0), high=Decimal(0))
# ODCS 3.0 has `rule` for `metric`, with other names.
_OLDER_METRICS = {
    "nullCheck": "nullValues",
    "nullCount": "nullValues",
    "missingCount": "missingValues",
    "validValues": "invalidValues",
    "invalidCount": "invalidValues",
    "duplicateCount": "duplicateValues",
    "countCheck": "rowCount",
}
_ARGUMENTS = {
    "nullValues": (),
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
    "rowCount": (),
}


@dataclass(frozen=True)
class Subject:
    """The property that a rule stands on. Its path is empty for the object itself."""

    path: str = ""
    type: LogicalType | None = None
    repeated: bool = False
    allowed: tuple[Scalar, ...] | None = None


def read_quality(element: Node, subject: Subject, draft: Draft) -> list[Check]:
    """Returns the checks of the property's value. All other rules go to the draft."""
    checks: list[Check] = []
    about = subject.path or draft.name
    for rule in element["quality"]:
        kind = rule["type"].text()
        if kind == "custom":
            _read_custom(rule, subject, draft)
        elif kind == "sql":
            _read_sql(rule, subject, draft)
        elif rule["metric"] or rule["rule"]:
            checks += _read_library(rule, subject, draft)
        else:
            name = rule_basics(rule, f"a rule on {about}")["name"]
            reason = custom_properties(rule, UNENFORCED_BECAUSE)[UNENFORCED_BECAUSE].text()
            draft.cannot_enforce(rule, name, reason or "it is only text; CEL or SQL would be checked")
    return checks


def _read_custom(rule: Node, subject: Subject, draft: Draft) -> None:
    if not rule.named("a custom rule").require("engine", "implementation"):
        return
    engine, about = (rule["engine"].text() or "").lower(), subject.path or draft.name
    if engine == "cel":
        basics = rule_basics(rule, f"{about}.expression") | {"place": rule["implementation"].place}
        draft.expressions.append(Expression(**basics, text=(rule["implementation"].text() or "").strip()))
    elif engine == "gateway":
        read_gateway_check(rule, subject.path, draft)
    else:
        reason = f"its engine is {quoted(engine)}, and the gateway runs cel and gateway"
        name = rule_basics(rule, f"a rule on {about}")["name"]
        draft.cannot_enforce(rule, name, reason + did_you_mean(engine, ("cel", "gateway")))


def _read_sql(rule: Node, subject: Subject, draft: Draft) -> None:
    if rule.named("a SQL rule").require("query"):
        draft.sql_rules.append(
            SqlRule(
                **rule_basics(rule, f"{subject.path or draft.name}.sql"),
                query=rule["query"].text() or "",
                threshold=_threshold(rule),
                field=subject.path or None,
                schedule=rule["schedule"].texts(),
            )
        )


def _read_library(rule: Node, subject: Subject, draft: Draft) -> list[Check]:
    written = rule["metric"].text() or rule["rule"].text() or ""
    metric = _OLDER_METRICS.get(written, written)
    term = rule_basics(rule, f"{written} on {subject.path or draft.name}")["name"]
    if metric not in _ARGUMENTS:
        draft.cannot_enforce(rule, term, f"the gateway knows only the metrics {', '.join(_ARGUMENTS)}")
        return []
    threshold = _threshold(rule)
    if not any(operator in rule for operator in OPERATORS):
        if rule["metric"]:
            rule.refuse(f"{metric} needs a threshold: `mustBe: 0` checks each record")
        elif metric == "rowCount":
            draft.cannot_enforce(rule, term, "it has no threshold")
        else:
            threshold = _NONE_AT_ALL
    for key, argument in rule["arguments"].entries().items():
        if key not in _ARGUMENTS[metric]:
            reason = f"{metric} has no such argument{did_you_mean(key, _ARGUMENTS[metric])}"
            draft.cannot_enforce(argument, f"the argument {quoted(key)} of {term}", reason)
    if threshold is None:
        return []
    if metric == "rowCount":
        _add_count(RowCount, rule, draft, **rule_basics(rule, "rowCount"), threshold=threshold)
    elif metric == "duplicateValues":
        _read_duplicates(rule, subject, threshold, term, draft)
    elif not subject.path:
        draft.cannot_enforce(rule, term, f"{metric} counts one field's values; move it to a property")
    elif not (checks := _value_checks(rule, metric, subject)):
        draft.cannot_enforce(rule, term, "it has neither `validValues` nor `pattern` in its arguments")
    elif threshold == _NONE_AT_ALL:
        return checks
    else:
        for check in checks:
            _add_failure_count(rule, metric, (subject.path,), check, threshold, draft)
    return []


def _value_checks(rule: Node, metric: str, subject: Subject) -> list[Check]:
    def check(kind: CheckKind, value: Any) -> Check:
        return Check(**rule_basics(rule, f"{subject.path}.{kind.code}"), kind=kind, value=value)

    def values(node: Node) -> tuple[Scalar, ...]:
        return tuple(field_value(value, subject.type) for value in node)

    arguments = rule["arguments"]
    if metric == "nullValues":
        return [check(CheckKind.REQUIRED, None)]
    if metric == "missingValues":
        return [check(CheckKind.MISSING, values(arguments["missingValues"]) or (None, ""))]
    checks = []
    if valid := arguments["validValues"] or rule["validValues"]:
        checks.append(check(CheckKind.ALLOWED, values(valid)))
    if pattern := arguments["pattern"].text():
        checks.append(check(CheckKind.PATTERN, pattern))
    return checks or ([check(CheckKind.ALLOWED, subject.allowed)] if subject.allowed else [])


def _read_duplicates(rule: Node, subject: Subject, threshold: Threshold, term: str, draft: Draft) -> None:
    fields = rule["arguments"]["properties"].texts() or ((subject.path,) if subject.path else ())
    if not fields:
        draft.cannot_enforce(rule, term, "it names no key; list the fields in `arguments.properties`")
    elif subject.repeated:
        draft.cannot_enforce(rule, term, "a key cannot lie inside an array or map")
    elif threshold == _NONE_AT_ALL:
        basics = rule_basics(rule, f"{'+'.join(fields)}.duplicate")
        draft.unique_keys.append(UniqueKey(**basics, fields=fields, explicit=True))
    else:
        _add_failure_count(rule, "duplicateValues", fields, None, threshold, draft)


def _add_failure_count(
    rule: Node, metric: str, fields: tuple[str, ...], check: Check | None, threshold: Threshold, draft: Draft
) -> None:
    _add_count(
        FailureCount,
        rule,
        draft,
        **rule_basics(rule, f"{'+'.join(fields)}.{check.kind.code if check else 'duplicate'}"),
        metric=metric,
        fields=fields,
        check=check,
        threshold=threshold,
        percent=(rule["unit"].text() or "").lower() in ("percent", "%"),
    )


def _add_count(kind: type[FailureCount | RowCount], rule: Node, draft: Draft, **attributes: Any) -> None:
    window = custom_properties(rule, "window")["window"].duration()
    count = kind(**attributes, **given(window=window))
    if window:
        draft.guarantees.append(count)
    else:
        draft.counts_without_window.append(count)


def _threshold(rule: Node) -> Threshold | None:
    operators = [operator for operator in OPERATORS if operator in rule]
    if len(operators) > 1:
        rule[operators[1]].refuse(f"a rule takes one threshold, and this has {' and '.join(operators)}")
    if len(operators) != 1 or not rule.named("the rule").require(operators[0]):
        return None
    operator, node = operators[0], rule[operators[0]]
    negated = "Not" in operator
    if operator.endswith("Between"):
        ends = [number for end in node if (number := end.number()) is not None]
        if len(ends) != 2 or ends[0] > ends[1]:
            node.refuse(f"{operator} takes two numbers, the lower first, such as [1, 10]")
            return None
        return Threshold(low=ends[0], high=ends[1], negated=negated)
    number = Decimal(node.value) if isinstance(node.value, bool) else node.number()
    if number is None:
        return None
    if "Greater" in operator:
        return Threshold(low=number, includes_low="Equal" in operator)
    if "Less" in operator:
        return Threshold(high=number, includes_high="Equal" in operator)
    return Threshold(low=number, high=number, negated=negated)
