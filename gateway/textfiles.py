"""Reads text files as editors and shells save them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from json import detect_encoding
from pathlib import Path

from gateway.errors import Place, UsageError

_files_read: ContextVar[dict[Path, bytes | None] | None] = ContextVar("files_read", default=None)


@contextmanager
def noting_reads(digests: dict[Path, bytes | None]) -> Iterator[None]:
    """Notes the SHA-256 of each file as `read_text` first reads it in this thread, or None if it cannot."""
    token = _files_read.set(digests)
    try:
        yield
    finally:
        _files_read.reset(token)


def decode_text(data: bytes, path: Path) -> str:
    """Returns the text of a file's bytes, with `\\n` line ends."""
    encoding = detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        name = encoding.removesuffix("-sig").upper()
        place = Place(path, data.count(b"\n", 0, error.start) + 1)
        message = f"byte 0x{error.object[error.start]:02x} is not valid {name}; save the file as UTF-8"
        raise UsageError(message, place) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, max_bytes: int | None = None) -> str:
    digests = _files_read.get()
    try:
        with path.open("rb") as file:
            data = file.read(-1 if max_bytes is None else max_bytes + 1)
    except OSError as error:
        if digests is not None:
            digests.setdefault(path, None)
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if digests is not None:
        digests.setdefault(path, hashlib.sha256(data).digest())
    if max_bytes is not None and len(data) > max_bytes:
        raise UsageError(f"the file is larger than the limit of {max_bytes:,} bytes", Place(path))
    return decode_text(data, path)
