"""The rules on what consumers are owed before a version ships or goes: a number, notice and time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gateway.breaking.contract.changes import Change, affected_by, largest, shown
from gateway.breaking.contract.notice_state import NoticeState
from gateway.breaking.contract.notices import Notice, earliest_sunset, entry_text, notices_name
from gateway.breaking.contract.pairing import VersionStep, major_of
from gateway.breaking.contract.pairs import ContractPart
from gateway.breaking.contract.policy import deprecation_window
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.rules.base import MAJOR, contract_rule
from gateway.breaking.contract.versions import next_version, rise
from gateway.breaking.rules import Breach, Level
from gateway.contract.loading import shared_topics
from gateway.contract.model import Consumer, Contract, Mode, Stream
from gateway.violations import Severity

_REASONS_GIVEN = 3


@dataclass(frozen=True)
class Release(ContractPart):
    """A version that succeeds another, with the changes between them."""

    step: VersionStep
    changes: Sequence[Change]
    notices: NoticeState

    @cached_property
    def affected(self) -> list[Consumer]:
        return affected_by(self.changes, self.step.old.contract)

    @property
    def waiting(self) -> list[Consumer]:
        """Returns the affected consumers that have not approved."""
        return [each for each in self.affected if each.team.casefold() not in self.notices.approved_by]

    @property
    def is_major(self) -> bool:
        """Tells whether it has a major change, and the version to match."""
        return largest(self.changes) is rise(self.step.old.contract, self.step.new.contract) is MAJOR

    @property
    def cuts_support_short(self) -> bool:
        """Tells whether it replaces a version before its end of support, which every reader is promised."""
        end = self.step.old.contract.end_of_support
        approved = self.affected and not self.waiting
        return bool(self.step.in_place and not approved and end and end > self.notices.now)


@dataclass(frozen=True)
class Family(ContractPart):
    """The major versions of one contract, in the baseline and now."""

    olds: Sequence[ContractRevision]
    news: Sequence[ContractRevision]
    notices: NoticeState


@dataclass(frozen=True)
class Deletion(ContractPart):
    old: ContractRevision
    successors: Sequence[ContractRevision]
    notices: NoticeState


@dataclass(frozen=True)
class Versions(ContractPart):
    """The versions of one contract that one tree holds."""

    revisions: Sequence[ContractRevision]


@dataclass(frozen=True)
class TopicClaim(ContractPart):
    """A stream on a topic that is new to its contract, and that another contract goes on serving."""

    new: ContractRevision
    stream: Stream
    owner: ContractRevision


@contract_rule(Release, "`version` rises as far as the largest change, and never falls.")
def version_rises(release: Release) -> Iterator[Breach]:
    old, new = release.step.old.contract, release.step.new.contract
    allowed, needed = rise(old, new), largest(release.changes)
    place = new.place_of("version" if new.version else "id")
    if allowed is None:
        message = f"the version fell from {old.version or old.id} to {new.version or new.id}"
        yield Breach(place, message, fix="a version only ever rises")
    elif needed > allowed:
        state = f"the version is {'still' if old.version == new.version else 'only'} {new.version}"
        message = (
            f"this is a {needed} change, and {state if new.version else 'the major version is the same'}"
        )
        fix = _how_to_raise(release.step, needed, release.affected)
        yield Breach(place, message, fix=fix, affected=release.affected)


@contract_rule(Release, "A major version that affects consumers has an entry in the notices file.")
def notice_given(release: Release) -> Iterator[Breach]:
    step, affected = release.step, release.affected
    if not release.is_major or release.cuts_support_short:
        return
    if affected and major_of(step.new) not in release.notices.given:
        message = f"{step.new.label} affects {', '.join(_teams(affected))}, and no notice announces it"
        fix = _entry_to_add(release, with_sunset=bool(release.waiting) or not step.in_place)
        yield Breach(step.new.contract.place_of("version"), message, fix=fix, affected=affected)


@contract_rule(Family, "A new notice is not backdated, and its sunset leaves the deprecation window.")
def notice_dates(family: Family) -> Iterator[Breach]:
    """Checks a notice's dates when it is merged, which can be long before its change."""
    notices = family.notices
    for major, notice in notices.given.items():
        held = notices.held.get(major)
        old = max((each for each in family.olds if major_of(each) < major), key=major_of, default=None)
        if old is None or (held and (held.announced, held.sunset) == (notice.announced, notice.sunset)):
            continue
        for message, fix in _wrong_dates(notices, notice, held, old):
            yield Breach(notice.place, message, fix=fix, affected=old.contract.consumers)


