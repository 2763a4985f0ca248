"""`gateway validate`: the gateway's checks, on files or on a topic."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from gateway.authoring.lint import require_enforceable
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.dlq_options import Form, FormOption, SinceOption, UntilOption
from gateway.cli.golden import GoldenOption, GoldenReport
from gateway.cli.options import ContractArgument, MaxOption, StreamOption, pick_stream, read_limits
from gateway.cli.record_input import InputOption, MinRecordsOption, open_or_standard_input, shortfall
from gateway.cli.validate_topic import check_topic
from gateway.contract.loading import load_contracts
from gateway.errors import UsageError
from gateway.guarantees.verdicts import Status, judge_contract
from gateway.samples.file_checks import FileCheck
from gateway.samples.files import FileKind
from gateway.samples.sources import entries_at
from gateway.samples.summary import Summary
from gateway.triage.export_checks import check_for
from gateway.validation import Validator, validator_for
from gateway.violations import Violation, first_error
from gateway.wording import counted, printable


def command(
    contract_path: ContractArgument,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Files or folders of records; - is standard input."),
    ] = None,
    stream_name: StreamOption = None,
    form: FormOption = Form.TEXT,
    kind: InputOption = None,
    golden: GoldenOption = False,
    min_records: MinRecordsOption = 0,
    topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read this topic instead of files.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Check records as the gateway would, and write nothing. Files need no broker or registry.

    A file is JSON, CSV, an Avro container file, length-delimited Protobuf or a `dlq export`.
    Exits 100 if a record would be dead-lettered, a guarantee is broken or a golden example is not met.
    """
    if bool(files) == bool(topic):
        raise UsageError("name either files (- is standard input) or a --topic")
    if (golden or kind) if topic else (since or until):
        raise UsageError("--since and --until are for a --topic, and --golden and --input are for files")
    limits = read_limits(maxima)
    contract, stream = pick_stream(load_contracts([contract_path], limits), stream_name, or_type=not topic)
    for finding in require_enforceable(contract, limits):
        print(printable(f"note: {finding.place}: {finding.message}"), file=sys.stderr)
    if topic:
        connection = read_connection(bootstrap_servers, registry, properties, property_file)
        failed = check_topic(
            contract, stream, limits, connection, topic, since, until, min_records, as_json=form is Form.JSON
        )
        raise typer.Exit(FINDINGS_STATUS if failed else 0)
    validator = validator_for(stream, limits=limits)
    summary, examples = Summary(), GoldenReport(validator) if golden else None
    for path in files or ():
        summary.add(path, _check_file(path, kind, validator, form, examples))
    summary.guarantees += ((None, each) for each in judge_contract(contract, datetime.now(UTC)))
    summary.too_few = shortfall(summary.records, min_records)
    (_print_json_summary if form is Form.JSON else _print_summary)(summary, examples)
    if summary.failed or (examples and examples.failed):
        raise typer.Exit(FINDINGS_STATUS)


def _check_file(
    path: Path, kind: FileKind | None, validator: Validator, form: Form, golden: GoldenReport | None
) -> FileCheck:
    check, entries = check_for(entries_at(path, validator, kind, open_or_standard_input), validator, path)
    for entry in entries:
        if violations := check.check(entry):
            _print_record(entry.file or path, check.records, entry.line, violations, form)
        if golden:
            golden.see_entry(entry)
    if not check.records:
        print(printable(f"note: {path} holds no records"), file=sys.stderr)
    return check


def _print_record(
    path: Path, number: int, line: int | None, violations: Sequence[Violation], form: Form
) -> None:
    if form is Form.JSON:
        listed = [violation.as_json() for violation in violations]
        print(json.dumps({"file": str(path), "record": number, "line": line, "violations": listed}))
        return
    verdict = "is rejected" if first_error(violations) else "passes with warnings"
    print(printable(f"{path}{f':{line}' if line else ''}: record {number} {verdict}"))
    for violation in violations:
        named = violation.rule not in (violation.code, f"{violation.declared_field}.{violation.code}")
        print(printable(f"  {violation.severity}: {violation}{f' [{violation.rule}]' if named else ''}"))


def _print_json_summary(summary: Summary, golden: GoldenReport | None) -> None:
    guarantees = [{"file": file, **asdict(outcome)} for file, outcome in summary.guarantees]
    counts = {"records": summary.records, "rejected": summary.rejected, "warned": summary.warned}
    if golden:
        golden.print_json()
    met = {"golden": golden.counts} if golden else {}
    too_few = {"too_few": summary.too_few} if summary.too_few else {}
    print(json.dumps({"summary": {**counts, "guarantees": guarantees, **met, **too_few}}))


def _print_summary(summary: Summary, golden: GoldenReport | None) -> None:
    skipped: dict[str, None] = {}
    for file, outcome in summary.guarantees:
        if outcome.status is Status.SKIPPED:
            skipped[outcome.name] = None
        elif outcome.status is Status.BROKEN:
            where = f"{file}: " if file else ""
            print(
                printable(f"{where}{outcome.severity}: guarantee {outcome.name} is broken: {outcome.message}")
            )
    if skipped:
        print(printable(f"Guarantees not judged, for want of records or a clock: {', '.join(skipped)}"))
    if golden:
        golden.print_text()
    if summary.too_few:
        print(f"error: {summary.too_few}")
    held = sum(outcome.status is Status.HELD for _, outcome in summary.guarantees)
    kept = f"; {counted(held, 'guarantee')} held" if held else ""
    verdicts = f"{summary.rejected:,} rejected, {summary.warned:,} warned"
    print(f"{counted(summary.records, 'record')}: {verdicts}{kept}")
