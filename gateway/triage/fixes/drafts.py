"""Drafts the fixes that could mend one rule's errors in one field, as the text that a fixes file holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

from gateway.binding.declared_types import physical_scale
from gateway.cel.syntax import parse
from gateway.cel.tokens import ExpressionError
from gateway.contract.checks import CheckKind
from gateway.formats.shapes import Kind
from gateway.triage.fixes.guesses import Fault, Guess, X, guesses, literal
from gateway.triage.fixes.similarity import Similarity, abbreviates, similarity
from gateway.triage.rows import Decoded, Position, values_at
from gateway.violations import Code

_MOST_NEW_NAMES = 10


@dataclass(frozen=True)
class Draft:
    name: str
    meaning: str
    """This is a sentence on what is wrong."""
    rule: str
    when: str
    assignments: dict[str, str]
    removals: tuple[str, ...] = ()
    doubt: str | None = None
    rank: int = 0


@dataclass(frozen=True)
class FieldFailures:
    """Holds the letters in which one field breaks one rule."""

    rule: str
    path: str
    code: Code
    rows: list[Decoded] = field(default_factory=list)
    values: list[object] = field(default_factory=list)
    """These are the offending values."""


class _Route:
    """Spells the way from the record to a field in CEL."""

    def __init__(self, root: Position, path: str) -> None:
        self.names = [path] if path in root.members else path.split(".")
        self._lists = []
        for name in self.names:
            self.holder, root = root, root.member(name)[1]
            self._lists.append(root.bound.shape.kind is Kind.ARRAY)
            root = root.items if self._lists[-1] else root
        self.leaf = root
        self.in_list, self.is_list = any(self._lists[:-1]), self._lists[-1]

    def test(self, condition: Callable[[str], str], name: str | None = None) -> str:
        """Gives CEL that is true where the field, or the one of that name beside it, meets a condition."""
        opening, reference, depth = "", "", 0
        for step, is_list in zip([*self.names[:-1], name or self.names[-1]], self._lists, strict=True):
            reference = _member(reference, step)
            if is_list and not (name and step == name):
                depth += 1
                opening, reference = f"{opening}{reference}.exists(e{depth}, ", f"e{depth}"
        return f"{opening}{condition(reference)}{')' * depth}"

    def beside(self, name: str) -> str:
        """Names a field of the same object, in the expression that sets this one."""
        if _is_identifier(name) or self.in_list:
            return name
        return reduce(_member, [*self.names[:-1], name], "")

    def path_of(self, name: str) -> str:
        return ".".join([*self.names[:-1], name])


def drafts(
    failures: FieldFailures, passing: Callable[[], Sequence[Decoded]], *, may_quote: bool
) -> Iterator[Draft]:
    route = _Route(failures.rows[0].root, failures.path)
    bound = route.leaf.bound

    def passing_values() -> list[object]:
        found = (value for row in passing() for value in values_at(row.values, failures.path))
        return [each for value in found for each in (value if isinstance(value, list) else [value])]

    wrong = [value for value in failures.values if value is not None]
    if wrong and failures.code not in (Code.EXPRESSION, Code.DUPLICATE, Code.OUT_OF_ORDER):
        fault = Fault(route.names[-1], bound.declared, bound.shape, wrong, passing_values, may_quote)
        yield from (_of_guess(guess, failures, route) for guess in guesses(fault))
    if None in failures.values:
        yield from _renames(failures, route, passing)
    if bound.declared and bound.declared.derivation:
        yield _derivation(failures, route, bound.declared.derivation)


def _of_guess(guess: Guess, failures: FieldFailures, route: _Route) -> Draft:
    own = route.beside(route.names[-1])
    value = guess.value.replace(X, own)
    if route.in_list or route.is_list:
        # The other elements may be right, and so of a type for which the guess cannot be evaluated.
        is_text = f"{X}." in guess.when or f"decimal({X})" in guess.when
        guard = f"type({X}) == string && " if is_text else f"{X} != null && "
        value = f"{guard}({guess.when}) ? {guess.value} : {X}"
        value = f"{own}.map(e, {value.replace(X, 'e')})" if route.is_list else value.replace(X, own)
    when = route.test(lambda reference: guess.when.replace(X, reference))
    meaning = f"{failures.path} is {guess.meaning}."
    return Draft(
        guess.name, meaning, failures.rule, when, {failures.path: value}, (), guess.doubt, guess.rank
    )


def _renames(
    failures: FieldFailures, route: _Route, passing: Callable[[], Sequence[Decoded]]
) -> Iterator[Draft]:
    """Offers each field that the contract does not list, where the one that it requires is missing."""
    name, parent = route.names[-1], ".".join(route.names[:-1])
    found = (
        each for row in failures.rows for each in (values_at(row.values, parent) if parent else [row.values])
    )
    holders = [each for value in found for each in (value if isinstance(value, list) else [value])]
    declared = route.holder.bound.declared
    listed = {each.name for each in declared.fields} if declared else set()
    unlisted = {
        key: None
        for holder in holders
        if isinstance(holder, dict) and holder.get(name) is None
        for key, value in holder.items()
        if value is not None and key not in listed and isinstance(key, str) and not key.startswith("__")
    }
    ranks = {key: _rank_of_name(key, name) for key in unlisted}
    for key in sorted(ranks, key=ranks.__getitem__)[:_MOST_NEW_NAMES]:
        if ranks[key] > Similarity.SLIP and _is_usual(route.path_of(key), passing()):
            continue
        value = route.beside(key)
        value = f"{name} == null ? {value} : {name}" if route.in_list else value
        yield Draft(
            f"from-{key}",
            f"{failures.path} is missing, and the record has {route.path_of(key)} instead.",
            failures.rule,
            route.test(lambda reference: f"{reference} != null", key),
            {failures.path: value},
            (route.path_of(key),),
            "The names are not alike, so it may be another field." if ranks[key] > Similarity.SLIP else None,
            ranks[key],
        )


def _rank_of_name(written: str, wanted: str) -> int:
    if (degree := similarity(written, wanted)) is Similarity.SAME:
        return degree
    is_alike = degree is Similarity.SLIP or abbreviates(written, wanted) or abbreviates(wanted, written)
    return Similarity.SLIP if is_alike else Similarity.NEAR + 1


def _is_usual(path: str, passing: Sequence[Decoded]) -> bool:
    """Tells whether passing records have the field too, which is then no other field renamed."""
    return any(value is not None for row in passing for value in values_at(row.values, path))


def _derivation(failures: FieldFailures, route: _Route, text: str) -> Draft:
    bound, text = route.leaf.bound, " ".join(text.split())
    digits = (
        (each.value[1] for each in bound.declared.checks if each.kind is CheckKind.DIGITS)
        if bound.declared
        else ()
    )
    whole = 0 if bound.shape.kind is Kind.INTEGER else None
    scales = (*digits, whole, bound.shape.scale, physical_scale(bound.declared))
    scale = next((each for each in scales if each is not None), None)
    value = text if scale is None else f"round({text}, {scale})"
    missing = failures.code is Code.REQUIRED
    meaning = (
        f"{failures.path} is {'missing' if missing else 'wrong'}, and the contract derives it as {text}."
    )
    when = route.test(lambda reference: f"{reference} {'==' if missing else '!='} null")
    return Draft("derived", meaning, failures.rule, when, {failures.path: value}, rank=2)


def _member(parent: str, name: str) -> str:
    if _is_identifier(name):
        return f"{parent}.{name}" if parent else name
    return f"{parent or 'this'}[{literal(name)}]"


def _is_identifier(name: str) -> bool:
    try:
        return bool(re.fullmatch(r"\w+", name, re.ASCII)) and parse(name).form == "name"
    except ExpressionError:
        return False
