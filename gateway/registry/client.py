"""Confluent's Schema Registry API. Whatever is not a clear answer raises `OutageError`.

Confluent's own client caches by subject and version, and so cannot tell what is registered now.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self, TypeVar, cast
from urllib.parse import quote
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from gateway.errors import OutageError, SchemaError
from gateway.formats.framing import SchemaId
from gateway.formats.source import Format, SchemaSource
from gateway.registry.answers import Definition, Identified, Reference, SubjectVersion, Version
from gateway.registry.connection import Connection, RefusedError, RegistrySettings
from gateway.wording import quoted

__all__ = ["RegisteredSchema", "RegistryClient", "RegistrySettings"]

T = TypeVar("T")

_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA = 40401, 40402, 40403
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True, slots=True)
class RegisteredSchema:
    id: int
    guid: UUID | None
    subject: str
    version: int
    source: SchemaSource


class RegistryClient:
    """Caches nothing. Each request blocks for up to the timeout."""

    def __init__(self, settings: RegistrySettings) -> None:
        self._connection = Connection(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def url(self) -> str:
        """Safe to print: it holds no credentials."""
        return self._connection.url

    def versions(self, subject: str) -> list[RegisteredSchema]:
        """Oldest first, and soft-deleted ones too, since their records are still in topics."""
        return [self._resolved(self.version(subject, number)) for number in self.version_numbers(subject)]

    def latest(self, subject: str) -> RegisteredSchema | None:
        found = self._find(f"{_subject_path(subject)}/versions/latest", Version, _NO_SUBJECT, _NO_VERSION)
        return self._resolved(found) if found else None

    def schema(self, schema_id: SchemaId) -> SchemaSource | None:
        """The schema with this id or GUID, whichever subject it is under."""
        definition = self.definition(schema_id)
        return self.source(definition, f"schema {schema_id}") if definition else None

    def register(self, subject: str, source: SchemaSource) -> int:
        """Add a version and return its id. Each reference goes under a subject of its own name."""
        return self.add(subject, self._definition_of(source))

    def version_numbers(self, subject: str, *, deleted: bool = True) -> list[int]:
        """Empty where there is no such subject."""
        path = f"{_subject_path(subject)}/versions" + ("?deleted=true" if deleted else "")
        return sorted(self._find(path, list[int], _NO_SUBJECT) or ())

    def version(self, subject: str, number: int | Literal["latest"]) -> Version:
        """A version that the registry has said it holds. One that is gone is an outage."""
        found = self._find(
            f"{_subject_path(subject)}/versions/{number}?deleted=true", Version, _NO_SUBJECT, _NO_VERSION
        )
        if found is None:
            raise OutageError(
                f"the registry at {self.url} names version {number} of {quoted(subject, 200)} and does "
                "not serve it; let these credentials read that subject, or register it again"
            )
        return found

    def definition(self, schema_id: SchemaId) -> Definition | None:
        if isinstance(schema_id, UUID):
            return self._find(f"/schemas/guids/{schema_id}", Definition, _NO_SCHEMA)
        if schema_id > _LARGEST_ID:
            return None
        return self._find(f"/schemas/ids/{schema_id}", Definition, _NO_SCHEMA)

    def uses(self, schema_id: int) -> list[SubjectVersion]:
        """Where an id is registered. Asking for the id with `?subject=` would not tell."""
        if schema_id > _LARGEST_ID:
            return []
        path = f"/schemas/ids/{schema_id}/versions?deleted=true"
        return self._find(path, list[SubjectVersion], _NO_SCHEMA) or []

    def add(self, subject: str, definition: Definition) -> int:
        path = f"{_subject_path(subject)}/versions"
        try:
            return self._read(path, Identified, self._connection.request(path, definition.as_request())).id
        except RefusedError as error:
            if error.status not in (409, 422):
                raise
            raise SchemaError(
                f"the registry at {self.url} refuses the schema for {quoted(subject, 200)}: {error.reason}"
            ) from None

    def look_up(self, subject: str, definition: Definition) -> Version | None:
        """The version of `subject` that is this schema."""
        body = definition.as_request()
        return self._find(_subject_path(subject), Version, _NO_SUBJECT, _NO_SCHEMA, body=body)

    def source(self, definition: Definition, label: str) -> SchemaSource:
        """`definition` with everything that it refers to."""
        return self._source(definition, label, {})

    def _source(
        self, definition: Definition, label: str, fetched: dict[tuple[str, int], SchemaSource | None]
    ) -> SchemaSource:
        references = {}
        for reference in definition.references or ():
            key = (_in_context_of(definition, reference.subject), reference.version)
            if key not in fetched:
                fetched[key] = None
                version = self.version(key[0], "latest" if key[1] == -1 else key[1])
                fetched[key] = self._source(version, version.label, fetched)
            if (source := fetched[key]) is None:
                raise SchemaError(f"{label} refers to itself through {quoted(reference.name)}")
            references[reference.name] = source
        rules = definition.rule_set.active if definition.rule_set else []
        return SchemaSource(
            _format(definition, label),
            definition.text,
            label,
            references,
            rule_names=tuple(rule.name or rule.type or "unnamed" for rule in rules),
            encrypted_tags=frozenset(
                tag for rule in rules if rule.type == "ENCRYPT" for tag in rule.tags or ()
            ),
        )

    def _resolved(self, found: Version) -> RegisteredSchema:
        source = self.source(found, found.label)
        return RegisteredSchema(found.id, found.guid, found.subject, found.version, source)

    def _definition_of(self, source: SchemaSource) -> Definition:
        references = []
        for name, referenced in source.references.items():
            definition = self._definition_of(referenced)
            self.add(name, definition)
            if (found := self.look_up(name, definition)) is None:
                raise OutageError(f"the registry at {self.url} does not show {quoted(name)} yet")
            references.append(Reference(name=name, subject=name, version=found.version))
        return Definition.model_validate(
            {"schema": source.text, "schemaType": source.format.upper(), "references": references}
        )

    def _find(self, path: str, kind: type[T], *absent: int, body: dict[str, Any] | None = None) -> T | None:
        """The answer, or None for a 404 with one of the `absent` error codes."""
        try:
            return self._read(path, kind, self._connection.request(path, body))
        except RefusedError as error:
            if error.status == 404 and error.code in absent:
                return None
            raise

    def _read(self, path: str, kind: type[T], answer: object) -> T:
        try:
            return cast(T, _adapter(cast(type, kind)).validate_python(answer))
        except ValidationError:
            raise OutageError(
                f"the answer of {self.url} to {path.partition('?')[0]} is not a schema registry's; "
                "check that the URL is the root of Confluent's API"
            ) from None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _subject_path(subject: str) -> str:
    return "/subjects/" + quote(subject, safe="")


def _in_context_of(referrer: Definition, subject: str) -> str:
    """A schema in a context, such as `:.eu:orders-value`, refers to subjects of the same context."""
    if isinstance(referrer, Version) and referrer.subject.startswith(":.") and not subject.startswith(":."):
        return f":{referrer.subject.split(':')[1]}:{subject}"
    return subject


def _format(definition: Definition, label: str) -> Format:
    name = definition.schema_type or "AVRO"
    try:
        return Format(name.lower())
    except ValueError:
        raise SchemaError(f"{label} has the type {quoted(name)}, not Avro, Protobuf or JSON") from None
