"""Compiles `&&`, `||` and the loops, which absorb an error if the answer does not depend on it."""

from __future__ import annotations

from collections.abc import Sequence

from gateway.cel import runtime
from gateway.cel.model import BOOL, Value, list_of
from gateway.cel.runtime import EvaluationError
from gateway.cel.writer import Writer


def connect(out: Writer, operator: str, operands: Sequence[Value]) -> Value:
    decider = operator == "||"
    if any(value.fallible for value in operands[:-1]):
        lines = [line for value in operands for line in _decide(out, value, decider)]
        source = out.outline("error = None", *lines, *_conclude(decider))
    else:
        source = f"({(' or ' if decider else ' and ').join(value.source for value in operands)})"
    fallible = any(value.fallible for value in operands)
    if_true, if_false = [value.if_true for value in operands], [value.if_false for value in operands]
    if decider:
        return Value(
            source,
            BOOL,
            fallible,
            if_true=frozenset.intersection(*if_true),
            if_false=frozenset().union(*if_false),
        )
    return Value(
        source,
        BOOL,
        fallible,
        if_true=frozenset().union(*if_true),
        if_false=frozenset.intersection(*if_false),
    )


def quantify(
    out: Writer, over: Value, variable: str, test: Value, decider: bool, note: tuple[str, str] | None
) -> Value:
    """Compiles `all` or `exists`. `note` is a target, and what to store there once it is decided."""
    body = _decide(out, test, decider, " = ".join(note) if note else "pass")
    lines = [
        f"error = {note[0]} = None" if note else "error = None",
        *_loop(out, over, variable, body),
        *_conclude(decider),
    ]
    return Value(out.outline(*lines), BOOL, over.fallible or test.fallible)


def exists_one(out: Writer, over: Value, variable: str, test: Value) -> Value:
    lines = ["count = 0", *_loop(out, over, variable, [f"count += {test.source}"]), "return count == 1"]
    return Value(out.outline(*lines), BOOL, over.fallible or test.fallible)


def collect(out: Writer, over: Value, variable: str, test: Value | None, item: Value) -> Value:
    """Compiles `map` or `filter`."""
    body = [f"{f'if {test.source}: ' if test else ''}results.append({item.source})"]
    source = out.outline("results = []", *_loop(out, over, variable, body), "return results")
    return Value(source, list_of(item.type), over.fallible or item.fallible or bool(test and test.fallible))


def _loop(out: Writer, over: Value, variable: str, body: list[str]) -> list[str]:
    """Pays for every round before the first, so that too much work is refused at once."""
    out.variables.discard(variable)
    work = out.work()
    return [
        f"items = {over.source}",
        f"{work}[0] = left = {work}[0] - len(items)",
        f"if left < 0: raise {out.code.const(runtime.OutOfSteps)}",
        f"for {variable} in items:",
        *(f"    {line}" for line in body),
    ]


def _decide(out: Writer, test: Value, decider: bool, remember: str = "pass") -> list[str]:
    decide = f"if {'' if decider else 'not '}{test.source}: {remember}; return {decider}"
    if not test.fallible:
        return [decide]
    return [
        "try:",
        f"    {decide}",
        f"except {out.code.const(EvaluationError)} as raised:",
        f"    if error is None: error = type(raised), raised.args; {remember}",
    ]


def _conclude(decider: bool) -> list[str]:
    # A new exception: keeping the caught one would tie this frame, and the record, into a cycle.
    return ["if error is not None: raise error[0](*error[1])", f"return {not decider}"]
