"""Tells whether the files that a contract was read from have changed."""

from __future__ import annotations

import hashlib
from pathlib import Path

Revision = dict[Path, bytes | None]
"""The SHA-256 of a contract's file, its schema files and all that they import. None for a missing one."""

Stamp = tuple[int, int, int, int] | None


class RevisionWatch:
    """A look costs a `stat` for each file. Content decides: a ConfigMap's swap renews every file's inode."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._stamps: list[Stamp] | None = None
        self._settled = False
        self.differs = False

    def look(self) -> bool:
        """Tells whether the files have just come to rest. Then `differs` says if they have changed."""
        stamps = list(map(stamp_of, self._revision))
        if stamps != self._stamps:
            # Half a file can be a valid contract, so wait until it has stopped changing.
            self._stamps, self._settled = stamps, False
        elif not self._settled:
            self._settled = True
            self.differs = any(digest_of(file) != digest for file, digest in self._revision.items())
            return True
        return False

    @property
    def at_rest(self) -> bool:
        return self._settled


def stamp_of(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest_of(file: Path) -> bytes | None:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").digest()
    except OSError:
        return None
