"""Runs translated patterns on the JSON Schema library's engines."""

from __future__ import annotations

from collections.abc import Callable

import jsonschema_rs

from gateway.formats.json.patterns.translation import Translation, UnsupportedPatternError

_MOST_BACKTRACKS = 100_000
_MOST_BYTES = 64 << 20
"""Of one compiled pattern. `^.{0,65535}$` fits."""


def engine(*, backtracks: bool) -> jsonschema_rs.RegexOptions | jsonschema_rs.FancyRegexOptions:
    """Gives the options for translated patterns. Only a pattern that needs it is ever backtracked."""
    if backtracks:
        return jsonschema_rs.FancyRegexOptions(_MOST_BACKTRACKS, _MOST_BYTES, syntax="engine")
    return jsonschema_rs.RegexOptions(_MOST_BYTES, syntax="engine")


def searcher(pattern: Translation) -> Callable[[str], bool]:
    """Returns a test of whether a string has a match anywhere in it. Raises UnsupportedPatternError."""
    options = engine(backtracks=pattern.backtracks)
    try:
        return jsonschema_rs.Draft202012Validator({"pattern": pattern.text}, pattern_options=options).is_valid
    except ValueError:
        raise UnsupportedPatternError(
            "it is too large, or has a Unicode property or a look-behind that is not supported"
        ) from None
