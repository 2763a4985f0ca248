"""Compares contracts with the baseline's, together with their schemas."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from gateway.breaking.blame import mark_inherited
from gateway.breaking.comparison import Comparison, Outcome, SchemaFile
from gateway.breaking.contract.evaluation import as_warnings, check_pair, check_version_step, findings_in
from gateway.breaking.contract.expectations import check_expectations
from gateway.breaking.contract.notice_state import NoticeState
from gateway.breaking.contract.pairing import Pairing, major_of, pair_contracts
from gateway.breaking.contract.pairs import AddedContract, ContractPart
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.rules.lifecycle import Deletion, Family, TopicClaim, Versions
from gateway.breaking.contract.rules.links import EncodingPair, SchemaPair, UnframedPair
from gateway.breaking.contract.schemas import StreamLink, check_linked, links_of
from gateway.breaking.rules import DEFAULT_CATEGORIES, Category, Level
from gateway.findings import Finding
from gateway.violations import Severity


def check_contracts(comparison: Comparison, files: Sequence[SchemaFile], only: str | None) -> Outcome:
    """Compares the contracts, and the schemas that they name.

    `files` are the schemas that were found, and `only` is the one file that is checked, if it is one.
    """
    options = comparison.options
    with tempfile.TemporaryDirectory(prefix="gateway-baseline-") as folder:
        scratch = Path(folder)
        pairing = pair_contracts(
            comparison.tree, comparison.baseline, only, scratch / "old", options.consumers
        )
        outcomes = [check_linked(comparison, files, pairing, scratch), Outcome(warnings=pairing.warnings)]
        if Category.CONTRACT not in (options.categories or DEFAULT_CATEGORIES):
            return Outcome.combine(outcomes)
        for family in dict.fromkeys(each.contract.family for each in (*pairing.checked, *pairing.deleted)):
            outcomes += _of_family(family, pairing, comparison)
        outcomes += [outcome for link in links_of(pairing) for outcome in _of_link(link)]
        outcomes += _taken_topics(pairing)
        if options.consumers:
            outcomes.append(check_expectations(options.consumers, pairing))
        return Outcome.combine(outcomes)


def _of_family(family: str, pairing: Pairing, comparison: Comparison) -> Iterator[Outcome]:
    """Checks all major versions of one contract."""

    def among(revisions: Sequence[ContractRevision]) -> list[ContractRevision]:
        return sorted((each for each in revisions if each.contract.family == family), key=major_of)

    olds, news = among(pairing.olds), among(pairing.news)
    notices = NoticeState.of(family, pairing, comparison, datetime.now(UTC))
    yield from (
        check_version_step(step, notices, comparison.settings) for step in pairing.steps if step.new in news
    )
    for new in among(pairing.checked):
        if not pairing.predecessor(new) and not comparison.baseline.descriptor_set:
            yield _added(new)
    for old in among(pairing.deleted):
        findings = [
            replace(each, level="major")
            if each.severity is Severity.INFO
            else replace(each, deleted_file=old.name)
            for each in findings_in(Deletion(old, news, notices))
        ]
        teams = [consumer.team for consumer in old.contract.consumers]
        yield Outcome(
            _about(old, findings, binding=old.is_enforced()), {old.name: Level.MAJOR}, affected=teams
        )
    shared = mark_inherited(
        findings_in(Versions(news)), lambda: findings_in(Versions(olds)), comparison.options
    )
    findings = [*findings_in(Family(olds, news, notices)), *shared]
    if findings:
        yield Outcome(
            _about((news or olds)[-1], findings, binding=not olds or any(old.is_enforced() for old in olds))
        )


def _about(revision: ContractRevision, findings: Sequence[Finding], *, binding: bool) -> list[Finding]:
    labelled = [replace(finding, contract=revision.label) for finding in findings]
    return labelled if binding else list(as_warnings(labelled))


def _added(new: ContractRevision) -> Outcome:
    findings = [
        replace(each, severity=Severity.INFO, level="minor", contract=new.label)
        for each in findings_in(AddedContract(new))
    ]
    return Outcome(findings, {new.name: Level.MINOR})


def _taken_topics(pairing: Pairing) -> Iterator[Outcome]:
    served = {(each.contract.family, topic) for each in pairing.olds for topic in each.topics}
    owners = {
        topic: each
        for each in pairing.news
        for topic in each.topics
        if (each.contract.family, topic) in served
    }
    for new in pairing.checked:
        for stream in new.contract.objects:
            owner = owners.get(stream.topic)
            if owner and (new.contract.family, stream.topic) not in served:
                yield Outcome(
                    _about(new, findings_in(TopicClaim(new, stream, owner)), binding=owner.is_enforced())
                )


def _of_link(link: StreamLink) -> Iterator[Outcome]:
    """Checks a stream against the one that its topic had, and against its schema file."""
    binding = link.old.is_enforced(link.before)
    # Within one major version, another encoding already fails as a change.
    if link.same_topic and major_of(link.new) != major_of(link.old):
        yield Outcome(_about(link.new, findings_in(EncodingPair(link)), binding=binding))
    if link.same_topic and not (link.before.uses_registry or link.after.uses_registry):
        # It would be a wire break, so warn mode does not excuse it.
        yield _major_if_broken(UnframedPair(link), link, binding=True)
    schema_changed = link.old.schema_texts(link.before) != link.new.schema_texts(link.after)
    if schema_changed or link.old.text != link.new.text:
        yield _major_if_broken(SchemaPair(link, schema_changed), link, binding=binding)


def _major_if_broken(pair: ContractPart, link: StreamLink, *, binding: bool) -> Outcome:
    findings, hurt = check_pair(pair)
    broken = any(finding.severity is Severity.ERROR for finding in findings)
    levels = {link.new.name: Level.MAJOR} if broken else {}
    return Outcome(_about(link.new, findings, binding=binding), levels, affected=[each.team for each in hurt])
