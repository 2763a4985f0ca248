"""Decides which part of a contract's new version continues which part of the old one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from gateway.breaking.contract import check_strictness
from gateway.breaking.contract.canonical_forms import canonical_form
from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import Contract, Field, Stream
from gateway.contract.terms import Rule
from gateway.guarantees.base import Guarantee

T = TypeVar("T")
R = TypeVar("R", bound=Rule)


def paired(
    olds: Iterable[T], news: Iterable[T], *identities: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None]]:
    """Matches by each identity in turn. What is left over comes beside None."""
    unmatched_old, unmatched_new = list(olds), list(news)
    for identity in identities:
        waiting: dict[Hashable, list[T]] = {}
        for old in unmatched_old:
            waiting.setdefault(identity(old), []).append(old)
        candidates, unmatched_new = unmatched_new, []
        for new in candidates:
            if partners := waiting.get(identity(new)):
                yield partners.pop(0), new
            else:
                unmatched_new.append(new)
        unmatched_old = [old for partners in waiting.values() for old in partners]
    yield from ((old, None) for old in unmatched_old)
    yield from ((None, new) for new in unmatched_new)


def paired_streams(old: Contract, new: Contract) -> list[tuple[Stream | None, Stream | None]]:
    """Matches the streams of two versions. Each type of event counts as a stream here."""
    if len(old.objects) == len(new.objects) == 1:
        return [(old.objects[0], new.objects[0])]
    return list(paired(old.objects, new.objects, lambda stream: stream.title, lambda stream: stream.name))


def paired_fields(olds: Sequence[Field], news: Sequence[Field]) -> list[tuple[Field | None, Field | None]]:
    """Matches fields by name. Where one field goes and its like comes, it was renamed."""
    pairs = list(paired(olds, news, lambda field: field.name, lambda field: field.wire_name))
    gone = [old for old, new in pairs if old and not new]
    come = [new for old, new in pairs if new and not old]
    if len(gone) == len(come) == 1 and _likeness(gone[0]) == _likeness(come[0]):
        return [*(pair for pair in pairs if all(pair)), (gone[0], come[0])]
    return pairs


def paired_rules(olds: Iterable[R], news: Iterable[R]) -> Iterator[tuple[R | None, R | None]]:
    def subject(rule: R) -> object:
        return check_strictness.family(rule) if isinstance(rule, Check) else rule.name

    return paired(
        _distinct(olds),
        _distinct(news),
        canonical_form,
        lambda rule: (subject(rule), rule.name, rule.blocks),
        lambda rule: (subject(rule), rule.blocks),
        subject,
    )


def paired_guarantees(
    olds: Iterable[Guarantee], news: Iterable[Guarantee]
) -> Iterator[tuple[Guarantee | None, Guarantee | None]]:
    def subject(rule: Guarantee) -> Hashable:
        return type(rule), *(getattr(rule, name) for name in rule.subject)

    return paired(
        olds,
        news,
        lambda rule: (canonical_form(rule), rule.name),
        canonical_form,
        lambda rule: (subject(rule), rule.name),
        subject,
    )


def outline(field: Field) -> str:
    """Describes a field in two words, such as `required string`."""
    return f"{'required' if is_demanded(field) else 'optional'} {field.type or 'value'}"


def is_demanded(field: Field) -> bool:
    """Tells whether a record without the field is rejected."""
    return field.required or any(
        check.kind is CheckKind.MISSING and check.blocks and None in check.value for check in field.checks
    )


def _likeness(field: Field) -> Hashable:
    return outline(field), field.definition, field.description, len(field.checks), len(field.children)


def _distinct(rules: Iterable[R]) -> list[R]:
    """Drops repeated rules. A rule that is written twice counts once, as the one that blocks."""
    return list({canonical_form(rule): rule for rule in sorted(rules, key=lambda rule: rule.blocks)}.values())
