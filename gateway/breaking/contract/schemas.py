"""The schemas of contracts: each is compared with what its topic had, and blamed on those who read it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.breaking.comparison import Comparison, Outcome, SchemaFile
from gateway.breaking.contract.affected_consumers import consumers_reading, contacts
from gateway.breaking.contract.elements import json_paths, paths_of, shape_of
from gateway.breaking.contract.matching import paired_streams
from gateway.breaking.contract.pairing import Pairing, major_of
from gateway.breaking.contract.policy import compatibility_of, strictest
from gateway.breaking.contract.renumbering import NUMBER_RULES, across_names
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.dispatch import check_schemas
from gateway.breaking.recognition import text_or_none
from gateway.breaking.rules import DEFAULT_CATEGORIES, Category
from gateway.breaking.trees import Revision
from gateway.contract.model import Consumer, Stream
from gateway.errors import UsageError
from gateway.findings import Finding
from gateway.formats.source import Format
from gateway.violations import Severity
from gateway.wording import quoted

_SCHEMA_FILE = re.compile(r"""schemaFile["']?\s*:\s*([^\n,}]+)""")


@dataclass(frozen=True)
class StreamLink:
    """A stream, and the baseline's on the same topic, else the one that it succeeds."""

    old: ContractRevision
    before: Stream
    new: ContractRevision
    after: Stream

    @property
    def same_topic(self) -> bool:
        return self.before.topic == self.after.topic

    def file(self) -> SchemaFile | None:
        new, old = self.new.schema_name(self.after), self.old.schema_name(self.before)
        if new is None or old is None or self.old.tree.read(old) is None:
            return None
        mode = compatibility_of(self.new.contract)
        if self.old.is_enforced(self.before):  # Or a change could switch off its own check.
            mode = strictest(mode, compatibility_of(self.old.contract))
        return SchemaFile(
            self.after.format, new, old, self.before.format, mode, self.after.subjects, named=True
        )


def links_of(pairing: Pairing) -> Iterator[StreamLink]:
    by_topic = {stream.title: (old, stream) for old in pairing.olds for stream in old.contract.objects}
    for new in pairing.checked:
        old = pairing.predecessor(new)
        pairs = paired_streams(old.contract, new.contract) if old else []
        for after in new.contract.objects:
            before = next((before for before, each in pairs if each is after), None)
            if old and before and (before.topic == after.topic or after.title not in by_topic):
                yield StreamLink(old, before, new, after)
            elif after.title in by_topic:
                yield StreamLink(*by_topic[after.title], new, after)


def check_linked(
    comparison: Comparison, files: Sequence[SchemaFile], pairing: Pairing, scratch: Path
) -> Outcome:
    """Checks the schemas, each against the one that its topic had.

    `files` are paired by their names, which the links overrule.
    """
    linked = [(link, file) for link in links_of(pairing) if (file := link.file())]
    staying = list(dict.fromkeys(file for link, file in linked if link.same_topic))
    moving = [(link, file) for link, file in linked if not link.same_topic]
    served = {topic for new in pairing.news for topic in new.topics}
    # The rules on contracts decide whether a topic may go, and its schema goes with it.
    released = {
        old.schema_name(s) for old in pairing.olds for s in old.contract.objects if s.topic not in served
    }
    released |= {file.old for _, file in linked}
    taken = {file.new for _, file in linked}
    others = [file for file in files if (file.new not in taken if file.new else file.old not in released)]
    baseline, kept = comparison.baseline, {file.old: link for link, file in linked if file.old}
    by_topic = replace(baseline, walk=lambda: _as_served(baseline.history, kept, scratch))
    comparison = replace(comparison, baseline=by_topic)
    outcome = check_schemas(comparison, [*others, *staying])
    for link, file in linked:
        if link.same_topic:
            outcome = _since_the_topic_began(outcome, comparison, link, file, scratch)
    outcomes = [_with_affected(outcome, [link for link, _ in linked if link.same_topic])]
    outcomes += [_with_affected(_numbers_only(comparison, link, file), [link]) for link, file in moving]
    return Outcome.combine(outcomes)


def _as_served(
    history: Sequence[Revision], links: Mapping[str, StreamLink], scratch: Path
) -> Iterator[Revision]:
    """Yields the history of the schemas as their topics had them.

    Before a contract named its schema file, that file's history is that of the one it named then.
    """
    sources: dict[str, str] = {}
    for revision in history:
        changed = {name: then for name, then in revision.changed.items() if name not in sources}
        for name, source in sources.items():
            if source in revision.changed.values():
                changed[name], sources[name] = source, revision.created.get(source) or source
        for name, link in links.items():
            if switch := _switch_of_file(revision, link, scratch):
                sources[name], changed[name] = switch
        yield replace(revision, changed=changed)


