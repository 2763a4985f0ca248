"""Parses strict JSON: no NaN, no repeated keys, and numbers exactly as written."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import Any

from jiter import from_json

from gateway.formats.faults import LimitError, MalformedError
from gateway.limits import DEFAULT_LIMITS, Limits

PARSER_NESTING = 200

_ERROR = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)
_STRING = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def parse_json(data: bytes, start: int = 0, limits: Limits = DEFAULT_LIMITS) -> Any:
    """Parses a JSON document. Raises MalformedError or LimitError."""
    payload = data[start:]
    if len(payload) > limits.items or limits.nesting < PARSER_NESTING:
        _measure(payload, limits)
    try:
        return from_json(
            payload, allow_inf_nan=False, catch_duplicate_keys=True, float_mode="decimal", cache_mode="keys"
        )
    except ValueError as error:
        reason, line, column = describe_error(error)
    if reason.startswith("recursion limit"):
        raise LimitError("nesting", PARSER_NESTING)
    if reason.startswith(("number out of range", "Internal error")):
        raise LimitError.past(limits, "decimal_digits")
    if reason.startswith("Detected duplicate key"):
        reason = "an object has the same key twice"
    line_start = len(payload) - len(payload.split(b"\n", line - 1)[-1])
    raise MalformedError(f"not valid JSON: {reason}", start + line_start + max(column - 1, 0))


def describe_error(error: ValueError) -> tuple[str, int, int]:
    """Returns the reason, line and column of one of jiter's errors."""
    match = _ERROR.fullmatch(str(error))
    return (match[1], int(match[2]), int(match[3])) if match else (str(error), 1, 1)


def _measure(payload: bytes, limits: Limits) -> None:
    """Checks the limits before parsing, since parsed items take many times the room of their text."""
    structure = _STRING.sub(b"", payload)
    if structure.count(b",") >= limits.items:
        raise LimitError.past(limits, "items")
    brackets = structure.translate(None, _NOT_BRACKETS)
    if len(brackets) > 2 * limits.items + 2:
        raise LimitError.past(limits, "items")
    if any(depth > limits.nesting for depth in accumulate(1 if byte in b"[{" else -1 for byte in brackets)):
        raise LimitError.past(limits, "nesting")
