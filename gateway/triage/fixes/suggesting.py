"""Finds the fixes that repair a stream's open letters, and tries each of them on those letters."""

from __future__ import annotations

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import combinations, islice

from gateway.cel.tokens import ExpressionError
from gateway.errors import UsageError
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.fixes.drafts import Draft, FieldFailures, drafts
from gateway.triage.fixes.files import MOST_FIXES
from gateway.triage.fixes.model import Fix
from gateway.triage.fixes.repairing import Effect, Repair, Repairer
from gateway.triage.letters import PLACED_CODES, Letter, Selection, State, declared_path
from gateway.triage.passing import passing_records
from gateway.triage.rows import Decoded, RowReader, values_at
from gateway.triage.sampling import Sample
from gateway.triage.scan import Progress, Scan
from gateway.triage.views import Viewer
from gateway.violations import Code, Violation

_FIRST_OF_A_RULE, _MOST_OF_A_RULE, _MOST_LETTERS, _MOST_BYTES = 100, 500, 3000, 32 * 1024**2
_SAMPLED_LETTERS, _SAMPLE_SECONDS, _PASSING_ROWS = 2000, 1.0, 500
_ROUNDS = 3
_INDEX = re.compile(r"\[(\d{1,9})\]")
_RIVALS = "Another repair of the same letters is as plausible."


@dataclass(frozen=True)
class Suggestion:
    """A suggestion is a fix that was tried, with its text and what it did."""

    id: str
    draft: Draft
    effect: Effect
    doubt: str | None
    """This says why it is switched off, and is None for one that is on."""


@dataclass
class Suggestions:
    fixes: list[Suggestion] = field(default_factory=list)
    """These are in the order in which they apply."""
    letters: int = 0
    """This counts the letters that they were tried on."""
    passing: int = 0
    """This counts those that today's contract passes as they are."""
    repaired: int = 0
    """This counts those that pass after the fixes that are on."""
    unrepaired: Counter[str] = field(default_factory=Counter)
    """This counts those that still break each rule after those fixes."""
    sampled: bool = False


def suggest(
    source: DeadLetters,
    selection: Selection,
    viewer: Viewer,
    progress: Progress | None = None,
    *,
    sample: bool = False,
) -> Suggestions:
    """Reads the selected letters twice, which are the open ones by default. Raises OutageError.

    With `sample` it reads only a sample of them, and takes a few seconds however many there are.
    """
    selection = replace(selection, state=selection.state or State.OPEN)
    if sample:
        letters, is_complete = _sample(source, selection)
        suggestions = _Search(source, viewer).run(letters, letters)
        return replace(suggestions, sampled=not is_complete)
    return _Search(source, viewer).run(source.read(selection, progress), source.read(selection, progress))


def _sample(source: DeadLetters, selection: Selection) -> tuple[list[Letter], bool]:
    scan, ledger = Scan(source.cluster, source.topic), source.ledger()
    with scan.sampling_reader() as reader:
        sample = Sample(reader, scan.spans(reader, selection.period), _SAMPLED_LETTERS)
        slices = sample.read(time.monotonic() + _SAMPLE_SECONDS)
        letters = (source.letter(record, ledger) for _, records in slices for record in records)
        chosen = list(islice(selection.pick(letters, source.decoder.key_text), _SAMPLED_LETTERS + 1))
    return chosen, sample.is_complete and len(chosen) <= _SAMPLED_LETTERS


@dataclass(eq=False)
class _Candidate:
    draft: Draft
    fix: Fix
    doubt: str | None


