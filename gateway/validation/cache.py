"""The compiled validators for one side of a stream's records, one for each writer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.limits import Limits
from gateway.validation.python.compiler import Compiled
from gateway.validation.python.function import CompiledValidator
from gateway.validation.registry_rules import compile_writer
from gateway.violations import Violation
from gateway.wire.framing.protocol import Headers
from gateway.wire.resolver import MOST_PREFIXES, Resolver
from gateway.wire.unreadable import UNREADABLE, as_violation, cannot_read
from gateway.wire.writers import Writer

if TYPE_CHECKING:
    from gateway.validation.columns.checker import ColumnChecker


@dataclass(frozen=True)
class WriterReport:
    """The things that are worth saying once about a writer's schema."""

    label: str
    unlisted_fields: tuple[str, ...]
    unenforced: tuple[str, ...]


class ValidatorCache:
    def __init__(
        self,
        stream: Stream,
        resolver: Resolver,
        limits: Limits,
        on_writer: Callable[[WriterReport], None] | None,
        on_unreadable: Callable[[str], None],
    ) -> None:
        """Takes, as `on_unreadable`, what to tell each time that a schema cannot be read. It may raise."""
        self._stream, self.resolver, self._limits = stream, resolver, limits
        self._on_writer, self._on_unreadable = on_writer, on_unreadable
        self._compiled: dict[Writer, CompiledValidator | Violation] = {}
        self._unchecked: dict[Writer, Compiled] = {}
        """Those that have no column checker yet."""
        self._column_checkers: dict[Writer, ColumnChecker] = {}
        self._by_size: defaultdict[int, dict[bytes, CompiledValidator]] = defaultdict(dict)
        self.latest = resolver.own_writer
        """The writer that was compiled last. A topic's writers all have one envelope."""
        self.usual: tuple[int, dict[bytes, CompiledValidator]] = 0, {}
        """The size of the latest prefix, and the validators for prefixes of that size. It saves a call."""

    def find(self, data: bytes, headers: Headers | None) -> tuple[CompiledValidator, bytes, int] | Violation:
        """Gives a record's validator, with the bytes to judge and where their payload starts."""
        payload = self.resolver.resolve(data, headers)
        if isinstance(payload, Violation):
            return self._refusal(payload)
        writer, content, start = payload
        validate = self._compiled.get(writer) or self._compile_registered(writer)
        if isinstance(validate, Violation):
            return self._refusal(validate)
        if self.resolver.follows_from_prefix(payload, data) and not self.resolver.framing_headers(headers):
            by_prefix = self._by_size[start]
            if len(by_prefix) < MOST_PREFIXES:
                by_prefix[data[:start]] = validate
            self.usual = start, by_prefix
        return validate, content, start

    def compile(self, writer: Writer) -> CompiledValidator:
        """Gives a writer's validator. Raises UsageError where the contract cannot be applied to it."""
        if callable(known := self._compiled.get(writer)):
            return known
        compiled = compile_writer(self._stream, writer, self._limits)
        self._compiled[writer], self.latest = compiled.validate, writer
        self._unchecked[writer] = compiled
        if self._on_writer and writer.label:
            unenforced = (*writer.unenforced, *compiled.unenforced)
            self._on_writer(WriterReport(writer.label, compiled.unlisted_fields, unenforced))
        return compiled.validate

    def column_checker(self, writer: Writer) -> ColumnChecker | None:
        """Gives None until the writer's validator is compiled, and where its records cannot go by column."""
        from gateway.validation.columns.checker import ColumnChecker
        from gateway.validation.columns.layout import UnsupportedError

        if compiled := self._unchecked.pop(writer, None):
            with suppress(UnsupportedError):
                self._column_checkers[writer] = ColumnChecker(compiled, writer.schema)
        return self._column_checkers.get(writer)

    def _compile_registered(self, writer: Writer) -> CompiledValidator | Violation:
        try:
            return self.compile(writer)
        except (UsageError, RecursionError) as error:
            violation = self._compiled[writer] = as_violation(cannot_read(writer.label or "", error))
            return violation

    def _refusal(self, violation: Violation) -> Violation:
        if violation.rule == UNREADABLE:
            self._on_unreadable(violation.message)
        return violation
