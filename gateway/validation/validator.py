"""The one judge of records, shared by `run`, `validate`, `dlq replay` and `audit`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gateway.contract.model import Stream
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.framing import KEY_SCHEMA_HEADER, PREFIX_SIZE, VALUE_SCHEMA_HEADER, Headers, SchemaId
from gateway.formats.schemas import Schema
from gateway.formats.source import Format
from gateway.headers import ATTEMPT, TIMESTAMP
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.validation.compiler import Compiled, Judge, compile_documents, compile_payloads, contract_schema
from gateway.validation.readers.conformance import Conformer, as_json_values
from gateway.validation.writers import Resolve, Writer, Writers
from gateway.violations import Code, Severity, Violation, first_error

if TYPE_CHECKING:
    from gateway.validation.guarantees.tally import Tally
    from gateway.validation.keyed.memory import KeyMemory

__all__ = ["Resolve", "Validator", "Writer"]

_TOMBSTONE = Violation.of_record(Code.TOMBSTONE, "the value is null, and the contract rejects tombstones")
_TELLING_HEADERS = frozenset({VALUE_SCHEMA_HEADER, ATTEMPT})
_FAULTS = (MalformedError, LimitError, RecursionError)


class Validator:
    def __init__(
        self,
        stream: Stream,
        *,
        values: Resolve | None = None,
        keys: Resolve | None = None,
        limits: Limits = DEFAULT_LIMITS,
        on_writer: Callable[[Writer], None] | None = None,
    ) -> None:
        """Keys are checked only where `keys` is given. Raises SchemaError for a bad schema file."""
        self.stream = stream
        self.limits = limits
        self.schema = contract_schema(stream)
        report = on_writer or (lambda _: None)
        self._values = Writers(
            stream, self.schema, values or _no_registry, VALUE_SCHEMA_HEADER, limits, report
        )
        self._keys = None
        if keys and stream.key_subjects:
            bare = Stream(name=stream.name, place=stream.place, topic="", raw_topic="", dead_letter_topic="")
            self._keys = Writers(bare, None, keys, KEY_SCHEMA_HEADER, limits, lambda _: None, any_format=True)
        self._bare: Judge | None = None
        if stream.framing == "none":
            self._bare = self.judge_for(self.schema, report)
        self._by_prefix = self._values.by_prefix
        self._usual_prefix = PREFIX_SIZE + (stream.format is Format.PROTOBUF)
        self._most = limits.violations

    def check(
        self,
        value: bytes | None,
        key: bytes | None,
        headers: Headers | None,
        timestamp: int | None,
        offset: int = 0,
        memory: KeyMemory | None = None,
        tally: Tally | None = None,
    ) -> Sequence[Violation]:
        """A Kafka record's violations. OutageError and SchemaError leave `memory` and `tally` as they are."""
        found = self._check_key(key, headers) if self._keys and key is not None else []
        if value is None:
            return [*found, _TOMBSTONE] if self.stream.tombstones == "reject" else found
        judge: Judge | Violation | None
        if judge := self._bare:
            start = 0
        else:
            start = self._usual_prefix
            judge = self._by_prefix.get(value[:start])
        replayed = False
        if headers:
            for name, _ in headers:
                if name in _TELLING_HEADERS:
                    replayed, timestamp = _replay(headers, timestamp)
                    judge = self._bare
                    start = 0
                    break
        if judge is None:
            judge, start = self._values.find(value, headers)
            if isinstance(judge, Violation):
                return [*found, judge]
        try:
            judge(value, start, found, key, headers, timestamp, offset, replayed, memory, tally)
        except _FAULTS as fault:
            found.append(self.violation_for(fault))
        return found if not found or len(found) <= self._most else self._trimmed(found)

    def check_payload(
        self,
        judge: Judge,
        payload: bytes,
        offset: int = 0,
        memory: KeyMemory | None = None,
        tally: Tally | None = None,
    ) -> Sequence[Violation]:
        """For a record from a file, with a judge from `judge_for`."""
        found: list[Violation] = []
        try:
            judge(payload, 0, found, None, None, None, offset, False, memory, tally)
        except _FAULTS as fault:
            found.append(self.violation_for(fault))
        return self._trimmed(found)

    def check_plain(
        self,
        document: Any,
        *,
        key: bytes | None = None,
        headers: Headers | None = None,
        timestamp: int | None = None,
        offset: int = 0,
        memory: KeyMemory | None = None,
        tally: Tally | None = None,
    ) -> Sequence[Violation]:
        """For a record as parsed JSON or Python values, whatever the stream's format. None is a tombstone."""
        if document is None:
            return [_TOMBSTONE] if self.stream.tombstones == "reject" else []
        conformer = Conformer(self.limits, protobuf=self.stream.format is Format.PROTOBUF)
        found, by_schema = conformer.found, 0
        replayed, timestamp = _replay(headers or (), timestamp)
        try:
            if self.schema and self.schema.format is not Format.JSON:
                written, document = document, conformer.conform(document, self.schema.shape)
                if not found and self._buf_rules:
                    found += self._buf_rules(written)
            elif self.stream.format is Format.JSON:
                document = as_json_values(document, self.limits)
            by_schema = len(found)
            self._plain.judge(document, 0, found, key, headers, timestamp, offset, replayed, memory, tally)
        except _FAULTS as fault:
            found.append(self.violation_for(fault))
        # Where schema and contract object to the same thing, the contract's words are the better ones.
        said = {(violation.code, violation.field) for violation in found[by_schema:]}
        only_by_schema = [each for each in found[:by_schema] if (each.code, each.field) not in said]
        return self._trimmed(only_by_schema + found[by_schema:])

    def judge_for(self, writer: Schema | None, on_writer: Callable[[Writer], None] | None = None) -> Judge:
        """The validator for unframed payloads of this schema, or for JSON without one."""
        compiled = compile_payloads(
            self.stream, self.schema.shape if self.schema else None, writer, self.limits
        )
        if on_writer and self.stream.schema_file:
            on_writer(Writer(self.stream.schema_file.name, compiled.unlisted_fields, ()))
        return compiled.judge

    @cached_property
    def _plain(self) -> Compiled:
        return compile_documents(self.stream, self.schema, self.limits)

    @cached_property
    def _buf_rules(self) -> Callable[[Any], list[Violation]] | None:
        """The schema's `buf.validate` options, for a document that conforms to it."""
        schema: Any = self.schema
        if schema.format is not Format.PROTOBUF:
            return None
        from gateway.formats.records import encode
        from gateway.validation.protovalidate_rules import protovalidate_check

        check = protovalidate_check(schema.message, self._plain.classified_paths, self.limits)
        return check and (lambda document: check(schema.message_class.FromString(encode(schema, document))))

    def _check_key(self, key: bytes, headers: Headers | None) -> list[Violation]:
        assert self._keys
        judge, start = self._keys.find(key, headers)
        found = [judge] if isinstance(judge, Violation) else []
        try:
            if not isinstance(judge, Violation):
                judge(key, start, found, None, None, None, 0, False, None, None)
        except _FAULTS as fault:
            found.append(self.violation_for(fault))
        return [_about_key(violation) for violation in found]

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
    """Whether the record was replayed, and the timestamp that time rules are to use."""
    named = dict(headers)
    if ATTEMPT not in named:
        return False, timestamp
    original = named.get(TIMESTAMP) or b""
    return True, int(original) if original.isdigit() and len(original) < 19 else timestamp


def _about_key(violation: Violation) -> Violation:
    # A key's fields have no classification in the contract, so nothing of a key is quoted.
    quotes_nothing = violation.field is None and violation.code not in (Code.SCHEMA, Code.EXPRESSION)
    message = violation.message if quotes_nothing else "it breaks a rule of its schema"
    return violation._replace(field="kafka.key", declared_field="kafka.key", message=message)


def _no_registry(schema_id: SchemaId) -> Violation:
    return Violation.of_record(Code.UNKNOWN_SCHEMA, f"there is no registry to look up schema {schema_id} in")
