"""`gateway drill`."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from gateway.authoring.lint import require_enforceable
from gateway.breaking.contract.drill import Result, Verdict, drill
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.options import ContractArgument, StreamOption, pick_stream
from gateway.contract.loading import load_contracts
from gateway.contract.model import Contract, Stream
from gateway.wording import printable


def command(
    contract: ContractArgument,
    stream: StreamOption = None,
    form: Annotated[Literal["text", "json"], typer.Option("--format")] = "text",
) -> None:
    """Break a temporary copy of a contract, and show what catches each fault. Exits 100 if one is missed."""
    contracts = load_contracts([contract])
    for each in contracts:
        require_enforceable(each)
    targets = [(each, its) for each in contracts for its in each.objects]
    counts = Counter(dict.fromkeys(Verdict, 0))
    for owner, target in targets if targets and not stream else _chosen(contracts, stream):
        if form == "text":
            print(printable(f"{owner.id} {owner.version}".rstrip() + f", topic {target.topic}"))
        for result in drill(owner, target):
            counts[result.verdict] += 1
            as_json = json.dumps({"contract": owner.id, "topic": target.topic, **asdict(result)})
            print(as_json if form == "json" else "\n".join(map(printable, _lines(result))))
        if form == "text":
            print()
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items() if count)
    print(json.dumps({"summary": counts}) if form == "json" else f"{tally}. No file of yours was changed.")
    if counts[Verdict.MISSED]:
        raise typer.Exit(FINDINGS_STATUS)


def _lines(result: Result) -> Iterator[str]:
    yield ""
    yield f"{result.verdict.upper():<8}{result.action}"
    if result.check:
        yield f"  by:   {result.check} ({', '.join(result.rules)})"
    yield f"  {'says:' if result.check else 'why: '} {result.detail}"
    if result.verdict is Verdict.CAUGHT:
        yield f"  told: {', '.join(result.told) or 'only the author, since nobody else is declared'}"


def _chosen(contracts: Sequence[Contract], name: str | None) -> list[tuple[Contract, Stream]]:
    contract, stream = pick_stream(contracts, name, or_type=True)
    return [(contract, each) for each in stream.objects]
