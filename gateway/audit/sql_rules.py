"""Runs a contract's SQL rules in a sealed database."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import duckdb

from gateway.audit import syntax
from gateway.audit.database import Database, reason
from gateway.audit.masking import Masking
from gateway.audit.results import CheckType, Result, Sample, Status
from gateway.audit.sampling import mask, sample_of
from gateway.contract.model import SqlRule
from gateway.contract.terms import Threshold
from gateway.values.quoting import HIDDEN
from gateway.wording import counted

# These come before any row is read, or are about resources, so they quote no value.
_VALUE_FREE = (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException)
_ONLY_TABLES = "a rule can read the stream and what --table adds, and no file"


def explain(error: duckdb.Error, *, may_quote: bool) -> str:
    if isinstance(error, duckdb.PermissionException):
        return _ONLY_TABLES
    if isinstance(error, duckdb.OutOfMemoryException):
        return "it needs more memory or disk; raise --memory-limit, or audit a shorter time"
    text = reason(error)
    if isinstance(error, duckdb.CatalogException) and "Table with name" in text:
        return f"{text.partition('!')[0].partition(': ')[2]}; add it with --table NAME=SOURCE"
    if may_quote or isinstance(error, _VALUE_FREE):
        return text
    return f"{text.partition(':')[0]}; the details are left out, since they may quote a classified value"


@dataclass(frozen=True)
class SqlRunner:
    database: Database
    columns: Collection[str]
    secrets: Collection[str]
    shown: int

    def run(self, rule: SqlRule, query: str) -> Result:
        may_quote = True
        try:
            tree = syntax.parse(self.database, query)
            if tree is None:
                self.database.sql.extract_statements(query)  # For the parser's own words, if it has any.
                return _error(rule, "it must be a single SELECT statement")
            masking = Masking(tree, self.columns, self.secrets)
            may_quote = not masking.reads_secrets
            if rule.threshold:
                return self._compare(rule, rule.threshold, query, tree, masking)
            sample = self._sample(query, masking)
            message = f"it returns {counted(sample.total, 'row')}, and must return none"
            return Result.of_offenders(rule, CheckType.SQL, sample, message)
        except duckdb.Error as error:
            return _error(rule, explain(error, may_quote=may_quote))

    def _compare(
        self, rule: SqlRule, threshold: Threshold, query: str, tree: syntax.Node, masking: Masking
    ) -> Result:
        relation = self.database.sql.sql(query)
        rows = relation.limit(2).fetchall()
        if len(rows) > 1 or len(relation.columns) > 1:
            return _error(rule, "it has a threshold, so it must return one row with one column")
        if not rows or rows[0][0] is None:
            found = "NULL" if rows else "no row"
            return Result(rule, CheckType.SQL, Status.FAILED, f"it returns {found}, and must be {threshold}")
        if not isinstance(answer := rows[0][0], int | float | Decimal):
            return _error(rule, f"it has a threshold, so it must return a number, not {relation.types[0]}")
        value = Decimal(repr(answer) if isinstance(answer, float) else answer)
        [secret] = masking.masked(relation.columns)
        message = f"it is {HIDDEN if secret else f'{value:f}'}, and must be {threshold}"
        told = None if secret or not value.is_finite() else value
        if not value.is_nan() and threshold.holds(value):
            return Result(rule, CheckType.SQL, Status.PASSED, message, told)
        # Rows are to blame only where there are too many.
        too_many = threshold.holds(Decimal(0))
        sample = self._counted_rows(tree) if too_many else Sample()
        return Result(rule, CheckType.SQL, Status.FAILED, message, told, sample)

    def _counted_rows(self, tree: syntax.Node) -> Sample:
        with suppress(duckdb.Error):  # The verdict stands without them.
            query = syntax.counted_rows(self.database, tree)
            if query and (rewritten := syntax.parse(self.database, query)):
                return self._sample(query, Masking(rewritten, self.columns, self.secrets))
        return Sample()

    def _sample(self, query: str, masking: Masking) -> Sample:
        sample = sample_of(self.database.sql.sql(query), self.shown)
        return mask(sample, masking.masked(sample.columns))


def _error(rule: SqlRule, message: str) -> Result:
    return Result(rule, CheckType.SQL, Status.ERROR, message)