def _switch_of_file(revision: Revision, link: StreamLink, scratch: Path) -> tuple[str, str] | None:
    """Returns the topic's schema file before and after a commit that gave it another, and kept the first."""
    contract = revision.changed.get(link.old.name)
    if contract is None or revision.parent is None:
        return None
    trees = (revision.parent, revision.tree)
    before, after = (_SCHEMA_FILE.findall(text_or_none(tree, contract) or "") for tree in trees)
    if before == after:  # Most commits end here, without the cost of loading a contract.
        return None
    files = []
    for tree in trees:
        with suppress(UsageError):
            if loaded := ContractRevision.read(tree, contract, scratch / tree.label):
                served = [each for each in loaded.contract.objects if each.title == link.before.title]
                files += [loaded.schema_name(each) for each in served if each.format is link.before.format]
    match files:
        case [str(was), str(now)] if was != now and text_or_none(revision.tree, was) is not None:
            return was, now
    return None


def _numbers_only(comparison: Comparison, link: StreamLink, file: SchemaFile) -> Outcome:
    categories = (comparison.options.categories or DEFAULT_CATEGORIES) & {Category.STREAM}
    options = replace(comparison.options, categories=frozenset({Category.STREAM}))
    outcome = check_schemas(replace(comparison, options=options), [file])
    findings = [finding for finding in outcome.findings if finding.rule in NUMBER_RULES]
    if file.format is link.before.format is Format.PROTOBUF:
        findings += across_names(link.old, link.before, link.new, link.after, comparison.baseline.history)
    return replace(outcome, findings=findings if categories else [])


def _since_the_topic_began(
    outcome: Outcome, comparison: Comparison, link: StreamLink, file: SchemaFile, scratch: Path
) -> Outcome:
    """Leaves out the history from before the schema served this topic.

    What the file said while it served an earlier topic was never written to this one.
    """
    path = comparison.tree.path(file.element)
    own = [each for each in outcome.findings if each.place and each.place.path == path]
    if not any(each.severity is Severity.ERROR for each in own):
        return outcome

    def topics_at(revision: Revision) -> set[str]:
        return _topics_served(revision, revision.changed[file.old or ""], link, scratch / revision.tree.label)

    past = comparison.baseline.history
    revisions = [each for each in past if file.old in each.changed]
    count = bisect_left(revisions, True, key=lambda each: link.after.topic not in topics_at(each))
    if count == len(revisions) or not topics_at(revisions[count]):
        return outcome
    history = past[: past.index(revisions[count])]
    recent = check_schemas(
        replace(comparison, baseline=replace(comparison.baseline, walk=lambda: history)), [file]
    )
    kept = [each for each in outcome.findings if each not in own or each.rule in NUMBER_RULES]
    return Outcome.combine([replace(outcome, findings=kept), recent])


def _topics_served(revision: Revision, schema: str, link: StreamLink, scratch: Path) -> set[str]:
    topics = set()
    for name in revision.tree.names(revision.tree.folder_of(link.old.name)):
        with suppress(UsageError):
            if (loaded := ContractRevision.read(revision.tree, name, scratch)) is not None:
                topics |= {s.topic for s in loaded.contract.objects if loaded.schema_name(s) == schema}
    return topics


def _with_affected(outcome: Outcome, links: Sequence[StreamLink]) -> Outcome:
    findings, teams = [], []
    for finding in outcome.findings:
        concerned = [(link, readers) for link in links if (readers := _readers(finding, link)) is not None]
        consumers = [consumer for _, readers in concerned for consumer in readers]
        message = finding.message
        if finding.severity is Severity.ERROR:
            teams += [consumer.team for consumer in consumers]
            message += next(filter(None, (_no_excuse(finding, link) for link, _ in concerned)), "")
        findings.append(replace(finding, message=message, affected=contacts(consumers)))
    return replace(outcome, findings=findings, affected=teams)


def _readers(finding: Finding, link: StreamLink) -> list[Consumer] | None:
    """Returns the consumers that a finding affects, or None where it is about another schema."""
    name, element = link.new.schema_name(link.after), finding.element or ""
    is_own = finding.place is not None and finding.place.path == link.new.tree.path(name or "")
    paths: tuple[str, ...] | None = None
    if link.before.format is Format.JSON:
        paths = json_paths(element, link.before) if is_own and element != name else None
    elif root := shape_of(link.old, link.before):
        paths = paths_of(element, root)
    if paths is None and not is_own:
        return None
    return consumers_reading(link.old.contract, link.before, paths or ())


def _no_excuse(finding: Finding, link: StreamLink) -> str:
    if major_of(link.new) <= major_of(link.old):
        return ""
    if finding.rule in NUMBER_RULES:
        return "; a major version does not excuse a reused number, even if you publish on a new topic"
    return f"; a major version does not excuse this on {quoted(link.after.topic)}: publish on a new topic"
