"""Applies fixes to letters, and keeps count of what each one did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gateway.cel.runtime import Duration, EvaluationError, Timestamp
from gateway.errors import OutageError
from gateway.formats.json.writing import to_json
from gateway.formats.scalars import UnfitError, format_seconds
from gateway.formats.schemas import survives_json
from gateway.formats.source import Format
from gateway.formats.times import format_timestamp
from gateway.headers import FIXED
from gateway.triage.decoding import Decoder
from gateway.triage.fixes.model import Fix, Vocabulary
from gateway.triage.letters import Letter
from gateway.triage.rows import Decoded, RowReader, same, values_at
from gateway.triage.views import Viewer, readable
from gateway.values.quoting import HIDDEN, quote
from gateway.violations import Severity, Violation

_EXAMPLES = 3


class Step(NamedTuple):
    """A step is one fix that changed a row."""

    fix: Fix
    before: Decoded
    after: Decoded


@dataclass(frozen=True)
class Repair:
    """A repair holds a letter's row after some fixes, and its errors under today's contract."""

    letter: Letter
    decoded: Decoded
    value: bytes | None
    errors: Sequence[Violation]
    steps: tuple[Step, ...] = ()

    def errors_of(self, rule: str) -> int:
        return sum(each.rule == rule for each in self.errors)

    def fixed_letter(self) -> Letter:
        """Gives the letter with the new value, and with the fixes' ids after those of earlier replays."""
        about = self.letter.about
        assert about is not None
        earlier = (dict(about.own_headers).get(FIXED) or b"").split(b",")
        ids = dict.fromkeys(filter(None, (*earlier, *(step.fix.id.encode() for step in self.steps))))
        headers = (*(each for each in about.own_headers if each[0] != FIXED), (FIXED, b",".join(ids)))
        record = self.letter.record._replace(value=self.value)
        return self.letter._replace(record=record, about=replace(about, own_headers=headers))

    @property
    def is_inexact(self) -> bool:
        """Tells whether the record had something that decoding loses, such as a Protobuf extension."""
        writer, data, start = self.decoded.payload
        return writer.codec.format is not Format.JSON and not survives_json(writer.codec, data[start:])


class Change(NamedTuple):
    """A change is one field of one letter before and after a fix, as text that may be shown."""

    position: str
    path: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.position}  {self.path}: {self.before} -> {self.after}"


@dataclass
class Effect:
    """An effect is what one fix did to the letters."""

    fix: Fix
    changed: int = 0
    repaired: int = 0
    """This counts the changed letters that then pass."""
    failed: int = 0
    """This counts the letters for which it could not be evaluated, or its result not be written."""
    problem: str | None = None
    """This is the first of those failures."""
    examples: list[Change] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        counts = {"changed": self.changed, "repaired": self.repaired, "failed": self.failed}
        examples = [each._asdict() for each in self.examples]
        return {"fix": self.fix.id, **counts, "problem": self.problem, "examples": examples}


class Repairer:
    """Tries fixes on one stream's letters. It is for one thread."""

    def __init__(self, decoder: Decoder, viewer: Viewer) -> None:
        self._decoder, self._viewer = decoder, viewer
        self._rows, self._validator = RowReader(decoder), decoder.validator()
        self.vocabulary = Vocabulary(decoder)
        self._effects: dict[Fix, Effect] = {}

    def effect_of(self, fix: Fix) -> Effect:
        return self._effects.get(fix) or self._effects.setdefault(fix, Effect(fix))

    def start(self, letter: Letter) -> Repair | None:
        """Gives the letter with no fix applied, or None where it has no row. Raises OutageError."""
        assert letter.about is not None
        record = letter.record._replace(
            headers=list(letter.about.own_headers), timestamp=letter.about.timestamp
        )
        decoded = None if letter.about.stub else self._rows(record)
        if self._decoder.outage:
            raise OutageError(self._decoder.outage)
        if decoded is None or not isinstance(decoded.row, dict):
            return None
        return Repair(letter, decoded, record.value, self.errors(letter, record.value))

    def errors(self, letter: Letter, value: bytes | None) -> list[Violation]:
        """Judges a value as the gateway would if the letter were replayed with it."""
        assert letter.about is not None
        record, headers = letter.record, letter.about.replay_headers()
        found = self._validator.check(value, record.key, headers, record.timestamp)
        return [each for each in found if each.severity is Severity.ERROR]

    def apply(self, repair: Repair, fixes: Sequence[Fix]) -> Repair:
        """Applies each fix to the row as those before it left it. One that fails changes nothing."""
        for fix in fixes:
            if fix.rule is not None and not repair.errors_of(fix.rule):
                continue
            try:
                repair = self._with(fix, repair)
            except (EvaluationError, UnfitError) as error:
                effect = self.effect_of(fix)
                effect.failed += 1
                effect.problem = effect.problem or f"{repair.letter.position}  {error}"
        return repair

    def count(self, repair: Repair, steps: Sequence[Step]) -> None:
        for step in steps:
            effect = self.effect_of(step.fix)
            effect.changed += 1
            effect.repaired += not repair.errors
            # A few tries are enough to find examples that differ, where there are any.
            if len(effect.examples) < _EXAMPLES and effect.changed < 20 * _EXAMPLES:
                seen = {each[1:] for each in effect.examples}
                effect.examples += [
                    each for each in self._changes(repair.letter, step) if each[1:] not in seen
                ]

    def _with(self, fix: Fix, repair: Repair) -> Repair:
        before = repair.decoded
        if not fix.is_for(before) or same((after := fix.applied(before)).row, before.row):
            return repair
        value = after.encoded().value
        steps = (*repair.steps, Step(fix, before, after))
        changed = Repair(repair.letter, after, value, self.errors(repair.letter, value), steps)
        return (
            changed
            if fix.rule is None or changed.errors_of(fix.rule) < repair.errors_of(fix.rule)
            else repair
        )

    def _changes(self, letter: Letter, step: Step) -> list[Change]:
        changes = []
        for path in step.fix.paths:
            pairs = zip(values_at(step.before.values, path), values_at(step.after.values, path), strict=False)
            if pair := next((each for each in pairs if not same(*each)), None):
                hide = self._viewer.masks and self._may_be_secret(step.fix, path, letter, pair)
                before, after = (HIDDEN if hide and each is not None else _shown(each) for each in pair)
                changes.append(Change(letter.position, path, before, after))
        return changes

    def _may_be_secret(self, fix: Fix, path: str, letter: Letter, values: Sequence[Any]) -> bool:
        """Tells whether a change may show a secret, through a value made of others or an unlisted field."""
        secrets, paths = self._viewer.secrets, {path}
        for each in fix.assignments:
            if each.value.reads_more:
                return True
            parent = each.path.rpartition(".")[0]
            paths |= {
                f"{parent}.{read}" if read.partition(".")[0] in each.siblings else read
                for read in each.value.reads
            }
        return any(secrets.touches(each) or not self.vocabulary.knows(each) for each in paths) or any(
            self._viewer.hides(letter, _shown(each)) for each in values
        )


def _shown(value: Any) -> str:
    if isinstance(value, Timestamp | Duration):
        return format_timestamp(value) if isinstance(value, Timestamp) else format_seconds(value)
    return quote(value) if isinstance(value, str) else readable(to_json(value), 80)
