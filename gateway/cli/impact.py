"""`gateway impact` shows what a change to a contract would do to real records."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import tee
from pathlib import Path
from typing import Annotated

import typer

from gateway.authoring.lint import require_enforceable
from gateway.breaking.contract.earlier import earlier_contract
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.connection import (
    BootstrapOption,
    Connection,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.dlq_options import SinceOption, UntilOption
from gateway.cli.dlq_screens import note, progress_bar
from gateway.cli.impact_report import ImpactForm, print_impact
from gateway.cli.options import ContractArgument, MaxOption, StreamOption, pick_stream, read_limits
from gateway.cli.record_input import InputOption, MinRecordsOption, open_or_standard_input, shortfall
from gateway.contract.loading import load_contracts
from gateway.contract.model import Contract, Stream
from gateway.errors import UsageError
from gateway.limits import Limits
from gateway.registry.factory import open_registry
from gateway.samples.files import FileKind
from gateway.samples.sources import entries_at, is_table
from gateway.triage.decoding import Decoder
from gateway.triage.dry_run import DryRun, reading_from
from gateway.triage.export_checks import check_for
from gateway.triage.impact import Impact, Turn
from gateway.triage.scan import Cluster, Period, Scan
from gateway.validation import validator_for

Version = tuple[Contract, Stream]


def command(
    contract_path: ContractArgument,
    against: Annotated[
        str,
        typer.Option(metavar="OLD", help="The contract as it was: a file, or a git reference such as main."),
    ],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Files or folders of records; - is standard input."),
    ] = None,
    topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read this topic in place of the raw one.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    form: Annotated[
        ImpactForm, typer.Option("--format", help="markdown is for a pull request.")
    ] = ImpactForm.TEXT,
    kind: InputOption = None,
    min_records: MinRecordsOption = 0,
    stream_name: StreamOption = None,
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Judge real records by the old and the new contract, and list what is newly rejected or accepted.

    It reads the raw topic with --since, another with --topic, or files, and writes nothing to Kafka.
    Exits 100 if any record is newly rejected.
    """
    if bool(files) == any(each is not None for each in (topic, since, until)):
        raise UsageError("name either files (- is standard input), or traffic with --since 24h or --topic")
    limits, period = read_limits(maxima), Period.parse(since, until)
    new = contract, stream = pick_stream(
        load_contracts([contract_path], limits), stream_name, or_type=bool(files)
    )
    require_enforceable(contract, limits)
    with earlier_contract(against, contract) as earlier:
        old = _same_stream(earlier, stream)
        if old is None:
            note(f"{against} has no contract for {stream.topic}, so every record counts as accepted before")
        impact = Impact(version[1] for version in (old, new) if version)
        for path in files or ():
            _add_file(impact, path, kind, old, new, limits)
        if not files:
            # A raw topic that the change renames has no traffic yet.
            topic = topic or (old or new)[1].raw_topic
            connection = read_connection(bootstrap_servers, registry, properties, property_file)
            _add_topic(impact, topic, period, connection, old, new, limits)
    too_few = shortfall(impact.records, min_records)
    source = topic or ", ".join(map(str, files or ()))
    print_impact(impact, form, source, old[0] if old else None, contract, too_few)
    if impact.turned[Turn.NEWLY_REJECTED] or too_few:
        raise typer.Exit(FINDINGS_STATUS)


def _same_stream(earlier: Contract | None, stream: Stream) -> Version | None:
    if earlier is None:
        return None
    streams: Sequence[Stream] = earlier.objects if stream.event_type else earlier.streams
    found = [each for each in streams if each.title == stream.title]
    found = found or [each for each in streams if each.name == stream.name]
    found = found or list(streams) * (len(streams) == 1)
    return (earlier, found[0]) if found else None


def _add_topic(
    impact: Impact,
    topic: str,
    period: Period,
    connection: Connection,
    old: Version | None,
    new: Version,
    limits: Limits,
) -> None:
    with open_registry(connection.registry()) as client, progress_bar(topic) as progress:

        def run(contract: Contract, stream: Stream) -> DryRun:
            return DryRun(contract, Decoder(reading_from(stream, topic), client, limits), topic)

        records = Scan(Cluster(connection.kafka()), topic).records(period, progress)
        impact.add_topic(records, run(*old) if old else None, run(*new))


def _add_file(
    impact: Impact, path: Path, kind: FileKind | None, old: Version | None, new: Version, limits: Limits
) -> None:
    before, after = (validator_for(version[1], limits=limits) for version in (old or new, new))
    if is_table(path, kind) or path.is_dir():  # A cell's type is what each contract says it is.
        olds, news = (entries_at(path, validator, kind) for validator in (before, after))
    else:
        olds, news = tee(entries_at(path, after, kind, open_or_standard_input))
    (old_check, olds), (new_check, news) = check_for(olds, before, path), check_for(news, after, path)
    for old_entry, entry in zip(olds, news, strict=True):
        found = old_check.check(old_entry) if old else (), new_check.check(entry)
        impact.add(f"{entry.file or path}:{entry.line or f'record {new_check.records}'}", *found)
