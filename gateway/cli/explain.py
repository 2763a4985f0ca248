"""`gateway explain`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Annotated, Literal

import typer

from gateway.authoring.explain import Term, Where, explain_contract
from gateway.cli.options import ContractArgument, MaxOption, StreamOption, pick_stream, read_limits
from gateway.contract.loading import load_contracts
from gateway.contract.model import Contract, Mode, Stream
from gateway.validation import ColumnUse, column_use, generated_code
from gateway.violations import Severity
from gateway.wording import printable

_HEADINGS = {
    Where.RECORD: "record: checked by `run` and `validate`",
    Where.ALERT: "alert: watched by the rules that `alerts` prints",
    Where.AUDIT: "audit: checked by `audit`",
    Where.CI: "CI: checked in the producer's build",
    Where.NOWHERE: "nowhere: written, and not enforced",
}
_CONSEQUENCES = {
    Mode.ENFORCE: "errors go to {}",
    Mode.WARN: "warn mode, so errors are marked and forwarded",
    Mode.OBSERVE: "observe mode, so errors are only counted",
}
_WIDEST_NAME = 36


def command(
    path: ContractArgument,
    stream_name: StreamOption = None,
    form: Annotated[Literal["text", "json"], typer.Option("--format", help="How to print terms.")] = "text",
    code: Annotated[bool, typer.Option("--code", help="Print the generated validator instead.")] = False,
    maxima: MaxOption = None,
) -> None:
    """List each term of a contract and where it is enforced: record, alert, audit, CI or nowhere."""
    limits = read_limits(maxima)
    contracts = load_contracts([path], limits)
    chosen = pick_stream(contracts, stream_name, or_type=True) if stream_name else None
    for contract in [chosen[0]] if chosen else contracts:
        streams = [chosen[1]] if chosen else list(contract.streams)
        titles = {None, *(each.title for stream in streams for each in stream.objects)}
        terms = [term for term in explain_contract(contract, limits) if term.title in titles]
        objects = [each for stream in streams for each in stream.objects]
        lines: Iterator[str]
        if code:
            lines = (
                line for each in objects for line in (f"# {each.title}", *generated_code(each, limits), "")
            )
        else:
            uses = {each.title: column_use(each, limits) for each in objects}
            lines = _json(contract, terms, uses) if form == "json" else _text(contract, streams, terms, uses)
        for line in lines:
            print(printable(line))


def _json(contract: Contract, terms: list[Term], uses: Mapping[str, ColumnUse]) -> Iterator[str]:
    for term in terms:
        by_record = uses[term.title].by_record if term.title and term.where is Where.RECORD else None
        yield json.dumps(
            {
                "contract": contract.id,
                "topic": term.stream,
                **({"event_type": term.event_type} if term.event_type else {}),
                "term": term.name,
                "field": term.field,
                "enforced": term.where,
                "by_column": by_record is not None and term.name not in by_record,
                "severity": term.severity,
                "meaning": term.meaning,
                "path": term.place.path.as_posix(),
                "line": term.place.line,
            }
        )


def _text(
    contract: Contract, streams: list[Stream], terms: list[Term], uses: Mapping[str, ColumnUse]
) -> Iterator[str]:
    yield " ".join(filter(None, (contract.id, contract.version, f"({contract.path})")))
    for stream in streams:
        consequence = _CONSEQUENCES[stream.mode].format(stream.dead_letter_topic)
        yield f"{stream.raw_topic} -> {stream.topic}; {consequence}"
    for where, group in groupby(terms, key=lambda term: term.where):
        rows = [(term, _name(term, len(streams) > 1)) for term in group]
        width = min(max(len(name) for _, name in rows), _WIDEST_NAME)
        yield from ("", _HEADINGS[where])
        for term, name in rows:
            mild = f" ({term.severity})" if term.severity not in (None, Severity.ERROR) else ""
            yield f"{term.place.line:>6}  {name:<{width}}  {term.meaning}{mild}"
    yield from ("", "by column: how `run` checks a large batch")
    for title, (by_record, reason) in uses.items():
        others = f", but for these, which run for each record: {', '.join(by_record)}" if by_record else ""
        yield f"        {title}: " + (
            f"not by column: {reason}" if reason else f"every rule runs by column{others}"
        )
    yield ""


def _name(term: Term, with_stream: bool) -> str:
    name = f"{term.event_type}/{term.name}" if term.event_type else term.name
    return f"{term.stream}: {name}" if with_stream and term.stream else name
