"""Splits a plan into the steps that run by column and those left to Python, and runs the former."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gateway.binding.fields import BoundField
from gateway.formats.avro.schema import JsonEncodedAvro
from gateway.formats.shapes import Kind
from gateway.formats.source import Format
from gateway.validation.columns.avro import read_avro
from gateway.validation.columns.buffer import Buffer, Ints, Mask
from gateway.validation.columns.counts import Adder, adder_for
from gateway.validation.columns.fields import Fields
from gateway.validation.columns.keys import Digests, digests_of
from gateway.validation.columns.layout import Layout, UnsupportedError
from gateway.validation.columns.rules import run_rule
from gateway.validation.columns.store import ColumnStore, TooMuchWorkError
from gateway.validation.columns.texts import Spans
from gateway.validation.plan import CountRepeats, Steps, fields_read
from gateway.validation.python.compiler import Compiled
from gateway.validation.python.leftovers import write_leftovers

# With fewer, an ordinary sum of decimals could pass the limit.
_LEAST_DIGITS = 100


@dataclass(frozen=True)
class Checked:
    passes: Mask
    """As far as the columns can tell: keys and leftover steps are still to come."""
    digests: dict[int, Digests]
    """By the fingerprint of the key's definition."""
    adders: list[Adder]
    positions: list[Ints]
    """The arguments that the leftover steps take for each record, after the usual ones."""


class ColumnChecker:
    def __init__(self, compiled: Compiled, schema: Any) -> None:
        """Splits the plan. Raises UnsupportedError, with the reason, where no record can go by column."""
        self._plan = plan = compiled.plan
        self._schema = schema
        self._read = _reader(schema)
        if plan.limits.decimal_digits < _LEAST_DIGITS:
            raise UnsupportedError(f"the limit decimal_digits is below {_LEAST_DIGITS}")
        if plan.record.envelope.fault(plan.written.members):
            raise UnsupportedError("the schema lacks the envelope")
        self._layout = Layout(plan)
        self.by_column, self.by_record = self._split()
        self.fields_by_record = self._layout.by_record
        self.leftovers = write_leftovers(compiled, schema, self.by_record, self.fields_by_record)
        """None where the columns do everything."""

    @property
    def counts_events(self) -> bool:
        return self._plan.stream.event_type is not None

    @property
    def remembers_by_record(self) -> bool:
        """Tells whether the leftover steps have effects, so that they must run in the records' order."""
        return bool(self.by_record.keys or self.by_record.counts)

    def check(
        self, buffer: Buffer, starts: Ints, timestamps: Ints, strays: Mask, has_key_state: bool
    ) -> Checked | None:
        """Checks records whose payloads are at `starts`. Gives None to leave all to the validator."""
        plan, steps, sizes = self._plan, self.by_column, buffer.sizes
        store = ColumnStore(buffer, plan.limits)
        fields, every = Fields(self._layout, store, timestamps), store.records.ids
        sought = self.leftovers.positions if self.leftovers else ()
        store.positions = {bound: np.zeros(len(sizes), np.int64) for bound in sought}
        with np.errstate(all="ignore"):
            store.ask(every, strays | (sizes > plan.limits.record_bytes) | (starts > sizes))
            try:
                self._read(store, self._schema, self._layout.payload, buffer.starts + starts, plan.limits)
            except TooMuchWorkError:
                return None
            store.check_texts()
            self._ask_about_the_unusual(fields)
            for rule in steps.rules:
                run_rule(rule, fields, plan.limits)
            adders = [adder_for(count, fields, has_key_state=has_key_state) for count in steps.counts]
            digests = {
                key.definition.fingerprint: digests_of(key, fields) for key in steps.keys if has_key_state
            }
        positions = [each - buffer.starts for each in store.positions.values()]
        return Checked(~store.asked, digests, adders, positions)

    def _ask_about_the_unusual(self, fields: Fields) -> None:
        store, record, every = fields.store, self._plan.record, fields.records(None)
        if self._plan.payload:  # A record without a row is a delete, or a violation.
            store.ask(every, fields.vector(record.root).null)
        for target in self._layout.targets.values():
            if target.keys:
                fields.ask_about_repeated_keys(target)
        for bound in self._may_be_unavailable():
            texts = fields.vector(bound).values
            if isinstance(texts, Spans):
                store.ask(every, texts.among(_scalars(record.envelope.placeholders)))

    def _may_be_unavailable(self) -> list[BoundField]:
        """Gives the columns in which an envelope's placeholder would be counted or remembered."""
        record, steps = self._plan.record, self.by_column
        if not record.envelope.placeholders:
            return []
        names = {name for step in (*steps.keys, *steps.counts) for name in fields_read(step)}
        return [record.root.members[name] for name in names if name in record.root.members]

    def _split(self) -> tuple[Steps, Steps]:
        """Tries each step on an empty batch, since what can be done by column depends on types alone."""
        plan, nothing = self._plan, np.zeros(0, np.int64)
        fields = Fields(self._layout, ColumnStore(Buffer([]), plan.limits), nothing)

        def by_column(step: Any, run: Callable[[], object], *, counts: bool = False) -> bool:
            if counts and plan.record.envelope.placeholders:
                tops = (plan.record.fields_read[name] for name in fields_read(step))
                if any(
                    top.shape.kind in (Kind.ARRAY, Kind.MAP) or top not in self._layout.targets
                    for top in tops
                ):
                    return False
            try:
                run()
            except UnsupportedError:
                return False
            return True

        steps = plan.steps
        rules = {each: by_column(each, partial(run_rule, each, fields, plan.limits)) for each in steps.rules}
        counts = {
            each: by_column(each, partial(adder_for, each, fields, has_key_state=True), counts=True)
            for each in steps.counts
        }
        # A record is counted after its keys are remembered, and either all of them are or none.
        with_keys = all(counts.values()) and all(
            by_column(each, partial(digests_of, each, fields), counts=True) for each in steps.keys
        )
        counts |= {each: with_keys for each in counts if isinstance(each, CountRepeats)}
        column, record = (
            Steps(
                tuple(each for each in rules if rules[each] is side),
                steps.keys if with_keys is side else (),
                tuple(each for each in counts if counts[each] is side),
            )
            for side in (True, False)
        )
        return column, record


def _reader(schema: Any) -> Callable[..., None]:
    if schema is None or schema.format is Format.JSON or isinstance(schema, JsonEncodedAvro):
        raise UnsupportedError("it is JSON")
    if schema.format is Format.AVRO:
        if schema.shape.wire.unsized:
            raise UnsupportedError("the payload is only bytes")
        return read_avro
    from gateway.validation.columns.protobuf import read_protobuf

    if schema.possible_groups:
        raise UnsupportedError("the schema may have groups")
    return read_protobuf


def _scalars(values: Sequence[Any]) -> frozenset[str | bytes]:
    return frozenset(each for each in values if isinstance(each, str | bytes))
