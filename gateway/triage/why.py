"""Explains dead letters: what sets those of each rule apart from the records that passed at the same time."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.kafka.reading import Record, TopicReader
from gateway.triage.contrast import LEAST_PASSING, Contrast, Observation, contrasts, has, of_the_same_time
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.features import FIELD, HEADER, PARTITION, SCHEMA, Feature, field_features, header_features
from gateway.triage.ledger import Ledger
from gateway.triage.letters import Letter, Selection, declared_path, rfc3339
from gateway.triage.passing import nearest, passing_around, passing_records
from gateway.triage.rows import RowReader, values_at
from gateway.triage.sampling import WHOLE, Sample, Spans, size_of
from gateway.triage.scan import Scan
from gateway.triage.views import Viewer
from gateway.validation import fields_read
from gateway.values.quoting import HIDDEN, quote
from gateway.violations import Code, Violation

MOST_RULES = 10
_ENOUGH_LETTERS, _KEPT_LETTERS, _MOST_BYTES = 8000, 1000, 48 * 1024**2
_ENOUGH_PASSING = 1000
_LETTERS_SECONDS, _PASSING_SECONDS, _SINCE_SECONDS = 2.0, 1.2, 1.5
_EXAMPLES, _SINCE_SLICES, _MOMENTS = 20, 16, 12
_OF_THE_SCHEMA = (Code.FRAMING, Code.UNKNOWN_SCHEMA, Code.WRONG_SUBJECT)


@dataclass(frozen=True)
class Finding:
    """A finding is a value that the letters of a rule have far more often than passing records do."""

    rule: str
    dimension: str
    """This is `header:NAME`, `field:PATH`, `schema` or `partition`."""
    value: Any
    """This is masked already, and is None where the records lack it."""
    share_of_failing: float
    share_of_passing: float
    since: int
    """This is the Kafka timestamp of the first failing record that was seen with it."""

    @property
    def strength(self) -> float:
        return self.share_of_failing - self.share_of_passing

    def as_json(self) -> dict[str, Any]:
        shares = {name: round(getattr(self, name), 4) for name in ("share_of_failing", "share_of_passing")}
        what = {"rule": self.rule, "dimension": self.dimension, "value": self.value}
        return {**what, **shares, "since": rfc3339(self.since)}

    def __str__(self) -> str:
        kind, _, name = self.dimension.partition(":")
        subject = f"the header {name}" if kind == "header" else name or kind
        having = f"lack {subject}" if self.value is None else f"have {subject} = {quote(self.value)}"
        if kind in (SCHEMA, PARTITION) and self.value is not None:
            having = (
                f"were written with {self.value}" if kind == SCHEMA else f"came from partition {self.value}"
            )
        having = having.replace(quote(HIDDEN), HIDDEN)
        return (
            f"{_percent(self.share_of_failing)} of these {having}, against {_percent(self.share_of_passing)} "
            f"of passing records, since {rfc3339(self.since, 'seconds')}"
        )


@dataclass(frozen=True)
class Explanation:
    """An explanation holds what was found for one rule."""

    rule: str
    letters: int
    """This counts the letters that break it, and is an estimate where they were sampled."""
    failing: int
    passing: int
    """These count how many of each were compared."""
    findings: list[Finding]
    """These come with the strongest first."""

    @property
    def verdict(self) -> str | None:
        """Says why there is no finding, where there is none."""
        if self.findings:
            return None
        if self.passing < LEAST_PASSING:
            return "No cause found: there are too few passing records to compare with."
        return "No cause found: no header, field, schema version or partition sets these apart."


@dataclass
class Why:
    explanations: list[Explanation] = field(default_factory=list)
    """These are of the rules with the most letters, in that order."""
    other_rules: int = 0
    sampled: bool = False
    notes: list[str] = field(default_factory=list)
    """This is what kept the answer from being whole."""

    @property
    def findings(self) -> list[Finding]:
        """Gives the findings of all rules, the strongest first."""
        found = (finding for each in self.explanations for finding in each.findings)
        return sorted(found, key=lambda finding: -finding.strength)


def why(source: DeadLetters, selection: Selection, viewer: Viewer) -> Why:
    """Samples the selected letters and the passing records. Takes a few seconds, however many there are."""
    scan = Scan(source.cluster, source.topic)
    with scan.sampling_reader() as reader:
        return _Analysis(source, selection, viewer, reader).run(scan.spans(reader, selection.period))


class _Sampled(NamedTuple):
    letter: Letter
    slice: int

    @property
    def time(self) -> int:
        assert self.letter.about
        return self.letter.about.timestamp or self.letter.record.timestamp or 0


@dataclass
class _Rule:
    """Keeps the sampled letters of one rule."""

    name: str
    first: _Sampled
    count: int = 0
    kept: list[_Sampled] = field(default_factory=list)

    def add(self, sampled: _Sampled, random: Random) -> None:
        self.count += 1
        self.first = min(self.first, sampled, key=lambda each: each.time)
        if len(self.kept) < _KEPT_LETTERS:
            self.kept.append(sampled)
        elif (place := random.randrange(self.count)) < _KEPT_LETTERS:
            self.kept[place] = sampled

    def violations(self, letter: Letter) -> list[Violation]:
        return [each for each in letter.causes if each.rule == self.name]


class _Analysis:
    def __init__(
        self, source: DeadLetters, selection: Selection, viewer: Viewer, reader: TopicReader
    ) -> None:
        self._source, self._selection, self._viewer, self._reader = source, selection, viewer, reader
        self._rows = RowReader(source.decoder)
        self._label = lru_cache(maxsize=256)(source.decoder.label)
        self._ledger = source.ledger() if selection.state else Ledger()
        self._features: dict[tuple[Feature, type], Feature] = {}
        """This holds each feature once, since most records repeat most of them."""
        self._passing: list[Record] = []
        self._observed: dict[tuple[int, int], tuple[Observation, str | None, bool]] = {}
        self._passing_deadline, self._since_seconds = 0.0, _SINCE_SECONDS
        self._result = Why()

    def run(self, spans: Spans) -> Why:
        sample, result = Sample(self._reader, spans, WHOLE), self._result
        rules = sorted(self._letters_by_rule(sample), key=lambda rule: (-rule.count, rule.name))
        result.sampled, result.other_rules = not sample.is_complete, max(0, len(rules) - MOST_RULES)
        scale = 1 if self._selection.limit else sample.slices / len(sample.taken)
        self._passing_deadline = time.monotonic() + 2 * _PASSING_SECONDS
        for rule in rules[:MOST_RULES]:
            failing, controls = [self._observe_letter(each) for each in rule.kept], self._controls(rule)
            passing = of_the_same_time(failing, controls)
            has_enough = len(passing) >= LEAST_PASSING
            neighbours = cache(partial(self._neighbours, rule, controls))
            found = contrasts(failing, passing, neighbours, self._allowed(rule)) if has_enough else []
            findings = [self._finding(rule, each, failing, sample) for each in found]
            counts = round(rule.count * scale), len(failing), len(passing)
            result.explanations.append(Explanation(rule.name, *counts, findings))
        return result

    def _letters_by_rule(self, sample: Sample) -> list[_Rule]:
        rules: dict[str, _Rule] = {}
        random, letters, size = Random(0), 0, 0
        for sampled, ends_a_slice in self._letters(sample, time.monotonic() + _LETTERS_SECONDS):
            letters, size = letters + 1, size + len(sampled.letter.record.value or b"")
            for name in {each.rule for each in sampled.letter.causes if self._selection.names(each)}:
                (rules.get(name) or rules.setdefault(name, _Rule(name, sampled))).add(sampled, random)
            if letters == self._selection.limit or (
                ends_a_slice and (letters >= _ENOUGH_LETTERS or size > _MOST_BYTES)
            ):
                break
        return list(rules.values())

    def _letters(
        self, sample: Sample, deadline: float, slices: int | None = None
    ) -> Iterator[tuple[_Sampled, bool]]:
        """Yields each selected letter, and whether it is the last of its slice."""
        source, unlimited = self._source, replace(self._selection, limit=None)
        for number, records in islice(sample.read(deadline), slices):
            letters = (source.letter(record, self._ledger) for record in records)
            chosen = [each for each in unlimited.pick(letters, source.decoder.key_text) if each.about]
            yield from ((_Sampled(each, number), each is chosen[-1]) for each in chosen)

    def _controls(self, rule: _Rule) -> list[Observation]:
        """Gives passing records of the same time, of the same type of event, and with a row if these have."""
        first, last = rule.first.time, max(each.time for each in rule.kept)
        at_hand = sum(first <= (record.timestamp or 0) <= last for record in self._passing)
        covers = self._passing and min(r.timestamp or 0 for r in self._passing) <= first + (last - first) // 8
        covers = covers and max(r.timestamp or 0 for r in self._passing) >= last - (last - first) // 8
        if not (covers and at_hand >= _ENOUGH_PASSING) and time.monotonic() < self._passing_deadline:
            try:
                self._passing, self._observed = (
                    passing_records(self._source, first, last, _PASSING_SECONDS),
                    {},
                )
            except UsageError as error:
                self._passing_deadline = 0.0
                self._result.notes.append(f"Passing records cannot be read: {error}")
        return self._of_the_same_kind(rule, nearest(self._passing, first, last))

    def _neighbours(self, rule: _Rule, controls: list[Observation]) -> list[Observation]:
        """Adds the records that passed amid the letters, since an even sample can miss a short burst."""
        # This has no deadline: on a busy machine, skipping it would report values that only tell the time.
        times = sorted(each.time for each in rule.kept)
        moments = (times[(2 * n + 1) * len(times) // (2 * _MOMENTS)] for n in range(_MOMENTS))
        found = {each[:2]: each for each in passing_around(self._source, moments)}
        return list({*controls, *self._of_the_same_kind(rule, found.values())})

    def _of_the_same_kind(self, rule: _Rule, records: Iterable[Record]) -> list[Observation]:
        kinds = {self._observe(each.letter.record, 0, 0)[1:] for each in rule.kept[: _EXAMPLES * 5]}
        controls = []
        for record in records:
            if (position := record[:2]) not in self._observed:
                self._observed[position] = self._observe(record, record.partition, record.timestamp or 0)
            observation, event_type, has_row = self._observed[position]
            if (event_type, has_row) in kinds or (None, False) in kinds:
                controls.append(observation)
        return controls

    def _observe_letter(self, sampled: _Sampled) -> Observation:
        assert sampled.letter.about
        return self._observe(sampled.letter.record, sampled.letter.about.partition, sampled.time)[0]

    def _observe(self, record: Record, partition: int, moment: int) -> tuple[Observation, str | None, bool]:
        """Gives a record's features, its type of event, and whether it has a row."""
        decoder, decoded = self._source.decoder, self._rows(record)
        schema_id = decoder.schema_id(record)
        features = [
            Feature(PARTITION, partition),
            *header_features(record.headers, decoder.resolver.framing.headers),
        ]
        if decoded:
            features += field_features(decoded)
            features += [Feature(SCHEMA, label)] if (label := decoded.payload.writer.label) else []
        elif schema_id is not None:
            features.append(Feature(SCHEMA, self._label(schema_id)))
        shared = frozenset(self._features.setdefault((each, type(each.value)), each) for each in features)
        observation = Observation(moment, shared, decoded is not None, hash((record.key, record.value)))
        return (
            observation,
            decoded.stream.event_type if decoded else None,
            bool(decoded and decoded.row is not None),
        )

    def _allowed(self, rule: _Rule) -> Callable[[Feature], bool]:
        """Gives a test for the features that say more than the rule itself does."""
        violations = {each for sampled in rule.kept for each in rule.violations(sampled.letter)}
        stream = self._source.stream
        subjects = _subjects(stream, rule.name) | {declared_path(each.field) or "" for each in violations} - {
            ""
        }
        ids = {key.fields[0] for each in stream.objects for key in each.enforced_keys if len(key.fields) == 1}
        of_the_schema = all(each.code in _OF_THE_SCHEMA for each in violations)

        def is_allowed(feature: Feature) -> bool:
            if feature.dimension in (SCHEMA, PARTITION):
                return not (feature.dimension == SCHEMA and of_the_schema)
            path = feature.dimension.removeprefix(FIELD)
            if feature.dimension.startswith(FIELD) and (
                path in ids or any(_overlap(path, each) for each in subjects)
            ):
                return False
            return not self._copies(feature, rule, subjects)

        return is_allowed

    def _copies(self, feature: Feature, rule: _Rule, subjects: set[str]) -> bool:
        """Tells whether a header or another field is only a copy of the offending field."""
        records = [*(each.letter.record for each in rule.kept[:_EXAMPLES]), *self._passing[:_EXAMPLES]]
        agreeing: Counter[str] = Counter()
        for record in records:
            features, decoded = self._observe(record, 0, 0)[0].features, self._rows(record)
            own = {str(each.value) for each in features if each.dimension == feature.dimension}
            for path in subjects if decoded and own else ():
                agreeing[path] += not own.isdisjoint(map(str, values_at(decoded and decoded.values, path)))
        return max(agreeing.values(), default=0) >= 0.9 * len(records)

    def _finding(
        self, rule: _Rule, contrast: Contrast, failing: Sequence[Observation], sample: Sample
    ) -> Finding:
        having = [each for each, seen in zip(rule.kept, failing, strict=True) if has(seen, contrast.feature)]
        having += [rule.first] * has(self._observe_letter(rule.first), contrast.feature)
        shown = self._masked(contrast.feature, [each.letter for each in having[:_EXAMPLES]])
        shares = contrast.failing / contrast.of_failing, contrast.passing / contrast.of_passing
        first = min(having, key=lambda each: each.time)
        return Finding(rule.name, *shown, *shares, self._since(rule, contrast.feature, first, sample))

    def _since(self, rule: _Rule, feature: Feature, first: _Sampled, sample: Sample) -> int:
        """Looks ever closer at the letters before the first that the sample has."""
        began = time.monotonic()
        deadline = began + self._since_seconds
        while size_of(gap := sample.gap_before(first.slice)) and time.monotonic() < deadline:
            sample = Sample(self._reader, gap, _KEPT_LETTERS * 4)
            letters = [
                each
                for each, _ in self._letters(sample, deadline, _SINCE_SLICES)
                if rule.violations(each.letter)
            ]
            ordered = sorted((each for each in letters if each.time < first.time), key=lambda each: each.time)
            found = (
                each for each in islice(ordered, _KEPT_LETTERS) if has(self._observe_letter(each), feature)
            )
            first = next(found, first._replace(slice=sample.slices))
        self._since_seconds -= time.monotonic() - began
        return first.time

    def _masked(self, feature: Feature, examples: Sequence[Letter]) -> Feature:
        """Shows a feature only if `dlq show` would, in each of some letters that have it."""
        dimension = feature.dimension
        if not self._viewer.masks or dimension in (SCHEMA, PARTITION):
            return feature
        if feature.value is None:
            return feature if dimension.startswith(HEADER) else Feature(self._listed_part(dimension), None)
        for view in map(self._viewer, examples):
            visible = set(header_features(view.headers, frozenset()))
            if (whole := self._rows(view.letter.record)) and view.content.root:
                masked = self._rows.opened(whole.record, whole.payload, view.content.value)
                visible.update(field_features(masked) if masked else ())
            if feature not in visible:
                is_named = any(each.dimension == dimension for each in visible)
                return Feature(dimension if is_named else self._listed_part(dimension), HIDDEN)
        return feature

    def _listed_part(self, dimension: str) -> str:
        """Cuts a path off at a classified field, below which names can be data, such as a map's keys."""
        path = dimension.removeprefix(FIELD)
        secrets = (each for each in self._viewer.secrets.paths if path.startswith(f"{each}."))
        return FIELD + min(secrets, key=len, default=path)


def _subjects(stream: Stream, rule: str) -> set[str]:
    """Gives the fields that a rule reads besides the one that its violations name."""
    found: dict[str, set[str]] = defaultdict(set)
    for each in stream.objects:
        for expression in each.expressions:
            found[each.qualified(expression.name)] |= fields_read(expression.text)
        for key in each.unique_keys:
            found[each.qualified(key.name)] |= set(key.fields)
        for path, declared in each.walk():
            read, parent = fields_read(declared.derivation or ""), path.rpartition(".")[0]
            found[each.qualified(f"{path}.expression")] |= read | {f"{parent}.{name}" for name in read}
    # Of `lines` and `lines.quantity`, only the second says what is compared.
    return {path for path in found[rule] if not any(other.startswith(f"{path}.") for other in found[rule])}


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _percent(share: float) -> str:
    """Keeps 0% and 100% for none and all."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.01), 0.99):.0%}"
