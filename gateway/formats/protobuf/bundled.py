"""The files that a schema may import without supplying them, from the libraries that we depend on."""

from __future__ import annotations

import ast
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from gateway.errors import GatewayError
from gateway.formats.protobuf.confluent_files import CONFLUENT_FILES

BUF_VALIDATE = "buf/validate/validate.proto"


def google_include() -> Path:
    """Returns the folder that holds the text of `google/protobuf/*.proto`."""
    return _installed("grpc_tools", "_proto")


def bundled_names(package: str) -> list[str]:
    """Returns the import paths of the files that define a package's types."""
    if package == "buf.validate":
        return [BUF_VALIDATE]
    folder = package.replace(".", "/")
    match package:
        case "google.protobuf":
            files = (google_include() / folder).glob("*.proto")
        case "google.type":
            files = _installed(package, "").glob("*_pb2.py")
        case "confluent" | "confluent.type":
            return [name for name, file in CONFLUENT_FILES.items() if file.package == package]
        case _:
            return []
    return sorted(f"{folder}/{file.stem.removesuffix('_pb2')}.proto" for file in files)


def bundled_file(name: str) -> FileDescriptorProto | None:
    """Returns the descriptor of a bundled file outside `google/protobuf`, or None for any other name."""
    # The Python client used to write `types/` for the registry's `type/`.
    if declared := CONFLUENT_FILES.get(name.replace("confluent/types/decimal.", "confluent/type/decimal.")):
        file = FileDescriptorProto(name=name)
        file.MergeFrom(declared)
        return file
    stem = name.removesuffix(".proto")
    if name == BUF_VALIDATE:
        module = _installed("protovalidate", f"_gen/{stem}_pb.py")
    elif re.fullmatch(r"google/type/\w+\.proto", name):
        module = _installed("google.type", f"{stem.rpartition('/')[2]}_pb2.py")
    elif name == "google/api/httpbody.proto":  # The one type that services take among google/api's options.
        module = _installed("google.api", "httpbody_pb2.py")
    else:
        return None
    if not module.is_file():
        return None
    file = FileDescriptorProto.FromString(_embedded_descriptor(module))
    file.name = name
    return file


@cache
def _embedded_descriptor(module: Path) -> bytes:
    """Reads the descriptor from generated code. To import that is slow, and fills a global pool."""
    constants = (
        node.value for node in ast.walk(ast.parse(module.read_bytes())) if isinstance(node, ast.Constant)
    )
    return max((value for value in constants if isinstance(value, bytes)), key=len)


@cache
def _installed(package: str, inside: str) -> Path:
    spec = find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise GatewayError(f"the package {package} is missing; install the gateway again")
    return Path(next(iter(spec.submodule_search_locations)), inside)
