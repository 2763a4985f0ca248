"""Compiles a fix's CEL. Unlike a rule's, it must read values of the wrong type, so every field is `dyn`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from decimal import DecimalException
from typing import Any

from gateway.binding.record import RecordBinding
from gateway.cel.access import unknown_field
from gateway.cel.coercion import as_dyn
from gateway.cel.compiler import Compiler
from gateway.cel.functions import UnknownName
from gateway.cel.model import Value
from gateway.cel.paths import paths_read
from gateway.cel.runtime import EvaluationError, OutOfSteps
from gateway.cel.syntax import Node, parse
from gateway.cel.tokens import ExpressionError
from gateway.codegen.scope import Scope
from gateway.contract.model import Field, Stream
from gateway.formats.shapes import ANY
from gateway.kafka.reading import Record
from gateway.limits import Limits
from gateway.triage.fixes.functions import FUNCTIONS


class Expression:
    """Holds one compiled expression of a fix."""

    def __init__(
        self, text: str, names: Collection[str], limits: Limits, *, is_condition: bool = False
    ) -> None:
        """Compiles the text, which may name the fields in `names` without `this`. Raises ExpressionError."""
        self.text, tree = text, parse(text)
        self.reads = paths_read(tree)
        asked = {name for path in self.reads for name in (path, path.partition(".")[0])}
        stream = Stream.without_rules()
        fields = tuple(
            Field(name=name, wire_name=name, place=stream.place) for name in sorted({*names, *asked})
        )
        scope = Scope(
            RecordBinding(stream.model_copy(update={"fields": fields}), None, ANY, limits, loose=True)
        )
        compiler = _FixCompiler(scope, names, asked.difference(names))
        value = compiler.condition(tree) if is_condition else as_dyn(compiler.out, compiler.value(tree))
        self.reads_more = compiler.reads_more
        """This says whether it reads the whole record, its key or its headers."""
        code, row = scope.code.fork(), scope.code.local("row")
        code.add(
            *(f"{variable} = {row}.get({code.const(name)})" for name, variable in scope.variables.items())
        )
        code.extend(scope.code)
        if work := compiler.out.work_variable:
            code.add(f"{work} = [{limits.cel_steps}{', None' * len(compiler.loop_reads)}]")
        code.add(f"return {value.source}")
        self._evaluate = code.define("evaluate", f"{row}, key, headers, timestamp")

    def __call__(self, values: Mapping[str, Any], record: Record) -> Any:
        """Evaluates it for one record. Raises EvaluationError."""
        try:
            return self._evaluate(values, record.key, record.headers, record.timestamp)
        except (OutOfSteps, DecimalException):
            raise EvaluationError("it exceeds the limit cel_steps or decimal_digits") from None
        except (TypeError, AttributeError):
            raise EvaluationError("a value has an unexpected type") from None


class _FixCompiler(Compiler):
    def __init__(self, scope: Scope, listed: Collection[str], unlisted: Collection[str]) -> None:
        super().__init__(scope, strict=True)
        self._listed, self._unlisted = listed, unlisted
        self.reads_more = False

    def _name(self, node: Node) -> Value:
        name = node.value
        if name in self._unlisted and name not in self._bound:
            problem = unknown_field(name, self._listed).message.removesuffix(
                "; declare it in the contract or its schemaFile"
            )
            raise UnknownName(f"{problem} (write this.{name} for a field that the contract does not list)")
        self.reads_more |= name == "this"
        return super()._name(node)

    def _select(self, node: Node) -> Value:
        self.reads_more |= self._is_builtin(node.children[0], "kafka") and node.value != "timestamp"
        return super()._select(node)

    def _call(self, node: Node) -> Value:
        return self._extension(node.value, node) or super()._call(node)

    def _method(self, node: Node) -> Value:
        return self._extension(f".{node.value}", node) or super()._method(node)

    def _extension(self, name: str, node: Node) -> Value | None:
        if not (function := FUNCTIONS.get(name)):
            return None
        if len(node.children) not in function.arguments:
            raise ExpressionError(f"write it as {function.usage}")
        arguments = (as_dyn(self.out, self.value(child)).source for child in node.children)
        return Value(self.out.call(function.call, *arguments), function.result, fallible=True)
