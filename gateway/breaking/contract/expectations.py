"""Matches the contracts that consumers keep with those that serve them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gateway.breaking.comparison import Outcome
from gateway.breaking.contract.evaluation import as_warnings, findings_in
from gateway.breaking.contract.pairing import Pairing, major_of
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.rules.consumers import Expectation
from gateway.breaking.rules import Level
from gateway.contract.loading import contract_files, load_contract
from gateway.contract.model import Consumer, Contract, Stream
from gateway.errors import Place
from gateway.findings import Finding


def check_expectations(folder: Path, pairing: Pairing) -> Outcome:
    own = {new.contract.path.resolve() for new in pairing.news}
    kept = [load_contract(file) for file in contract_files([folder]) if file.resolve() not in own]
    families = {revision.contract.family for revision in (*pairing.checked, *pairing.deleted)}
    outcomes = [_check(contract, pairing) for contract in kept if contract.family in families]
    if not outcomes:
        return Outcome(warnings=[f"no contract in {folder} has the id of one that was checked"])
    return Outcome.combine(outcomes)


def _check(wanted: Contract, pairing: Pairing) -> Outcome:
    team = wanted.owner or wanted.path.name
    consumer = Consumer(team=team, contact=wanted.contact, place=Place(wanted.path))
    findings: list[Finding] = []
    versions = [new for new in pairing.news if new.contract.family == wanted.family]
    for stream in wanted.objects:
        revision, offered = _source(wanted, stream, versions) or (None, None)
        if revision and revision not in pairing.checked:
            continue
        label = revision.label if revision else wanted.id
        found = [
            replace(each, contract=label) for each in findings_in(Expectation(consumer, stream, offered))
        ]
        old = revision and pairing.predecessor(revision)
        findings += as_warnings(found) if old and not old.is_enforced() else found
    return Outcome(findings, {str(wanted.path): Level.MAJOR}, affected=[team]) if findings else Outcome()


def _source(
    wanted: Contract, stream: Stream, versions: Sequence[ContractRevision]
) -> tuple[ContractRevision, Stream] | None:
    """Returns the stream on the consumer's topic, else its namesake in the same major version, else in the
    latest.
    """
    offers = [
        (revision, offered)
        for revision in versions
        for offered in revision.contract.objects
        if offered.title == stream.title or offered.name == stream.name or len(revision.contract.objects) == 1
    ]

    def fit(offer: tuple[ContractRevision, Stream]) -> tuple[bool, bool, int]:
        revision, offered = offer
        return offered.topic == stream.topic, major_of(revision) == wanted.major, major_of(revision)

    return max(offers, key=fit, default=None)
