"""`gateway audit`: SQL rules, keys and relationships, over a topic or files."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from gateway.audit.metrics_file import write_metrics
from gateway.audit.plan import FileTable, Plan, TopicTable, choose_checks, streams_mentioned
from gateway.audit.results import Status
from gateway.audit.sources import Files, Topic
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.audit_report import Form, print_report
from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.options import ContractArgument, MaxOption, StreamOption, pick_stream, read_limits
from gateway.cli.record_input import MinRecordsOption, open_or_standard_input, shortfall
from gateway.contract.loading import load_contracts
from gateway.durations import MOMENTS, parse_moment
from gateway.errors import UsageError
from gateway.extras import needing_extra
from gateway.limits import Limits
from gateway.samples.files import FileKind
from gateway.wording import printable, quoted


def command(
    contract_path: ContractArgument,
    stream_name: StreamOption = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=f"Read from here: {MOMENTS}.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Read up to just before this.")] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", metavar="FILE", help="Read this instead of the topic; - is standard input."),
    ] = None,
    kind: Annotated[
        FileKind | None,
        typer.Option("--input", help="What the files are, where that is not plain from them."),
    ] = None,
    tables: Annotated[
        list[str] | None,
        typer.Option(
            "--table",
            metavar="NAME=SOURCE",
            help="Add a table: CSV, Parquet, JSON Lines, FILE.duckdb#TABLE, or a contract's topic.",
        ),
    ] = None,
    rules: Annotated[list[str] | None, typer.Option("--rule", metavar="NAME", help="Run only these.")] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="NAME", help="Leave out rules whose `run` or `schedule` is another.")
    ] = None,
    min_records: MinRecordsOption = 0,
    shown: Annotated[int, typer.Option("--rows", min=0, help="Offending rows to print for a rule.")] = 20,
    form: Annotated[Form, typer.Option("--format", help="json writes one object a line.")] = Form.TEXT,
    metrics_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the results as Prometheus text.")
    ] = None,
    memory_limit: Annotated[
        str, typer.Option(metavar="SIZE", help="DuckDB's; past it, it uses disk.")
    ] = "1GB",
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Run a contract's SQL rules, keys and relationships over its clean topic, or over files.

    Exits 100 if a rule fails, and 2 if one cannot run.
    """
    with needing_extra("audit", "`gateway audit`"):
        from gateway.audit.session import audit

    def whole_topic() -> Topic:
        connection = read_connection(bootstrap_servers, registry, properties, property_file)
        return Topic(connection.kafka(), connection.registry())

    if files and (since or until):
        raise UsageError("--since and --until are about Kafka timestamps, which a --file does not have")
    if metrics_file and not metrics_file.parent.is_dir():
        raise UsageError(f"--metrics-file: there is no folder {metrics_file.parent}")
    limits, (start, end) = read_limits(maxima), _window(since, until)
    contracts = load_contracts([contract_path], limits)
    contract, stream = pick_stream(contracts, stream_name, or_type=True)
    checks = choose_checks(stream, rules or (), schedule)
    references = _references(tables or (), (stream.name, stream.topic), whole_topic, limits)
    source = (
        Files(files, open_or_standard_input, kind)
        if files
        else replace(whole_topic(), since=start, until=end)
    )
    if not files:
        for other in streams_mentioned(contract, stream, checks, references):
            references[other.name] = TopicTable(other, whole_topic())
    for term in contract.unenforced:
        if term.stream in (None, stream.name):
            print(
                printable(f"note: {term.place}: {term.term} is not checked: {term.reason}"), file=sys.stderr
            )
    with _tidy_on_sigterm():
        report = audit(Plan(stream, source, checks, references, limits, shown, memory_limit))
    too_few = shortfall(report.records, min_records)
    if min_records:
        report = report.with_record_count(stream.place, too_few)
    if metrics_file:
        write_metrics(metrics_file, report, contract.id, stream.topic, datetime.now(UTC))
    print_report(report, form)
    if report.count(Status.ERROR):
        raise typer.Exit(UsageError.exit_status)
    if report.failed:
        raise typer.Exit(FINDINGS_STATUS)


def _window(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    now = datetime.now(UTC)
    start = parse_moment("--since", since, now) if since else None
    end = parse_moment("--until", until, now) if until else None
    if start and start >= (end or now):
        raise UsageError(f"--since must be before {'--until' if end else 'now'}")
    return start, end


def _references(
    settings: Sequence[str], own_names: Sequence[str], whole_topic: Callable[[], Topic], limits: Limits
) -> dict[str, FileTable | TopicTable]:
    tables: dict[str, FileTable | TopicTable] = {}
    for setting in settings:
        name, _, source = setting.partition("=")
        if not name or not source:
            raise UsageError(
                f"--table is {quoted(setting)}, and must be NAME=SOURCE, such as ledger=ledger.csv"
            )
        if name.lower() in (taken.lower() for taken in (*own_names, *tables)):
            raise UsageError(f"--table: there is a table {quoted(name)} already")
        path, inner_name = Path(source).expanduser(), None
        if "#" in source and not path.exists():
            file, _, inner_name = source.rpartition("#")
            path = Path(file).expanduser()
        if path.suffix.lower() not in (".yaml", ".yml"):
            tables[name] = FileTable(path, inner_name)
            continue
        try:
            _, stream = pick_stream(load_contracts([path], limits), inner_name, or_type=True)
        except UsageError as error:
            raise UsageError(f"--table {name}: {str(error).replace('--stream', f'{path}#STREAM')}") from None
        tables[name] = TopicTable(stream, whole_topic())
    return tables


@contextmanager
def _tidy_on_sigterm() -> Iterator[None]:
    """Turns SIGTERM into an exception, so that clean-up runs.

    The scratch folder holds records, so it must go even when a job is stopped.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
