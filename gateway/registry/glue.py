"""A client of AWS Glue Schema Registry. A subject is a schema's name.

A role may have no right to list a schema's versions. `GetSchemaVersion` then gives them, number by number.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_pascal

from gateway.errors import OutageError, SchemaError, UsageError
from gateway.formats.source import Dialect, SchemaId, SchemaSource
from gateway.registry.glue_calls import GlueCalls, UnsupportedCallError
from gateway.registry.glue_names import glue_address, schema_named
from gateway.registry.protocol import (
    NO_VERSIONS,
    DeniedError,
    RegisteredElsewhere,
    RegisteredSchema,
    Versions,
    format_named,
)
from gateway.registry.settings import RegistrySettings

_PAGE = 100


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_pascal)


class _Listed(_Answer):
    schema_version_id: UUID
    version_number: int
    status: str


class _Page(_Answer):
    schemas: list[_Listed]
    next_token: str | None = None


class _Version(_Listed):
    schema_definition: str
    data_format: str
    schema_arn: str

    @property
    def owner(self) -> tuple[str, str]:
        """Returns the names of its registry and its schema."""
        registry, _, schema = self.schema_arn.partition(":schema/")[2].partition("/")
        return registry, schema


@dataclass(frozen=True, eq=False)
class _Registered:
    registry: GlueRegistry
    subject: str
    answer: _Listed

    @property
    def version(self) -> int:
        return self.answer.version_number

    @property
    def id(self) -> UUID:
        return self.answer.schema_version_id

    @property
    def ids(self) -> tuple[SchemaId, ...]:
        return (self.id,)

    @property
    def label(self) -> str:
        return f"{self.subject} version {self.version}"

    @cached_property
    def source(self) -> SchemaSource:
        whole = self.answer if isinstance(self.answer, _Version) else self.registry._by_id(self.id)
        if whole is None:
            raise OutageError(f"the registry at {self.registry.url} names {self.label} and does not serve it")
        return SchemaSource(format_named(whole.data_format, self.label), whole.schema_definition, self.label)


class GlueRegistry:
    """A `Registry`. Each request blocks for up to the timeout."""

    dialect = Dialect("glue")

    def __init__(self, settings: RegistrySettings) -> None:
        region, self._name = glue_address(settings.url)
        if settings.basic_auth or settings.bearer_token or settings.oauth:
            raise UsageError("Glue takes the AWS SDK's credentials; remove the registry's password or token")
        self.url = f"glue://{region}/{self._name}"
        self._calls = GlueCalls(self.url, region, settings)
        self._lists = True

    def close(self) -> None:
        self._calls.close()

    def versions(self, subject: str, known: Versions = NO_VERSIONS) -> Iterator[RegisteredSchema]:
        if self._lists:
            try:
                listed = self._listed(subject)
            except (DeniedError, UnsupportedCallError):
                self._lists = False
            else:
                for answer in listed:
                    kept = known.get(answer.version_number)
                    yield (
                        kept
                        if kept and kept.id == answer.schema_version_id
                        else _Registered(self, subject, answer)
                    )
                return
        try:
            yield from self._counted(subject, known)
        except OutageError:
            self._lists = True
            raise

    def latest(self, subject: str) -> RegisteredSchema | None:
        found = self._by_number(subject, LatestVersion=True)
        if found is None or found.status == "AVAILABLE":
            return _Registered(self, subject, found) if found else None
        versions = [each for each in self.versions(subject) if isinstance(each, _Registered)]
        return next((each for each in reversed(versions) if each.answer.status == "AVAILABLE"), None)

    def schema(self, schema_id: SchemaId) -> SchemaSource | None:
        found = self._by_id(schema_id)
        return _Registered(self, self._subject(found), found).source if found else None

    def locate(
        self, schema_id: SchemaId, ours: Mapping[str, Versions]
    ) -> RegisteredSchema | RegisteredElsewhere | None:
        if (found := self._by_id(schema_id)) is None or not _is_usable(found):
            return None
        subject = self._subject(found)
        return _Registered(self, subject, found) if subject in ours else RegisteredElsewhere((subject,))

    def unmirrored(self, subjects: Iterable[str], mirror: str) -> list[RegisteredSchema]:
        """Gives none: Glue's deserializers need only the version's id, whatever the topic."""
        return []

    def mirror(self, version: RegisteredSchema, mirror: str) -> None:
        raise SchemaError("a copy of a schema in Glue would have another id than its records name")

    def _listed(self, subject: str) -> list[_Listed]:
        request: dict[str, Any] = {"SchemaId": self._schema_id(subject), "MaxResults": _PAGE}
        found: list[_Listed] = []
        tokens = set()
        while page := self._calls.call("ListSchemaVersions", _Page, **request):
            found += filter(_is_usable, page.schemas)
            if not page.next_token:
                return sorted(found, key=lambda each: each.version_number)
            if page.next_token in tokens:
                raise OutageError(f"the registry at {self.url} lists the versions of {subject} without end")
            tokens.add(page.next_token)
            request["NextToken"] = page.next_token
        return []

    def _counted(self, subject: str, known: Versions) -> Iterator[RegisteredSchema]:
        if (latest := self._by_number(subject, LatestVersion=True)) is None:
            return
        # A schema that was deleted and made again counts from 1, with other ids.
        newest = max(known, default=0)
        again = (
            latest if newest in (0, latest.version_number) else self._by_number(subject, VersionNumber=newest)
        )
        if not (newest and again and again.schema_version_id == known[newest].id):
            known, newest = NO_VERSIONS, 0
        yield from (known[number] for number in sorted(known))
        for number in range(newest + 1, latest.version_number + 1):
            found = (
                latest if number == latest.version_number else self._by_number(subject, VersionNumber=number)
            )
            if found and _is_usable(found):
                yield _Registered(self, subject, found)

    def _by_number(self, subject: str, **number: int) -> _Version | None:
        request = {"SchemaId": self._schema_id(subject), "SchemaVersionNumber": number}
        return self._calls.call("GetSchemaVersion", _Version, **request)

    def _by_id(self, schema_id: SchemaId) -> _Version | None:
        if not isinstance(schema_id, UUID):
            return None
        return self._calls.call("GetSchemaVersion", _Version, SchemaVersionId=str(schema_id))

    def _schema_id(self, subject: str) -> dict[str, str]:
        registry, schema = schema_named(subject, self._name)
        return {"RegistryName": registry, "SchemaName": schema}

    def _subject(self, version: _Version) -> str:
        registry, schema = version.owner
        return schema if registry == self._name else f"{registry}/{schema}"


def _is_usable(version: _Listed) -> bool:
    """Tells whether a serializer could have written with this version.

    A version that failed its compatibility check has an id, which Glue gives to no serializer.
    """
    return version.status != "FAILURE"
