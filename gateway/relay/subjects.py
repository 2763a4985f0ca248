"""A stream's subjects in the registry: checking them, and mirroring them to the clean topic's."""

from __future__ import annotations

from gateway.contract.model import Mode, Stream
from gateway.errors import OutageError, SchemaError, UsageError
from gateway.limits import Limits
from gateway.registry.catalog import Catalog
from gateway.registry.protocol import DeniedError, Registry
from gateway.registry.token_bucket import TokenBucket
from gateway.relay.logs import Log
from gateway.wording import quoted


class Subjects:
    """A stream's subjects, for one thread at a time.

    `values` and `keys` are None where they need no registry.
    """

    def __init__(self, stream: Stream, client: Registry | None, limits: Limits, log: Log) -> None:
        self._stream = stream.served_by(client)
        self._client = client
        self._log = log
        bucket = TokenBucket(limits.registry_lookups_per_second)

        def catalog(subjects: tuple[str, ...]) -> Catalog | None:
            if subjects and client is None:
                raise UsageError(
                    f"the schemas of {stream.raw_topic} are in a registry; use --registry URL or set "
                    "GATEWAY_REGISTRY, or write `framing: none` for bare payloads"
                )
            return (
                Catalog(client, subjects, limits, bucket, bounded_wait=True) if client and subjects else None
            )

        self._value_subjects = stream.subjects if stream.uses_registry else ()
        self.values = catalog(self._value_subjects)
        self.keys = catalog(stream.key_subjects)
        self._catalogs = [each for each in (self.values, self.keys) if each]
        self._met: set[str] = set()
        self._mirror_due = False

    @property
    def use_registry(self) -> bool:
        return bool(self._catalogs)

    def served(self, stream: Stream) -> Stream:
        """Gives this version of the stream with the registry's defaults."""
        return stream.served_by(self._client)

    def begin_batch(self, reuse_seconds: float) -> None:
        for catalog in self._catalogs:
            catalog.begin_batch(reuse_seconds)

    def be_patient(self, patient: bool) -> None:
        for catalog in self._catalogs:
            catalog.patient = patient

    def note_schema(self, label: str) -> None:
        """Notes that records have this schema. One that was met before needs no registry."""
        self._mirror_due |= label not in self._met
        self._met.add(label)

    def mirror_new(self) -> None:
        if self._mirror_due:
            self.mirror()
            self._mirror_due = False

    def check(self, *, mirror: bool) -> None:
        """Checks the subjects in the registry.

        A missing subject only warns, since a producer registers its schema with its first record.
        """
        for catalog in self._catalogs:
            for problem in catalog.probe():
                self._log.warning("subject_missing", problem)
        for subject in self._value_subjects:
            try:
                latest = self._client and self._client.latest(subject)
                held = latest.source.format if latest else self._stream.format
            except SchemaError:
                continue  # `unreadableSchema` decides, once a record names it.
            except DeniedError:
                continue  # These credentials may look up ids alone.
            if held is not self._stream.format:
                raise UsageError(
                    f"the subject {quoted(subject, 200)} holds {held} schemas, and the "
                    f"contract says {self._stream.format}; correct its server's `format` or its `subjects`"
                )
        if mirror:
            self.mirror()
        else:
            self._warn_unmirrored()

    def mirror(self) -> None:
        for catalog, subject in self._clean_subjects():
            try:
                for label in catalog.mirror(subject):
                    self._log.info("subject_mirrored", f"registered {label} under {subject}", subject=subject)
            except SchemaError as error:
                self._log.error("mirror_refused", str(error), subject=subject)

    def _warn_unmirrored(self) -> None:
        for catalog, subject in self._clean_subjects():
            try:
                lacking = catalog.unmirrored(subject)
            except OutageError:
                continue  # These credentials need not be allowed to see it.
            if lacking:
                self._log.warning(
                    "clean_subject_missing",
                    f"the subject {quoted(subject, 200)} lacks {lacking[-1].label}, so readers that look "
                    "schemas up by the clean topic's name will fail; add --mirror-subjects",
                    subject=subject,
                )

    def _clean_subjects(self) -> list[tuple[Catalog, str]]:
        """Gives the clean topic's subjects. Only subjects named after the raw topic have a counterpart."""
        stream = self._stream
        if stream.mode is Mode.OBSERVE:
            return []
        sides = (self.values, stream.subjects, "value"), (self.keys, stream.key_subjects, "key")
        return [
            (catalog, f"{stream.topic}-{side}")
            for catalog, subjects, side in sides
            if catalog and f"{stream.raw_topic}-{side}" in subjects
        ]
