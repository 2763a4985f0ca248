"""One audit from start to end: load the tables, seal the database, run the checks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gateway.audit import placeholders
from gateway.audit.database import Database, scratch_database
from gateway.audit.integrity import Integrity
from gateway.audit.plan import FileTable, Plan, TopicTable, mentioned_names
from gateway.audit.references import ReferenceReader
from gateway.audit.results import CheckType, Report, Result
from gateway.audit.sources import Files, Topic
from gateway.audit.sql_rules import SqlRunner
from gateway.audit.streams import StreamTable, load_stream
from gateway.contract.model import Relationship, SqlRule, Stream, UniqueKey
from gateway.contract.terms import Rule
from gateway.validation import Validator
from gateway.wording import counted


def audit(plan: Plan) -> Report:
    with scratch_database(plan.memory_limit) as database:
        session = _Session(plan, database)
        # Files first: they are quick, and a mistake in one should not cost a reading of the topic.
        session.load_files()
        own = session.load_streams()
        source = plan.source
        history = source.missing_history(plan.stream.topic) if isinstance(source, Topic) else None
        database.seal()
        results = tuple(session.results(own))
    return Report(own.records, results, history, tuple(session.notes))


class _Session:
    def __init__(self, plan: Plan, database: Database) -> None:
        self._plan = plan
        self._database = database
        self._streams: dict[str, StreamTable] = {}
        self._names: set[str] = set()
        self.notes: list[str] = []

    def load_files(self) -> None:
        plan, mentioned = self._plan, mentioned_names(self._plan.checks)
        secrets = [field.name for _, field in plan.stream.walk() if field.classified]
        reader = ReferenceReader(
            self._database, Validator(plan.stream, limits=plan.limits), mentioned, secrets
        )
        for name, table in plan.tables.items():
            if isinstance(table, FileTable):
                reference = reader.load(name, table.path, table.inner_name)
                self._publish(name, f"FROM {reference.table}")
                self.notes += (doubt for column, doubt in reference.doubts.items() if column in mentioned)

    def load_streams(self) -> StreamTable:
        """Returns the audited one. It is read first, so that references are at least as new."""
        stream = self._plan.stream
        names = [name for name in (stream.name, stream.topic) if name not in self._plan.tables]
        own = self._load(stream, self._plan.source, names)
        for name, table in self._plan.tables.items():
            if isinstance(table, TopicTable):
                self._load(table.stream, table.source, [name])
        return own

    def results(self, own: StreamTable) -> Iterator[Result]:
        for table in {table.table: table for table in (own, *self._streams.values())}.values():
            name = "readable" if table is own else f"{table.stream.name}.readable"
            message = f"{counted(table.unreadable.total, 'record')} cannot be read in full"
            rule = Rule(name=name, place=table.stream.place)
            yield Result.of_offenders(rule, CheckType.READABLE, table.unreadable, message)
        integrity, runner = Integrity(self._database, own, self._plan.shown), self._runner()
        for check in self._plan.checks:
            if isinstance(check, UniqueKey):
                yield integrity.key(check)
            elif isinstance(check, Relationship):
                yield integrity.relationship(check, self._names, self._streams.get(check.target.lower()))
            else:
                yield runner.run(check, self._query(check))

    def _load(self, stream: Stream, source: Files | Topic, names: Sequence[str]) -> StreamTable:
        table = load_stream(self._database, stream, source, self._plan.limits, self._plan.shown)
        for name in names:
            self._publish(name, table.query)
            self._streams[name.lower()] = table
        return table

    def _publish(self, name: str, query: str) -> None:
        self._database.publish(name, query)
        self._names.add(name.lower())

    def _runner(self) -> SqlRunner:
        listing = "SELECT DISTINCT column_name FROM duckdb_columns() WHERE NOT internal"
        columns = [name for (name,) in self._database.sql.execute(listing).fetchall()]
        secrets = {name for table in self._streams.values() for name in table.secrets}
        return SqlRunner(self._database, columns, secrets, self._plan.shown)

    def _query(self, rule: SqlRule) -> str:
        for name in sorted(rule.parameters.keys() - placeholders.placeholders_in(rule.query)):
            self.notes.append(f"{rule.place}: the {name} of {rule.name} does nothing: its SQL has no ${name}")
        source = self._plan.source
        window = (source.since, source.until) if isinstance(source, Topic) else (None, None)
        return placeholders.fill(rule.query, placeholders.values_for(rule, self._plan.stream, *window))
