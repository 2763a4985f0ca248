"""Parses an expression's text into its tree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from gateway.cel.runtime import INT_MAX
from gateway.cel.tokens import ExpressionError, Token, tokenize
from gateway.wording import quoted

MAX_LENGTH = 50_000
MAX_DEPTH = 100
MACROS = ("all", "exists", "exists_one", "filter", "map")

Form = Literal["literal", "name", "select", "index", "call", "method", "logic", "choice", "list", "map"]

_LEVELS = (("||",), ("&&",), ("<", "<=", ">", ">=", "==", "!=", "in"), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_FROM_SQL = {"and": "&&", "or": "||", "is": "== or !=", "not": "!(...)", "like": "matches()", "in": "in"}


@dataclass(frozen=True, eq=False)
class Node:
    form: Form
    value: Any
    """A literal's value, or the name of a variable, member, function or operator."""
    children: tuple[Node, ...]
    """Operands. A method's receiver comes first; a map's keys and values alternate."""
    position: int
    depth: int


@lru_cache(maxsize=1024)
def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"the expression is longer than {MAX_LENGTH:,} characters; split it")
    parser = _Parser(text)
    tree = parser.expression()
    parser.expect("end")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._ahead = list(tokenize(text))[::-1]
        self._depth = 0

    def expression(self) -> Node:
        tree = self._binary(0)
        if mark := self._take("?"):
            chosen = self._binary(0)
            self.expect(":")
            tree = _node("choice", None, mark, tree, chosen, self._nested(self.expression))
        return tree

    def expect(self, kind: str) -> Token:
        if token := self._take(kind):
            return token
        raise self._unexpected({"end": "an operator", "name": "a name"}.get(kind) or quoted(kind))

    def _binary(self, lowest: int) -> Node:
        tree = self._unary()
        while (level := _PRECEDENCE.get(self._ahead[-1].kind, -1)) >= lowest:
            operator = self._ahead.pop()
            operands = [tree, self._nested(self._binary, level + 1)]
            logical = operator.kind in ("&&", "||")
            while logical and self._take(operator.kind):
                operands.append(self._nested(self._binary, level + 1))
            tree = _node("logic" if logical else "call", operator.kind, operator, *operands)
        return tree

    def _unary(self) -> Node:
        sign = self._take("-") or self._take("!")
        if not sign:
            return self._suffixes(self._primary())
        # One literal, since the least int has no positive counterpart.
        number = self._ahead[-1].value
        if sign.kind == "-" and type(number) is int and number <= INT_MAX + 1:
            self._ahead.pop()
            return self._suffixes(_node("literal", -number, sign))
        return _node("call", sign.kind, sign, self._nested(self._unary))

    def _suffixes(self, tree: Node) -> Node:
        while True:
            if self._take("."):
                name = self.expect("name")
                if self._take("("):
                    tree = _node("method", name.value, name, tree, *self._sequence(")"))
                else:
                    tree = _node("select", name.value, name, tree)
            elif bracket := self._take("["):
                tree = _node("index", None, bracket, tree, self._nested(self.expression))
                self.expect("]")
            elif brace := self._take("{"):
                raise ExpressionError("messages cannot be constructed; use a map", brace.start)
            else:
                return tree

    def _primary(self) -> Node:
        if token := self._take("literal"):
            if type(token.value) is int and token.value > INT_MAX:
                raise ExpressionError(f"{token.value} is out of range for an int", token.start)
            return _node("literal", token.value, token)
        if token := self._take("name"):
            if self._take("("):
                return _node("call", token.value, token, *self._sequence(")"))
            return _node("name", token.value, token)
        if token := self._take("["):
            return _node("list", None, token, *self._sequence("]"))
        if token := self._take("{"):
            return _node("map", None, token, *self._sequence("}"))
        if not self._take("("):
            raise self._unexpected("a value")
        tree = self._nested(self.expression)
        self.expect(")")
        return tree

    def _sequence(self, closing: str) -> list[Node]:
        nodes: list[Node] = []
        while not self._take(closing):
            nodes.append(self._nested(self.expression))
            if closing == "}":
                self.expect(":")
                nodes.append(self._nested(self.expression))
            if not self._take(","):
                self.expect(closing)
                break
        return nodes

    def _nested(self, read: Callable[..., Node], *arguments: int) -> Node:
        self._depth += 1
        _limit_depth(self._depth, self._ahead[-1])
        tree = read(*arguments)
        self._depth -= 1
        return tree

    def _take(self, kind: str) -> Token | None:
        return self._ahead.pop() if self._ahead[-1].kind == kind else None

    def _unexpected(self, wanted: str) -> ExpressionError:
        token = self._ahead[-1]
        word = self._text[token.start : token.end]
        meant = _FROM_SQL.get(word.lower()) if token.kind == "name" else None
        found = f"found {quoted(word)}" if word else "the expression ends"
        return ExpressionError(
            f"expected {wanted}, but {found}{f'; write {meant}' if meant else ''}", token.start
        )


def _node(form: Form, value: object, token: Token, *children: Node) -> Node:
    depth = 1 + max((child.depth for child in children), default=0)
    _limit_depth(depth, token)
    return Node(form, value, children, token.start, depth)


def _limit_depth(depth: int, token: Token) -> None:
    if depth > MAX_DEPTH:
        raise ExpressionError(f"the expression is more than {MAX_DEPTH} levels deep; split it", token.start)
