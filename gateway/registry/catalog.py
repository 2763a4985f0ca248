"""Decides which schema ids belong to a stream.

An id is accepted from memory. It is rejected only by a reading of the stream's own subjects that began
after its record was fetched, so a schema registered a moment ago is never missed. One reading serves a
whole batch, however many ids it invents. Asking about an id itself only picks the violation's code.

A registry's replica can lag behind the node that gave out an id. So a `patient` catalog rejects nothing.

Where the credentials may not read the subjects, each new id has to be asked about, and waits for its turn.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from gateway.errors import OutageError
from gateway.formats.source import SchemaId, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.registry.protocol import DeniedError, RegisteredElsewhere, RegisteredSchema, Registry
from gateway.registry.token_bucket import TokenBucket
from gateway.violations import Code, Violation
from gateway.wording import quoted

_REQUESTS_PER_SUBJECT = 2
_MAX_REMEMBERED_IDS = 10_000
_SUBJECTS_SHOWN = 3
_ASKING_SECONDS = 2


class SchemaPendingError(Exception):
    """A record names an id that is not the stream's, and is too young for that to be believed."""


class Catalog:
    """The schemas under some subjects. For one thread."""

    def __init__(
        self,
        registry: Registry,
        subjects: Sequence[str],
        limits: Limits = DEFAULT_LIMITS,
        bucket: TokenBucket | None = None,
        *,
        bounded_wait: bool = False,
    ) -> None:
        """Prepares to look up the subjects' schemas.

        With `bounded_wait`, a batch that needs many questions raises OutageError after each few seconds.
        """
        self._bounded_wait = bounded_wait
        self.patient = False
        """While it is set, an id that is not the stream's raises SchemaPendingError."""
        self._registry = registry
        self._bucket = bucket or TokenBucket(limits.registry_lookups_per_second)
        self._versions: dict[str, dict[int, RegisteredSchema]] = {subject: {} for subject in subjects}
        self._members: dict[SchemaId, RegisteredSchema] = {}
        self._foreign: dict[SchemaId, Violation] = {}
        self._subject_names = _listed(subjects, " or ")
        self._refreshed = False
        self._asked: set[SchemaId] = set()
        self._most_asked = limits.registry_lookups_per_second
        self._refreshed_at = -math.inf
        self._by_id_alone = False
        self._absent: set[SchemaId] = set()
        self._cut_short = False

    def begin_batch(self, reuse_seconds: float = 0) -> None:
        """Begins a batch.

        Call after fetching records. A reading of the subjects that began so long ago will do for them.
        """
        if self._bucket.clock() - self._refreshed_at >= reuse_seconds:
            self._refreshed = False
            self._asked.clear()
        # A batch that comes again keeps its answers, or a long one would never get through.
        if not self._cut_short:
            self._absent.clear()
        self._cut_short = False

    def resolve(self, schema_id: SchemaId) -> SchemaSource | Violation:
        """Returns the schema with this id, or the violation of a record that names it.

        May block on the registry, and raise `OutageError`. A violation holds for this batch only.
        """
        if schema_id not in self._members and not self._refreshed:
            self._refresh_for(schema_id)
        if schema_id not in self._members and self._by_id_alone:
            self._look_up(schema_id)
        if schema_id not in self._members and self.patient:
            raise SchemaPendingError
        if schema_id not in self._members and self._may_ask_about(schema_id):
            self._ask_about(schema_id)
        if (version := self._members.get(schema_id)) is None:
            return self._foreign.get(schema_id) or self._unknown(schema_id)
        return version.source

    def probe(self) -> list[str]:
        """Reads the subjects and names those that are missing. Raises `OutageError` if it cannot."""
        try:
            return [self._missing(subject) for subject in self._versions if not self._read(subject)]
        except DeniedError as error:
            return [f"{error}. Until then, each new schema id is looked up by itself"]

    def unmirrored(self, subject: str) -> list[RegisteredSchema]:
        """Lists the stream's live versions that `subject` lacks, oldest first."""
        return self._registry.unmirrored(self._versions, subject)

    def mirror(self, subject: str) -> list[str]:
        """Registers under `subject` what it lacks, and names that. Raises `SchemaError` if it is refused."""
        lacking = self.unmirrored(subject)
        for version in lacking:
            self._registry.mirror(version, subject)
        return [version.label for version in lacking]

    def _refresh_for(self, schema_id: SchemaId) -> None:
        self._bucket.wait_for(_REQUESTS_PER_SUBJECT * len(self._versions))
        began = self._bucket.clock()
        try:
            missing = [subject for subject in self._versions if not self._read(subject)]
        except DeniedError:
            self._by_id_alone, self._refreshed, self._refreshed_at = True, True, began
            return
        self._by_id_alone = False
        # The wrong registry, and Karapace without permission, say "not found" to everything. So
        # believe a registry only while it shows a subject of ours, and each one that it showed before.
        suspect = [name for name in missing if self._versions[name] or len(missing) == len(self._versions)]
        if not suspect:
            self._refreshed, self._refreshed_at = True, began
        elif schema_id not in self._members:
            raise OutageError(f"cannot judge schema {schema_id}: {self._missing(suspect[0])}")

    def _read(self, subject: str) -> bool:
        """Learns the subject's new versions, and tells whether it exists."""
        known, found = self._versions[subject], {}
        # Each is kept as it comes, so that an outage loses none of a long subject's progress.
        for version in self._registry.versions(subject, dict(known)):
            known[version.version] = found[version.version] = version
            for schema_id in version.ids:
                self._members.setdefault(schema_id, version)
        if found:
            self._versions[subject] = found
        return bool(found)

    def _look_up(self, schema_id: SchemaId) -> None:
        """Asks about an id that no reading of the subjects can speak for."""
        if schema_id in self._foreign or schema_id in self._absent:
            return
        self._cut_short = True
        if self._bounded_wait and len(self._asked) >= _ASKING_SECONDS * self._most_asked:
            raise OutageError(
                "records name many unknown schema ids, and each needs a request of its own, since these "
                f"credentials may not read the versions of {self._subject_names} at {self._registry.url}"
            )
        self._bucket.wait_for(1)
        self._ask_about(schema_id)
        self._cut_short = False
        if schema_id not in self._members and not self.patient:
            self._absent.add(schema_id)

    def _may_ask_about(self, schema_id: SchemaId) -> bool:
        if self._by_id_alone or schema_id in self._foreign or schema_id in self._asked:
            return False
        if not self._asked:
            # Refreshes could use up the whole bucket, so each batch may wait for one question.
            self._bucket.wait_for(1)
            return True
        # The bucket alone would not end the questions: it refills as fast as a slow registry answers.
        return len(self._asked) < self._most_asked and self._bucket.take_spare()

    def _ask_about(self, schema_id: SchemaId) -> None:
        try:
            found = self._registry.locate(schema_id, self._versions)
        except DeniedError:
            if self._by_id_alone:
                raise
            found = None  # The reading has shown that it is not ours.
        if isinstance(found, RegisteredElsewhere):
            self._note_foreign(schema_id, _listed(found.subjects, ", ") or "another subject")
        elif found:
            self._members[schema_id] = found
        self._asked.add(schema_id)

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
            f"the registry at {self._registry.url} shows no subject {quoted(subject, 200)}; register the "
            "producer's schema there, or check the URL, the credentials and the contract's `subjects`"
        )


def _listed(subjects: Sequence[str], separator: str) -> str:
    shown = separator.join(quoted(subject, 200) for subject in subjects[:_SUBJECTS_SHOWN])
    more = len(subjects) - _SUBJECTS_SHOWN
    return f"{shown}{separator}{more} more" if more > 0 else shown
