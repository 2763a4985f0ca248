"""The public Python API. Import it from `gateway`."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from gateway.authoring.lint import require_enforceable
from gateway.contract.loading import load_contracts
from gateway.contract.model import Stream
from gateway.errors import ContractError, GatewayError, UsageError
from gateway.formats.shapes import MILLISECOND
from gateway.formats.source import Format
from gateway.formats.times import from_datetime
from gateway.keys.definitions import needs_key_state
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.samples.files import Entry
from gateway.samples.golden.comparison import (
    Comparison,
    Difference,
    count_unmet,
    read_goldens,
    side_by_side,
)
from gateway.samples.golden.examples import Examples
from gateway.samples.rows import Rows
from gateway.validation import validator_for
from gateway.violations import Code, Severity, Violation
from gateway.wire.envelopes.base import UNKNOWN_HEADERS
from gateway.wording import counted, printable

if TYPE_CHECKING:
    from google.protobuf.message import Message

__all__ = [
    "Code", "Contract", "ContractError", "Difference", "GatewayError", "GoldenResult",
    "Result", "Severity", "Violation", "ViolationError", "load",
]  # fmt: skip

Record: TypeAlias = "Mapping[str, Any] | Message | bytes | None"
Headers: TypeAlias = Mapping[str, str | bytes | None] | Iterable[tuple[str, str | bytes | None]]

_KEY_BYTES = 1024**3


class ViolationError(GatewayError):
    """Raised when records break the contract. `result` has the details."""

    result: Result | GoldenResult


class _Verdict:
    @property
    def ok(self) -> bool:
        raise NotImplementedError

    def raise_for_errors(self) -> None:
        """Raises ViolationError unless `ok`."""
        __tracebackhide__ = True  # pytest then points at the caller.
        if not self.ok:
            assert isinstance(self, Result | GoldenResult)
            error = ViolationError(str(self))
            error.result = self
            raise error

    def __bool__(self) -> NoReturn:
        raise TypeError("a result could mean either 'is valid' or 'has violations'; test its .ok")


@dataclass(frozen=True, kw_only=True)
class Result(_Verdict):
    """The verdict on one record."""

    violations: tuple[Violation, ...] = ()

    @property
    def ok(self) -> bool:
        """Tells whether a gateway in `enforce` mode would forward it. It may still have warnings."""
        return not self.errors

    @property
    def errors(self) -> tuple[Violation, ...]:
        return tuple(each for each in self.violations if each.severity is Severity.ERROR)

    @property
    def warnings(self) -> tuple[Violation, ...]:
        """Returns the violations that do not stop it."""
        return tuple(each for each in self.violations if each.severity is not Severity.ERROR)

    def __str__(self) -> str:
        return "\n".join(printable(f"{each.severity}: {each}") for each in self.violations) or "no violations"


@dataclass(frozen=True, kw_only=True)
class GoldenResult(_Verdict):
    """The verdict on what a producer emitted for its fixtures."""

    examples: int
    differences: tuple[Difference, ...]
    results: tuple[Result, ...]
    """One for each record, in their order."""

    @property
    def ok(self) -> bool:
        """Tells whether every example is met and every record would be forwarded."""
        met = not any(difference.severity is Severity.ERROR for difference in self.differences)
        return met and all(result.ok for result in self.results)

    def __str__(self) -> str:
        errors = (
            printable(f"record {number} is rejected: {error}")
            for number, result in enumerate(self.results, 1)
            for error in result.errors
        )
        summary = f"{counted(self.examples, 'golden example')}: {count_unmet(self.differences):,} not met"
        return "\n".join((summary, *side_by_side(self.differences), *errors))


def load(path: str | PathLike[str], *, stream: str | None = None) -> Contract:
    """Reads a contract and its schema file. `stream` is a name or topic, where there are several.

    Raises ContractError. Load once and keep the result.
    """
    return Contract(path, stream=stream)


class Contract:
    """One stream of a contract, ready to judge records. Threads can share it. Made by `load`."""

    def __init__(self, path: str | PathLike[str], *, stream: str | None = None) -> None:
        with _as_contract_error():
            streams = [
                (each, own) for each in load_contracts([Path(path).absolute()]) for own in each.streams
            ]
            found = [pair for pair in streams if stream in (None, pair[1].topic)]
            found = found or [pair for pair in streams if stream == pair[1].name]
            found = found or [
                (each, one)
                for each, own in streams
                for one in own.event_types
                if stream in (one.name, one.event_type)
            ]
            if len(found) != 1:
                topics = ", ".join(repr(own.topic) for _, own in streams)
                raise ContractError(
                    f"{path}: " + (f"stream= must be one of {topics}" if topics else "no stream")
                )
            [(self._contract, own)] = found
            self._unenforced = tuple(
                f"{gap.place}: {gap.message}" for gap in require_enforceable(self._contract)
            )
            self._validator = validator_for(_unframed(own))
        self._lock = threading.Lock()

    @property
    def id(self) -> str:
        return self._contract.id

    @property
    def version(self) -> str:
        return self._contract.version

    @property
    def topic(self) -> str:
        """Returns the clean topic."""
        return self._validator.stream.topic

    @property
    def raw_topic(self) -> str:
        """Returns the topic that producers write to."""
        return self._validator.stream.raw_topic

    @property
    def unenforced(self) -> tuple[str, ...]:
        """Lists, in words, the terms that nothing checks."""
        return self._unenforced

    def validate(
        self,
        record: Record,
        *,
        key: str | bytes | None = None,
        headers: Headers | None = None,
        timestamp: datetime | None = None,
    ) -> Result:
        """Validates one record on its own: a mapping, a Protobuf message, an unframed payload, or None.

        A bad record gives a result and never raises. Time rules apply only where `timestamp` is given.
        """
        if timestamp and timestamp.utcoffset() is None:
            raise ValueError("timestamp must have a time zone")
        pairs = headers.items() if isinstance(headers, Mapping) else headers or ()
        return self._judge(
            self._accepted(record),
            key=_as_bytes(key),
            headers=UNKNOWN_HEADERS
            if headers is None
            else [(name, _as_bytes(value)) for name, value in pairs],
            timestamp=from_datetime(timestamp) // MILLISECOND if timestamp else None,
        )

    def check_golden(self, records: Iterable[Record]) -> GoldenResult:
        """Validates records as one partition, and compares them with the contract's golden examples.

        Raises ContractError where it has none, or their file cannot be read.
        """
        if isinstance(records, Mapping | bytes | str):
            raise TypeError("check_golden takes several records; put a single one in a list")
        with self._lock, _as_contract_error():
            comparison = Comparison(*self._goldens)
        stream, results = self._validator.stream, []
        key_state = KeyStateStore(stream, MemoryBudget(_KEY_BYTES)) if needs_key_state(stream) else None
        for offset, record in enumerate(map(self._accepted, records)):
            results.append(
                self._judge(
                    record,
                    key=None,
                    headers=UNKNOWN_HEADERS,
                    timestamp=None,
                    offset=offset,
                    key_state=key_state,
                )
            )
            if isinstance(record, bytes):
                comparison.see_entry(Entry(record, self._validator.schema))
            else:
                comparison.see_plain(record)
        differences = tuple(comparison.differences())
        return GoldenResult(examples=comparison.examples, differences=differences, results=tuple(results))

    def __repr__(self) -> str:
        return f"Contract(id={self.id!r}, version={self.version!r}, topic={self.topic!r})"

    @cached_property
    def _goldens(self) -> tuple[Rows, Sequence[Examples]]:
        rows = Rows(self._validator.stream, self._validator.schema, self._validator.limits)
        return rows, read_goldens(rows)

    def _judge(self, record: Mapping[str, Any] | bytes | None, **context: Any) -> Result:
        check = self._validator.check if isinstance(record, bytes) else self._validator.check_plain
        with self._lock:
            return Result(violations=tuple(check(record, **context)))  # type: ignore[arg-type]

    def _accepted(self, record: Any) -> Mapping[str, Any] | bytes | None:
        if record is None or isinstance(record, Mapping):
            return record
        schema, format = self._validator.schema, self._validator.stream.format
        is_message = hasattr(record, "SerializePartialToString") and format is Format.PROTOBUF
        if not is_message and not isinstance(record, bytes):
            kinds = "a mapping, a Protobuf message" if format is Format.PROTOBUF else "a mapping"
            raise TypeError(f"a record is {kinds}, bytes or None, not {type(record).__name__}")
        if schema is None and format is not Format.JSON:
            raise ContractError(
                f"to read {format}, the stream needs a schemaFile", self._validator.stream.place
            )
        if isinstance(record, bytes):
            return record
        if schema and record.DESCRIPTOR.full_name != schema.shape.name:
            raise TypeError(f"the stream carries {schema.shape.name}, not {record.DESCRIPTOR.full_name}")
        return bytes(record.SerializePartialToString())


def _unframed(stream: Stream) -> Stream:
    """Returns the stream without its framing. Before it is sent, a record has no schema id."""
    return stream.model_copy(
        update={"framing": "none", "event_types": tuple(map(_unframed, stream.event_types))}
    )


def _as_bytes(value: str | bytes | None) -> bytes | None:
    return value.encode() if isinstance(value, str) else value


@contextmanager
def _as_contract_error() -> Iterator[None]:
    try:
        yield
    except ContractError:
        raise
    except UsageError as error:
        raise ContractError(error.message, error.place) from None
