"""Fills in `{object}`, `$tolerance` and the like. Strings and comments are left as they are."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from gateway.audit.sql_text import identifier, literal
from gateway.contract.model import SqlRule, Stream

_TOKEN = re.compile(
    r"""
    --[^\n]* | /\*.*?\*/ | '(?:[^']|'')*+' | \$\$.*?\$\$
    | "\$?\{(?P<in_quotes>\w+)\}"
    | "(?P<quoted>(?:[^"]|"")*+)"
    | \$?\{\{\ *(?P<doubled>\w+)\ *\}\} | \$?\{(?P<braced>\w+)\} | (?:\$|(?<![\w:'"\])]):)(?P<marked>\w+)
    | (?P<word>[^\W\d]\w*)
    """,
    re.VERBOSE | re.DOTALL,
)


def values_for(
    rule: SqlRule, stream: Stream, since: datetime | None, until: datetime | None
) -> dict[str, str]:
    """Returns the value of each placeholder as SQL."""
    values = dict.fromkeys(("object", "model", "table"), identifier(stream.name))
    if rule.field:
        column = ".".join(map(identifier, rule.field.split(".")))
        values |= dict.fromkeys(("property", "field", "column"), column)
    values["since"] = f"{literal(since.isoformat() if since else '-infinity')}::TIMESTAMPTZ"
    values["until"] = f"{literal(until.isoformat() if until else 'infinity')}::TIMESTAMPTZ"
    return values | {name: _constant(value) for name, value in rule.parameters.items()}


def fill(query: str, values: Mapping[str, str]) -> str:
    return _TOKEN.sub(lambda token: values.get(_placeholder(token), token[0]), query)


def placeholders_in(query: str) -> set[str]:
    return set(map(_placeholder, _TOKEN.finditer(query))) - {""}


def names_in(query: str) -> set[str]:
    """Returns the names in a query, with its keywords among them."""
    names = (token["word"] or (token["quoted"] or "").replace('""', '"') for token in _TOKEN.finditer(query))
    return set(names) - {""}


def _placeholder(token: re.Match[str]) -> str:
    return token["in_quotes"] or token["doubled"] or token["braced"] or token["marked"] or ""


def _constant(value: object) -> str:
    if isinstance(value, str):
        return literal(value)
    if isinstance(value, Decimal):
        return f"({value:f})"
    return "NULL" if value is None else f"({value})"
