"""A contract's patterns, matched in linear time."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import jsonschema_rs

from gateway.formats.json.patterns.engine import searcher
from gateway.formats.json.patterns.translation import translate
from gateway.wording import quoted


@lru_cache(maxsize=1024)
def compile_pattern(text: str) -> Callable[[str], object]:
    """Gives a test of whether a string has a match anywhere in it. Raises ValueError for a bad pattern.

    ODCS asks for ECMA-262's dialect, as JSON Schema does, so the JSON Schema library's engine serves. It is
    also quicker than `re`. The looser spellings that it refuses or reads differently are translated for it.
    """
    if not re.search(r"\\[<>]", text):
        with suppress(ValueError):
            options = jsonschema_rs.RegexOptions()
            return jsonschema_rs.Draft202012Validator({"pattern": text}, pattern_options=options).is_valid
    try:
        if not (translation := translate(text)).backtracks:
            return searcher(translation)
        reason = "look-around and back-references cannot be matched in linear time; use a CEL rule"
    except ValueError as error:
        reason = str(error)
    raise ValueError(f"the pattern {quoted(text)} cannot be used: {reason}")
