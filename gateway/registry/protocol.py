"""Defines what the gateway needs of a schema registry, whichever API it speaks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Protocol

from gateway.errors import OutageError, SchemaError
from gateway.formats.source import Dialect, Format, SchemaId, SchemaSource
from gateway.wording import quoted

REGISTRY_URLS = (
    "The URL ends in /apis/registry/v2 or v3 for `apicurio`, is glue://REGION/NAME for `glue`, and is the "
    "root of Confluent's API for `registry`"
)


class DeniedError(OutageError):
    """The registry is up, and these credentials may not make this call, though they may make others."""


class RegisteredSchema(Protocol):
    """One version of a subject."""

    @property
    def subject(self) -> str: ...

    @property
    def version(self) -> int: ...

    @property
    def id(self) -> SchemaId:
        """Returns the id by which a serializer names it, unless told otherwise."""

    @property
    def ids(self) -> tuple[SchemaId, ...]:
        """Returns each id by which a record can name it."""

    @property
    def label(self) -> str:
        """Returns the name that messages give it, such as `orders.raw-value version 3`."""

    @property
    def source(self) -> SchemaSource:
        """Returns its text and references, which are fetched on first use.

        Raises OutageError or SchemaError.
        """


Versions = Mapping[int, RegisteredSchema]
"""Some versions of one subject, by number."""

NO_VERSIONS: Versions = MappingProxyType({})


@dataclass(frozen=True)
class RegisteredElsewhere:
    """Says that a schema is registered, under other subjects than were asked about."""

    subjects: tuple[str, ...] = ()
    """Empty where the registry does not tell which."""


class Registry(Protocol):
    """A client that caches nothing and never retries. Whatever is not a clear answer raises OutageError."""

    @property
    def url(self) -> str:
        """Returns its address, which is safe to print: it holds no credentials."""

    @property
    def dialect(self) -> Dialect: ...

    def close(self) -> None: ...

    def versions(self, subject: str, known: Versions = NO_VERSIONS) -> Iterator[RegisteredSchema]:
        """Yields a subject's versions, oldest first, and none where there is no such subject.

        Soft-deleted ones count, since their records are still in topics. Those of `known` that still hold
        need not be fetched again. After a DeniedError, `locate` may still work.
        """

    def latest(self, subject: str) -> RegisteredSchema | None: ...

    def schema(self, schema_id: SchemaId) -> SchemaSource | None:
        """Fetches the schema with this id, whichever subject it is under."""

    def locate(
        self, schema_id: SchemaId, ours: Mapping[str, Versions]
    ) -> RegisteredSchema | RegisteredElsewhere | None:
        """Asks where an id is registered. `ours` has the subjects of interest, with their known versions.

        Gives None where the registry has no such schema, or will not say. A client whose `versions` can
        raise DeniedError raises it here too, and gives None only for a schema that does not exist.
        """

    def unmirrored(self, subjects: Iterable[str], mirror: str) -> list[RegisteredSchema]:
        """Lists the live versions of `subjects` that the subject `mirror` lacks, oldest first."""

    def mirror(self, version: RegisteredSchema, mirror: str) -> None:
        """Registers a version under the subject `mirror` too. Raises SchemaError if it is refused."""


def format_named(name: str, label: str) -> Format:
    try:
        return Format(name.lower())
    except ValueError:
        raise SchemaError(f"{label} has the type {quoted(name)}, not Avro, Protobuf or JSON") from None
