"""The rules on what a contract promises about many records, and about its own future."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.breaking.contract.changes import altered, shown
from gateway.breaking.contract.golden_examples import columns_of
from gateway.breaking.contract.pairs import (
    ContractPair,
    GoldenPair,
    GuaranteePair,
    PolicyPair,
    PromisePair,
    StreamPair,
)
from gateway.breaking.contract.policy import compatibility_of, deprecation_window, strictest
from gateway.breaking.contract.rules.base import MAJOR, MINOR, contract_rule, setting_change
from gateway.breaking.rules import Breach
from gateway.contract.model import Golden, Mode
from gateway.contract.strictness import Shift
from gateway.errors import Place
from gateway.formats.source import Format
from gateway.wording import counted


@contract_rule(PromisePair, "A guarantee, the retention or the error budget is weakened or removed.", MAJOR)
def guarantee_weakened(pair: PromisePair) -> Iterator[Breach]:
    if Shift.LOOSER in pair.shift:
        yield _about(pair, f"{pair.what} was {'removed' if pair.added_or_removed else 'weakened'}")


@contract_rule(GuaranteePair, "A drift check gets another baseline.", MAJOR)
def baseline_moved(pair: GuaranteePair) -> Iterator[Breach]:
    if pair.old.moves_baseline(pair.new):
        message = f"the baseline of {pair.new.name} was moved, which accepts the drift that it watches for"
        yield _about(pair.promise, message)


@contract_rule(StreamPair, "`mode` moves from `enforce` towards `observe`.", MAJOR)
def mode_relaxed(pair: StreamPair) -> Iterator[Breach]:
    if _relaxes_mode(pair):
        yield from setting_change("the mode", pair.old.mode, pair.new.mode, pair.new)


@contract_rule(PolicyPair, "The deprecation window is shortened, or `compatibility` checks less.", MAJOR)
def policy_weakened(pair: PolicyPair) -> Iterator[Breach]:
    yield from _policy_changes(pair, "weakened")


@contract_rule(
    ContractPair, "The end of support is brought forward, or set inside the deprecation window.", MAJOR
)
def support_shortened(pair: ContractPair) -> Iterator[Breach]:
    if _shortens_support(pair):
        before, after = pair.old.end_of_support, pair.new.end_of_support
        how = "brought forward" if before else "set inside the deprecation window"
        place = pair.new.place_of("end_of_support")
        yield Breach(place, f"the end of support was {how}", shown(before), shown(after))


@contract_rule(GoldenPair, "A golden value is edited or removed.", MAJOR)
def golden_changed(pair: GoldenPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    if old and not new:
        message = f"the golden values {old.name} were removed"
        yield Breach(pair.new_stream.place, message, old.file.name, "removed")
    if not (old and new):
        return
    if old.blocks and not new.blocks:
        yield Breach(new.place, f"the severity of {new.name} changed", old.severity, new.severity)
    if set(old.key) != set(new.key):
        yield Breach(new.place, f"the key of {new.name} changed", ", ".join(old.key), ", ".join(new.key))
    elif pair.file_changed and not new.file.is_file():
        yield Breach(new.place, f"the golden file {new.file.name} was deleted", new.file.name, "deleted")
    elif pair.file_changed:
        yield from _edited_examples(pair, new)


@contract_rule(
    PromisePair,
    "A guarantee or golden value is added, or a guarantee, the mode or the change policy gets stronger.",
    MINOR,
)
def guarantee_strengthened(pair: PromisePair) -> Iterator[Breach]:
    if pair.shift is Shift.TIGHTER:
        yield _about(pair, f"{pair.what} was {'added' if pair.added_or_removed else 'strengthened'}")


@guarantee_strengthened.also(StreamPair)
def _stream_strengthened(pair: StreamPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    if not _relaxes_mode(pair):
        yield from setting_change("the mode", old.mode, new.mode, new)
    # A JSON Schema file rejects records, so it counts as a rule.
    if new.schema_file and not old.schema_file and new.format is not Format.JSON:
        yield from setting_change("the schemaFile", None, new.schema_file.name, new)


@guarantee_strengthened.also(PolicyPair)
def _policy_strengthened(pair: PolicyPair) -> Iterator[Breach]:
    yield from _policy_changes(pair, "strengthened")


@guarantee_strengthened.also(ContractPair)
def _support_extended(pair: ContractPair) -> Iterator[Breach]:
    before, after = pair.old.end_of_support, pair.new.end_of_support
    if before != after and not _shortens_support(pair):
        yield altered("the end of support", before, after, pair.new.place_of("end_of_support"))


@guarantee_strengthened.also(GoldenPair)
def _golden_added(pair: GoldenPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    if new and not old:
        yield Breach(new.place, f"the golden values {new.name} were added", None, new.file.name)
    if old and new and new.blocks and not old.blocks:
        yield Breach(new.place, f"the severity of {new.name} changed", old.severity, new.severity)
    if new and pair.file_changed:
        olds, news = pair.old_examples, pair.new_examples
        if added := [
            each
            for key, each in news.items()
            if key not in olds or each.cells.keys() - olds[key].cells.keys()
        ]:
            message = f"{new.name} has new values in {counted(len(added), 'example')}"
            yield Breach(Place(new.file, added[0].line), message)


def _about(pair: PromisePair, message: str) -> Breach:
    return Breach(pair.place, message, pair.old, pair.new, paths=pair.paths)


def _relaxes_mode(pair: StreamPair) -> bool:
    return list(Mode).index(pair.new.mode) > list(Mode).index(pair.old.mode)


def _shortens_support(pair: ContractPair) -> bool:
    before, after = pair.old.end_of_support, pair.new.end_of_support
    if after is None:
        return False
    # Where no end was named, consumers could count on the deprecation window.
    return after < before if before else after.date() < (pair.now + deprecation_window(pair.old)).date()


def _policy_changes(pair: PolicyPair, direction: str) -> Iterator[Breach]:
    """Yields the terms of the change policy that were `weakened`, or those that were `strengthened`."""
    windows = deprecation_window(pair.old), deprecation_window(pair.new)
    modes = compatibility_of(pair.old), compatibility_of(pair.new)
    for what, (was, now), weaker in (
        ("the deprecation window", windows, windows[1] < windows[0]),
        ("the schema's compatibility", modes, strictest(*modes) is not modes[1]),
    ):
        if was != now and weaker == (direction == "weakened"):
            yield Breach(
                pair.new.place_of("change_policy"), f"{what} was {direction}", shown(was), shown(now)
            )


def _edited_examples(pair: GoldenPair, rule: Golden) -> Iterator[Breach]:
    olds, news, columns = pair.old_examples, pair.new_examples, columns_of(pair.old_stream)
    for key, example in olds.items():
        compared = tuple(
            path for name in example.cells if name in columns and (path := columns[name][0]) not in rule.key
        )
        if key not in news:
            message = f"the golden example for {example.label} was removed"
            yield Breach(Place(rule.file), message, paths=compared)
            continue
        for name, cell in example.cells.items():
            now = news[key].cells.get(name)
            if now is None or now.value != cell.value:
                paths = (columns[name][0],) if name in columns else compared
                verb, text = ("edited", now.text) if now else ("removed", "removed")
                message = f"the golden {paths[0] if name in columns else name} for {example.label} was {verb}"
                place = Place(rule.file, news[key].line)
                yield Breach(place, message, cell.text, text, paths=paths)
