"""Reads Avro's object container files, block by block.

fastavro's own reader is not used, because it takes metadata for text, refuses writers' schemas that Java
accepts, and skips Snappy's checksum.
"""

from __future__ import annotations

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader
from typing import Any

import cramjam
from fastavro import parse_schema, schemaless_reader

from gateway.wording import quoted


def _record(**fields: Any) -> Any:
    return parse_schema(
        {"type": "record", "name": "Part", "fields": [{"name": k, "type": v} for k, v in fields.items()]}
    )


_SYNC = {"type": "fixed", "name": "Sync", "size": 16}
_HEADER = _record(
    magic={"type": "fixed", "name": "Magic", "size": 4}, meta={"type": "map", "values": "bytes"}, sync=_SYNC
)
_BLOCK = _record(count="long", data="bytes", sync=_SYNC)


class ContainerError(ValueError):
    """The bytes are not a whole container file."""


def _snappy(data: bytes) -> bytes:
    content = bytes(cramjam.snappy.decompress_raw(data[:-4]))
    if zlib.crc32(content) != int.from_bytes(data[-4:]):
        raise ContainerError("a block does not match its checksum")
    return content


_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "null": bytes,
    "deflate": lambda data: zlib.decompress(data, -zlib.MAX_WBITS),
    "snappy": _snappy,
    "bzip2": bz2.decompress,
    "xz": lzma.decompress,
    "zstandard": lambda data: bytes(cramjam.zstd.decompress(data)),
}


class Container:
    """A file whose header has been read. Everything here raises ContainerError."""

    def __init__(self, file: BufferedReader[Any]) -> None:
        self._file = file
        header = self._read(_HEADER)
        meta, self._sync = header["meta"], header["sync"]
        if header["magic"] != b"Obj\x01" or "avro.schema" not in meta:
            raise ContainerError("it does not start with Avro's header")
        self.schema_text: str = meta["avro.schema"].decode(errors="replace")
        self._codec = meta.get("avro.codec", b"null").decode(errors="replace")
        if self._codec not in _CODECS:
            raise ContainerError(f"its codec {quoted(self._codec)} is none of {', '.join(_CODECS)}")

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Gives each block's number of records, and their bytes."""
        while self._file.peek(1):
            block = self._read(_BLOCK)
            if block["sync"] != self._sync or block["count"] < 0:
                raise ContainerError("a block does not end with the file's sync marker")
            try:
                content = _CODECS[self._codec](block["data"])
            except (zlib.error, lzma.LZMAError, cramjam.DecompressionError, OSError, ValueError) as error:
                raise ContainerError(f"its {self._codec} data is damaged: {error}") from None
            yield block["count"], content

    def _read(self, part: Any) -> Any:
        try:
            return schemaless_reader(self._file, part)
        except (EOFError, IndexError, MemoryError, OverflowError, ValueError):
            raise ContainerError("it is cut short or damaged") from None
