"""Holds what commands that read records share: where those come from, and how many there must be."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

from gateway.samples.files import FileKind, open_file
from gateway.wording import counted

InputOption = Annotated[
    FileKind | None, typer.Option("--input", help="What the files are, where that is not plain from them.")
]
MinRecordsOption = Annotated[
    int, typer.Option("--min-records", metavar="N", min=0, help="Fail if there are fewer records than this.")
]


def open_or_standard_input(path: Path) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if str(path) == "-" else open_file(path)


def shortfall(records: int, minimum: int) -> str | None:
    """Says why there are too few records. Where there are none and that is allowed, it warns."""
    if records < minimum:
        return f"{counted(records, 'record')} read, and --min-records is {minimum:,}"
    if not records:
        print("warning: there are no records to check; --min-records 1 makes that fail", file=sys.stderr)
    return None
