"""Opens what a command's `-o` names."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from gateway.errors import UsageError


@contextmanager
def output_file(path: Path | None) -> Iterator[IO[str]]:
    """Opens a file for writing. A file appears whole or not at all, and only its owner can read it."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot write {path}: it is not a plain file; leave out -o for standard output")
    partial = None
    try:
        folder = path.resolve().parent
        with NamedTemporaryFile("w", encoding="utf-8", dir=folder, suffix=".partial", delete=False) as file:
            partial = Path(file.name)
            yield file
        partial.replace(path.resolve())
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if partial:
            partial.unlink(missing_ok=True)
