"""Compares contracts with the baseline's, together with their schemas."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from gateway.breaking.blame import mark_inherited
from gateway.breaking.comparison import Comparison, Level, Outcome, SchemaFile
from gateway.breaking.contract.agreement import new_disagreements, soft_deletes
from gateway.breaking.contract.audience import contacts
from gateway.breaking.contract.editions import Edition
from gateway.breaking.contract.pairing import Pairing, major_of, pair_contracts
from gateway.breaking.contract.review import Review
from gateway.breaking.contract.rules import ContractRule
from gateway.breaking.contract.schemas import Link, check_linked, links_of
from gateway.breaking.contract.unframed import misreading
from gateway.breaking.contract.verdict import judge, while_tuning
from gateway.breaking.rules import ALL_READERS, DEFAULT_CATEGORIES, Category
from gateway.contract.loading import shared_topics
from gateway.contract.model import Mode, Stream
from gateway.findings import Finding
from gateway.violations import Severity


def check_contracts(comparison: Comparison, files: Sequence[SchemaFile], only: str | None) -> Outcome:
    """`files` are the schemas that were found, and `only` is the one file that is checked, if it is one."""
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
        outcomes += [
            check(link) for link in links_of(pairing) for check in (_encoding, _unframed, _beside_schema)
        ]
        outcomes += _taken_topics(pairing)
        if options.consumers:
            from gateway.breaking.contract.expectations import check_expectations

            outcomes.append(check_expectations(options.consumers, pairing))
        return Outcome.combine(outcomes)


def _of_family(family: str, pairing: Pairing, comparison: Comparison) -> Iterator[Outcome]:
    """All major versions of one contract."""

    def among(editions: Sequence[Edition]) -> list[Edition]:
        return sorted((each for each in editions if each.contract.family == family), key=major_of)

    olds, news = among(pairing.olds), among(pairing.news)
    review = Review.of(family, pairing, comparison, datetime.now(UTC))
    yield from (judge(step, review, comparison.settings) for step in pairing.successions if step.new in news)
    for new in among(pairing.checked):
        if not pairing.predecessor(new) and not comparison.baseline.descriptor_set:
            yield _added(new)
    for old in among(pairing.deleted):
        findings = list(review.of_deletion(old, news))
        teams = [consumer.team for consumer in old.contract.consumers]
        yield Outcome(_about(old, findings, binding=old.binds()), {old.name: Level.MAJOR}, affected=teams)
    shared = mark_inherited(_shared_topics(news), lambda: _shared_topics(olds), comparison.options)
    findings = [*review.of_new_notices(olds), *shared]
    if findings:
        yield Outcome(
            _about((news or olds)[-1], findings, binding=not olds or any(old.binds() for old in olds))
        )


def _about(edition: Edition, findings: Sequence[Finding], *, binding: bool) -> list[Finding]:
    labelled = [replace(finding, contract=edition.label) for finding in findings]
    return labelled if binding else list(while_tuning(labelled))


def _added(new: Edition) -> Outcome:
    message, place = f"the contract {new.label} was added", new.contract.place_of("id")
    finding = Finding(ContractRule.ADDED.id, message, place, Severity.INFO, level="minor", contract=new.label)
    return Outcome([finding], {new.name: Level.MINOR})


def _shared_topics(versions: Sequence[Edition]) -> Iterator[Finding]:
    """Copies of one major version, as for several clusters, do not run in one gateway."""
    contracts = {major_of(edition): edition.contract for edition in versions}
    for finding in shared_topics(list(contracts.values())) if len(contracts) > 1 else ():
        message = f"both versions must run side by side, and {finding.message}"
        yield replace(finding, rule=ContractRule.SIDE_BY_SIDE.id, message=message)


def _taken_topics(pairing: Pairing) -> Iterator[Outcome]:
    """Under another id, a contract could give a topic new terms that are compared with nothing."""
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
            if not owner or (new.contract.family, stream.topic) in served or stream.mode is Mode.OBSERVE:
                continue
            finding = Finding(
                ContractRule.SIDE_BY_SIDE.id,
                f"the topic {stream.topic} already has the contract {owner.label} ({owner.name})",
                stream.place_of("topic"),
                fix=f"change {owner.label} instead, or give {new.label} a topic of its own",
                affected=contacts(owner.contract.consumers),
                element=stream.topic,
            )
            yield Outcome(_about(new, [finding], binding=owner.binds()))


def _wire(stream: Stream) -> object:
    return stream.format, stream.framing, stream.apicurio_id, stream.apicurio_id_bytes, stream.avro_encoding


def _encoding(link: Link) -> Outcome:
    """A wire break that no schema file shows. Within one major version it already fails as a change."""
    before, after = link.before, link.after
    messages = {each.message_type.rpartition(".")[2] for each in (before, after) if each.message_type}
    same = _wire(before) == _wire(after) and len(messages) < 2
    if same or not link.same_topic or major_of(link.new) == major_of(link.old):
        return Outcome()
    finding = Finding(
        ContractRule.SAME_ENCODING.id,
        f"{after.topic} would hold two encodings, which no version excuses: publish on a new topic",
        after.place_of("format"),
        breaks=ALL_READERS,
        affected=contacts(link.old.contract.consumers),
    )
    return Outcome(_about(link.new, [finding], binding=link.old.binds(before)))


def _unframed(link: Link) -> Outcome:
    """A wire break, so warn mode does not excuse it."""
    if (change := misreading(link)) is None:
        return Outcome()
    consumers = link.old.contract.consumers
    finding = Finding(
        ContractRule.SAME_ENCODING.id,
        f"{link.after.topic} has framing: none, so its records name no schema and would be misread: {change}",
        link.after.place_of("schemaFile"),
        breaks=ALL_READERS,
        fix="undo the change, or publish on a new topic; with framing: registry a schema can evolve",
        affected=contacts(consumers),
        contract=link.new.label,
    )
    return Outcome([finding], {link.new.name: Level.MAJOR}, affected=[each.team for each in consumers])


def _beside_schema(link: Link) -> Outcome:
    changed = link.old.schema_texts(link.before) != link.new.schema_texts(link.after)
    if not changed and link.old.text == link.new.text:
        return Outcome()
    disagreements = list(new_disagreements(link, schema_changed=changed))
    findings = [*(finding for finding, _ in disagreements), *soft_deletes(link, schema_changed=changed)]
    serious = any(finding.severity is Severity.ERROR for finding in findings)
    return Outcome(
        _about(link.new, findings, binding=link.old.binds(link.before)),
        {link.new.name: Level.MAJOR} if serious else {},
        affected=[consumer.team for _, readers in disagreements for consumer in readers],
    )
