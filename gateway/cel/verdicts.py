"""The lines around a compiled expression that turn its outcome into a violation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import DecimalException
from typing import Any

from gateway.cel.compiler import Compiler
from gateway.cel.model import Read
from gateway.cel.runtime import EvaluationError, NullError, OutOfSteps
from gateway.cel.syntax import Node
from gateway.codegen.scope import Scope
from gateway.values.quoting import HIDDEN, quoter
from gateway.violations import Code, Severity
from gateway.wording import printable

UNEXPECTED_TYPE = "a value has an unexpected type"
_ERRORS = (EvaluationError, TypeError, AttributeError)
_MOST_SHOWN = 12
_WIDTH = 120


@dataclass(frozen=True)
class Subject:
    """The rule that a violation is reported for."""

    rule: str
    text: str
    severity: Severity = Severity.ERROR
    field: str | None = None
    at: str | None = None
    reads: frozenset[str] = frozenset()

    @property
    def title(self) -> str:
        line = printable(" ".join(self.text.split()))
        return line if len(line) <= _WIDTH else line[:_WIDTH] + "…"

    def report(self, scope: Scope, code: Code, message: str) -> None:
        scope.report(code, self.rule, self.severity, message, self.field, at=self.at, reads=self.reads)


def emit_condition(scope: Scope, tree: Node, subject: Subject, *, strict: bool) -> Compiler:
    """Writes the code of a rule that must be true."""
    compiler = Compiler(scope, strict=strict)
    condition = compiler.condition(tree)
    subject = replace(subject, reads=frozenset(compiler.access.fields))
    message = f"{scope.code.const(f'{subject.title} is false')} + {values_read(compiler)}"
    with evaluating(scope, compiler, subject), scope.code.block(f"if not {condition.source}:"):
        subject.report(scope, Code.EXPRESSION, message)
    return compiler


@contextmanager
def evaluating(
    scope: Scope, compiler: Compiler, subject: Subject, *, null_passes: bool = False
) -> Iterator[None]:
    """Opens a block in which the compiler's expression may be evaluated."""
    code, const, title = scope.code, scope.code.const, subject.title
    if work := compiler.out.work_variable:
        code.add(f"{work} = [{scope.limits.cel_steps}{', None' * len(compiler.loop_reads)}]")
    with code.block("try:"):
        yield
    if null_passes:
        code.add(f"except {const(NullError)}:", "    pass")
    error = code.local("error")
    # A value that is of the wrong type, or withheld, reads as null even where the schema allows no null.
    with code.block(f"except {const(_ERRORS, 'evaluation errors')} as {error}:"):
        reason = f"{const(f'{title} cannot be evaluated: ')} + {const(_reason)}({error})"
        subject.report(scope, Code.EXPRESSION, f"{reason} + {values_read(compiler)}")
    if work:
        with code.block(f"except {const(OutOfSteps)}:"):
            message = f"{title} needs more than {scope.limits.cel_steps:,} steps (the limit cel_steps)"
            subject.report(scope, Code.LIMIT, const(message))
    with code.block(f"except {const(DecimalException)}:"):
        message = f"{title} needs more than {scope.limits.decimal_digits:,} digits (the limit decimal_digits)"
        subject.report(scope, Code.LIMIT, const(message))


def values_read(compiler: Compiler) -> str:
    """Gives Python for the text ` (state = "paid", total = 4.50)`."""
    const = compiler.out.code.const
    reads = list(compiler.reads.values())[:_MOST_SHOWN]
    # Which element decided a loop can give away what it was compared with.
    loops = [] if compiler.access.secret else compiler.loop_reads
    parts: list[str] = []
    for read in reads:
        parts.append(f"{{{const((', ' if parts else ' (') + read.label + ' = ')}}}")
        parts.append(f"{{{const(_shower(read), 'quote')}({read.source})}}")
    for index, loop in enumerate(loops if reads else (), 1):
        parts.append(f"{{{const(_round_describer(loop))}({compiler.out.work()}[{index}])}}")
    return f'f"{"".join(parts)})"' if parts else '""'


def _shower(read: Read) -> Callable[[Any], str]:
    return _hidden if read.secret else quoter(read.kind, read.scale)


def _hidden(_: object) -> str:
    return HIDDEN


def _round_describer(reads: Sequence[Read]) -> Callable[[Sequence[object] | None], str]:
    columns = [(f", {read.label} = ", _shower(read)) for read in reads[:_MOST_SHOWN]]

    def describe(values: Sequence[object] | None) -> str:
        return "".join(
            [label + show(value) for (label, show), value in zip(columns, values or (), strict=False)]
        )

    return describe


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, EvaluationError) else UNEXPECTED_TYPE
