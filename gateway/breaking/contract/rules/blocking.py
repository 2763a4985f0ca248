"""The rules on changes to what records, or the data as a whole, must pass."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.breaking.contract.pairs import RulePair, StreamPair
from gateway.breaking.contract.rules.base import BOTH, MAJOR, MINOR, PRODUCERS, contract_rule, setting_change
from gateway.breaking.rules import Breach
from gateway.contract.strictness import Shift


@contract_rule(
    RulePair, "A blocking rule is added, or a warning rule starts to block.", MAJOR, breaks=PRODUCERS
)
def rule_added(pair: RulePair) -> Iterator[Breach]:
    if pair.blocks and not pair.blocked:
        yield _about(pair, "now blocks, which breaks producers")


@contract_rule(RulePair, "A blocking rule rejects more.", MAJOR, breaks=PRODUCERS)
def rule_tightened(pair: RulePair) -> Iterator[Breach]:
    if pair.shift is Shift.TIGHTER:
        yield _about(pair, "was tightened, which breaks producers")


@contract_rule(RulePair, "A blocking rule rejects less.", MAJOR)
def rule_loosened(pair: RulePair) -> Iterator[Breach]:
    if pair.shift is Shift.LOOSER:
        yield _about(pair, "was loosened, which breaks consumers")


@contract_rule(RulePair, "A blocking rule changes, and may reject more or less.", MAJOR, breaks=BOTH)
def rule_changed(pair: RulePair) -> Iterator[Breach]:
    if pair.shift is Shift.EITHER:
        yield _about(pair, "changed, which can break producers and consumers")


@contract_rule(RulePair, "A blocking rule is removed.", MAJOR)
def rule_removed(pair: RulePair) -> Iterator[Breach]:
    if pair.blocked and not pair.new:
        yield _about(pair, "was removed, which breaks consumers")


@contract_rule(RulePair, "A blocking rule only warns.", MAJOR)
def rule_downgraded(pair: RulePair) -> Iterator[Breach]:
    if pair.blocked and pair.new and not pair.blocks:
        yield _about(pair, "now only warns, which breaks consumers")


@contract_rule(RulePair, "A rule that rejects no record is added, changed or removed.", MINOR)
def warning_changed(pair: RulePair) -> Iterator[Breach]:
    if pair.edited and pair.blocked == pair.blocks and not pair.shift:
        verb = "was added" if not pair.old else "was removed" if not pair.new else "changed"
        yield Breach(pair.place, f"the warning rule {pair.name} {verb}", pair.old_text, pair.new_text)


@warning_changed.also(StreamPair)
def _unlisted_fields_warning_changed(pair: StreamPair) -> Iterator[Breach]:
    before, after = pair.old.unlisted_fields, pair.new.unlisted_fields
    if "reject" not in (before, after):
        yield from setting_change("unlistedFields", before, after, pair.new)


def _about(pair: RulePair, words: str) -> Breach:
    return Breach(pair.place, f"the rule {pair.name} {words}", pair.old_text, pair.new_text, paths=pair.paths)
