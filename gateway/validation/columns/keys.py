"""Hashes the keys of a batch, to the same digests as the validator does."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from gateway.formats.shapes import Kind
from gateway.validation.columns.buffer import Ints
from gateway.validation.columns.fields import Fields
from gateway.validation.columns.layout import UnsupportedError
from gateway.validation.columns.numbers import Exact
from gateway.validation.columns.texts import Spans, Symbols
from gateway.validation.plan import KeyRule


class Digests(NamedTuple):
    records: Ints
    """Those that have the key, in rising order."""
    digests: list[bytes]


def digests_of(key: KeyRule, fields: Fields) -> Digests:
    """Leaves out the records that are asked about. Raises UnsupportedError, by the key's types alone."""
    if key.ordered:
        raise UnsupportedError
    vectors = [fields.vector(path[-1]) for path in key.parts]
    records = np.flatnonzero(~reduce(np.logical_or, (each.null for each in vectors), fields.store.asked))
    template, arguments = b"", list[Iterable[Any]]()
    # This is `canonical.spell`, for the kinds that keys mostly have.
    for path, vector in zip(key.parts, vectors, strict=True):
        values = vector.values.take(records)
        if isinstance(values, Symbols) or (isinstance(values, Spans) and values.is_text):
            sizes = values.sizes()
            is_uniform = bool(sizes.size) and (sizes == sizes[0]).all()
            template += b"%d:%%b" % sizes[0] if is_uniform else b"%d:%b"
            arguments += [values.slices()] if is_uniform else [sizes.tolist(), values.slices()]
        elif isinstance(values, Exact) and path[-1].shape.kind is not Kind.DECIMAL:
            template += b"%d;"
            arguments.append(values.units.tolist())
        else:
            raise UnsupportedError
    spellings = map(template.__mod__, zip(*arguments, strict=True) if len(arguments) > 1 else arguments[0])
    return Digests(records, list(map(xxh3_128_digest, spellings)))
