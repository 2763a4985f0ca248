"""Runs a plan's rules on columns. Each asks about the records that it cannot show to pass."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gateway.cel.model import DECIMALS, INTEGERS
from gateway.cel.runtime import UNITS_A_STEP, Sort
from gateway.cel.syntax import MACROS
from gateway.cel.terms import Term
from gateway.durations import milliseconds
from gateway.formats.shapes import DAY, MILLISECOND
from gateway.limits import Limits
from gateway.validation.columns.buffer import Ints, Mask, without
from gateway.validation.columns.expressions import Evaluator
from gateway.validation.columns.fields import Fields, Vector, is_doubles
from gateway.validation.columns.layout import UnsupportedError
from gateway.validation.columns.numbers import INT64_MAX, Exact, aligned, beyond
from gateway.validation.columns.texts import Texts
from gateway.validation.plan import Derivation, Expression, FieldCheck, Moment, Rule, TimeRule

_LOOPS = frozenset({".sum", *(f".{name}" for name in MACROS)})
# Half of the least that the validator allows between two doubles.
_TOLERANCE = 0.5e-9
_DIGITS_OF_A_FACTOR = 40


def run_rule(rule: Rule, fields: Fields, limits: Limits) -> None:
    """Asks about the records that may break the rule. Raises UnsupportedError by types alone."""
    store = fields.store
    match rule:
        case FieldCheck():
            target, failing = fields.target(rule.path[-1]), fields.failing(rule)
            # The members of a record that is null are not checked.
            if len(rule.path) > 1 and target.parent is not target.table:
                failing = without(failing, fields.vector(rule.path[-2]).null)
            store.ask(fields.records(target.table), failing)
        case Expression():
            _bound_work(rule.term, rule.text, fields, limits)
            store.ask(fields.records(None), ~Evaluator(fields).is_surely_true(rule.term))
        case Derivation():
            _bound_work(rule.term, rule.text, fields, limits)
            evaluator = Evaluator(fields, fields.target(rule.path[-1]).table)
            store.ask(fields.records(evaluator.table), ~_agrees(rule, evaluator))
        case TimeRule():
            store.ask(fields.records(None), _is_untimely(rule, fields))
        case _:
            raise UnsupportedError


def nanos_of(moment: Moment, fields: Fields) -> tuple[Ints, Mask]:
    """Gives each record's moment, and whether that is null."""
    vector = fields.vector(moment.path[-1])
    if not isinstance(vector.values, Exact):
        raise UnsupportedError
    if not moment.unit:
        return vector.values.units, vector.null
    fields.store.ask(fields.records(None), beyond(vector.values.units, INT64_MAX // moment.unit))
    return vector.values.units * moment.unit, vector.null


def _is_untimely(rule: TimeRule, fields: Fields) -> Mask:
    """Tells which records are late or early, or are of a backfill and so have to be marked."""
    nanos, null = nanos_of(rule.moment, fields)
    lags, untimely = Exact(fields.timestamps - nanos // MILLISECOND), np.False_
    if rule.max_lateness is not None:
        slack = (nanos % DAY == 0) * (DAY // MILLISECOND) if rule.moment.is_date else 0
        untimely = untimely | Exact(lags.units - slack).compare(">", milliseconds(rule.max_lateness))
    if rule.max_clock_skew is not None:
        untimely = untimely | lags.compare("<", -milliseconds(rule.max_clock_skew))
    for each in rule.backfills:
        within = Exact(nanos).compare(">=", each.first) & Exact(nanos).compare("<=", each.last)
        untimely = untimely | (within & (fields.timestamps <= each.until))
    return untimely & ~null


def _agrees(rule: Derivation, evaluator: Evaluator) -> Mask:
    actual, derived = evaluator.fields.vector(rule.path[-1]), evaluator.value(rule.term)
    passes = actual.null | (_is_close(rule, actual, derived) & ~derived.unsure & ~derived.null)
    for term in () if rule.tests_for_null else _inputs(rule.term):
        passes = passes | evaluator.value(term).null
    return passes


def _is_close(rule: Derivation, actual: Vector, derived: Vector) -> Mask:
    one, other = actual.values, derived.values
    if isinstance(one, Exact) and isinstance(other, Exact):
        wrapped = np.False_
        if rule.scale is not None and rule.term.sort in INTEGERS | DECIMALS:
            other, wrapped = other.rounded(rule.scale)
        first, second, _, wrapped_too = aligned(one, other)
        return (first == second) & ~(wrapped | wrapped_too)
    if is_doubles(one) and is_doubles(other) and rule.scale is None:
        return (one == other) | ((np.abs(one - other) <= _TOLERANCE * np.abs(one)) & np.isfinite(one))
    if isinstance(one, Texts) and isinstance(other, Texts):
        return one.equals(other)
    if rule.term.sort is Sort.BOOL:
        return one == other
    raise UnsupportedError


def _inputs(term: Term) -> Iterator[Term]:
    """Yields the fields that an expression reads outside its loops."""
    if term.operator in ("field", "member"):
        yield term
    else:
        for operand in term.operands[:1] if term.operator in _LOOPS else term.operands:
            yield from _inputs(operand)


def _bound_work(term: Term, text: str, fields: Fields, limits: Limits) -> None:
    """Asks about the records for which the validator might run into one of its limits."""
    parts = list(term.walk())
    if sum(each.operator == "*" for each in parts) * _DIGITS_OF_A_FACTOR > limits.decimal_digits - 100:
        raise UnsupportedError
    if any(each.operator in _LOOPS for each in parts):
        store = fields.store
        scanned = (store.buffer.sizes + 2 * len(text)) // UNITS_A_STEP + 2
        store.ask(fields.records(None), scanned * (2 * len(parts) * store.steps) > limits.cel_steps)
