"""Reads secrets in files, which Kubernetes and Vault replace while we run."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from gateway.errors import OutageError, UsageError
from gateway.textfiles import read_text

_MOST_BYTES = 1024 * 1024


class FileSecret(str):
    """A secret as it was at start-up, which knows where to find its present value."""

    key: str
    path: Path

    @classmethod
    def read(cls, key: str, path: Path) -> Self:
        try:
            secret = cls(read_text(path, _MOST_BYTES).rstrip("\n"))
        except UsageError:
            # The path is not quoted: it may be the secret itself, given to the wrong key.
            raise UsageError(f"{key} does not name a text file that can be read") from None
        secret.key, secret.path = key, path
        return secret


def current(secret: str) -> str:
    """Gives a setting's present value. Raises OutageError while its file is gone."""
    if not isinstance(secret, FileSecret):
        return secret
    try:
        return FileSecret.read(secret.key, secret.path)
    except UsageError as error:
        raise OutageError(str(error)) from None
