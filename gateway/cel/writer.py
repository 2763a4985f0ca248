"""The Python that one expression is written in."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import DecimalException
from typing import Any

from gateway.cel import runtime
from gateway.cel.model import BOOL, Path, Type, Value
from gateway.cel.runtime import EvaluationError, OutOfSteps, Sort
from gateway.cel.tokens import ExpressionError
from gateway.codegen.builder import CodeBuilder
from gateway.limits import Limits

_NAME = re.compile(r"\b[a-z]\w*")


class AlwaysFails(ExpressionError):
    """A part that depends on no record, and ends in an error."""


class Writer:
    """An expression becomes one Python expression. What needs statements moves to a function of its own."""

    def __init__(self, code: CodeBuilder, limits: Limits, *, strict: bool) -> None:
        self.code = code
        self.limits = limits
        self.strict = strict
        """At load, mistakes are refused. For a writer's schema, as much as possible is made to work."""
        self.variables: set[str] = set()
        """The Python variables that a function of this expression may need to be passed."""
        self.loop_depth = 0
        self.work_variable: str | None = None
        self.guarded: frozenset[Path] = frozenset()
        """What is known not to be null at this point of the expression."""
        self.unguarded: dict[str, None] = {}
        self.warnings: list[str] = []

    def constant(self, value: object, type: Type) -> Value:
        return Value(self.code.const(value), type, constant=value)

    def call(self, function: Callable[..., Any], *arguments: object) -> str:
        return f"{self.code.const(function)}({', '.join(map(str, arguments))})"

    def variable(self, stem: str = "value") -> str:
        name = self.code.local(stem)
        self.variables.add(name)
        return name

    def work(self) -> str:
        """Gives the variable that holds the evaluation's `Work`."""
        self.work_variable = self.work_variable or self.variable("work")
        return self.work_variable

    def once(self, source: str) -> tuple[str, str]:
        """Gives what to write where `source` is first evaluated, and what to write after that."""
        if source.isidentifier():
            return source, source
        name = self.code.local("t")
        return f"({name} := {source})", name

    def unless_null(self, value: Value, change: Callable[[str], str]) -> str:
        if not value.type.nullable:
            return change(value.source)
        first, again = self.once(value.source)
        return f"(None if {first} is None else {change(again)})"

    def present(self, value: Value) -> Value:
        """Gives `value`, as an error where it is null."""
        if not value.type.nullable or value.sort is Sort.NULL:
            return value
        self.note_use(value)
        first, again = self.once(value.source)
        source = f"({again} if {first} is not None else {self.call(runtime.null)})"
        return Value(source, value.type.or_null(False), fallible=True, scale=value.scale)

    def note_use(self, value: Value) -> None:
        for path, label in value.read.optional if value.read else ():
            if path not in self.guarded:
                self.unguarded[label] = None

    def condition(self, value: Value) -> Value:
        if value.sort is Sort.DYN:
            self.note_use(value)
            return Value(self.call(runtime.truth, value.source), BOOL, fallible=True)
        if value.sort is not Sort.BOOL:
            raise ExpressionError(f"expected a condition, but this is of type {value.type}; compare it")
        return self.present(value)

    def within(self, source: str, low: int, high: int, reason: str) -> str:
        first, again = self.once(source)
        failure = self.call(runtime.fail, self.code.const(reason))
        return f"({again} if {low} <= {first} <= {high} else {failure})"

    def scanned(self, value: Value) -> str:
        """Charges for an operand that is read from end to end, where that is inside a loop."""
        if not self.loop_depth or (value.is_constant and len(value.constant or "") < runtime.UNITS_A_STEP):
            return value.source
        return self.call(runtime.weighed, self.work(), value.source)

    def outline(self, *lines: str) -> str:
        """Gives a call of a new function with these lines."""
        name, parameters = self.code.local("cel"), ", ".join(self._variables_in(" ".join(lines)))
        body = self.code.fork()
        body.add(*lines)
        body.define(name, parameters)
        return f"{name}({parameters})"

    def flatten(self, value: Value) -> Value:
        """Moves it to a function, since Python allows only so many nested brackets."""
        return value if value.is_constant else replace(value, source=self.outline(f"return {value.source}"))

    def fold(self, value: Value) -> Value:
        """Works out at load what depends on no record."""
        if value.is_constant or set(self._variables_in(value.source)) - {self.work_variable}:
            return value
        body = self.code.fork()
        body.add(f"return {value.source}")
        try:
            result = body.define(self.code.local("cel"), self.work_variable or "_")([self.limits.cel_steps])
        except (EvaluationError, OutOfSteps, DecimalException) as error:
            if self.strict:
                reason = error if isinstance(error, EvaluationError) else "it exceeds a limit"
                raise AlwaysFails(f"this can never be evaluated: {reason}") from None
            return value
        return replace(self.constant(result, value.type), scale=value.scale)

    def _variables_in(self, source: str) -> list[str]:
        # Sound because generated code holds no text from the contract.
        return sorted(self.variables.intersection(_NAME.findall(source)))
