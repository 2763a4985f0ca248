"""Defines what an audit finds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum
from typing import Any

from gateway.contract.terms import Rule
from gateway.errors import Place
from gateway.violations import Severity


class CheckType(StrEnum):
    READABLE = "readable"
    RECORDS = "records"
    KEY = "key"
    RELATIONSHIP = "relationship"
    SQL = "sql"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    """It could not be run."""


@dataclass(frozen=True)
class Sample:
    """A sample of offending rows, with classified values masked already."""

    columns: tuple[str, ...] = ()
    rows: tuple[tuple[Any, ...], ...] = ()
    total: int = 0


@dataclass(frozen=True)
class Result:
    rule: Rule
    type: CheckType
    status: Status
    message: str
    value: Decimal | int | None = None
    """What a threshold was held against, else the number of offending rows."""
    sample: Sample = Sample()

    @classmethod
    def of_offenders(cls, rule: Rule, type: CheckType, sample: Sample, message: str) -> Result:
        """Makes the result of a rule that fails on any offending row.

        `message` is for the case that there are any.
        """
        if not sample.total:
            return cls(rule, type, Status.PASSED, "", 0)
        return cls(rule, type, Status.FAILED, message, sample.total, sample)


@dataclass(frozen=True)
class Report:
    records: int
    results: tuple[Result, ...]
    missing_history: str | None
    notes: tuple[str, ...]

    def with_record_count(self, place: Place, shortfall: str | None) -> Report:
        """Adds the result of `--min-records`. `shortfall` says why there are too few, if there are."""
        rule, status = Rule(name="min_records", place=place), Status.FAILED if shortfall else Status.PASSED
        result = Result(rule, CheckType.RECORDS, status, shortfall or "", self.records)
        return replace(self, results=(*self.results, result))

    def count(self, status: Status) -> int:
        return sum(result.status is status for result in self.results)

    @property
    def failed(self) -> bool:
        return any(r.status is Status.FAILED and r.rule.severity is Severity.ERROR for r in self.results)
