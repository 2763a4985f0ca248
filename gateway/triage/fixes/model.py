"""A fix says which records it is for, and which of their fields it sets or removes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gateway.binding.attributes import ENVELOPE
from gateway.binding.fields import BoundField
from gateway.binding.record import bind_schema
from gateway.contract.model import Stream
from gateway.formats.shapes import Kind
from gateway.triage.decoding import Decoder
from gateway.triage.fixes.expressions import Expression
from gateway.triage.rows import Decoded
from gateway.wire.envelopes import envelope_named
from gateway.wire.writers import contract_schema


@dataclass(frozen=True)
class Assignment:
    path: str
    value: Expression
    siblings: frozenset[str]
    """These names stand for fields beside this one, rather than for top-level fields."""


@dataclass(frozen=True, eq=False)
class Fix:
    id: str
    when: Expression
    assignments: tuple[Assignment, ...] = ()
    removals: tuple[str, ...] = ()
    rule: str | None = None
    """If this is set, the fix is kept only where a record then has fewer errors of this rule."""

    @property
    def paths(self) -> list[str]:
        return [*(each.path for each in self.assignments), *self.removals]

    def is_for(self, decoded: Decoded) -> bool:
        """Tells whether the record meets `when`. Raises EvaluationError."""
        return bool(self.when(decoded.names, decoded.record))

    def applied(self, decoded: Decoded) -> Decoded:
        """Sets the fields in order, and then removes. Raises EvaluationError or UnfitError."""
        for assignment in self.assignments:
            decoded = _assigned(assignment, decoded)
        for path in self.removals:
            decoded = decoded.without(path)
        return decoded


def _assigned(assignment: Assignment, decoded: Decoded) -> Decoded:
    def compute(holder: Mapping[str, Any]) -> Any:
        beside = {name: holder.get(name) for name in assignment.siblings}
        return assignment.value(decoded.names | beside, decoded.record)

    return decoded.with_value(assignment.path, compute)


class Vocabulary:
    """Knows the fields that one stream's fixes can name: those of its contract and of its schema files."""

    def __init__(self, decoder: Decoder) -> None:
        self._limits, self._stream = decoder.limits, decoder.stream
        self._roots = [_root(each, decoder) for each in decoder.stream.objects]

    def names_in(self, parent: str) -> set[str]:
        """Gives the members of a field, or of the record for an empty path."""
        fields = self._roots
        for name in filter(None, parent.split(".")):
            fields = [inner for bound in fields if (inner := bound.bind(name))]
            fields += [bound.bind_items() for bound in fields if bound.shape.kind in (Kind.ARRAY, Kind.MAP)]
        return {name for bound in fields for name in bound.member_names()}

    def knows(self, path: str) -> bool:
        parent, _, name = path.rpartition(".")
        return path in self.names_in("") or name in self.names_in(parent)

    def condition(self, text: str, removals: Iterable[str]) -> Expression:
        """Compiles a fix's `when`. Raises ExpressionError."""
        return Expression(text, self._top(removals), self._limits, is_condition=True)

    def assignment(self, path: str, text: str, removals: Sequence[str]) -> Assignment:
        """Compiles one entry of `set`, which can name any field that the fix removes.

        Raises ExpressionError.
        """
        parent = "" if path in self.names_in("") else path.rpartition(".")[0]
        siblings = self.names_in(parent) | _directly_in(parent, removals) if parent else set()
        return Assignment(
            path, Expression(text, self._top(removals) | siblings, self._limits), frozenset(siblings)
        )

    def _top(self, removals: Iterable[str]) -> set[str]:
        attributes = {ENVELOPE} if envelope_named(self._stream.envelope).attributes else set()
        return self.names_in("") | attributes | _directly_in("", removals)


def _root(stream: Stream, decoder: Decoder) -> BoundField:
    schema = decoder.own_schema if stream is decoder.stream else contract_schema(stream)
    return bind_schema(stream, schema, decoder.limits).root


def _directly_in(parent: str, paths: Iterable[str]) -> set[str]:
    return {name for holder, _, name in (path.rpartition(".") for path in paths) if holder == parent}
