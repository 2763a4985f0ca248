"""Finds the features that failing records have far more often than passing ones. It does no I/O."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from random import Random
from typing import NamedTuple

from gateway.triage.features import FIELD, Feature, Present

LEAST_PASSING = 20
# The chance that we allow, for each rule, of a report where no cause exists.
_FALSE_ALARM = 1e-4
_LEAST_DIFFERENCE = 0.2
_LEAST_ODDS_RATIO = 4
_AS_STRONG = 0.05
_LEAST_RECORDS_OF_AN_ID = 10
_PERIODS, _NEIGHBOURS = 8, 5
_MOST_WEIGHED, _MOST_REPORTED = 20, 5


class Observation(NamedTuple):
    """An observation is one record of a sample."""

    time: int
    features: frozenset[Feature]
    decoded: bool
    """This says whether its fields are among the features."""
    digest: int
    """This is a hash of its key and value, which tells a record that was sent again."""


class Contrast(NamedTuple):
    feature: Feature
    failing: int
    of_failing: int
    passing: int
    of_passing: int

    @property
    def difference(self) -> float:
        return self.failing / self.of_failing - self.passing / self.of_passing

    def stands_out(self, tests: int, least_difference: float = _LEAST_DIFFERENCE) -> bool:
        """Tells whether the difference is large, and too large for the luckiest of so many tests."""
        _, failing, of_failing, passing, of_passing = self
        return (
            min(of_failing, of_passing) > 0
            and self.difference >= least_difference
            and failing * (of_passing - passing) >= _LEAST_ODDS_RATIO * passing * (of_failing - failing)
            and _chance(failing, of_failing, passing, of_passing) * tests < _FALSE_ALARM
        )


def has(record: Observation, feature: Feature) -> bool:
    if feature.value is None:
        return can_tell(record, feature) and all(
            each.dimension != feature.dimension for each in record.features
        )
    return feature in record.features


def can_tell(record: Observation, feature: Feature) -> bool:
    return record.decoded or not feature.dimension.startswith(FIELD)


def of_the_same_time(failing: Sequence[Observation], passing: Sequence[Observation]) -> list[Observation]:
    """Thins the passing records until they are spread over time as the failing ones are.

    Otherwise, whatever changed while a fault came and went would look like its cause.
    """
    times = sorted(each.time for each in failing)
    edges = sorted({times[len(times) * number // _PERIODS] for number in range(1, _PERIODS)})
    wanted, periods = Counter(bisect_right(edges, each) for each in times), defaultdict(list)
    for record in passing:
        periods[bisect_right(edges, record.time)].append(record)
    ratios = sorted(len(periods[number]) / count for number, count in wanted.items())
    # Periods in which almost nothing passed must not empty the others.
    ratio = max(ratios[len(ratios) // 4], 300 / len(times))
    random = Random(0)
    return [
        record
        for number, count in wanted.items()
        for record in random.sample(periods[number], min(len(periods[number]), math.ceil(count * ratio)))
    ] or list(passing)


def contrasts(
    failing: Sequence[Observation],
    passing: Sequence[Observation],
    neighbours: Callable[[], Sequence[Observation]],
    is_allowed: Callable[[Feature], bool],
) -> list[Contrast]:
    """Gives the strongest first, without those that only ride along with a stronger one or with the time.

    `neighbours` gives passing records that include the nearest in time. It is called only for a finding.
    """
    theirs = _Counts(passing)
    distinct = _without_retries(failing, theirs)
    # Of a few records that keep coming, only what no passing record has can be more than chance.
    only_new = len(distinct) < min(len(failing), _LEAST_RECORDS_OF_AN_ID)
    failing = failing if only_new else distinct
    ours = _Counts(failing)
    absent = (Feature(dimension, None) for dimension in {**ours.having, **theirs.having})
    features = [each for each, count in ours.features.items() if count > 1 and each.value is not Present]
    features += absent
    measured = (Contrast(each, *ours.of(each), *theirs.of(each)) for each in features)
    found = [
        each
        for each in measured
        if 2 * each.of_failing >= len(failing)
        and each.stands_out(len(features))
        and not (only_new and each.passing)
        and is_allowed(each.feature)
        and not _is_an_id(each.feature, failing, theirs)
    ]
    found.sort(
        key=lambda each: (-each.difference, each.feature.dimension.startswith(FIELD), str(each.feature))
    )
    kept: list[Contrast] = []
    for each in found[:_MOST_WEIGHED]:
        is_own = all(_adds_to(stronger, each, failing, passing) for stronger in kept)
        if is_own and _matched_difference(each.feature, failing, neighbours()) >= each.difference / 2:
            kept.append(each)
    return kept[:_MOST_REPORTED]


def _matched_difference(
    feature: Feature, failing: Sequence[Observation], passing: Sequence[Observation]
) -> float:
    """Gives the difference in shares between failing records and the passing ones nearest to each in time.

    Where a fault comes in short bursts, the batch number of each burst stands out overall, but not here.
    """
    known = sorted((each for each in passing if can_tell(each, feature)), key=lambda each: each.time)
    times = [each.time for each in known]
    having = list(accumulate((has(each, feature) for each in known), initial=0))
    differences = []
    for record in (each for each in failing if can_tell(each, feature)):
        middle = bisect_left(times, record.time)
        around = times[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
        reach = max(sorted(abs(each - record.time) for each in around)[:_NEIGHBOURS])
        start, stop = bisect_left(times, record.time - reach), bisect_right(times, record.time + reach)
        differences.append(has(record, feature) - (having[stop] - having[start]) / (stop - start))
    return sum(differences) / len(differences)


class _Counts:
    def __init__(self, records: Sequence[Observation]) -> None:
        self.features = Counter(chain.from_iterable(record.features for record in records))
        self.having = Counter(
            chain.from_iterable({each[0] for each in record.features} for record in records)
        )
        self.distinct = Counter(feature.dimension for feature in self.features)
        self._records, self._decoded = len(records), sum(record.decoded for record in records)

    def is_unique(self, dimension: str) -> bool:
        return 2 * self.distinct[dimension] > self.having[dimension] >= LEAST_PASSING

    def of(self, feature: Feature) -> tuple[int, int]:
        """Gives how many records have it, and of how many that can be told."""
        known = self._decoded if feature.dimension.startswith(FIELD) else self._records
        return known - self.having[feature.dimension] if feature.value is None else self.features[
            feature
        ], known


def _without_retries(failing: Sequence[Observation], passing: _Counts) -> Sequence[Observation]:
    """Counts a record with an id once, however often it was sent, or all its values would stand out."""
    once: dict[object, Observation] = {}
    for number, record in enumerate(failing):
        has_id = any(
            each.value is not Present and passing.is_unique(each.dimension) for each in record.features
        )
        once.setdefault((record.digest, record.features) if has_id else number, record)
    return list(once.values())


def _is_an_id(feature: Feature, failing: Sequence[Observation], passing: _Counts) -> bool:
    """Tells the id of a few records that keep coming from a cause, such as a customer behind many."""
    if feature.value is None or not passing.is_unique(feature.dimension):
        return False
    return len({each.digest for each in failing if feature in each.features}) < _LEAST_RECORDS_OF_AN_ID


def _adds_to(
    stronger: Contrast, weaker: Contrast, failing: Sequence[Observation], passing: Sequence[Observation]
) -> bool:
    """Tells whether the weaker one still matters among the records with the stronger, or those without."""
    if weaker.difference >= stronger.difference - _AS_STRONG:
        return True
    ours, theirs = (
        Counter((has(each, stronger.feature), has(each, weaker.feature)) for each in records)
        for records in (failing, passing)
    )
    return any(
        Contrast(
            weaker.feature,
            *(ours[side, True], ours[side, True] + ours[side, False]),
            *(theirs[side, True], theirs[side, True] + theirs[side, False]),
        ).stands_out(_MOST_WEIGHED)
        for side in (True, False)
    )


def _chance(failing: int, of_failing: int, passing: int, of_passing: int) -> float:
    """Gives the one-sided p-value of Fisher's exact test."""
    having, whole = failing + passing, _log_choose(of_failing + of_passing, failing + passing)
    return sum(
        math.exp(_log_choose(of_failing, count) + _log_choose(of_passing, having - count) - whole)
        for count in range(failing, min(of_failing, having) + 1)
    )


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