@notice_dates.also(Release)
def _sunset_named(release: Release) -> Iterator[Breach]:
    step, notice = release.step, release.notices.given.get(major_of(release.step.new))
    if release.is_major and release.waiting and not step.in_place and notice and notice.sunset is None:
        message = f"the notice of {notice.version} does not say how long {step.old.label} stays"
        sunset = earliest_sunset(notice.announced, deprecation_window(step.old.contract))
        yield Breach(notice.place, message, fix=f"add to it:\nsunset: {sunset}", affected=release.waiting)


@contract_rule(
    Release,
    "The old meaning stays on its topic until the sunset and the end of support, "
    "unless the affected approve.",
)
def sunset_passed(release: Release) -> Iterator[Breach]:
    step = release.step
    if not (release.is_major and step.in_place):
        return
    if release.cuts_support_short:
        message, fix = _before_end_of_support(release)
    elif release.notices.sunset_has_passed(major_of(step.new), step.old):
        return
    elif release.waiting:
        message, fix = _before_sunset(release)
    elif _owes_unlisted_readers(step.old.contract) and not step.old.contract.end_of_support:
        message, fix = _inside_window(release)
    else:
        return
    yield Breach(step.new.contract.place_of("version"), message, fix=fix, affected=release.waiting)


@contract_rule(Deletion, "A contract is deleted only after its end of support or its successor's sunset.")
def no_delete(deletion: Deletion) -> Iterator[Breach]:
    old, notices = deletion.old, deletion.notices
    majors = sorted({major_of(each) for each in deletion.successors if major_of(each) > major_of(old)})
    end, told = old.contract.end_of_support, old.contract.consumers
    if (end and end <= notices.now) or any(notices.sunset_has_passed(major, old) for major in majors):
        yield Breach(None, f"the contract {old.label} was retired", severity=Severity.INFO, affected=told)
        return
    days = [day for major in majors if (day := notices.sunset(major, old))] + ([end.date()] if end else [])
    if days:
        message, fix = f"before {min(days)}", f"keep it until {min(days)}"
    else:
        message = "without an end of support or a successor's sunset"
        fix = "keep it, and first merge an endOfSupport, or the next major version with its notice"
    message = f"the contract {old.label} ({old.name}) was deleted {message}"
    yield Breach(None, message, fix=fix, affected=told)


@contract_rule(Versions, "Two versions share no topic, and a new contract takes none from another.")
def side_by_side(versions: Versions) -> Iterator[Breach]:
    # Copies of one major version, as for several clusters, do not run in one gateway.
    contracts = {major_of(revision): revision.contract for revision in versions.revisions}
    for finding in shared_topics(list(contracts.values())) if len(contracts) > 1 else ():
        yield Breach(finding.place, f"both versions must run side by side, and {finding.message}")


@side_by_side.also(TopicClaim)
def _topic_not_taken(claim: TopicClaim) -> Iterator[Breach]:
    """Finds a contract that takes a topic from another.

    Under another id, a contract could give a topic new terms that are compared with nothing.
    """
    stream, owner = claim.stream, claim.owner
    if stream.mode is not Mode.OBSERVE:
        yield Breach(
            stream.place_of("topic"),
            f"the topic {stream.topic} already has the contract {owner.label} ({owner.name})",
            fix=f"change {owner.label} instead, or give {claim.new.label} a topic of its own",
            affected=owner.contract.consumers,
            element=stream.topic,
        )


def _how_to_raise(step: VersionStep, needed: Level, affected: Sequence[Consumer]) -> str:
    old, new = step.old.contract, step.new.contract
    version, must_wait = next_version(old, needed), old.end_of_support or _owes_unlisted_readers(old)
    if not new.version:
        version = f"{new.family}_v{major_of(step.old) + 1}"
    elif not affected and not (needed is MAJOR and must_wait):
        return f"set version: {version}"
    return f"add a new field instead, or publish {version} on a new topic, beside this one"


