"""`gateway impact` shows what a change to a contract would do to real records."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from gateway.authoring.lint import require_enforceable
from gateway.breaking.contract.earlier import earlier_contract
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.connection import (
    BootstrapOption,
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
from gateway.errors import UsageError
from gateway.registry.factory import open_registry
from gateway.triage.impact import VerdictChange
from gateway.triage.scan import Cluster, Period, Scan
from gateway.triage.trial import Trial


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
    contracts = load_contracts([contract_path], limits)
    contract, stream = pick_stream(contracts, stream_name, or_type=bool(files))
    require_enforceable(contract, limits)
    with earlier_contract(against, contract) as earlier:
        trial = Trial(earlier, contract, stream, limits)
        if not trial.old:
            note(f"{against} has no contract for {stream.topic}, so every record counts as accepted before")
        for path in files or ():
            trial.add_file(path, kind, open_or_standard_input)
        if not files:
            topic = topic or trial.raw_topic
            connection = read_connection(bootstrap_servers, registry, properties, property_file)
            with open_registry(connection.registry()) as client, progress_bar(topic) as progress:
                trial.add_topic(Scan(Cluster(connection.kafka()), topic), period, client, progress)
    too_few = shortfall(trial.impact.records, min_records)
    source = topic or ", ".join(map(str, files or ()))
    print_impact(trial.impact, form, source, earlier if trial.old else None, contract, too_few)
    if trial.impact.changed[VerdictChange.NEWLY_REJECTED] or too_few:
        raise typer.Exit(FINDINGS_STATUS)
