"""Sorts the records of a batch by their writer, and has each large group checked by column.

Nothing here asks the registry: a record whose writer is not known yet goes to the validator, which learns it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gateway.guarantees.tally import Tally
from gateway.headers import ATTEMPT
from gateway.validation.batches import Records
from gateway.validation.cache import ValidatorCache
from gateway.validation.columns.buffer import Buffer, Ints, Mask
from gateway.validation.columns.checker import Checked, ColumnChecker
from gateway.validation.columns.screening import ColumnScreening, Group
from gateway.validation.event_types import EventsValidator
from gateway.validation.validator import Validator
from gateway.wire.framing.protocol import Headers
from gateway.wire.resolver import Resolver
from gateway.wire.writers import Writer

# Beyond this a timestamp's lag could wrap.
_LATEST_TIMESTAMP = 2**61
_MOST_TRIES = 8


class _Written(NamedTuple):
    """The records of one writer."""

    writer: Writer
    indexes: Ints
    data: Sequence[bytes]
    buffer: Buffer
    starts: Ints
    strays: Mask = np.False_
    """Those in the buffer that are not its after all."""

    def check(self, checker: ColumnChecker, timestamps: Ints, has_key_state: bool = False) -> Checked | None:
        return checker.check(
            self.buffer, self.starts, timestamps.take(self.indexes), self.strays, has_key_state
        )


def screen(
    validator: Validator, partitions: Sequence[Records], tally: Tally, has_key_state: bool, least: int
) -> ColumnScreening:
    records, groups = _joined(partitions), []
    timestamps = np.fromiter(records.timestamps, np.int64, len(records.timestamps))
    eligible = timestamps.view(np.uint64) < _LATEST_TIMESTAMP
    eligible[list(records.excluded)] = False
    names = set(map(itemgetter(0), chain.from_iterable(filter(None, records.headers))))
    if ATTEMPT in names:
        eligible &= np.array([ATTEMPT not in dict(each or ()) for each in records.headers])
    for own, chosen in _by_event_type(validator, records, names, eligible, least):
        counts = tally if own is validator else tally.of_type[own.stream.event_type]
        if own.key_validators:
            chosen = chosen & _keys_pass(own.key_validators, records, names, timestamps, chosen, least)
        for written in _by_writer(own.resolver, records.values, records.headers, names, chosen, least):
            checker = own.value_validators.column_checker(written.writer)
            if checker and (checked := written.check(checker, timestamps, has_key_state)):
                groups.append(Group(checker, written.indexes, written.data, written.starts, checked, counts))
    return ColumnScreening(records, [len(each.values) for each in partitions], timestamps, groups)


def _joined(partitions: Sequence[Records]) -> Records:
    if len(partitions) == 1:
        return partitions[0]
    columns: list[list[Any]] = [[] for _ in Records._fields]
    for each in partitions:
        shifted = each._replace(excluded=[len(columns[0]) + index for index in each.excluded])
        for column, part in zip(columns, shifted, strict=True):
            column += part
    return Records(*columns)


def _keys_pass(
    validators: ValidatorCache,
    records: Records,
    names: set[str],
    timestamps: Ints,
    eligible: Mask,
    least: int,
) -> Mask:
    passes = np.array([key is None for key in records.keys])
    for written in _by_writer(validators.resolver, records.keys, records.headers, names, eligible, least):
        checker = validators.column_checker(written.writer)
        if checker and not checker.leftovers and (checked := written.check(checker, timestamps)):
            passes[written.indexes] |= checked.passes
    return passes


def _by_writer(
    resolver: Resolver,
    values: Sequence[Any],
    headers: Sequence[Headers | None],
    header_names: set[str],
    eligible: Mask,
    least: int,
) -> Iterator[_Written]:
    left = eligible.copy()
    if not all(values):
        left &= np.array([value is not None for value in values])
    if header_names.isdisjoint(resolver.framing.headers):
        yield from _by_prefix(resolver, values, left, least)
    # A header names the schema, or the payload is packed, or the writer is a rare one.
    found: defaultdict[Writer, list[tuple[int, bytes, int]]] = defaultdict(list)
    for index in left.nonzero()[0].tolist() if np.count_nonzero(left) >= least else ():
        if payload := resolver.resolve_known(values[index], headers[index]):
            found[payload.writer].append((index, payload.data, payload.start))
    for writer, rows in found.items():
        if len(rows) >= least:
            indexes, data, starts = zip(*rows, strict=True)
            yield _Written(
                writer, np.array(indexes, np.int64), data, Buffer(data), np.array(starts, np.int64)
            )


def _by_prefix(resolver: Resolver, values: Sequence[Any], left: Mask, least: int) -> Iterator[_Written]:
    """Groups records by their prefix, and takes them out of `left`. Most batches have only one."""
    for _ in range(_MOST_TRIES):
        indexes = left.nonzero()[0]
        if len(indexes) < least:
            return
        data = values if len(indexes) == len(values) else list(compress(values, left.tolist()))
        payload = resolver.resolve_known(data[0], None)
        if not (payload and resolver.follows_from_prefix(payload, data[0])):
            if payload:
                return
            left[indexes[0]] = False
            continue
        buffer = Buffer(data)
        alike = buffer.start_with(data[0][: payload.start])
        left[indexes[alike]] = False
        count = np.count_nonzero(alike)
        if count >= least and len(data) - count < least:  # Too few others to make a group of their own.
            yield _Written(payload.writer, indexes, data, buffer, np.full(len(data), payload.start), ~alike)
        elif count >= least:
            data = list(compress(data, alike.tolist()))
            yield _Written(payload.writer, indexes[alike], data, Buffer(data), np.full(count, payload.start))


def _by_event_type(
    validator: Validator, records: Records, names: set[str], eligible: Mask, least: int
) -> Iterator[tuple[Validator, Mask]]:
    """Yields each type's validator with its records, where the type can be told without decoding them."""
    if not isinstance(validator, EventsValidator):
        yield validator, eligible
        return
    reader, types = validator.types, np.full(len(eligible), None)
    if reader.is_in_a_header:
        types[:] = list(map(reader.of_document, repeat(None), records.headers))
    else:
        for written in _by_writer(
            validator.resolver, records.values, records.headers, names, eligible, least
        ):
            types[written.indexes[~np.broadcast_to(written.strays, len(written.data))]] = reader.of_writer(
                written.writer
            )
    for name, own in validator.by_type.items():
        yield own, eligible & (types == name)