class _Search:
    def __init__(self, source: DeadLetters, viewer: Viewer) -> None:
        self._source, self._viewer = source, viewer
        self._repairer = Repairer(source.decoder, viewer)
        self._ids: Counter[str] = Counter()

    def run(self, to_learn_from: Iterable[Letter], to_try_on: Iterable[Letter]) -> Suggestions:
        repairs = [each for letter in _varied(to_learn_from) if (each := self._repairer.start(letter))]
        passing = cache(partial(self._passing_rows, repairs))
        candidates: list[_Candidate] = []
        weighed: set[tuple[str, str]] = set()
        # One error can hide another, as a missing field hides that its value is misspelt.
        for _ in range(_ROUNDS):
            found = []
            for failures, members in _troubles(repairs):
                if (failures.rule, failures.path) not in weighed:
                    weighed.add((failures.rule, failures.path))
                    found += self._contest(self._candidates(failures, passing), members)
            candidates += found
            on = [each.fix for each in sorted(found, key=_is_derived) if each.doubt is None]
            repairs = [after for each in repairs if (after := self._repairer.apply(each, on)) is not each]
        return self._tried(sorted(candidates, key=_is_derived)[:MOST_FIXES], to_try_on)

    def _candidates(
        self, failures: FieldFailures, passing: Callable[[], Sequence[Decoded]]
    ) -> list[_Candidate]:
        may_quote = not (self._viewer.masks and self._viewer.secrets.touches(failures.path))
        compiled = (self._compiled(each, failures) for each in drafts(failures, passing, may_quote=may_quote))
        return list(filter(None, compiled))

    def _passing_rows(self, repairs: Sequence[Repair]) -> list[Decoded]:
        moments, rows = (
            [each.decoded.record.timestamp or 0 for each in repairs],
            RowReader(self._source.decoder),
        )
        with suppress(UsageError):  # Without them, the guesses that they could confirm stay switched off.
            records = passing_records(self._source, min(moments), max(moments), _SAMPLE_SECONDS)
            return list(filter(None, map(rows, records[:: len(records) // _PASSING_ROWS + 1])))
        return []

    def _compiled(self, draft: Draft, failures: FieldFailures) -> _Candidate | None:
        vocabulary, removals = self._repairer.vocabulary, draft.removals
        if not vocabulary.knows(failures.path):
            return None
        try:
            when = vocabulary.condition(draft.when, removals)
            assignments = tuple(vocabulary.assignment(*each, removals) for each in draft.assignments.items())
        except ExpressionError:  # Such as a derivation that is meaning only.
            return None
        name = re.sub(r"[^\w.]+", "-", f"{failures.path}-{draft.name}").strip("-")[:90]
        return _Candidate(draft, Fix(name, when, assignments, removals, draft.rule), draft.doubt)

    def _contest(self, candidates: Sequence[_Candidate], repairs: Sequence[Repair]) -> list[_Candidate]:
        """Keeps those that are the plainest repair of some letter, and switches off the ones with a rival."""
        kept: set[_Candidate] = set()
        for repair in repairs:
            results = ((each, self._repairer.apply(repair, [each.fix])) for each in candidates)
            mending = [(each, result) for each, result in results if result is not repair]
            plainest = min(
                ((each.draft.doubt is not None, each.draft.rank) for each, _ in mending), default=None
            )
            winners = [
                (each, result)
                for each, result in mending
                if (each.draft.doubt is not None, each.draft.rank) == plainest
            ]
            kept.update(each for each, _ in winners)
            # In an array, two fixes can each mend another element.
            if (
                repair.errors_of(candidates[0].draft.rule if candidates else "") == 1
                and len({result.value for _, result in winners}) > 1
            ):
                for each, _ in winners:
                    each.doubt = _RIVALS
        for one, other in combinations(kept, 2):
            if one.draft.when == other.draft.when and one.draft.rank == other.draft.rank:
                one.doubt = other.doubt = _RIVALS
        return sorted((each for each in candidates if each in kept), key=lambda each: each.draft.rank)

    def _tried(self, candidates: Sequence[_Candidate], letters: Iterable[Letter]) -> Suggestions:
        repairer, found = self._repairer, Suggestions()
        fixes = {each: replace(each.fix, id=self._unique(each.fix.id)) for each in candidates}
        on = [fixes[each] for each in candidates if each.doubt is None]
        off = {
            fix: [each for each in fixes.values() if each is fix or each in on]
            for fix in fixes.values()
            if fix not in on
        }
        for letter in filter(lambda each: each.about, letters):
            found.letters += 1
            if any(each.code in PLACED_CODES for each in letter.causes):
                errors = letter.causes
            elif (start := repairer.start(letter := self._source.with_full_record(letter))) is None:
                errors = (
                    letter.causes
                    if letter.about and letter.about.stub
                    else repairer.errors(letter, letter.record.value)
                )
                found.passing += not errors
            else:
                repair = repairer.apply(start, on)
                repairer.count(repair, repair.steps)
                for fix, chain in off.items():
                    if any(each.rule == fix.rule for each in (*start.errors, *repair.errors)):
                        tried = repairer.apply(start, chain)
                        repairer.count(tried, [step for step in tried.steps if step.fix is fix])
                errors = list(repair.errors)
                found.passing += not start.errors
                found.repaired += bool(start.errors and not errors)
            found.unrepaired.update({each.rule for each in errors})
        effects = ((each, repairer.effect_of(fixes[each])) for each in candidates)
        found.fixes = [
            Suggestion(effect.fix.id, each.draft, effect, each.doubt)
            for each, effect in effects
            if effect.changed
        ]
        return found

    def _unique(self, name: str) -> str:
        self._ids[name] += 1
        return name if self._ids[name] == 1 else f"{name}-{self._ids[name]}"


def _is_derived(candidate: _Candidate) -> bool:
    """Tells whether a fix is a derivation, which must come after the fixes of its inputs."""
    return candidate.draft.name == "derived"


def _troubles(repairs: Sequence[Repair]) -> Iterable[tuple[FieldFailures, list[Repair]]]:
    field_failures: dict[tuple[str, str], tuple[FieldFailures, list[Repair]]] = {}
    for repair in repairs:
        for violation in _one_for_each_field(repair.errors):
            key = violation.rule, declared_path(violation.field) or ""
            failures, members = field_failures.setdefault(key, (FieldFailures(*key, violation.code), []))
            failures.values.append(_offending(repair.decoded, violation))
            if not members or members[-1] is not repair:
                failures.rows.append(repair.decoded)
                members.append(repair)
    return field_failures.values()


def _varied(letters: Iterable[Letter]) -> list[Letter]:
    """Keeps the first letters of each rule, and then those that say something new, such as another value."""
    kept: list[Letter] = []
    messages: dict[str, set[str]] = defaultdict(set)
    counts: Counter[str] = Counter()
    size = 0
    for letter in letters:
        wanted = [
            each
            for each in letter.causes
            if counts[each.rule] < _FIRST_OF_A_RULE
            or (counts[each.rule] < _MOST_OF_A_RULE and each.message not in messages[each.rule])
        ]
        if wanted:
            kept.append(letter)
            size += len(letter.record.value or b"")
            counts.update({each.rule for each in wanted})
            for each in wanted:
                messages[each.rule].add(each.message)
        if len(kept) >= _MOST_LETTERS or size > _MOST_BYTES:
            break
    return kept


def _one_for_each_field(errors: Sequence[Violation]) -> Iterable[Violation]:
    """Keeps one violation a field, and the contract's before the schema's, since it says more."""
    by_field: dict[str, Violation] = {}
    for each in sorted(errors, key=lambda each: each.code is Code.SCHEMA):
        if declared_path(each.field):
            by_field.setdefault(each.field or "", each)
    return by_field.values()


def _offending(decoded: Decoded, violation: Violation) -> object:
    """Follows a violation's path, with its indexes, to the value."""
    value: object = decoded.values
    for number, part in enumerate(_INDEX.split(violation.field or "")):
        if number % 2:
            value = value[int(part)] if isinstance(value, list) and int(part) < len(value) else None
        elif part:
            value = next(iter(values_at(value, part.removeprefix("."))), None)
    return value
