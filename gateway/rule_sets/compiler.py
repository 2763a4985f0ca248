"""A condition as Python, for one record type or for one of its fields."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from gateway.binding.fields import BoundField
from gateway.binding.record import RecordBinding
from gateway.cel.compiler import Compiler
from gateway.cel.functions import UnknownName, apply
from gateway.cel.model import BOOL, STRING, TIMESTAMP, Type, Value, list_of
from gateway.cel.runtime import EvaluationError, Sort
from gateway.cel.syntax import Node
from gateway.cel.tokens import ExpressionError
from gateway.cel.verdicts import Subject, evaluating
from gateway.codegen.scope import Scope
from gateway.contract.model import Stream
from gateway.formats.rule_set import RegistryRule
from gateway.formats.shapes import Kind, Shape
from gateway.limits import Limits
from gateway.rule_sets.conditions import Condition
from gateway.rule_sets.views import Place, View
from gateway.violations import Code, Severity
from gateway.wording import printable, quoted

Check = Callable[..., None]
"""Takes `message, value, above, now, found`. `above` is the message's path, with a dot at its end."""

_OF_DECIMALS = {
    (name, 2): operator
    for name, operator in zip(
        ("eq", "lt", "le", "gt", "ge", "add", "sub", "mul"),
        ("==", "<", "<=", ">", ">=", "+", "-", "*"),
        strict=True,
    )
} | {("neg", 1): "-"}
_NO_CONTRACT = Stream.without_rules()


class RuleCompiler(Compiler):
    """A CEL compiler that knows Confluent's variables, and none of a contract's."""

    def __init__(self, scope: Scope, bound: dict[str, Value], *, strict: bool = True) -> None:
        super().__init__(scope, strict=strict)
        self._bound = bound
        self.out.variables.update(value.source for value in bound.values() if not value.is_constant)

    def is_never_true(self, guard: Node) -> bool:
        """Tells whether a field's name, type or tags alone make a guard false."""
        for part in guard.children if guard.form == "logic" and guard.value == "&&" else (guard,):
            with suppress(ExpressionError):
                if self.condition(part).constant is False:
                    return True
        return False

    def _used(self, value: Value) -> Value:
        """Notes nothing to quote in a violation: the tagged fields are often the secret ones."""
        return value

    def _name(self, node: Node) -> Value:
        if node.value not in self._bound:
            with suppress(ExpressionError):
                if (value := super()._name(node)).sort is Sort.TYPE:
                    return value
            raise UnknownName(f"there is no variable {quoted(node.value)}")
        return self._bound[node.value]

    def _method(self, node: Node) -> Value:
        """Compiles a method. Confluent's `decimals.add(a, b)` is our `a + b`, which is exact too."""
        receiver, *arguments = node.children
        if receiver.form != "name" or receiver.value != "decimals" or "decimals" in self._bound:
            return super()._method(node)
        if (operator := _OF_DECIMALS.get((node.value, len(arguments)))) is None:
            raise UnknownName(f"there is no such function as {quoted(f'decimals.{node.value}')}")
        return apply(
            self.out, operator, [apply(self.out, "decimal", [self.value(each)]) for each in arguments]
        )

    def _is_builtin(self, node: Node, name: str) -> bool:
        return name == "google" and super()._is_builtin(node, name)

    def _has(self, node: Node) -> Value:
        """Compiles `has`. In Avro and JSON a null member is there all the same; in Protobuf, if set."""
        if len(node.children) != 1 or node.children[0].form != "select":
            return super()._has(node)
        [selection], out = node.children, self.out
        self._visit(selection)  # Refuses a member that the schema lacks.
        holder = out.present(self._visit(selection.children[0]))
        if holder.sort is not Sort.RECORD:
            return apply(out, "in", [out.constant(selection.value, STRING), holder])
        return Value(f"({out.code.const(selection.value)} in {holder.source})", BOOL, holder.fallible)


def field_constants(scope: Scope, place: Place, type_name: str) -> dict[str, Value]:
    texts = {"name": place.member.name, "fullName": place.full_name, "typeName": type_name}
    tags = sorted(place.tags)
    return {
        **{name: Value(scope.code.const(text), STRING, constant=text) for name, text in texts.items()},
        "tags": Value(scope.code.const(tags), list_of(STRING), constant=tags),
    }


