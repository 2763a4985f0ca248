"""A JSON Schema's complaints, as violations."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import Any

import jsonschema_rs

from gateway.contract.model import Stream
from gateway.formats.json.schema import MASK, JsonSchema
from gateway.formats.shapes import Shape
from gateway.values.quoting import HIDDEN, quote
from gateway.violations import Code, Severity, Violation
from gateway.wording import printable


def schema_violations(schema: JsonSchema, stream: Stream, most: int, document: Any) -> list[Violation]:
    # A place in the schema is hard to match with a field of the contract, so one secret hides all values.
    secretive = any(field.classified for _, field in stream.walk())
    errors = islice(schema.validator.iter_errors(document), most + 1)
    return [_violation(error, schema, secretive) for error in errors]


def schema_check(schema: JsonSchema, stream: Stream, most: int) -> Callable[[Any], list[Violation]]:
    is_valid = schema.validator.is_valid
    return lambda document: [] if is_valid(document) else schema_violations(schema, stream, most, document)


def _violation(error: jsonschema_rs.ValidationError, schema: JsonSchema, secretive: bool) -> Violation:
    shape: Shape | None = schema.shape
    keyword = next((step for step in reversed(error.schema_path) if isinstance(step, str)), "")
    steps = list(error.instance_path)
    if missing := keyword == "required" and getattr(error.kind, "property", None):
        steps.append(missing)
    at, declared = "", []
    for step in steps:
        member = shape.members.get(step) if shape and isinstance(step, str) else None
        if member or step is missing:
            at += f".{step}"
            declared.append(str(step))
        else:
            at += f"[{HIDDEN if secretive and isinstance(step, str) else quote(step)}]"
        shape = member.shape if member else shape and shape.items
    code, message = Code.SCHEMA, error.message
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
        pattern = schema.restated.patterns.get(error.kind.pattern, error.kind.pattern)
        message = f'{MASK} does not match "{pattern}"'
    elif isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded):
        code, message = Code.LIMIT, f"{MASK} takes too many steps to match with the schema's pattern"
    elif isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Not):
        message = f"{MASK} is one that the schema rules out"
    if not secretive:
        message = message.replace(MASK, quote(error.instance), 1)
    elif keyword in ("additionalProperties", "unevaluatedProperties", "propertyNames"):
        message = "has a property that the schema does not allow"
    field = at.removeprefix(".") or None
    return Violation(code, "schema", field, Severity.ERROR, printable(message[:300]), ".".join(declared))
