"""Reads each version of a stream's subjects as the gateway would, before a record names it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from gateway.contract.model import Stream
from gateway.errors import Place, SchemaError, UsageError
from gateway.findings import Finding
from gateway.limits import Limits
from gateway.registry.protocol import RegisteredSchema, Registry
from gateway.validation import compile_writer
from gateway.violations import Severity
from gateway.wire.resolver import Resolver
from gateway.wire.unreadable import cannot_read
from gateway.wire.writers import contract_schema
from gateway.wording import quoted


def lint_subjects(stream: Stream, registry: Registry, limits: Limits) -> Iterator[Finding]:
    """Checks a stream's subjects in the registry. Raises OutageError."""

    def findings(
        subjects: Sequence[str], place: Place, rules: Stream, resolver: Resolver
    ) -> Iterator[Finding]:
        for subject in subjects:
            if not (versions := list(registry.versions(subject))):
                message = f"the registry has no subject {quoted(subject, 200)} yet"
                yield Finding("MISSING_SUBJECT", message, place, Severity.WARNING)
            for version in versions:
                try:
                    gaps = _unenforced(version, rules, resolver, limits)
                except SchemaError as error:
                    yield Finding("REGISTERED_SCHEMA", str(error), place)
                    continue
                for gap in gaps:
                    yield Finding("UNENFORCED", f"in {version.label}: {gap}", place, Severity.WARNING)

    try:
        stream = stream.served_by(registry)
    except UsageError as error:
        yield Finding("MISSING_SUBJECT", str(error), stream.place_of("framing"))
        return
    own = None
    with suppress(UsageError):  # It has a finding of its own.
        own = contract_schema(stream)
    if stream.uses_registry:
        values = Resolver(stream, own, None, limits)
        yield from findings(stream.subjects, stream.place_of("subjects"), stream, values)
    keys = Resolver(stream, None, None, limits, side="key")
    yield from findings(stream.key_subjects, stream.place_of("keySubjects"), stream.of_keys(), keys)


def _unenforced(version: RegisteredSchema, rules: Stream, resolver: Resolver, limits: Limits) -> list[str]:
    """Lists the rules of a registered version that are not enforced.

    Raises SchemaError where no record of the version could be checked.
    """
    writer = resolver.registered_writer(version.source)
    try:
        return [*writer.unenforced, *compile_writer(rules, writer, limits).unenforced]
    except (UsageError, RecursionError) as error:
        raise cannot_read(version.label, error) from None
