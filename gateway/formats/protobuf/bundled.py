"""The files that a schema may import without supplying them, from the libraries that we depend on."""

from __future__ import annotations

import ast
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from gateway.errors import GatewayError

BUF_VALIDATE = "buf/validate/validate.proto"


def google_include() -> Path:
    """The folder that holds the text of `google/protobuf/*.proto`."""
    return _installed("grpc_tools", "_proto")


def bundled_names(package: str) -> list[str]:
    """The import paths of the files that define a package's types."""
    if package == "buf.validate":
        return [BUF_VALIDATE]
    folder = package.replace(".", "/")
    match package:
        case "google.protobuf":
            files = (google_include() / folder).glob("*.proto")
        case "google.type":
            files = _installed(package, "").glob("*_pb2.py")
        case "confluent" | "confluent.type":
            files = _installed("confluent_kafka", f"schema_registry/{folder}").glob("*_pb2.py")
        case _:
            return []
    return sorted(f"{folder}/{file.stem.removesuffix('_pb2')}.proto" for file in files)


def bundled_file(name: str) -> FileDescriptorProto | None:
    """A file outside `google/protobuf`, from the library that has generated code for it."""
    stem = name.removesuffix(".proto")
    if name == BUF_VALIDATE:
        module = _installed("protovalidate", f"_gen/{stem}_pb.py")
    elif re.fullmatch(r"confluent/(meta|types?/\w+)\.proto", name):
        module = _installed("confluent_kafka", f"schema_registry/{stem}_pb2.py")
    elif re.fullmatch(r"google/type/\w+\.proto", name):
        module = _installed("google.type", f"{stem.rpartition('/')[2]}_pb2.py")
    elif name == "google/api/httpbody.proto":  # The one type that services take among google/api's options.
        module = _installed("google.api", "httpbody_pb2.py")
    else:
        return None
    if name == "confluent/types/decimal.proto":  # An older spelling, which only re-exports the newer.
        module = module.parent.with_name("type") / module.name
    if not module.is_file():
        return None
    file = FileDescriptorProto.FromString(_embedded_descriptor(module))
    file.name = name
    return file


@cache
def _embedded_descriptor(module: Path) -> bytes:
    """Read, not imported: importing Confluent's registry package takes half a second."""
    constants = (
        node.value for node in ast.walk(ast.parse(module.read_bytes())) if isinstance(node, ast.Constant)
    )
    return max((value for value in constants if isinstance(value, bytes)), key=len)


@cache
def _installed(package: str, inside: str) -> Path:
    spec = find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise GatewayError(f"the package {package} is missing; reinstall kafka-contract-gateway")
    return Path(next(iter(spec.submodule_search_locations)), inside)
