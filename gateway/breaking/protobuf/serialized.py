"""Reads schemas that a registry serves as descriptors.

Confluent's Python serializer registers descriptors in base64, and some registries serve them back so.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from gateway.formats.source import SchemaSource

_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*\s*")


def descriptor_set(source: SchemaSource) -> bytes | None:
    """Returns the schema and its imports, itself last. None where all of them are text."""
    if not any(is_base64(each.text) for each in (source, *source.all_references().values())):
        return None
    from gateway.formats.protobuf.schema import ProtobufSchema

    files = dict.fromkeys(each.serialized_pb for each in _with_imports(ProtobufSchema.parse(source).file))
    return FileDescriptorSet(file=map(FileDescriptorProto.FromString, files)).SerializeToString()


def is_base64(text: str) -> bool:
    return bool(_BASE64.fullmatch(text))


def _with_imports(file: Any) -> Iterator[Any]:
    for imported in file.dependencies:
        yield from _with_imports(imported)
    yield file
