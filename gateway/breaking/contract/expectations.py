"""Contracts that consumers keep, each listing what that team relies on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from gateway.authoring.phrases import check_phrase
from gateway.breaking.comparison import Level, Outcome
from gateway.breaking.contract import directions
from gateway.breaking.contract.audience import with_contact
from gateway.breaking.contract.changes import CONSUMERS
from gateway.breaking.contract.editions import Edition
from gateway.breaking.contract.pairing import Pairing, major_of
from gateway.breaking.contract.rules import ContractRule
from gateway.breaking.contract.verdict import while_tuning
from gateway.contract.loading import contract_files, load_contract
from gateway.contract.model import Contract, Field, LogicalType, Stream
from gateway.contract.strictness import Shift
from gateway.contract.terms import Check, CheckKind
from gateway.errors import Place
from gateway.findings import Finding
from gateway.validation import Validator
from gateway.violations import first_error


def check_expectations(folder: Path, pairing: Pairing) -> Outcome:
    own = {new.contract.path.resolve() for new in pairing.news}
    kept = [load_contract(file) for file in contract_files([folder]) if file.resolve() not in own]
    families = {edition.contract.family for edition in (*pairing.checked, *pairing.deleted)}
    outcomes = [_check(contract, pairing) for contract in kept if contract.family in families]
    if not outcomes:
        return Outcome(warnings=[f"no contract in {folder} has the id of one that was checked"])
    return Outcome.combine(outcomes)


def _check(wanted: Contract, pairing: Pairing) -> Outcome:
    team = wanted.owner or wanted.path.name
    findings: list[Finding] = []
    versions = [new for new in pairing.news if new.contract.family == wanted.family]
    for stream in wanted.objects:
        edition, offered = _source(wanted, stream, versions) or (None, None)
        if edition and edition not in pairing.checked:
            continue
        if offered:
            unmet = list(_unmet(stream.fields, offered.fields, offered.place, ""))
        else:
            unmet = [(f"the stream {stream.name}, which is gone", stream.place, stream.place)]
        found = [
            Finding(
                ContractRule.CONSUMER_SERVED.id,
                f"{team} relies on {what}",
                place,
                breaks=CONSUMERS,
                fix=f"keep it as it was, until {team} has changed {theirs}",
                affected=(with_contact(team, wanted.contact),),
                contract=edition.label if edition else wanted.id,
            )
            for what, place, theirs in unmet
        ]
        old = edition and pairing.predecessor(edition)
        findings += while_tuning(found) if old and not old.binds() else found
    return Outcome(findings, {str(wanted.path): Level.MAJOR}, affected=[team]) if findings else Outcome()


def _source(wanted: Contract, stream: Stream, versions: Sequence[Edition]) -> tuple[Edition, Stream] | None:
    """The stream on the consumer's topic, else its namesake in the same major version, else in the latest."""
    offers = [
        (edition, offered)
        for edition in versions
        for offered in edition.contract.objects
        if offered.title == stream.title or offered.name == stream.name or len(edition.contract.objects) == 1
    ]

    def fit(offer: tuple[Edition, Stream]) -> tuple[bool, bool, int]:
        edition, offered = offer
        return offered.topic == stream.topic, major_of(edition) == wanted.major, major_of(edition)

    return max(offers, key=fit, default=None)


def _unmet(
    wanted: Sequence[Field], offered: Sequence[Field], holder: Place, prefix: str
) -> Iterator[tuple[str, Place, Place]]:
    """Each in words, with its place in the producer's contract and in the consumer's."""
    by_name = {field.name: field for field in offered} | {field.wire_name: field for field in offered}
    for field in wanted:
        if (given := by_name.get(field.wire_name)) is None:
            yield f"the field {prefix}{field.name}, which the contract does not give", holder, field.place
        else:
            yield from _unmet_by_field(field, given, prefix + field.name)


def _unmet_by_field(wanted: Field, given: Field, path: str) -> Iterator[tuple[str, Place, Place]]:
    widens = (wanted.type, given.type) == (LogicalType.NUMBER, LogicalType.INTEGER)
    if wanted.type not in (None, given.type) and not widens:
        yield (
            f"{path} being of type {wanted.type}, and it is {given.type or 'untyped'}",
            given.place,
            wanted.place,
        )
        return
    for check in wanted.checks:
        if check.blocks and not _promises(given, check, wanted):
            promise = f"a promise that the contract does not make: {path} {check_phrase(check)}"
            yield promise, given.place, check.place
    yield from _unmet(wanted.fields, given.fields, given.place, f"{path}.")
    blank = Field(name="", wire_name="", place=given.place)
    for theirs, ours in ((wanted.items, given.items), (wanted.keys, given.keys)):
        if theirs:
            yield from _unmet_by_field(theirs, ours or blank, path)


def _promises(given: Field, check: Check, wanted: Field) -> bool:
    """Whether every value that the producer may send passes the consumer's check."""
    blocking = [each for each in given.checks if each.blocks]
    if any(Shift.LOOSER not in directions.of_check(check, each) for each in blocking):
        return True
    if check.kind is CheckKind.REQUIRED or (check.kind is CheckKind.MISSING and not given.required):
        return False
    alone = Field(name="value", wire_name="value", place=check.place, type=wanted.type, checks=(check,))
    stream = Stream(name="", place=check.place, topic="", raw_topic="", dead_letter_topic="", fields=(alone,))
    lists = [each.value for each in blocking if each.kind is CheckKind.ALLOWED]
    judge = Validator(stream).check_plain
    return any(not any(first_error(judge({"value": value})) for value in values) for values in lists)
