"""Sorts the records of a batch by their writer, and has each large group checked by column.

Nothing here asks the registry: a record whose writer is not known yet goes to the validator, which learns it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gateway.guarantees.tally import Tally
from gateway.headers import ATTEMPT
from gateway.validation.batches import Records
from gateway.validation.columns.buffer import Ints, Mask
from gateway.validation.columns.checker import Checked, ColumnChecker
from gateway.validation.columns.screening import Group, Screening
from gateway.validation.event_types import EventsValidator
from gateway.validation.judges import Judges
from gateway.validation.keyed.memory import KeyMemory
from gateway.validation.validator import Validator
from gateway.wire.framing.protocol import Headers
from gateway.wire.resolver import Resolver
from gateway.wire.writers import Writer

# Beyond this a timestamp's lag could wrap.
_LATEST_TIMESTAMP = 2**61
_MOST_TRIES = 8


class _Written(NamedTuple):
    writer: Writer
    indexes: Ints
    data: Sequence[bytes]
    starts: Ints


def screen(
    validator: Validator,
    records: Records,
    memory: KeyMemory | None,
    tally: Tally,
    excluded: Collection[int],
    least: int,
) -> Screening:
    timestamps = np.fromiter(records.timestamps, np.int64, len(records.timestamps))
    eligible = (timestamps >= 0) & (timestamps < _LATEST_TIMESTAMP)
    eligible[list(excluded)] = False
    names = set(map(itemgetter(0), chain.from_iterable(filter(None, records.headers))))
    if ATTEMPT in names:
        eligible &= np.array([ATTEMPT not in dict(each or ()) for each in records.headers])
    groups = []
    for own, chosen in _by_event_type(validator, records, names, eligible, least):
        counts = tally if own is validator else tally.of_type[own.stream.event_type]
        if own.key_judges:
            chosen = chosen & _keys_pass(own.key_judges, records, names, timestamps, chosen, least)
        for written in _by_writer(own.resolver, records.values, records.headers, names, chosen, least):
            checker = own.value_judges.column_checker(written.writer)
            if checker and (checked := _check(checker, written, timestamps, memory is not None)):
                groups.append(Group(checker, written.indexes, written.data, written.starts, checked, counts))
    return Screening(records, timestamps, groups, memory)


def _check(checker: ColumnChecker, written: _Written, timestamps: Ints, has_memory: bool) -> Checked | None:
    sizes = np.fromiter(map(len, written.data), np.int64, len(written.data))
    return checker.check(written.data, sizes, written.starts, timestamps.take(written.indexes), has_memory)


def _keys_pass(
    judges: Judges, records: Records, names: set[str], timestamps: Ints, eligible: Mask, least: int
) -> Mask:
    passes = np.array([key is None for key in records.keys])
    for written in _by_writer(judges.resolver, records.keys, records.headers, names, eligible, least):
        checker = judges.column_checker(written.writer)
        if checker and not checker.leftovers and (checked := _check(checker, written, timestamps, False)):
            passes[written.indexes] = checked.passes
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
    if None in values:
        left &= np.array([value is not None for value in values])
    if header_names.isdisjoint(resolver.framing.headers):
        yield from _by_prefix(resolver, values, left, least)
    # A header names the schema, or the payload is packed, or the writer is a rare one.
    found: defaultdict[Writer, list[tuple[int, bytes, int]]] = defaultdict(list)
    for index in np.flatnonzero(left).tolist() if np.count_nonzero(left) >= least else ():
        if payload := resolver.resolve_known(values[index], headers[index]):
            found[payload.writer].append((index, payload.data, payload.start))
    for writer, rows in found.items():
        if len(rows) >= least:
            indexes, data, starts = zip(*rows, strict=True)
            yield _Written(writer, np.array(indexes, np.int64), data, np.array(starts, np.int64))


def _by_prefix(resolver: Resolver, values: Sequence[Any], left: Mask, least: int) -> Iterator[_Written]:
    """Takes the records that it finds out of `left`. In most batches all have the first one's prefix."""
    for _ in range(_MOST_TRIES):
        indexes = np.flatnonzero(left)
        if len(indexes) < least:
            return
        data = values if len(indexes) == len(values) else list(compress(values, left.tolist()))
        payload = resolver.resolve_known(data[0], None)
        if not (payload and resolver.follows_from_prefix(payload, data[0])):
            if payload:
                return
            left[indexes[0]] = False
            continue
        alike = bytes(map(bytes.startswith, data, repeat(data[0][: payload.start])))
        if 0 in alike:
            indexes, data = indexes[np.frombuffer(alike, bool)], list(compress(data, alike))
        left[indexes] = False
        if len(indexes) >= least:
            yield _Written(payload.writer, indexes, data, np.full(len(indexes), payload.start))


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
            types[written.indexes] = reader.of_writer(written.writer)
    for name, own in validator.by_type.items():
        yield own, eligible & (types == name)
