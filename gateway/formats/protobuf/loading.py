"""Finds the files of a Protobuf schema, in a registry's answer or on disk, and links them."""

from __future__ import annotations

import base64
import os
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from gateway.formats.protobuf.compiler import import_path_of
from gateway.formats.protobuf.files import ProtoFile, unused
from gateway.formats.protobuf.linker import Linked, link
from gateway.formats.protobuf.parser import parse_text
from gateway.formats.source import SchemaSource
from gateway.textfiles import read_text


def link_source(source: SchemaSource) -> Linked:
    """Reads a registered schema with its references, each of them text or a base64 descriptor.

    Raises SchemaError, whose place is the label of the one at fault.
    """
    references = {name: _served(name, each) for name, each in source.all_references().items()}
    root = _served(unused("registered.proto", references), source)
    return link(root, lambda name, _: references.get(name), references.values())


def link_path(path: Path) -> Linked:
    """Reads a file. An import is sought in its folder, then above it, and last beside the importing file.

    Raises SchemaError, or UsageError where a file cannot be read.
    """
    location = path.resolve()
    root = parse_text(location.name, read_text(path), path)
    root.proto.name = import_path_of(location, root.proto.package)
    files = {location: root}

    def find(name: str, importer: ProtoFile) -> ProtoFile | None:
        beside = importer.path.resolve().parent
        folders = [beside] if name.startswith(".") else [*location.parents, beside]
        found = next(((each / name).resolve() for each in folders if _is_file(each / name)), None)
        if found and found not in files:
            taken = {each.proto.name for each in files.values()}
            files[found] = parse_text(unused(name, taken), read_text(found), found)
        return files[found] if found else None

    return link(root, find)


def _is_file(path: Path) -> bool:
    # pathlib raises for a name that is too long.
    return os.path.isfile(path)  # noqa: PTH113


def _served(name: str, source: SchemaSource) -> ProtoFile:
    try:
        proto = FileDescriptorProto.FromString(base64.b64decode(source.text.strip(), validate=True))
    except (ValueError, DecodeError):
        return parse_text(name, source.text, Path(source.label))
    proto.name = name
    return ProtoFile(proto, Path(source.label))
