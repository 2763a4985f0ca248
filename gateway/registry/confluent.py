"""A client of Confluent's Schema Registry API, which Karapace, Redpanda and Apicurio speak too.

Confluent's own client caches by subject and version, and so cannot tell what is registered now.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote
from uuid import UUID

from gateway.errors import OutageError, SchemaError
from gateway.formats.source import Dialect, SchemaId, SchemaSource
from gateway.registry.answers import Definition, Identified, Reference, SubjectVersion, Version
from gateway.registry.connection import Connection, RefusedError
from gateway.registry.protocol import (
    NO_VERSIONS,
    RegisteredElsewhere,
    RegisteredSchema,
    Versions,
    format_named,
)
from gateway.registry.settings import RegistrySettings
from gateway.wording import quoted

T = TypeVar("T")

_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA = 40401, 40402, 40403
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True, eq=False)
class _Registered:
    registry: ConfluentRegistry
    answer: Version

    @property
    def subject(self) -> str:
        return self.answer.subject

    @property
    def version(self) -> int:
        return self.answer.version

    @property
    def id(self) -> int:
        return self.answer.id

    @property
    def ids(self) -> tuple[SchemaId, ...]:
        return (self.answer.id, self.answer.guid) if self.answer.guid else (self.answer.id,)

    @property
    def label(self) -> str:
        return self.answer.label

    @cached_property
    def source(self) -> SchemaSource:
        return self.registry._source(self.answer, self.label, {})


class ConfluentRegistry:
    """A `Registry`. Each request blocks for up to the timeout."""

    dialect = Dialect()

    def __init__(self, settings: RegistrySettings) -> None:
        self._connection = Connection(settings, "Confluent's API", "application/vnd.schemaregistry.v1+json")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def url(self) -> str:
        return self._connection.url

    def versions(self, subject: str, known: Versions = NO_VERSIONS) -> Iterator[RegisteredSchema]:
        numbers = self.version_numbers(subject)
        kept = [number for number in numbers if number in known]
        # After a hard delete, version numbers start again and name other schemas.
        if kept and self._version(subject, kept[-1]).id != known[kept[-1]].id:
            known = NO_VERSIONS
        for number in numbers:
            yield known.get(number) or _Registered(self, self._version(subject, number))

    def latest(self, subject: str) -> RegisteredSchema | None:
        found = self._find(f"{_subject_path(subject)}/versions/latest", Version, _NO_SUBJECT, _NO_VERSION)
        return _Registered(self, found) if found else None

    def schema(self, schema_id: SchemaId) -> SchemaSource | None:
        definition = self._definition(schema_id)
        return self._source(definition, f"schema {schema_id}", {}) if definition else None

    def locate(
        self, schema_id: SchemaId, ours: Mapping[str, Versions]
    ) -> RegisteredSchema | RegisteredElsewhere | None:
        try:
            if isinstance(schema_id, UUID):
                return self._locate_guid(schema_id, ours)
            return self._locate_id(schema_id, ours) if isinstance(schema_id, int) else None
        except RefusedError as error:
            # Waiting for a registry that has no such call, or hides other teams' schemas, would never end.
            if error.status == 401:
                raise
            return None

    def unmirrored(self, subjects: Iterable[str], mirror: str) -> list[RegisteredSchema]:
        live = [
            self._version(subject, number)
            for subject in subjects
            for number in self.version_numbers(subject, deleted=False)
        ]
        there = {version.id for version in self.versions(mirror)}
        return [_Registered(self, version) for version in live if version.id not in there]

    def mirror(self, version: RegisteredSchema, mirror: str) -> None:
        self._add(mirror, _answer(version))

    def register(self, subject: str, source: SchemaSource) -> int:
        """Adds a version and returns its id. Each reference goes under a subject of its own name."""
        return self._add(subject, self._definition_of(source))

    def version_numbers(self, subject: str, *, deleted: bool = True) -> list[int]:
        """Lists a subject's versions, or none where there is no such subject."""
        path = f"{_subject_path(subject)}/versions" + ("?deleted=true" if deleted else "")
        return sorted(self._find(path, list[int], _NO_SUBJECT) or ())

    def _locate_id(
        self, schema_id: int, ours: Mapping[str, Versions]
    ) -> RegisteredSchema | RegisteredElsewhere | None:
        # Asking for the id with `?subject=` would not tell.
        path = f"/schemas/ids/{schema_id}/versions?deleted=true"
        uses = self._find(path, list[SubjectVersion], _NO_SCHEMA) if schema_id <= _LARGEST_ID else None
        if not uses:
            return None
        if use := next((use for use in uses if use.subject in ours), None):
            return _Registered(self, self._version(use.subject, use.version))
        return RegisteredElsewhere(tuple(sorted({use.subject for use in uses})))

    def _locate_guid(
        self, guid: UUID, ours: Mapping[str, Versions]
    ) -> RegisteredSchema | RegisteredElsewhere | None:
        if (definition := self._definition(guid)) is None:
            return None
        # A registry may serve GUIDs and leave them out of a subject's versions.
        for version in (version for versions in ours.values() for version in versions.values()):
            if _answer(version).guid is None and _answer(version).as_request() == definition.as_request():
                return version
        return RegisteredElsewhere()

    def _version(self, subject: str, number: int | Literal["latest"]) -> Version:
        """Fetches a version that the registry has said it holds. One that is gone is an outage."""
        found = self._find(
            f"{_subject_path(subject)}/versions/{number}?deleted=true", Version, _NO_SUBJECT, _NO_VERSION
        )
        if found is None:
            raise OutageError(
                f"the registry at {self.url} names version {number} of {quoted(subject, 200)} and does "
                "not serve it; let these credentials read that subject, or register it again"
            )
        return found

    def _definition(self, schema_id: SchemaId) -> Definition | None:
        if isinstance(schema_id, UUID):
            return self._find(f"/schemas/guids/{schema_id}", Definition, _NO_SCHEMA)
        if not isinstance(schema_id, int) or schema_id > _LARGEST_ID:
            return None
        return self._find(f"/schemas/ids/{schema_id}", Definition, _NO_SCHEMA)

    def _add(self, subject: str, definition: Definition) -> int:
        path = f"{_subject_path(subject)}/versions"
        try:
            return self._connection.request(path, Identified, definition.as_request()).id
        except RefusedError as error:
            if error.status not in (409, 422):
                raise
            raise SchemaError(
                f"the registry at {self.url} refuses the schema for {quoted(subject, 200)}: {error.reason}"
            ) from None

    def _look_up(self, subject: str, definition: Definition) -> Version | None:
        """Returns the version of `subject` that is this schema."""
        body = definition.as_request()
        return self._find(_subject_path(subject), Version, _NO_SUBJECT, _NO_SCHEMA, body=body)

    def _source(
        self, definition: Definition, label: str, fetched: dict[tuple[str, int], SchemaSource | None]
    ) -> SchemaSource:
        references = {}
        for reference in definition.references or ():
            key = (_in_context_of(definition, reference.subject), reference.version)
            if key not in fetched:
                fetched[key] = None
                version = self._version(key[0], "latest" if key[1] == -1 else key[1])
                fetched[key] = self._source(version, version.label, fetched)
            if (source := fetched[key]) is None:
                raise SchemaError(f"{label} refers to itself through {quoted(reference.name)}")
            references[reference.name] = source
        rule_set = definition.active_rules()
        rules = rule_set.rules
        return SchemaSource(
            format_named(definition.schema_type or "AVRO", label),
            definition.text,
            label,
            references,
            rule_set=rule_set,
            encrypts_payload=any(rule.type == "ENCRYPT_PAYLOAD" for rule in rules),
            encrypted_tags=frozenset(tag for rule in rules if rule.type == "ENCRYPT" for tag in rule.tags),
        )

    def _definition_of(self, source: SchemaSource) -> Definition:
        references = []
        for name, referenced in source.references.items():
            definition = self._definition_of(referenced)
            self._add(name, definition)
            if (found := self._look_up(name, definition)) is None:
                raise OutageError(f"the registry at {self.url} does not show {quoted(name)} yet")
            references.append(Reference(name=name, subject=name, version=found.version))
        return Definition.model_validate(
            {"schema": source.text, "schemaType": source.format.upper(), "references": references}
        )

    def _find(self, path: str, kind: type[T], *absent: int, body: dict[str, Any] | None = None) -> T | None:
        """Returns the answer, or None for a 404 with one of the `absent` error codes."""
        try:
            return self._connection.request(path, kind, body)
        except RefusedError as error:
            if error.status == 404 and error.code in absent:
                return None
            raise


def _answer(version: RegisteredSchema) -> Version:
    assert isinstance(version, _Registered)
    return version.answer


def _subject_path(subject: str) -> str:
    return "/subjects/" + quote(subject, safe="")


def _in_context_of(referrer: Definition, subject: str) -> str:
    """Qualifies a subject with the context of the one that refers to it.

    A schema in a context, such as `:.eu:orders-value`, refers to subjects of the same context.
    """
    if isinstance(referrer, Version) and referrer.subject.startswith(":.") and not subject.startswith(":."):
        return f":{referrer.subject.split(':')[1]}:{subject}"
    return subject
