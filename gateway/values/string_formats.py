"""The `format` option of a string."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import jsonschema_rs

from gateway.values.patterns import compile_pattern

_BASE64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
_OF_JSON_SCHEMA = frozenset(
    {"date", "date-time", "time", "duration", "uuid", "ipv4", "ipv6", "json-pointer"}
    | {"email", "idn-email", "hostname", "idn-hostname", "uri", "uri-reference", "iri", "iri-reference"}
)
_SYNONYMS = {"url": "uri", "datetime": "date-time", "guid": "uuid"}


@cache
def string_format(name: str) -> Callable[[str], object] | None:
    """Gives a test of whether a string has the format, or None where the format is not known."""
    name = _SYNONYMS.get(name.lower(), name.lower())
    if name in ("password", "binary"):  # Hints about display, which any string satisfies.
        return lambda _: True
    if name == "byte":
        return compile_pattern(_BASE64)
    if name in _OF_JSON_SCHEMA:
        return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid
    return None
