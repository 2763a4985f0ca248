"""Defines what Avro IDL and protocols are read into: a list of named types, as an `.avsc` could hold them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gateway.formats.documents import Document, Pointer


class Import(NamedTuple):
    kind: str
    """`idl`, `protocol` or `schema`."""
    path: str
    line: int


@dataclass(frozen=True, eq=False)
class TypeList(Document):
    """A document whose `data` lists its types, each with its namespace written out."""

    offsets: Mapping[Pointer, int] = field(default_factory=dict)
    imports: tuple[Import, ...] = ()
    has_main: bool = False
    """Whether the last of `data` is the type of IDL's `schema` line, and so no definition."""
    messages: Any = None
    """A protocol's RPC messages, in a form that only serves to tell whether they changed."""

    def offset(self, pointer: Pointer) -> int | None:
        return self.offsets.get(pointer)


@dataclass(frozen=True, eq=False)
class Protocol(TypeList):
    """A protocol in JSON, as an `.avpr` file holds it."""

    whole: Document | None = None

    @classmethod
    def of(cls, whole: Document) -> Protocol:
        types, namespace = whole.data.get("types", []), whole.data.get("namespace")
        if not isinstance(types, list):
            raise whole.error('"types" must be a list of records, enums and fixed types', ("types",))
        namespace = str(whole.data["protocol"]).rpartition(".")[0] or namespace
        data = [{"namespace": namespace} | each if isinstance(each, dict) else each for each in types]
        return cls(whole.path, whole.text, data, messages=whole.data.get("messages") or None, whole=whole)

    def offset(self, pointer: Pointer) -> int | None:
        assert self.whole
        own = self.whole.offset(("types", *pointer))
        return self.whole.offset(("namespace",)) if own is None and pointer[1:] == ("namespace",) else own


def is_protocol(data: Any) -> bool:
    return isinstance(data, dict) and "protocol" in data and "type" not in data
