"""Decides which consumers a change touches."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from gateway.contract.model import Consumer, Contract, Field, Stream


def consumers_reading(
    contract: Contract, stream: Stream | None = None, paths: Collection[str] = ()
) -> list[Consumer]:
    """Returns the consumers that read any of these fields.

    Without paths, the change is to the whole stream, and so touches everyone.
    """
    if stream is None or not paths:
        return list(contract.consumers)
    changed = [_in_contract_names(path, stream.fields) for path in paths]

    def reads_changed(consumer: Consumer) -> bool:
        reads = reads_of(consumer, stream)
        return reads is None or any(_holds(a, b) or _holds(b, a) for a in reads for b in changed)

    return list(filter(reads_changed, contract.consumers))


def reads_of(consumer: Consumer, stream: Stream) -> set[str] | None:
    """Returns the fields that a consumer reads, by the contract's own names. None is everything."""
    if consumer.reads is None:
        return None
    return {
        _in_contract_names(
            path if stream.field(path) else path.removeprefix(f"{stream.name}."), stream.fields
        )
        for path in consumer.reads
    }


def covers(reads: set[str] | None, others: set[str] | None) -> bool:
    if reads is None or others is None:
        return reads is None
    return all(any(_holds(path, other) for path in reads) for other in others)


def contacts(consumers: Iterable[Consumer]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(with_contact(each.team, each.contact) for each in consumers))


def with_contact(team: str, contact: str | None) -> str:
    return f"{team} ({contact})" if contact else team


def _holds(outer: str, inner: str) -> bool:
    return inner == outer or inner.startswith(f"{outer}.")


def _in_contract_names(path: str, fields: Sequence[Field]) -> str:
    for field in fields:
        for name in (field.name, field.wire_name):
            if path == name:
                return field.name
            if path.startswith(f"{name}."):
                return f"{field.name}.{_in_contract_names(path[len(name) + 1 :], field.children)}"
    return path
