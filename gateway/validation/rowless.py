"""The rules that read only the envelope, and so hold for a delete or a truncate too."""

from __future__ import annotations

from collections.abc import Collection

from gateway.validation.attributes import is_attribute
from gateway.validation.expressions import emit_expressions, fields_read
from gateway.validation.keyed.rules import emit_keyed_rules
from gateway.validation.scope import Scope
from gateway.validation.source import Source
from gateway.validation.time_rules import emit_time_rules


def emit_rowless_rules(scope: Scope) -> Source:
    """Gives the code for a record without a row. The other rules must have been written."""
    stream, for_rows = scope.stream, scope.code
    if not scope.envelope.may_lack_row or not scope.attributes:
        return for_rows.fork()
    order, moment = stream.ordered_by, stream.event_time
    kept = {
        "fields": (),
        "guarantees": (),
        "expressions": tuple(rule for rule in stream.expressions if _only_attributes(fields_read(rule.text))),
        "unique_keys": tuple(key for key in stream.unique_keys if _only_attributes(key.fields)),
        "ordered_by": order if order and _only_attributes((*order.key, order.field)) else None,
        "event_time": moment if moment and is_attribute(moment) else None,
    }
    scope.stream, scope.code = stream.model_copy(update=kept), (rowless := for_rows.fork())
    emit_expressions(scope)
    emit_time_rules(scope)
    emit_keyed_rules(scope)
    scope.stream, scope.code = stream, for_rows
    return rowless


def _only_attributes(paths: Collection[str]) -> bool:
    return bool(paths) and all(map(is_attribute, paths))
