"""`gateway rules`: what `gateway breaking` checks."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from gateway.breaking.catalog import all_rules
from gateway.breaking.listing import as_json, as_markdown, as_text
from gateway.breaking.rules import Category


class ListFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def command(
    category: Annotated[
        list[Category] | None, typer.Option(case_sensitive=False, help="List only these. Repeatable.")
    ] = None,
    form: Annotated[ListFormat, typer.Option("--format")] = ListFormat.TEXT,
) -> None:
    """List the rules that `gateway breaking` applies."""
    entries = [each for each in all_rules() if not category or set(category) & set(each.categories)]
    printers = {ListFormat.TEXT: as_text, ListFormat.JSON: as_json, ListFormat.MARKDOWN: as_markdown}
    for line in printers[form](entries):
        print(line)
