"""Which schema ids belong to a stream.

An id is accepted from memory. It is rejected only by a reading of the stream's own subjects that began
after its record was fetched, so a schema registered a moment ago is never missed. One reading serves a
whole batch, however many ids it invents. Asking about an id itself only picks the violation's code.

A registry's replica can lag behind the node that gave out an id. So a new id that nobody knows may get a
second reading a moment later, though too seldom for a flood of them to hold up the stream.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from uuid import UUID

from gateway.errors import OutageError, SchemaError
from gateway.formats.framing import SchemaId
from gateway.formats.source import SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.registry.answers import Version
from gateway.registry.client import RegistryClient
from gateway.registry.connection import RefusedError
from gateway.registry.ration import Ration
from gateway.violations import Code, Violation
from gateway.wording import quoted

_REQUESTS_PER_SUBJECT = 2
_MAX_REMEMBERED_IDS = 10_000
_WAITS_APART = 10
_SUBJECTS_SHOWN = 3


class Catalog:
    """The schemas under some subjects. For one thread."""

    def __init__(
        self,
        client: RegistryClient,
        subjects: Sequence[str],
        limits: Limits = DEFAULT_LIMITS,
        ration: Ration | None = None,
        replica_lag: float = 0,
    ) -> None:
        """`replica_lag` is the wait in seconds before a second reading, for records that may be that new."""
        self._client = client
        self._replica_lag = replica_lag
        self._ration = ration or Ration(limits.registry_lookups_per_second)
        self._versions: dict[str, dict[int, Version]] = {subject: {} for subject in subjects}
        self._members: dict[SchemaId, Version] = {}
        self._sources: dict[SchemaId, SchemaSource] = {}
        self._foreign: dict[SchemaId, Violation] = {}
        self._subject_names = _listed(subjects, " or ")
        self._refreshed = False
        self._asked: set[SchemaId] = set()
        self._most_asked = limits.registry_lookups_per_second
        self._waited_for: set[SchemaId] = set()
        self._next_wait = -math.inf

    def begin_batch(self) -> None:
        """Call after fetching records, and before judging them."""
        self._refreshed = False
        self._asked.clear()

    def resolve(self, schema_id: SchemaId) -> SchemaSource | Violation:
        """May block on the registry, and raise `OutageError`. A violation holds for this batch only."""
        if schema_id in self._sources:
            return self._sources[schema_id]
        if schema_id not in self._members and not self._refreshed:
            self._refresh_for(schema_id)
        if schema_id not in self._members and self._may_ask_about(schema_id):
            self._ask_about(schema_id)
        if schema_id not in self._members and schema_id not in self._foreign:
            self._allow_for_lag(schema_id)
        if (version := self._members.get(schema_id)) is None:
            return self._foreign.get(schema_id) or self._unknown(schema_id)
        _require_readable(version)
        source = self._sources[schema_id] = self._client.source(version, version.label)
        return source

    def probe(self) -> list[str]:
        """Read the subjects and name those that are missing. Raises `OutageError` if it cannot."""
        return [self._missing(subject) for subject in self._versions if not self._read(subject)]

    def unmirrored(self, subject: str) -> list[Version]:
        """The stream's live versions that `subject` lacks, oldest first."""
        live = [
            self._client.version(own, number)
            for own in self._versions
            for number in self._client.version_numbers(own, deleted=False)
        ]
        there = {self._client.version(subject, n).id for n in self._client.version_numbers(subject)}
        return [version for version in live if version.id not in there]

    def mirror(self, subject: str) -> list[str]:
        """Register under `subject` what it lacks, and name that. Raises `SchemaError` if it is refused."""
        lacking = self.unmirrored(subject)
        for version in lacking:
            self._client.add(subject, version)
        return [version.label for version in lacking]

    def _refresh_for(self, schema_id: SchemaId) -> None:
        self._ration.wait_for(_REQUESTS_PER_SUBJECT * len(self._versions))
        missing = [subject for subject in self._versions if not self._read(subject)]
        # The wrong registry, and Karapace without permission, say "not found" to everything. So
        # believe a registry only while it shows a subject of ours, and each one that it showed before.
        suspect = [name for name in missing if self._versions[name] or len(missing) == len(self._versions)]
        if not suspect:
            self._refreshed = True
        elif schema_id not in self._members:
            raise OutageError(f"cannot judge schema {schema_id}: {self._missing(suspect[0])}")

    def _allow_for_lag(self, schema_id: SchemaId) -> None:
        if not self._replica_lag or schema_id in self._waited_for or self._ration.clock() < self._next_wait:
            return
        self._ration.sleep(self._replica_lag)
        self._refresh_for(schema_id)
        if schema_id in self._members:
            return
        self._next_wait = self._ration.clock() + _WAITS_APART * self._replica_lag
        if len(self._waited_for) >= _MAX_REMEMBERED_IDS:
            self._waited_for.clear()
        self._waited_for.add(schema_id)

    def _read(self, subject: str) -> bool:
        """Learn the subject's new versions, and tell whether it exists."""
        numbers = self._client.version_numbers(subject)
        if not numbers:
            return False
        known = self._versions[subject]
        kept = [number for number in numbers if number in known]
        # After a hard delete, version numbers start again and name other schemas.
        if kept and self._client.version(subject, kept[-1]).id != known[kept[-1]].id:
            kept = []
        known = self._versions[subject] = {number: known[number] for number in kept}
        for number in numbers:
            if number not in known:
                known[number] = self._admit(self._client.version(subject, number))
        return True

    def _admit(self, version: Version) -> Version:
        self._members.setdefault(version.id, version)
        if version.guid:
            self._members.setdefault(version.guid, version)
        return version

    def _may_ask_about(self, schema_id: SchemaId) -> bool:
        if schema_id in self._foreign or schema_id in self._asked:
            return False
        if not self._asked:
            # Refreshes could use up the whole ration, so each batch may wait for one question.
            self._ration.wait_for(1)
            return True
        # The ration alone would not end the questions: it refills as fast as a slow registry answers.
        return len(self._asked) < self._most_asked and self._ration.take_spare()

    def _ask_about(self, schema_id: SchemaId) -> None:
        try:
            if isinstance(schema_id, UUID):
                self._ask_about_guid(schema_id)
            else:
                self._ask_about_id(schema_id)
        except RefusedError as error:
            # Our subjects have just been read, so the record is bad either way. Waiting for a
            # registry that has no such call, or hides other teams' schemas, would never end.
            if error.status == 401:
                raise
        self._asked.add(schema_id)

    def _ask_about_id(self, schema_id: int) -> None:
        uses = self._client.uses(schema_id)
        if ours := next((use for use in uses if use.subject in self._versions), None):
            self._admit(self._client.version(ours.subject, ours.version))
        elif uses:
            self._note_foreign(schema_id, _listed(sorted({use.subject for use in uses}), ", "))

    def _ask_about_guid(self, guid: UUID) -> None:
        if (definition := self._client.definition(guid)) is None:
            return
        # A registry may serve GUIDs and leave them out of a subject's versions.
        for version in self._members.values():
            if version.guid is None and version.as_request() == definition.as_request():
                self._members[guid] = version
                return
        self._note_foreign(guid, "another subject")

    def _note_foreign(self, schema_id: SchemaId, owners: str) -> None:
        if len(self._foreign) >= _MAX_REMEMBERED_IDS:
            self._foreign.clear()
        message = f"schema {schema_id} is registered under {owners}, not {self._subject_names}"
        self._foreign[schema_id] = Violation.of_record(Code.WRONG_SUBJECT, message)

    def _unknown(self, schema_id: SchemaId) -> Violation:
        message = f"the registry has no schema {schema_id} under {self._subject_names}"
        return Violation.of_record(Code.UNKNOWN_SCHEMA, message)

    def _missing(self, subject: str) -> str:
        return (
            f"the registry at {self._client.url} shows no subject {quoted(subject, 200)}; register the "
            "producer's schema there, or check the URL, the credentials and the contract's `subjects`"
        )


def _require_readable(version: Version) -> None:
    """Judging ciphertext would dead-letter every good record as malformed."""
    if version.rule_set and any(rule.type == "ENCRYPT_PAYLOAD" for rule in version.rule_set.active):
        raise SchemaError(
            f"{version.label} has an ENCRYPT_PAYLOAD rule, so its records cannot be checked; "
            "encrypt single fields instead"
        )


def _listed(subjects: Sequence[str], separator: str) -> str:
    shown = separator.join(quoted(subject, 200) for subject in subjects[:_SUBJECTS_SHOWN])
    more = len(subjects) - _SUBJECTS_SHOWN
    return f"{shown}{separator}{more} more" if more > 0 else shown
