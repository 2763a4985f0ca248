"""A schema as text, before it is parsed."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from uuid import UUID

SchemaId = int | UUID
"""What a record names its schema by."""


class Format(StrEnum):
    AVRO = "avro"
    PROTOBUF = "protobuf"
    JSON = "json"


AVRO_SUFFIXES = (".avsc", ".avdl", ".avpr")
FORMAT_BY_SUFFIX = {".proto": Format.PROTOBUF} | dict.fromkeys(AVRO_SUFFIXES, Format.AVRO)


@dataclass(frozen=True, eq=False)
class SchemaSource:
    format: Format
    text: str
    label: str
    """How messages name it, such as `orders.raw-value version 3`."""
    references: dict[str, SchemaSource] = field(default_factory=dict)
    """By the name that `text` uses: an Avro full name, a Protobuf import or a JSON `$ref`."""
    rule_names: tuple[str, ...] = ()
    """The rules of its Confluent `ruleSet`, which the gateway does not run."""
    encrypted_tags: frozenset[str] = frozenset()
    """Fields with one of these tags hold ciphertext, by an ENCRYPT rule."""
    encrypts_payload: bool = False

    def all_references(self) -> dict[str, SchemaSource]:
        """Direct and indirect references, each once and after those that it needs."""
        ordered: dict[str, SchemaSource] = {}
        seen: set[str] = set()

        def visit(source: SchemaSource) -> None:
            for name, reference in source.references.items():
                if name not in seen:
                    seen.add(name)
                    visit(reference)
                    ordered[name] = reference

        visit(self)
        return ordered
