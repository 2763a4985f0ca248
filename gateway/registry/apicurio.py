"""A client of Apicurio Registry's own API, in its versions 2 and 3.

A subject is an artifact's id in the default group, or `group:artifact`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from gateway.errors import OutageError, SchemaError, UsageError
from gateway.formats.source import ApicurioId, Coordinates, Dialect, Format, SchemaId, SchemaSource
from gateway.registry.connection import Connection, RefusedError
from gateway.registry.protocol import (
    NO_VERSIONS,
    RegisteredElsewhere,
    RegisteredSchema,
    Versions,
    format_named,
)
from gateway.registry.settings import RegistrySettings
from gateway.wording import printable, quoted

T = TypeVar("T")

_DIALECTS = {"2": Dialect("apicurio", "global", 8), "3": Dialect("apicurio", "content", 4)}
_DEFAULT_GROUP = "default"
_PAGE = 500
_LARGEST_ID = 2**63 - 1
_ABSENT = ("ArtifactNotFoundException", "GroupNotFoundException", "VersionNotFoundException")
_FORMAT_TYPES = {Format.PROTOBUF: "application/x-protobuf"}


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, coerce_numbers_to_str=True)


class _Version(_Answer):
    global_id: int
    content_id: int
    version: str
    type: str = Field(validation_alias=AliasChoices("artifactType", "type"))
    state: str | None = None


class _Page(_Answer):
    count: int
    versions: list[_Version]


class _Artifact(_Answer):
    group_id: str | None = None
    artifact_id: str = Field(validation_alias=AliasChoices("artifactId", "id"))

    @property
    def subject(self) -> str:
        return _subject(self.group_id, self.artifact_id)


class _Search(_Answer):
    artifacts: list[_Artifact]


class _Reference(_Artifact):
    name: str
    version: str | None = None


@dataclass(frozen=True, eq=False)
class _Registered:
    registry: ApicurioRegistry
    subject: str
    version: int
    answer: _Version

    @property
    def id(self) -> SchemaId:
        by_global_id, by_content_id, _ = self.ids
        return by_global_id if self.registry.dialect.id_kind == "global" else by_content_id

    @property
    def ids(self) -> tuple[SchemaId, ...]:
        answer = self.answer
        named = Coordinates(*_artifact(self.subject), answer.version)
        return ApicurioId("global", answer.global_id), ApicurioId("content", answer.content_id), named

    @property
    def label(self) -> str:
        return _label(self.subject, self.answer)

    @cached_property
    def source(self) -> SchemaSource:
        return self.registry._source(self.answer, self.label, {})


class ApicurioRegistry:
    """A `Registry`. Each request blocks for up to the timeout."""

    def __init__(self, settings: RegistrySettings) -> None:
        self._connection = Connection(settings, "Apicurio's API, such as /apis/registry/v3")
        apis = set(re.findall(r"/apis/registry/v([23])\b", settings.url))
        if len(apis) != 1:
            raise UsageError("the registry's URLs name both v2 and v3 of Apicurio's API; give one of them")
        self._api = apis.pop()
        self.dialect = _DIALECTS[self._api]

    def close(self) -> None:
        self._connection.close()

    @property
    def url(self) -> str:
        return self._connection.url

    def versions(self, subject: str, known: Versions = NO_VERSIONS) -> Iterator[RegisteredSchema]:
        return iter(self._versions(subject, known))

    def latest(self, subject: str) -> RegisteredSchema | None:
        return next(reversed(self._live(subject)), None)

    def schema(self, schema_id: SchemaId) -> SchemaSource | None:
        found = self._among(self._owners(schema_id), schema_id)
        return found.source if found else None

    def locate(
        self, schema_id: SchemaId, ours: Mapping[str, Versions]
    ) -> RegisteredSchema | RegisteredElsewhere | None:
        try:
            owners = self._owners(schema_id)
        except RefusedError as error:
            # Waiting for a registry that hides other teams' artifacts would never end.
            if error.status == 401:
                raise
            return None
        artifacts = set(map(_artifact, owners))
        if asked := [subject for subject in ours if _artifact(subject) in artifacts]:
            return self._among(asked, schema_id)
        return RegisteredElsewhere(tuple(sorted(owners))) if owners else None

    def unmirrored(self, subjects: Iterable[str], mirror: str) -> list[RegisteredSchema]:
        there = {each.answer.content_id for each in self._versions(mirror)}
        return [each for name in subjects for each in self._live(name) if each.answer.content_id not in there]

    def mirror(self, version: RegisteredSchema, mirror: str) -> None:
        assert isinstance(version, _Registered)
        path = f"/ids/contentIds/{version.answer.content_id}/references"
        self.add(mirror, version.source, self._connection.request(path, list[dict[str, Any]]))

    def add(self, subject: str, source: SchemaSource, references: list[dict[str, Any]]) -> None:
        """Adds a version, unless the artifact has it. Raises SchemaError if it is refused."""
        group, artifact = _artifact(subject)
        kind, headers = source.format.upper(), {}
        body: dict[str, Any] = {"content": source.text, "references": references}
        if self._api == "2":
            if_exists = "RETURN_OR_UPDATE"
            headers = {
                "Content-Type": "application/create.extended+json",
                "X-Registry-ArtifactId": artifact,
                "X-Registry-ArtifactType": kind,
            }
        else:
            if_exists = "FIND_OR_CREATE_VERSION"
            content = body | {"contentType": _FORMAT_TYPES.get(source.format, "application/json")}
            body = {"artifactId": artifact, "artifactType": kind, "firstVersion": {"content": content}}
        path = f"/groups/{quote(group, safe='')}/artifacts?ifExists={if_exists}"
        try:
            self._connection.request(path, dict[str, Any], body, headers)
        except RefusedError as error:
            if error.status not in (400, 409, 422):
                raise
            raise SchemaError(
                f"the registry at {self.url} refuses the schema for {quoted(subject, 200)}: {error.reason}"
            ) from None

    def _versions(self, subject: str, known: Versions = NO_VERSIONS) -> list[_Registered]:
        # A draft can still change, and the registry serves it to no serializer.
        answers = [each for each in self._listed(subject) if each.state != "DRAFT"]
        numbered = all(re.fullmatch(r"[1-9][0-9]{0,17}", each.version) for each in answers)
        found = []
        for position, answer in enumerate(answers, 1):
            number = int(answer.version) if numbered else position
            kept = known.get(number)
            if not (isinstance(kept, _Registered) and kept.answer == answer):
                kept = _Registered(self, subject, number, answer)
            found.append(kept)
        return found

    def _live(self, subject: str) -> list[_Registered]:
        return [each for each in self._versions(subject) if each.answer.state != "DISABLED"]

    def _listed(self, subject: str) -> list[_Version]:
        found: dict[int, _Version] = {}
        while page := self._find(f"{_path(subject)}/versions?limit={_PAGE}&offset={len(found)}", _Page):
            before = len(found)
            found |= {each.global_id: each for each in page.versions}
            if len(found) >= page.count:
                return [found[global_id] for global_id in sorted(found)]
            if len(found) == before:
                raise OutageError(
                    f"the registry at {self.url} lists only some versions of {quoted(subject, 200)}"
                )
        return []

    def _owners(self, schema_id: SchemaId) -> list[str]:
        """Names the artifacts that have a version with this id."""
        if isinstance(schema_id, Coordinates):
            subject = _subject(schema_id.group, schema_id.artifact)
            return [subject] if self._among([subject], schema_id) else []
        if not isinstance(schema_id, ApicurioId) or schema_id.number > _LARGEST_ID:
            return []
        path = f"/search/artifacts?{schema_id.kind}Id={schema_id.number}&limit={_PAGE}"
        return [each.subject for each in self._connection.request(path, _Search).artifacts]

    def _among(self, subjects: Iterable[str], schema_id: SchemaId) -> _Registered | None:
        return next(
            (each for name in subjects for each in self._versions(name) if schema_id in each.ids), None
        )

    def _source(
        self, version: _Version, label: str, fetched: dict[tuple[str, str | None], SchemaSource | None]
    ) -> SchemaSource:
        format = format_named(version.type, label)
        # By its content's id, since the registry does not serve a disabled version by any other.
        path = f"/ids/contentIds/{version.content_id}"
        text = self._connection.text(path + "/" * (self._api == "2"))
        references = {}
        for reference in self._connection.request(f"{path}/references", list[_Reference]):
            key = reference.subject, reference.version
            if key not in fetched:
                fetched[key] = None
                referred = self._referred(reference, label)
                fetched[key] = self._source(referred, _label(reference.subject, referred), fetched)
            if (source := fetched[key]) is None:
                raise SchemaError(f"{label} refers to itself through {quoted(reference.name)}")
            references[reference.name] = source
        return SchemaSource(format, text, label, references)

    def _referred(self, reference: _Reference, label: str) -> _Version:
        versions = self._listed(reference.subject)
        if found := [each for each in versions if reference.version in (each.version, None, "latest")]:
            return found[-1]
        raise OutageError(
            f"{label} refers to version {quoted(reference.version or '')} of "
            f"{quoted(reference.subject, 200)}, which the registry at {self.url} does not serve; let these "
            "credentials read it, or register it again"
        )

    def _find(self, path: str, kind: type[T]) -> T | None:
        try:
            return self._connection.request(path, kind)
        except RefusedError as error:
            if error.status == 404 and error.name in _ABSENT:
                return None
            raise


def _artifact(subject: str) -> tuple[str, str]:
    group, colon, artifact = subject.partition(":")
    return (group, artifact) if colon else (_DEFAULT_GROUP, subject)


def _subject(group: str | None, artifact: str) -> str:
    group = group or _DEFAULT_GROUP
    return artifact if group == _DEFAULT_GROUP and ":" not in artifact else f"{group}:{artifact}"


def _path(subject: str) -> str:
    group, artifact = (quote(part, safe="") for part in _artifact(subject))
    return f"/groups/{group}/artifacts/{artifact}"


def _label(subject: str, version: _Version) -> str:
    return f"{subject} version {printable(version.version)}"
