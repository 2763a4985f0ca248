"""An expression as data, with the types that the compiler found for its parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gateway.cel.model import Value
from gateway.cel.runtime import Sort
from gateway.cel.syntax import MACROS, Node


@dataclass(frozen=True, eq=False)
class Term:
    operator: str
    """A function, a method after a dot, an operator, `?:`, or one of these, with what `value` then holds:

    constant   the value           field   a top-level bound field, or a derived field's sibling
    variable   its name            member  the bound field of a member of the one operand
    kafka      `kafka.key`, ...    other   nothing: this part is known only as Python

    A macro's operands are its receiver and its expressions, and `value` is the name of its variable.
    """
    sort: Sort
    operands: tuple[Term, ...] = ()
    value: Any = None
    single_precision: bool = False

    def walk(self) -> Iterator[Term]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


def term_of(node: Node, compiled: Mapping[Node, Value], variables: frozenset[str] = frozenset()) -> Term:
    """Gives the term for a tree. `compiled` has what the compiler made of each node."""
    if (value := compiled.get(node)) is None:
        return Term("other", Sort.DYN)

    def term(operator: str, *operands: Node, held: object = None) -> Term:
        inner = tuple(term_of(each, compiled, variables) for each in operands)
        return Term(operator, value.sort, inner, held, value.type.single_precision)

    if value.is_constant:
        return term("constant", held=value.constant) if value.scale is None else term("other")
    if node.form == "name" and node.value in variables:
        return term("variable", held=node.value)
    if node.form in ("name", "select", "index"):
        parent = compiled.get(node.children[0]) if node.children else None
        if value.type.bound and parent is None:
            return term("field", held=value.type.bound)
        if value.type.bound and parent and parent.sort is Sort.RECORD:
            by_name = node.form == "select" or compiled[node.children[1]].is_constant
            return term("member", node.children[0], held=value.type.bound) if by_name else term("other")
        return term("kafka", held=value.read.label) if value.read and parent is None else term("other")
    if node.form == "method" and node.value in MACROS:
        receiver, name, *expressions = node.children
        inner = (term_of(each, compiled, variables | {name.value}) for each in expressions)
        return Term(
            f".{node.value}", value.sort, (term_of(receiver, compiled, variables), *inner), name.value
        )
    operators = {"call": node.value, "logic": node.value, "method": f".{node.value}", "choice": "?:"}
    return term(operators[node.form], *node.children) if node.form in operators else term("other")