def _owes_unlisted_readers(contract: Contract) -> bool:
    """Tells whether a deprecation window is owed to readers unknown, since the contract lists no consumer."""
    return bool(deprecation_window(contract)) and not contract.consumers


def _before_end_of_support(release: Release) -> tuple[str, str]:
    old, new, teams = release.step.old, release.step.new, ",".join(_teams(release.waiting))
    message = f"{new.label} replaces {old.label}, whose endOfSupport is {shown(old.contract.end_of_support)}"
    fix = f"keep {old.label} until then, and publish {new.label} beside it on a new topic"
    return message, fix + (f", or pass --approved-by {teams} once they agree" if teams else "")


def _inside_window(release: Release) -> tuple[str, str]:
    old, new = release.step.old, release.step.new
    message = f"{old.label} promises a deprecationWindow of {shown(deprecation_window(old.contract))}"
    if sunset := release.notices.sunset(major_of(new), old):
        fix = f"wait until the sunset on {sunset}, or publish {new.label} beside it on a new topic"
    else:
        entry = _entry_to_add(release, with_sunset=True)
        fix = f"publish {new.label} beside it on a new topic, or first merge a notice; {entry}"
    return f"{message}, which has not passed", fix


def _before_sunset(release: Release) -> tuple[str, str]:
    old, new = release.step.old, release.step.new
    sunset = release.notices.sunset(major_of(new), old)
    until = f"until the sunset on {sunset}" if sunset else "until the sunset of a notice that is merged first"
    approval = f"or pass --approved-by {','.join(_teams(release.waiting))} once they agree"
    topics = ", ".join(sorted(old.topics))
    if old.topics.isdisjoint(new.topics):
        return (
            f"{new.label} replaces {old.label}, which must keep serving {topics} {until}",
            f"keep {old.label} as it is, and put the new version in a file beside it, {approval}",
        )
    return (
        f"{new.label} is on the same topic, and the old meaning must stay on {topics} {until}; "
        "use a new field or a new topic",
        f"add a new field beside the old one, or publish {new.label} on a new topic, {approval}",
    )


def _wrong_dates(
    notices: NoticeState, notice: Notice, held: Notice | None, old: ContractRevision
) -> Iterator[tuple[str, str]]:
    committed, window = notices.baseline.committed_at, deprecation_window(old.contract)
    if committed and notice.announced < committed.date() and not _only_postpones(notice, held):
        message = f"the notice of {notice.version} is dated {notice.announced}, before the baseline's commit"
        today = max(notices.now.date(), committed.date())
        yield (
            f"{message} of {committed.date()}",
            f"write announced: {today}, and count its sunset from then",
        )
    if notice.sunset and notice.sunset < (earliest := earliest_sunset(notice.announced, window)):
        message = f"the sunset of {notice.sunset} leaves less than the deprecation window of {shown(window)}"
        yield message, f"write sunset: {earliest}, or a later day"


def _only_postpones(notice: Notice, held: Notice | None) -> bool:
    if held is None or held.sunset is None or notice.sunset is None:
        return False
    return held.announced == notice.announced and notice.sunset >= held.sunset


def _entry_to_add(release: Release, *, with_sunset: bool) -> str:
    """Words a notice for the old version's file, which CODEOWNERS already gives to the consumers."""
    step, notices, reason = release.step, release.notices, _reason(release.changes)
    name = step.new.name if notices.baseline.file else step.old.name
    path, today = notices.tree.path(notices_name(name)), notices.now.date()
    sunset = earliest_sunset(today, deprecation_window(step.old.contract)) if with_sunset else None
    columns = [notice.place.column for notice in notices.given.values() if notice.place.path == path]
    version = step.new.contract.version or f"{major_of(step.new)}.0.0"
    entry = entry_text(version, today, sunset, reason, max(columns[0] - 3, 0) if columns else 0)
    return f"add to {path.as_posix()}:\n{entry}"


def _reason(changes: Sequence[Change]) -> str:
    messages = [change.breach.message.partition(", which")[0] for change in changes if change.level is MAJOR]
    more = f"; and {len(messages) - _REASONS_GIVEN} more" if len(messages) > _REASONS_GIVEN else ""
    return "; ".join(messages[:_REASONS_GIVEN]) + more


def _teams(consumers: Sequence[Consumer]) -> list[str]:
    return list(dict.fromkeys(each.team for each in consumers))
