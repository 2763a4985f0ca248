"""No attribute of the model can change unjudged."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from gateway.breaking.contract.check_strictness import of_check
from gateway.breaking.contract.evaluation import changes_in, differences
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.rules import unclassified_changes
from gateway.breaking.contract.walk.promises import guarantee_pairs
from gateway.breaking.rules import Level
from gateway.breaking.trees import MemoryTree
from gateway.contract.checks import Check, CheckKind
from gateway.contract.loading import parse_contract
from gateway.contract.strictness import Shift, of_threshold
from gateway.contract.terms import Threshold
from gateway.errors import Place
from gateway.guarantees import kinds as g
from tests.breaking.contract.fixtures import RIDES

HERE = Place(Path("rides.odcs.yaml"))


def revision(contract):
    return ContractRevision(MemoryTree("", {}), "rides.odcs.yaml", RIDES, contract, None)


def test_every_attribute_of_the_model_is_accounted_for():
    for model, classified in unclassified_changes.CLASSIFIED.items():
        assert set(model.model_fields) - set(unclassified_changes.NOT_TERMS.split()) == set(
            classified.split()
        ), model


def test_a_term_that_no_rule_knows_fails_as_unclassified():
    contract = parse_contract(RIDES, HERE.path)
    old, new = (contract.streams[0].model_copy(update={"partitions": count}) for count in (1, 2))
    contracts = (revision(contract.model_copy(update={"streams": (stream,)})) for stream in (old, new))
    [found] = differences(*contracts, datetime.now(UTC))
    assert (found.rule.id, found.level) == ("CONTRACT_UNCLASSIFIED", Level.MAJOR)
    assert (found.breach.old, found.breach.new) == ("1", "2")


HOUR, HALF = timedelta(hours=1), Decimal("0.5")
AT_MOST_5, AT_MOST_6 = Threshold(high=Decimal(5)), Threshold(high=Decimal(6))
REQUIRED = Check(name="c", place=HERE, kind=CheckKind.REQUIRED)
# For each guarantee, each attribute and a weaker value of it.
WEAKER = {
    g.Freshness: {"field": ("a", "b"), "limit": (HOUR, 2 * HOUR), "window": (HOUR, 2 * HOUR)},
    g.Silence: {"limit": (HOUR, 2 * HOUR)},
    g.LandedBy: {"deadline": (time(5), time(6))},
    g.ErrorRate: {"limit": (HALF, 2 * HALF), "window": (HOUR, 2 * HOUR)},
    g.RowCount: {"threshold": (AT_MOST_5, AT_MOST_6), "window": (2 * HOUR, HOUR)},
    g.EventTimeLag: {"field": ("a", "b"), "min_median_lag": (2 * HOUR, HOUR), "window": (HOUR, 2 * HOUR)},
    g.FailureCount: {
        "metric": ("a", "b"),
        "fields": (("a",), ("b",)),
        "check": (REQUIRED, None),
        "threshold": (AT_MOST_5, AT_MOST_6),
        "percent": (False, True),
        "window": (2 * HOUR, HOUR),
    },
    g.Volume: {
        "minimum": (5, None),
        "maximum": (8, 9),
        "days": ((0, 1), (0,)),
        "band": (HALF, None),
        "window": (2 * HOUR, HOUR),
    },
    g.Quantile: {
        "field": ("a", "b"),
        "q": (HALF, 2 * HALF),
        "band": (HALF, 2 * HALF),
        "baselines": ({"x": HALF, "y": HALF}, {"x": HALF}),
        "by": ("a", "b"),
        "window": (HOUR, 2 * HOUR),
    },
    g.Share: {
        "field": ("a", "b"),
        "value": ("a", "b"),
        "low": (HALF, HALF / 2),
        "high": (HALF, 2 * HALF),
        "window": (HOUR, 2 * HOUR),
    },
}


@pytest.mark.parametrize("kind", g.KINDS)
def test_every_attribute_of_a_guarantee_can_weaken_it(kind):
    assert set(WEAKER[kind]) == set(kind.model_fields) - {
        "name",
        "place",
        "severity",
        "description",
        "written",
    }
    old = kind(name="promise", place=HERE, **{name: values[0] for name, values in WEAKER[kind].items()})
    for name, (_, weaker) in WEAKER[kind].items():
        pairs = guarantee_pairs([old], [old.model_copy(update={name: weaker})], HERE)
        assert "CONTRACT_GUARANTEE_WEAKENED" in {
            each.rule.id for pair in pairs for each in changes_in(pair)
        }, name


@pytest.mark.parametrize(
    ("kind", "tight", "loose"),
    [
        (CheckKind.MIN_LENGTH, 2, 1),
        (CheckKind.MAX_ITEMS, 1, 2),
        (CheckKind.EXCLUSIVE_MAXIMUM, time(1), time(2)),
        (CheckKind.MULTIPLE_OF, Decimal("0.1"), Decimal("0.01")),
        (CheckKind.DIGITS, (10, 2), (12, 4)),
        (CheckKind.MISSING, ("", "n/a"), ("",)),
        (CheckKind.ALLOWED, (1,), (1, True)),
    ],
)
def test_checks_know_which_way_they_moved(kind, tight, loose):
    tight, loose = (Check(name="c", place=HERE, kind=kind, value=value) for value in (tight, loose))
    assert (of_check(tight, loose), of_check(loose, tight)) == (Shift.LOOSER, Shift.TIGHTER)


def test_a_wider_forbidden_interval_is_tighter():
    narrow, wide = (Threshold(low=HALF, high=Decimal(high), negated=True) for high in (1, 2))
    assert of_threshold(narrow, wide) is Shift.TIGHTER
