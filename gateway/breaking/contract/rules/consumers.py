"""The rules on who reads a contract, and on the contracts that those teams keep."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gateway.breaking.contract import check_strictness
from gateway.breaking.contract.affected_consumers import covers, reads_of
from gateway.breaking.contract.changes import shown
from gateway.breaking.contract.matching import paired_streams
from gateway.breaking.contract.pairs import ConsumerPair, ContractPart
from gateway.breaking.contract.rules.base import CONSUMERS, MAJOR, MINOR, contract_rule
from gateway.breaking.rules import Breach
from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import Consumer, Field, LogicalType, Stream
from gateway.contract.strictness import Shift
from gateway.errors import Place
from gateway.violations import first_error


@dataclass(frozen=True)
class Expectation(ContractPart):
    """A stream in a consumer's own contract, and the producer's that should serve it."""

    consumer: Consumer
    wanted: Stream
    offered: Stream | None


@contract_rule(ConsumerPair, "A consumer is removed, or its `reads` are narrowed.", MAJOR)
def consumer_removed(pair: ConsumerPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    team = [each for each in pair.old_contract.consumers if old and each.team == old.team]
    if old and not new:
        message = f"the consumer {old.team} was removed"
        yield Breach(pair.new_contract.place_of("consumers"), message, affected=team)
    # Narrowed reads would let a later change to those fields pass without that team.
    elif old and new and Shift.LOOSER in _shift_of_reads(pair, old, new):
        message = f"the consumer {new.team} is said to read less"
        yield Breach(new.place, message, _reads(old), _reads(new), affected=team)


@contract_rule(ConsumerPair, "A consumer is added, or reads more.", MINOR)
def consumer_added(pair: ConsumerPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    if new and not old:
        yield Breach(new.place, f"the consumer {new.team} was added")
    elif old and new and _shift_of_reads(pair, old, new) is Shift.TIGHTER:
        yield Breach(new.place, f"the consumer {new.team} reads more", _reads(old), _reads(new))


@contract_rule(
    Expectation,
    "Each contract under `--consumers` still gets its fields, types and values.",
    breaks=CONSUMERS,
)
def consumer_served(pair: Expectation) -> Iterator[Breach]:
    wanted, offered, team = pair.wanted, pair.offered, pair.consumer.team
    if offered:
        unmet = list(_unmet(wanted.fields, offered.fields, offered.place, ""))
    else:
        unmet = [(f"the stream {wanted.name}, which is gone", wanted.place, wanted.place)]
    for what, place, theirs in unmet:
        fix = f"keep it as it was, until {team} has changed {theirs}"
        yield Breach(place, f"{team} relies on {what}", fix=fix, affected=[pair.consumer])


def _shift_of_reads(pair: ConsumerPair, old: Consumer, new: Consumer) -> Shift:
    shift = Shift.NONE
    for old_stream, new_stream in paired_streams(pair.old_contract, pair.new_contract):
        if old_stream and new_stream:
            was, now = reads_of(old, old_stream), reads_of(new, new_stream)
            shift |= Shift.NONE if covers(now, was) else Shift.LOOSER
            shift |= Shift.NONE if covers(was, now) else Shift.TIGHTER
    return shift


def _reads(consumer: Consumer) -> str:
    return "everything" if consumer.reads is None else shown(consumer.reads)


def _unmet(
    wanted: Sequence[Field], offered: Sequence[Field], holder: Place, prefix: str
) -> Iterator[tuple[str, Place, Place]]:
    """Yields each unmet expectation in words, with its place in the producer's contract and in the
    consumer's.
    """
    by_name = {field.name: field for field in offered} | {field.wire_name: field for field in offered}
    for field in wanted:
        if (given := by_name.get(field.wire_name)) is None:
            yield f"the field {prefix}{field.name}, which the contract does not give", holder, field.place
        else:
            yield from _unmet_by_field(field, given, prefix + field.name)


def _unmet_by_field(wanted: Field, given: Field, path: str) -> Iterator[tuple[str, Place, Place]]:
    widens = (wanted.type, given.type) == (LogicalType.NUMBER, LogicalType.INTEGER)
    if wanted.type not in (None, given.type) and not widens:
        yield (
            f"{path} being of type {wanted.type}, and it is {given.type or 'untyped'}",
            given.place,
            wanted.place,
        )
        return
    for check in wanted.checks:
        if check.blocks and not _promises(given, check, wanted):
            promise = f"a promise that the contract does not make: {path} {check.phrase()}"
            yield promise, given.place, check.place
    yield from _unmet(wanted.fields, given.fields, given.place, f"{path}.")
    blank = Field(name="", wire_name="", place=given.place)
    for theirs, ours in ((wanted.items, given.items), (wanted.keys, given.keys)):
        if theirs:
            yield from _unmet_by_field(theirs, ours or blank, path)


def _promises(given: Field, check: Check, wanted: Field) -> bool:
    """Tells whether every value that the producer may send passes the consumer's check."""
    from gateway.validation import Validator

    blocking = [each for each in given.checks if each.blocks]
    if any(Shift.LOOSER not in check_strictness.of_check(check, each) for each in blocking):
        return True
    if check.kind is CheckKind.REQUIRED or (check.kind is CheckKind.MISSING and not given.required):
        return False
    alone = Field(name="value", wire_name="value", place=check.place, type=wanted.type, checks=(check,))
    stream = Stream(name="", place=check.place, topic="", raw_topic="", dead_letter_topic="", fields=(alone,))
    lists = [each.value for each in blocking if each.kind is CheckKind.ALLOWED]
    validate = Validator(stream).check_plain
    return any(not any(first_error(validate({"value": value})) for value in values) for values in lists)
