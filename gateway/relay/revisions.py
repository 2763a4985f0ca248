"""Telling whether a contract's files have changed."""

from __future__ import annotations

import hashlib
from pathlib import Path

from gateway.contract.model import Contract

Revision = dict[Path, bytes | None]


def revision_of(contract: Contract) -> Revision:
    """By content: a ConfigMap's symlink swap gives every file a new inode and time, changed or not."""
    files = [contract.path, *(stream.schema_file for stream in contract.streams if stream.schema_file)]
    return {file: _digest(file) for file in files}


def _digest(file: Path) -> bytes | None:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").digest()
    except OSError:
        return None
