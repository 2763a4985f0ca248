"""Counts a query's rows and keeps the first few, without holding them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from duckdb import DuckDBPyRelation

from gateway.audit.results import Sample
from gateway.values.quoting import HIDDEN


def sample_of(relation: DuckDBPyRelation, shown: int) -> Sample:
    rows = relation.limit(shown + 1).fetchall()
    total = len(rows) if len(rows) <= shown else relation.aggregate("count(*)").fetchall()[0][0]
    return Sample(tuple(relation.columns), tuple(rows[:shown]), total)


def mask(sample: Sample, masked: Sequence[bool]) -> Sample:
    def hide(row: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(HIDDEN if secret else value for value, secret in zip(row, masked, strict=True))

    return replace(sample, rows=tuple(map(hide, sample.rows)))
