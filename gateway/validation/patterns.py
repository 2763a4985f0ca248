"""A contract's patterns, matched in linear time."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

import jsonschema_rs

from gateway.wording import quoted

_BACKTRACKING = re.compile(r"\(\?<?[=!]|\\[1-9]|\\k<")


@lru_cache(maxsize=1024)
def compile_pattern(text: str) -> Callable[[str], object]:
    """A test of whether a string has a match anywhere in it. Raises ValueError for a bad pattern.

    ODCS asks for ECMA-262's dialect, as JSON Schema does, so the JSON Schema library's engine serves. It is
    also quicker than `re`. RE2 takes the looser spellings that it refuses or reads differently.
    """
    if not re.search(r"\\[<>]", text):
        try:
            options = jsonschema_rs.RegexOptions()
            return jsonschema_rs.Draft202012Validator({"pattern": text}, pattern_options=options).is_valid
        except ValueError:
            pass
    return _compile_with_re2(text)


def _compile_with_re2(text: str) -> Callable[[str], object]:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        search: Callable[[str], object] = re2.compile(text, options).search
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        if _BACKTRACKING.search(text):
            reason = "look-around and back-references cannot be matched in linear time; use a CEL rule"
        raise ValueError(f"the pattern {quoted(text)} cannot be used: {reason}") from None
    return search
