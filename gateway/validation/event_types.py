"""The validator of a topic with several types of event, which hands each record to that of its type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from gateway.contract.model import Stream
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.schemas import Schema
from gateway.headers import ATTEMPT
from gateway.validation.python.function import CompiledValidator
from gateway.validation.validator import Validator
from gateway.values.quoting import HIDDEN, quote
from gateway.violations import Code, Violation, first_error
from gateway.wire.envelopes.base import UNKNOWN_HEADERS, EnvelopeError
from gateway.wire.event_types import TypeReader
from gateway.wire.framing.protocol import Headers
from gateway.wire.resolver import Payload
from gateway.wire.unreadable import UNREADABLE

if TYPE_CHECKING:
    from gateway.guarantees.tally import Tally
    from gateway.keys.state import KeyStateStore

Verdict = Sequence[Violation]


def validator_for(stream: Stream, **options: Any) -> Validator:
    """Makes the right validator for a stream, from the arguments of `Validator`."""
    return (EventsValidator if stream.event_types else Validator)(stream, **options)


class EventsValidator(Validator):
    def __init__(self, stream: Stream, **options: Any) -> None:
        super().__init__(stream.model_copy(update={"fields": (), "expressions": ()}), **options)
        self.stream = stream
        self.types = TypeReader(stream.event_type_from, stream.envelope, stream.format, self.limits)
        self.by_type = {each.event_type: Validator(each, **options) for each in stream.event_types}
        self._secretive = any(field.classified for _, field in stream.walk())

    def check(
        self,
        value: bytes | None,
        key: bytes | None,
        headers: Headers | None,
        timestamp: int | None,
        offset: int = 0,
        key_state: KeyStateStore | None = None,
        tally: Tally | None = None,
    ) -> Verdict:
        if value is None:
            return super().check(value, key, headers, timestamp)
        return self._by_type(
            partial(self.types.of_record, partial(self.resolver.resolve, value, headers), headers),
            lambda own, counts: own.check(value, key, headers, timestamp, offset, key_state, counts),
            headers,
            tally,
        )

    def check_plain(
        self,
        document: Any,
        *,
        headers: Headers | None = UNKNOWN_HEADERS,
        tally: Tally | None = None,
        **more: Any,
    ) -> Verdict:
        if document is None:
            return super().check_plain(document)
        return self._by_type(
            partial(self.types.of_document, document, headers),
            lambda own, counts: own.check_plain(document, headers=headers, tally=counts, **more),
            headers,
            tally,
        )

    def compiled_for(self, schema: Schema | None) -> CompiledValidator:
        writer = self.resolver.writer_of(schema) if schema else self.resolver.own_writer
        compiled_of = cache(lambda own: own.compiled_for(None if schema is self.schema else schema))

        def validate(payload: bytes, start: int, found: list[Violation], *context: Any) -> None:
            _, headers, _, offset, _, key_state, tally = context
            found += self._by_type(
                partial(self.types.of_record, lambda: Payload(writer, payload, start), headers),
                lambda own, counts: own.check_payload(compiled_of(own), payload, offset, key_state, counts),
                headers,
                tally,
            )

        return validate

    def _by_type(
        self,
        read_type: Callable[[], str | Violation | None],
        check: Callable[[Validator, Tally | None], Verdict],
        headers: Headers | None,
        tally: Tally | None,
    ) -> Verdict:
        try:
            named = read_type()
        except EnvelopeError as error:
            return [error.violation]
        except (MalformedError, LimitError, RecursionError) as fault:
            return [self.violation_for(fault)]
        if isinstance(named, Violation):
            if named.rule == UNREADABLE:
                self._note_unreadable(named.message)
            is_other = named.code is Code.WRONG_SUBJECT and self.stream.other_events == "forward"
            return [] if is_other else [named]
        if (own := self.by_type.get(named)) is None:
            return self._of_another_type(named, headers)
        counts = tally.of_type[named] if tally else None
        found = check(own, counts)
        if counts:
            counts.records += 1
            counts.failing += bool(found) and first_error(found) is not None
            counts.replayed += any(name == ATTEMPT for name, _ in headers or ())
        qualified = own.stream.qualified
        return [
            each._replace(rule=qualified(each.rule), message=f"{each.message} (in {named})") for each in found
        ]

    def _of_another_type(self, named: str | None, headers: Headers | None) -> Verdict:
        if named is None:
            message = f"it has no event type in {self.types.place}"
            message += "; choose the type with --stream" if headers is UNKNOWN_HEADERS else ""
            return [Violation.of_record(Code.WRONG_SUBJECT, message)]
        if self.stream.other_events == "forward":
            return []
        # A type that is read from a field could be a classified value.
        shown = (
            HIDDEN if self._secretive and self.stream.event_type_from.startswith("field:") else quote(named)
        )
        message = f"its event type {shown} is not in the contract; describe it, or set `otherEvents: forward`"
        return [Violation.of_record(Code.WRONG_SUBJECT, message)]
