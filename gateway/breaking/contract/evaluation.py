"""Runs the rules on a contract, and says whether its version and notices allow its changes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from gateway.breaking.comparison import Outcome
from gateway.breaking.contract.affected_consumers import contacts
from gateway.breaking.contract.changes import Change, affected_by, largest
from gateway.breaking.contract.notice_state import NoticeState
from gateway.breaking.contract.pairing import VersionStep
from gateway.breaking.contract.pairs import ContractPart, DocumentPair
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.rules import RULES
from gateway.breaking.contract.rules.lifecycle import Release
from gateway.breaking.contract.versions import rise
from gateway.breaking.contract.walk.contracts import contract_pairs
from gateway.breaking.rules import Level, Selection
from gateway.breaking.settings import Settings
from gateway.contract.model import Consumer, Stream
from gateway.findings import Finding
from gateway.violations import Severity

_SELECTION = Selection(RULES)


def differences(old: ContractRevision, new: ContractRevision, now: datetime) -> list[Change]:
    """Returns every change between two versions of a contract."""
    changes = [
        change for pair, stream in contract_pairs(old, new, now) for change in changes_in(pair, stream)
    ]
    # Any other change would show in the document as well, and asks for at least as much.
    return changes or changes_in(DocumentPair(old.contract, new.contract))


def changes_in(pair: ContractPart, stream: Stream | None = None) -> list[Change]:
    return [Change(each, breach, stream) for each, breach in _SELECTION.breaches(pair)]


def findings_in(pair: ContractPart) -> list[Finding]:
    """Runs the rules that have no level."""
    return check_pair(pair)[0]


def check_pair(pair: ContractPart) -> tuple[list[Finding], list[Consumer]]:
    """Returns the pair's findings, and the consumers that its errors affect."""
    findings, hurt = [], list[Consumer]()
    for each, breach in _SELECTION.breaches(pair):
        findings.append(replace(each.finding(pair, breach), affected=contacts(breach.affected)))
        hurt += breach.affected if findings[-1].severity is Severity.ERROR else ()
    return findings, hurt


def check_version_step(step: VersionStep, notices: NoticeState, settings: Settings) -> Outcome:
    changes = differences(step.old, step.new, notices.now)
    allowed = rise(step.old.contract, step.new.contract) or Level.NONE
    findings = [_finding(change, step, allowed) for change in changes]
    # A change that the team has waived asks for no version and no notice.
    counting = [change for change, each in zip(changes, findings, strict=True) if not settings.allows(each)]
    binding = [change for change in counting if step.old.is_enforced(change.stream)]
    version_findings = findings_in(Release(step, binding, notices)) if step.old.is_enforced() else []
    if not version_findings and (len(binding) < len(counting) or not step.old.is_enforced()):
        version_findings = list(as_warnings(findings_in(Release(step, counting, notices))))
    return Outcome(
        [replace(finding, contract=step.new.label) for finding in (*version_findings, *findings)],
        {step.new.name: largest(changes)},
        affected=[consumer.team for consumer in affected_by(changes, step.old.contract, only_major=False)],
    )


def as_warnings(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Turns errors into warnings. A contract that is not enforced yet can change freely."""
    for finding in findings:
        yield replace(finding, severity=Severity.WARNING) if finding.severity is Severity.ERROR else finding


def _finding(change: Change, step: VersionStep, allowed: Level) -> Finding:
    refused = Severity.ERROR if step.old.is_enforced(change.stream) else Severity.WARNING
    return replace(
        change.rule.finding(ContractPart(), change.breach),
        severity=refused if change.level > allowed else Severity.INFO,
        affected=contacts(affected_by([change], step.old.contract, only_major=False)),
        element=", ".join(change.breach.paths) or None,
        level=str(change.level),
    )
