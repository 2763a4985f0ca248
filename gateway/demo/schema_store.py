"""Keeps the embedded registry's subjects and schemas in memory. It checks no compatibility."""

from __future__ import annotations

import json
from base64 import b64encode
from dataclasses import dataclass
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from gateway.errors import SchemaError
from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource

Json = dict[str, Any]


class ApiError(Exception):
    """Carries one of Confluent's error codes, whose first three digits are the HTTP status."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.status = int(str(code)[:3])


@dataclass
class _Version:
    number: int
    schema_id: int
    deleted: bool = False


class SchemaStore:
    def __init__(self) -> None:
        self._schemas: dict[int, Json] = {}
        self._ids: dict[str, int] = {}
        self._subjects: dict[str, list[_Version]] = {}

    def register(self, subject: str, request: Json) -> Json:
        definition = _definition(request)
        for reference in definition.get("references", ()):
            self.version(reference["subject"], str(reference["version"]), deleted=True)
        identity = _identity(definition)
        schema_id = self._ids.setdefault(identity, len(self._ids) + 1)
        guid = str(uuid5(NAMESPACE_OID, identity))
        self._schemas.setdefault(schema_id, {**definition, "id": schema_id, "guid": guid})
        versions = self._subjects.setdefault(subject, [])
        version = next((v for v in versions if v.schema_id == schema_id and not v.deleted), None)
        if version is None:
            version = _Version(versions[-1].number + 1 if versions else 1, schema_id)
            versions.append(version)
        return self._described(subject, version)

    def look_up(self, subject: str, request: Json, deleted: bool) -> Json:
        schema_id = self._ids.get(_identity(_definition(request)))
        for version in self._versions(subject, deleted):
            if version.schema_id == schema_id:
                return self._described(subject, version)
        raise ApiError(40403, "Schema not found")

    def subjects(self, deleted: bool) -> list[str]:
        return sorted(name for name, all_ in self._subjects.items() if _visible(all_, deleted))

    def version_numbers(self, subject: str, deleted: bool) -> list[int]:
        return [version.number for version in self._versions(subject, deleted)]

    def version(self, subject: str, number: str, deleted: bool) -> Json:
        return self._described(subject, self._version(subject, number, deleted))

    def schema(self, id_or_guid: str) -> Json:
        for schema in self._schemas.values():
            if id_or_guid in (str(schema["id"]), schema["guid"]):
                return schema
        raise ApiError(40403, f"Schema {id_or_guid} not found")

    def uses(self, schema_id: str, deleted: bool) -> list[Json]:
        wanted = self.schema(schema_id)["id"]
        return [
            {"subject": subject, "version": version.number}
            for subject, versions in self._subjects.items()
            for version in _visible(versions, deleted)
            if version.schema_id == wanted
        ]

    def serialized(self, schema: Json) -> Json:
        """Gives a Protobuf schema as a base64 descriptor, as Confluent's Python client asks for it."""
        if schema.get("schemaType") != "PROTOBUF":
            return schema
        # Compiled as an import, since a file of enums alone has no message to parse.
        importer = 'syntax = "proto3"; import "served.proto"; message RegistryImporter {}'
        try:
            parsed: Any = parse_schema(
                SchemaSource(Format.PROTOBUF, importer, "the schema", {"served.proto": self._source(schema)})
            )
        except SchemaError as error:
            raise ApiError(42201, f"Invalid schema: {error}") from None
        return schema | {"schema": b64encode(parsed.file.dependencies[0].serialized_pb).decode()}

    def delete(self, subject: str, number: str | None = None, permanent: bool = False) -> list[int]:
        """Deletes one version or all. Unless it is permanent, `deleted=true` still shows them."""
        doomed = [self._version(subject, number, permanent)] if number else self._versions(subject, permanent)
        for version in doomed:
            version.deleted = True
            if permanent:
                self._subjects[subject].remove(version)
        return [version.number for version in doomed]

    def _source(self, schema: Json) -> SchemaSource:
        references = {
            each["name"]: self._source(self.version(each["subject"], str(each["version"]), deleted=True))
            for each in schema.get("references", ())
        }
        return SchemaSource(Format.PROTOBUF, schema["schema"], f"schema {schema['id']}", references)

    def _versions(self, subject: str, deleted: bool) -> list[_Version]:
        if versions := _visible(self._subjects.get(subject, []), deleted):
            return versions
        raise ApiError(40401, f"Subject '{subject}' not found.")

    def _version(self, subject: str, number: str, deleted: bool) -> _Version:
        versions = self._versions(subject, deleted)
        if number in ("latest", "-1"):
            return versions[-1]
        for version in versions:
            if str(version.number) == number:
                return version
        raise ApiError(40402, f"Version {number} not found.")

    def _described(self, subject: str, version: _Version) -> Json:
        return {"subject": subject, "version": version.number, **self._schemas[version.schema_id]}


def _visible(versions: list[_Version], deleted: bool) -> list[_Version]:
    return [version for version in versions if deleted or not version.deleted]


def _definition(request: Json) -> Json:
    if not isinstance(request.get("schema"), str):
        raise ApiError(42201, "Invalid schema: the request has none")
    keys = ("schema", "schemaType", "references", "metadata", "ruleSet")
    # As Confluent does, leave out the type where it is Avro.
    return {key: request[key] for key in keys if request.get(key) and request[key] != "AVRO"}


def _identity(definition: Json) -> str:
    """Gives a value that is the same for two schemas that differ in white space alone."""
    text = definition["schema"]
    if definition.get("schemaType") != "PROTOBUF":
        try:
            text = json.dumps(json.loads(text))
        except ValueError as error:
            raise ApiError(42201, f"Invalid schema: {error}") from None
    return json.dumps({**definition, "schema": text}, sort_keys=True)
