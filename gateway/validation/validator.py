"""The one judge of records, shared by `run`, `validate`, `dlq replay` and `audit`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from gateway.contract.model import Stream
from gateway.errors import SchemaError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.scalars import UnfitError
from gateway.formats.schemas import Schema
from gateway.formats.source import Format
from gateway.headers import ATTEMPT, TIMESTAMP
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.validation.advice import with_advice
from gateway.validation.cache import ValidatorCache, WriterReport
from gateway.validation.python.compiler import Compiled, compile_documents
from gateway.validation.python.function import CompiledValidator, classified_paths
from gateway.values.conformance import Conformer, as_json_values, open_enum_paths, within_schema
from gateway.violations import TOMBSTONE, Code, Severity, Violation, first_error
from gateway.wire.envelopes.base import UNKNOWN_HEADERS
from gateway.wire.framing.protocol import Headers
from gateway.wire.resolver import Lookup, Resolver
from gateway.wire.unreadable import UNREADABLE
from gateway.wire.writers import contract_schema

if TYPE_CHECKING:
    from gateway.guarantees.tally import Tally
    from gateway.keys.state import KeyStateStore

_FAULTS = (MalformedError, LimitError, RecursionError)


class Validator:
    def __init__(
        self,
        stream: Stream,
        *,
        values: Lookup | None = None,
        keys: Lookup | None = None,
        limits: Limits = DEFAULT_LIMITS,
        on_writer: Callable[[WriterReport], None] | None = None,
        on_unreadable: Callable[[str], None] | None = None,
    ) -> None:
        """Makes the validator, which checks keys only if given `keys`. Raises SchemaError for a bad file.

        `on_writer` hears of each writer's schema once. So does `on_unreadable`, of each that cannot be read,
        where the stream goes on without it.
        """
        self.stream = stream
        self.limits = limits
        self.schema = contract_schema(stream)
        self.resolver = resolver = Resolver(stream, self.schema, values, limits)
        self.value_validators = ValidatorCache(stream, resolver, limits, on_writer, self._note_unreadable)
        self.key_validators = None
        if keys and stream.key_subjects:
            of_keys = Resolver(stream, None, keys, limits, side="key")
            self.key_validators = ValidatorCache(
                stream.of_keys(), of_keys, limits, None, self._note_unreadable
            )
        self._on_unreadable = on_unreadable
        self._unreadable: set[str] = set()
        if not stream.uses_registry:
            self.value_validators.compile(
                resolver.own_writer
            )  # A fault shows at start-up, and not at a record.
        self._telling_headers = resolver.framing.headers | {ATTEMPT}
        self._most = limits.violations
        self._open_enums = frozenset(open_enum_paths(stream.fields))

    def check(
        self,
        value: bytes | None,
        key: bytes | None,
        headers: Headers | None,
        timestamp: int | None,
        offset: int = 0,
        key_state: KeyStateStore | None = None,
        tally: Tally | None = None,
    ) -> Sequence[Violation]:
        """Gives a Kafka record's violations. After an exception, `key_state` and `tally` are unchanged."""
        found = self._check_key(key, headers) if self.key_validators and key is not None else []
        if value is None:
            return [*found, TOMBSTONE] if self.stream.tombstones == "reject" else found
        start, by_prefix = self.value_validators.usual
        validate = by_prefix.get(value[:start])
        replayed = False
        if headers:
            telling = self._telling_headers
            for name, _ in headers:
                if name in telling:
                    replayed, timestamp = _replay(headers, timestamp)
                    validate = None
                    break
        if validate is None:
            located = self.value_validators.find(value, headers)
            if isinstance(located, Violation):
                return [*found, located]
            validate, value, start = located
        try:
            validate(value, start, found, key, headers, timestamp, offset, replayed, key_state, tally)
        except _FAULTS as fault:
            found.append(self.resolver.with_advice(self.violation_for(fault), value, headers))
        return found and with_advice(self._trimmed(found), self.stream, partial(self._outline, value, start))

    def check_payload(
        self,
        validate: CompiledValidator,
        payload: bytes,
        offset: int = 0,
        key_state: KeyStateStore | None = None,
        tally: Tally | None = None,
    ) -> Sequence[Violation]:
        """Gives the violations of a record from a file, by a validator from `compiled_for`."""
        found: list[Violation] = []
        try:
            validate(payload, 0, found, None, UNKNOWN_HEADERS, None, offset, False, key_state, tally)
        except _FAULTS as fault:
            found.append(self.violation_for(fault))
        return with_advice(self._trimmed(found), self.stream, partial(self._outline, payload, 0))

    def check_plain(
        self,
        document: Any,
        *,
        key: bytes | None = None,
        headers: Headers | None = UNKNOWN_HEADERS,
        timestamp: int | None = None,
        offset: int = 0,
        key_state: KeyStateStore | None = None,
        tally: Tally | None = None,
    ) -> Sequence[Violation]:
        """Gives the violations of parsed JSON or Python values, in any format. None is a tombstone."""
        if document is None:
            return [TOMBSTONE] if self.stream.tombstones == "reject" else []
        conformer = Conformer(self.limits, self.stream.format is Format.PROTOBUF, self._open_enums)
        found, by_schema = conformer.found, 0
        replayed, timestamp = _replay(headers or (), timestamp)
        try:
            if self.schema and self.schema.format is not Format.JSON:
                written, document = document, conformer.conform(document, self.schema.shape)
                if not first_error(found) and self._buf_rules:
                    found += self._buf_rules(written)
            elif self.stream.format is Format.JSON:
                document = as_json_values(document, self.limits)
            by_schema = len(found)
            self._plain.validate(
                document, 0, found, key, headers, timestamp, offset, replayed, key_state, tally
            )
        except _FAULTS as fault:
            found.append(self.violation_for(fault))
        # Where schema and contract object to the same thing, the contract's words are the better ones.
        said = {(violation.code, violation.field) for violation in found[by_schema:]}
        only_by_schema = [each for each in found[:by_schema] if (each.code, each.field) not in said]
        return with_advice(self._trimmed(only_by_schema + found[by_schema:]), self.stream, lambda: document)

    def compiled_for(self, schema: Schema | None) -> CompiledValidator:
        """Compiles the validator for unframed payloads of this schema, or else of the contract's own."""
        if schema is None or schema is self.schema:
            return self.value_validators.compile(self.resolver.own_writer)
        return self.value_validators.compile(self.resolver.writer_of(schema))

    @cached_property
    def _plain(self) -> Compiled:
        return compile_documents(self.stream, self.schema, self.limits)

    @cached_property
    def _buf_rules(self) -> Callable[[Any], list[Violation]] | None:
        """Gives the schema's `buf.validate` options, for a document that conforms to it."""
        schema: Any = self.schema
        if schema.format is not Format.PROTOBUF:
            return None
        from gateway.validation.protovalidate_rules import protovalidate_check

        if not (
            check := protovalidate_check(schema.message, classified_paths(self._plain.plan), self.limits)
        ):
            return None

        def check_document(document: Any) -> list[Violation]:
            try:
                payload = schema.encode(within_schema(document, schema.shape))
            except UnfitError as error:
                return [Violation.of_record(Code.TYPE, str(error))]
            return check(schema.message_class.FromString(payload))

        return check_document

    def _outline(self, data: bytes, start: int) -> Any:
        """Gives a JSON record, or the members of another's schema."""
        with suppress(*_FAULTS):
            if self.stream.format is Format.JSON:
                return parse_json(data, start, self.limits)
        schema = self.value_validators.latest.schema
        return schema and dict.fromkeys(schema.shape.members)

    def _check_key(self, key: bytes, headers: Headers | None) -> list[Violation]:
        assert self.key_validators
        located = self.key_validators.find(key, headers)
        if isinstance(located, Violation):
            return [_about_key(located)]
        validate, data, start = located
        found: list[Violation] = []
        try:
            validate(data, start, found, None, None, None, 0, False, None, None)
        except _FAULTS as fault:
            found.append(self.violation_for(fault))
        return [_about_key(violation) for violation in found]

    def _note_unreadable(self, cause: str) -> None:
        if self.stream.pauses_on_unreadable_schema:
            raise SchemaError(f"{cause}. To dead-letter its records instead, set `unreadableSchema: reject`")
        if self._on_unreadable and cause not in self._unreadable:
            self._unreadable.add(cause)
            self._on_unreadable(cause)

    def violation_for(self, fault: Exception) -> Violation:
        if isinstance(fault, MalformedError):
            return Violation.of_record(Code.MALFORMED, str(fault))
        past = fault if isinstance(fault, LimitError) else LimitError.past(self.limits, "nesting")
        return Violation.of_record(Code.LIMIT, str(past))

    def _trimmed(self, found: list[Violation]) -> list[Violation]:
        if len(found) <= self._most:
            return found
        kept = sorted(found, key=lambda violation: violation.severity is not Severity.ERROR)[: self._most]
        notice = Violation.of_record(Code.LIMIT, str(LimitError.past(self.limits, "violations")))
        return [*kept, notice if first_error(found) else notice._replace(severity=Severity.WARNING)]


def _replay(headers: Headers, timestamp: int | None) -> tuple[bool, int | None]:
    """Tells whether the record was replayed, and gives the timestamp that time rules are to use."""
    named = dict(headers)
    if ATTEMPT not in named:
        return False, timestamp
    original = named.get(TIMESTAMP) or b""
    return True, int(original) if original.isdigit() and len(original) < 19 else timestamp


def _about_key(violation: Violation) -> Violation:
    # A key's fields have no classification in the contract, so nothing of a key is quoted.
    of_its_content = violation.code in (Code.SCHEMA, Code.EXPRESSION) and violation.rule != UNREADABLE
    quotes_nothing = violation.field is None and not of_its_content
    message = violation.message if quotes_nothing else "it breaks a rule of its schema"
    return violation._replace(field="kafka.key", declared_field="kafka.key", message=message)
