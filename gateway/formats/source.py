"""A schema as text, before it is parsed."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple
from uuid import UUID

from gateway.formats.rule_set import NO_RULES, RuleSet
from gateway.wording import quoted

IdKind = Literal["global", "content"]


class ApicurioId(NamedTuple):
    """An id in Apicurio.

    Apicurio counts versions and their contents apart, so one number can name two schemas.
    """

    kind: IdKind
    number: int

    def __str__(self) -> str:
        return f"{self.kind}Id {self.number}"


class Coordinates(NamedTuple):
    """A version in Apicurio, by its names."""

    group: str
    artifact: str
    version: str

    def __str__(self) -> str:
        return f"{quoted(f'{self.group}:{self.artifact}', 200)} version {quoted(self.version)}"


SchemaId = int | UUID | ApicurioId | Coordinates
"""What a record names its schema by."""


class Dialect(NamedTuple):
    """The way in which a registry's own serializers frame a record, unless they are told otherwise."""

    framing: str = "registry"
    id_kind: IdKind = "content"
    id_bytes: int = 4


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
    encrypted_tags: frozenset[str] = frozenset()
    """Fields with one of these tags hold ciphertext, by an ENCRYPT rule."""
    encrypts_payload: bool = False
    rule_set: RuleSet = NO_RULES

    @property
    def rule_names(self) -> tuple[str, ...]:
        return tuple(rule.name for rule in self.rule_set.rules)

    def all_references(self) -> dict[str, SchemaSource]:
        """Returns direct and indirect references, each once and after those that it needs."""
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
