"""Packs changelog entries, format 1: a header, then the rows of one key definition in offset order."""

from __future__ import annotations

from struct import Struct

from gateway.errors import GatewayError

VERSION = 1
# Under Kafka's default limit of 1 MiB a record, with room for the batch around it.
MAX_ENTRY_BYTES = 900_000

_FORGETTING = "to forget all keys, delete the topic and restart with --create-topics --skip-lost-offsets"
_MAGIC = b"CGK"
_HEADER = Struct("<3sBIQ")  # magic, version, bytes in a row, fingerprint of the key's definition
REWIND = 0
"""In place of a fingerprint. The entry's one row is an offset, from which all earlier rows are void."""


class ChangelogError(GatewayError):
    """An entry cannot be read, so nobody can tell which keys it held."""


def pack_rewind(offset: int) -> bytes:
    return _HEADER.pack(_MAGIC, VERSION, 8, REWIND) + offset.to_bytes(8, "little")


def pack_entries(fingerprint: int, width: int, rows: list[bytes]) -> list[bytes]:
    header = _HEADER.pack(_MAGIC, VERSION, width, fingerprint)
    most = (MAX_ENTRY_BYTES - _HEADER.size) // width
    return [header + b"".join(rows[start : start + most]) for start in range(0, len(rows), most)]


def unpack_entry(entry: bytes) -> tuple[int, int, bytes]:
    """Gives an entry's fingerprint, the width of its rows, and the rows."""
    if entry.startswith(_MAGIC) and len(entry) >= _HEADER.size:
        _, version, width, fingerprint = _HEADER.unpack_from(entry)
        if version != VERSION:
            raise ChangelogError(
                f"the changelog holds an entry of format {version}, and this gateway reads format {VERSION}; "
                f"run the newer gateway that wrote it, or, {_FORGETTING}"
            )
        if width and not (len(entry) - _HEADER.size) % width:
            return fingerprint, width, entry[_HEADER.size :]
    raise ChangelogError(
        "the changelog holds a record that no gateway wrote; let only the gateway write to that topic, "
        f"then delete its records up to that one and restart, or, {_FORGETTING}"
    )
