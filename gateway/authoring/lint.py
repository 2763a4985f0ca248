"""Checks whether a contract is valid, can be enforced, and agrees with its schema."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from gateway.authoring.agreement import disagreements, values_listed_for_containers
from gateway.authoring.contradictions import contradictions
from gateway.authoring.references import unknown_fields, unknown_reads
from gateway.authoring.subjects import lint_subjects
from gateway.authoring.unenforced import unenforced_terms
from gateway.binding.record import RecordBinding, bind_schema
from gateway.contract.loading import read_contract_text, read_tree, refuse, shared_topics
from gateway.contract.model import Contract, Stream
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import ContractError, UsageError
from gateway.findings import Finding
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.registry.protocol import Registry
from gateway.validation import expression_findings, protovalidate_problems
from gateway.violations import Severity
from gateway.wire.writers import contract_schema
from gateway.wording import quoted

_NAMING_GAPS = ("UNENFORCED", "DERIVATION_MEANING_ONLY", "UNKNOWN_KEY")
# Errors that concern only the producer's CI, and so never keep a gateway from starting.
_NO_BAR_TO_RUNNING = ("MISSING_GOLDEN_FILE", "UNKNOWN_READ")
_SEMANTIC_VERSION = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+([-+].+)?")


def lint_files(
    files: Sequence[Path], limits: Limits = DEFAULT_LIMITS, registry: Registry | None = None
) -> list[Finding]:
    """Lints contract files. A file that does not load gives findings too, rather than an exception."""
    findings: list[Finding] = []
    contracts = []
    for file in files:
        try:
            root = parse_yaml(read_contract_text(file, limits), file, limits)
            contract = read_tree(root, limits)
        except ContractError as error:
            if error.place is None:
                raise
            findings.append(Finding("UNREADABLE", error.message, error.place))
            continue
        findings += [*root.problems.refusals, *lint_contract(contract, limits)]
        if registry:
            findings += (each for own in contract.streams for each in lint_subjects(own, registry, limits))
        contracts.append(contract)
    return _in_order([*findings, *shared_topics(contracts)])


def lint_contract(contract: Contract, limits: Limits = DEFAULT_LIMITS) -> list[Finding]:
    bindings, findings = bind_streams(contract, limits)
    findings += [*contract.remarks, *_omissions(contract)]
    for stream in contract.objects:
        findings += contradictions(stream)
    for binding in bindings:
        findings += [*disagreements(binding), *unknown_fields(binding), *expression_findings(binding)]
        findings += [*values_listed_for_containers(binding), *_bad_protovalidate_rules(binding)]
    if len(bindings) == len(contract.objects):
        findings += unknown_reads(contract, bindings)
    mistaken = {finding.place for finding in findings if finding.rule == "BAD_PATTERN"}
    findings += [
        Finding("UNENFORCED", f"{term.term} is not enforced: {term.reason}", term.place, Severity.WARNING)
        for term in unenforced_terms(contract, bindings)
        if term.place not in mistaken
    ]
    return _in_order(findings)


def require_enforceable(contract: Contract, limits: Limits = DEFAULT_LIMITS) -> list[Finding]:
    """Refuses a contract that cannot be run.

    Raises ContractError on errors. Returns the findings that name what is written and not enforced.
    """
    findings = lint_contract(contract, limits)
    errors = [finding for finding in findings if finding.severity is Severity.ERROR]
    refuse([error for error in errors if error.rule not in _NO_BAR_TO_RUNNING])
    return [finding for finding in findings if finding.rule in _NAMING_GAPS]


def bind_streams(contract: Contract, limits: Limits) -> tuple[list[RecordBinding], list[Finding]]:
    """Returns a binding for each stream whose schema file can be read, and the findings about those files."""
    bindings, findings = [], []
    for stream in contract.objects:
        try:
            schema = contract_schema(stream)
            bindings.append(bind_schema(stream, schema, limits))
        except UsageError as error:
            findings.append(Finding("SCHEMA_FILE", str(error), stream.place_of("schemaFile")))
            continue
        for sentence in schema.unenforced if schema else ():
            findings.append(Finding("UNENFORCED", sentence, stream.place_of("schemaFile"), Severity.WARNING))
    return bindings, findings


def _bad_protovalidate_rules(binding: RecordBinding) -> list[Finding]:
    stream, message = binding.stream, binding.root.expected
    if stream.format is not Format.PROTOBUF or message is None or message.wire is None:
        return []
    place = stream.place_of("schemaFile")
    return [Finding("EXPRESSION_INVALID", problem, place) for problem in protovalidate_problems(message)]


def _omissions(contract: Contract) -> Iterator[Finding]:
    def warning(rule: str, message: str, attribute: str) -> Finding:
        return Finding(rule, message, contract.place_of(attribute), Severity.WARNING)

    if not contract.owner:
        setting = {"odcs": "team.name", "one-page": "owner", "dcs": "info.owner"}[contract.dialect]
        yield warning("MISSING_OWNER", f"no owner is named, so alerts reach nobody; set {setting}", "id")
    if not contract.streams:
        yield warning("MISSING_STREAM", "the contract describes no stream, so it checks nothing", "id")
    if contract.version and not _SEMANTIC_VERSION.fullmatch(contract.version):
        message = f"the version {quoted(contract.version)} should be MAJOR.MINOR.PATCH, such as 1.0.0"
        yield warning("VERSION", message, "version")
    if contract.end_of_support and contract.end_of_support < datetime.now(UTC):
        message = f"support ended on {contract.end_of_support:%Y-%m-%d}; retire the contract or extend it"
        yield warning("SUPPORT_ENDED", message, "end_of_support")
    for stream in contract.objects:
        yield from _stream_omissions(stream, contract.dialect)


def _stream_omissions(stream: Stream, dialect: str) -> Iterator[Finding]:
    name = quoted(stream.name)
    for backfill in stream.backfills:
        if backfill.until < datetime.now(UTC):
            message = (
                f"the backfill {quoted(backfill.id)} ended on {backfill.until:%Y-%m-%d}; "
                "remove it once the gateway has read its records and their dead letters are closed"
            )
            yield Finding("BACKFILL_ENDED", message, backfill.place, Severity.WARNING)
    if not stream.grain and dialect != "dcs":
        setting = "grain" if dialect == "one-page" else "dataGranularityDescription"
        message = f"{name} has no grain; say in {setting} what one record stands for"
        yield Finding("MISSING_GRAIN", message, stream.place, Severity.WARNING)
    if not stream.unique_keys:
        setting = "unique or unique_per" if dialect == "one-page" else "primaryKey"
        message = (
            f"{name} has no key, so duplicates pass; mark the fields that identify a record with {setting}"
        )
        yield Finding("MISSING_KEY", message, stream.place, Severity.WARNING)
    for golden in stream.goldens:
        if not golden.file.is_file():
            yield Finding("MISSING_GOLDEN_FILE", f"there is no file {golden.file}", golden.place)


def _in_order(findings: Iterable[Finding]) -> list[Finding]:
    def position(finding: Finding) -> tuple[str, int, int]:
        place = finding.place
        return (str(place.path), place.line, place.column) if place else ("", 0, 0)

    return sorted(dict.fromkeys(findings), key=position)
