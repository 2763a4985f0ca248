"""Reads values whose types are known only at run time: JSON, and what the binary readers hand over."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from gateway.binding.declared_types import declared_kind, satisfies
from gateway.binding.fields import BoundField
from gateway.binding.reading import unit_of_counts
from gateway.binding.unlisted import unlisted_in
from gateway.codegen.builder import CodeBuilder
from gateway.codegen.locations import Location
from gateway.codegen.scope import Scope
from gateway.contract.model import Encoding
from gateway.formats.shapes import CONTAINERS, NUMERIC, TEMPORAL, Kind, Shape
from gateway.validation.advice import about_value
from gateway.validation.python.placeholders import emit_unavailable_value, is_placeholder
from gateway.values.coercion import MismatchError, UnreadableError, bounded_throughout
from gateway.values.conformance import default_of
from gateway.values.encodings import coercer
from gateway.values.exact import OpenRecord
from gateway.values.quoting import HIDDEN, quote
from gateway.violations import Code, Severity, Violation

_PYTHON_TYPES = {
    Kind.BOOLEAN: "bool",
    Kind.INTEGER: "int",
    Kind.DECIMAL: "int",
    Kind.FLOAT: "float",
    Kind.STRING: "str",
    Kind.ENUM: "str",
    Kind.BYTES: "bytes",
    Kind.ARRAY: "list",
    Kind.MAP: "dict",
    Kind.RECORD: "dict",
}
_DESCRIPTIONS = {
    Kind.NULL: "null",
    Kind.INTEGER: "an integer",
    Kind.DECIMAL: "a number",
    Kind.FLOAT: "a number",
    Kind.ENUM: "a string",
    Kind.BYTES: "bytes",
    Kind.ARRAY: "an array",
    Kind.MAP: "an object",
    Kind.RECORD: "an object",
}


def describe(kind: Kind) -> str:
    return _DESCRIPTIONS.get(kind, f"a {kind}")


def _in_bytes(bound: BoundField) -> bool:
    """Tells whether it is a number that comes as bytes, for which a placeholder would pass."""
    in_base64 = bool(bound.declared and Encoding.BASE64_DECIMALS in bound.declared.encodings)
    return bound.shape.kind in NUMERIC and (in_base64 or bound.shape.stated is not None)


class DocumentReader:
    def __init__(self, scope: Scope, code: CodeBuilder) -> None:
        self.scope = scope
        self.code = code

    def check(self, variable: str, bound: BoundField, where: Location) -> None:
        """Leaves in `variable` the value that `bound` promises, or None and a violation."""
        kind = bound.shape.kind
        if bound.encrypted or not (bound.needed or declared_kind(bound.declared)):
            return
        if (
            self.scope.envelope.placeholders
            and len(where.steps) == 1
            and (kind in CONTAINERS or _in_bytes(bound))
        ):
            emit_unavailable_value(self.scope, self.code, variable, where.top)
        if bound.written and bound.written.kind in TEMPORAL and not satisfies(bound.declared, bound.written):
            with self.code.block(f"if {variable} is not None:"):  # Its count would be read in another unit.
                self.mismatch(bound, bound.written, where)
                self.code.add(f"{variable} = None")
            return
        self._coerce(variable, bound, where)
        if kind in CONTAINERS:
            with self.code.when(f"{variable} is not None"):
                if bound.whole and not bound.declared:
                    self.code.add(f"{self.code.const(bounded_throughout)}({variable}, {self._limits})")
                if kind is Kind.RECORD:
                    self._record(variable, bound, where)
                elif bound.items or bound.keys:
                    self._collection(variable, bound, where)

    def absent(self, variable: str, bound: BoundField, where: Location) -> None:
        """Fills a field that the writer's schema lacks with the schema file's default, or else null."""
        default = default_of(bound.expected_member, self.scope.limits)
        self.code.add(f"{variable} = {self.code.const(default)}")
        if default is not None:
            self.check(variable, bound, where)

    def mismatch(self, bound: BoundField, found: Shape, where: Location) -> None:
        """Reports that the writer's schema gives the bound field another type than the contract does."""
        message = f"is written as {found}, and must be {describe(bound.shape.kind)}"
        violation = self._violation(bound, Code.TYPE, None)
        self._report(
            f"{self.code.const(violation)}({where.source(self.code)}, {self.code.const(message)})", where
        )

    def variable_for(self, parent: BoundField, member: BoundField) -> str:
        top_level = parent is self.scope.root and member.name in self.scope.variables
        return self.scope.variables[member.name] if top_level else self.code.local(member.name)

    def assemble(self, target: str, bound: BoundField, variables: dict[BoundField, str]) -> None:
        """Finishes a record whose members are in `variables`. The root's stay in them."""
        if bound is self.scope.root:
            self.code.add("has_row = True")
        elif bound.needed:
            pairs = (
                f"{self.code.const(member.name)}: {each}"
                for member, each in variables.items()
                if member.needed and member is not self.scope.root
            )
            self.code.add(f"{target} = {{{', '.join(pairs)}}}")

    @property
    def _limits(self) -> str:
        return self.code.const(self.scope.limits)

    def _coerce(self, variable: str, bound: BoundField, where: Location) -> None:
        code, kind = self.code, bound.shape.kind
        unusual = f"{variable} is not None"
        if kind in _PYTHON_TYPES:
            unusual = f"type({variable}) is not {_PYTHON_TYPES[kind]} and {unusual}"
        branch = "if"
        if unit := unit_of_counts(bound):
            short = f"size < {self.scope.limits.decimal_digits} or {variable}.bit_length() < 64"
            with code.block(f"if type({variable}) is int and ({short}):"):
                code.add(f"{variable} *= {unit}")
            branch = "elif"
        elif kind is Kind.DECIMAL and self.scope.limits.decimal_digits >= 100:
            # In a short record no number has many digits, which leaves only the exponent to check.
            small = f"size < {self.scope.limits.decimal_digits} and -99 < {variable}.adjusted() < 99"
            unusual = f"not (type({variable}) is {code.const(Decimal)} and {small}) and {unusual}"
        with code.block(f"{branch} {unusual}:"):
            with code.block("try:"):
                code.add(f"{variable} = {code.const(coercer(bound, self.scope.limits))}({variable})")
            if kind in TEMPORAL | NUMERIC or (bound.shape.stated and bound is not self.scope.root):
                with code.block(f"except {code.const(UnreadableError)}:"):
                    code.add(
                        f"unknown += ({code.const(where.top)}, {where.source(code)})", f"{variable} = None"
                    )
            with code.block(f"except {code.const(MismatchError)} as error:"):
                violation = f"{code.const(self._explainer(bound))}({where.source(code)}, {variable}, error)"
                column = self.scope.envelope.placeholders and len(where.steps) == 1
                with code.when(f"not {is_placeholder(self.scope, code, variable)}" if column else None):
                    self._report(violation, where)
                code.add(
                    *([f"unknown += ({code.const(where.top)},)"] if column else []), f"{variable} = None"
                )

    def _record(self, variable: str, bound: BoundField, where: Location) -> None:
        code, variables, names = self.code, {}, {}
        for member in bound.members.values():
            source = member.source_in(bound.written) if bound.written else None
            name = names[member] = source.name if source else member.wire_name
            default = None if source else default_of(member.expected_member, self.scope.limits)
            variables[member] = value = self.variable_for(bound, member)
            fallback = "" if default is None else f", {code.const(default)}"
            code.add(f"{value} = {variable}.get({code.const(name)}{fallback})")
            self.check(value, member, Location() if member is self.scope.root else where.member(member.name))
        if bound is self.scope.root and self.scope.stream.unlisted_fields != "allow":
            listed = frozenset(name for member, name in names.items() if member.declared)
            with code.block(f"if not {code.const(listed)}.issuperset({variable}):"):
                report = partial(
                    unlisted_in, self.scope.stream, listed, bound.written, self.scope.limits.violations
                )
                code.add(f"found += {code.const(report)}({variable})")
        if bound is self.scope.root or not bound.whole:
            self.assemble(variable, bound, variables)
            return
        code.add(f"{variable} = {code.const(OpenRecord)}({variable})")
        # All are taken out before any is put back: one member's name can be another's on the wire.
        written = {member: code.local() for member in variables}
        for member, flag in written.items():
            code.add(f"{flag} = {variable}.pop({code.const(names[member])}, {variable}) is not {variable}")
        for member, value in variables.items():
            with code.block(f"if {written[member]} or {value} is not None:"):
                code.add(f"{variable}[{code.const(member.name)}] = {value}")

    def _collection(self, variable: str, bound: BoundField, where: Location) -> None:
        code, is_map = self.code, bound.shape.kind is Kind.MAP
        index, item, built = code.local(), code.local(), code.local()
        inner = where.item(index, hidden=is_map and bound.hides_keys)
        if bound.needed:
            code.add(f"{built} = {'{}' if is_map else '[]'}")
        with code.block(
            f"for {index}, {item} in {f'{variable}.items()' if is_map else f'enumerate({variable})'}:"
        ):
            if bound.items:
                self.check(item, bound.items, inner)
            if bound.needed:
                code.add(f"{built}[{index}] = {item}" if is_map else f"{built}.append({item})")
        if bound.needed:
            code.add(f"{variable} = {built}")

    def _report(self, violation: str, where: Location) -> None:
        with self.code.when(self.scope.room(Severity.ERROR) if where.in_loop else None):
            self.code.add(
                f"found.append({violation})", f"unknown += ({self.code.const(where.top)}, found[-1].field)"
            )

    def _explainer(self, bound: BoundField) -> Callable[[str | None, Any, MismatchError], Violation]:
        def explain(at: str | None, value: Any, error: MismatchError) -> Violation:
            complaint = error.complaint or f"is not {describe(bound.shape.kind)}"
            message = f"{HIDDEN if bound.secret else quote(value)} {complaint}"
            check = error.check
            message += "" if check or bound.shape.stated else about_value(value, bound)
            if check is None:
                return self._violation(bound, Code.TYPE, None)(at, message)
            violation = self._violation(bound, check.kind.code, check.name)(at, message)
            # A time that is not written as its format says cannot be read, whatever the check's severity.
            return violation._replace(severity=check.severity) if bound.shape.kind in NUMERIC else violation

        return explain

    @staticmethod
    def _violation(bound: BoundField, code: Code, rule: str | None) -> Callable[[str | None, str], Violation]:
        name = rule or (f"{bound.path}.{code}" if bound.path else code.value)
        return lambda at, message: Violation(code, name, at, Severity.ERROR, message, bound.path)