@dataclass
class Checks:
    """The conditions of a rule set. It compiles them on demand, and notes those that it cannot."""

    conditions: Sequence[Condition]
    view: View
    severity: Severity
    limits: Limits
    gaps: dict[RegistryRule, str] = field(default_factory=dict)

    def of_message(self, shape: Shape) -> Check | None:
        scope = Scope(RecordBinding(_NO_CONTRACT, None, None, self.limits))
        for condition in self.conditions:
            if not condition.of_fields:
                try:
                    self._emit(scope, condition, self._variables(message=shape), None)
                except ExpressionError as error:
                    self.gaps[condition.rule] = f"which does not compile: {error.message}"
        return _defined(scope)

    def of_field(self, place: Place, shape: Shape, type_name: str) -> Check | None:
        """Compiles the check of a field that holds the primitive `shape`, perhaps as a union's branch."""
        if not (conditions := [each for each in self.conditions if each.applies_to(place.tags)]):
            return None
        scope = Scope(RecordBinding(_NO_CONTRACT, None, None, self.limits))
        bound = self._variables(message=place.record, value=shape) | field_constants(scope, place, type_name)
        for condition in conditions:
            if condition.guard and RuleCompiler(scope, bound).is_never_true(condition.guard):
                continue
            if not condition.later_tags.isdisjoint(place.tags):
                self.leave_out(condition, place, "which is transformed after it")
                continue
            try:
                # A rule that makes no sense for null fails on it, in Confluent's executors too.
                self._emit(scope, condition, bound, place, strict=shape.kind is not Kind.NULL)
            except ExpressionError as error:
                self.leave_out(condition, place, f"where it does not compile: {error.message}")
        return _defined(scope)

    def pass_over(self, place: Place, why: str) -> None:
        """Notes that the rules which name a field's tags do not reach it."""
        for condition in self.conditions:
            if condition.rule.tags and condition.applies_to(place.tags):
                self.leave_out(condition, place, why)

    def leave_out(self, condition: Condition, place: Place, why: str) -> None:
        self.gaps.setdefault(condition.rule, f"on the field {place.path}, {why}")

    def _variables(self, **shapes: Shape) -> dict[str, Value]:
        bound = {"now": Value("now", TIMESTAMP)}
        for name, shape in shapes.items():
            view = self.view.of(shape)
            held = Type.of(BoundField("", name, None, view, view))
            bound[name] = Value(name, held.or_null(shape.kind is Kind.NULL))
        return bound

    def _emit(
        self,
        scope: Scope,
        condition: Condition,
        bound: dict[str, Value],
        place: Place | None,
        strict: bool = True,
    ) -> None:
        code, compiler = scope.code, RuleCompiler(scope, bound, strict=strict)
        guard = condition.guard and compiler.condition(condition.guard)
        body = compiler.condition(condition.body)
        holds = body.source
        if guard and guard.constant is not True:
            # As in Java, a guard that cannot be evaluated lets the record pass.
            errors = code.const((EvaluationError, TypeError, AttributeError))
            lines = "try:", f"    return {guard.source}", f"except {errors}:", "    return False"
            holds = f"(not {compiler.out.outline(*lines) if guard.fallible else guard.source} or {holds})"
        rule, at = condition.rule, place and f"above + {code.const(place.member.name)}"
        subject = Subject(rule.name, condition.body_text, self.severity, place and place.path, at)
        about = f" ({printable(' '.join(rule.doc.split()))[:200]})" if rule.doc.strip() else ""
        uses_now = any(node.form == "name" and node.value == "now" for node in condition.nodes())
        with (
            code.when("now is not None" if uses_now else None),
            evaluating(scope, compiler, subject),
            code.block(f"if not {holds}:"),
        ):
            subject.report(scope, Code.EXPRESSION, code.const(f"{subject.title} is false{about}"))


def _defined(scope: Scope) -> Check | None:
    return scope.code.define("check", "message, value, above, now, found") if scope.code else None
