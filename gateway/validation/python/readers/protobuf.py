"""Writes code that parses a Protobuf message with upb, checks what upb lets through, and reads fields."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from google.protobuf.message import DecodeError, EncodeError
from google.protobuf.message_factory import GetMessageClass

from gateway.binding.fields import BoundField
from gateway.codegen.builder import CodeBuilder
from gateway.codegen.locations import Location
from gateway.codegen.scope import Scope
from gateway.contract.checks import CheckKind
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.protobuf import wire
from gateway.formats.protobuf.message_shapes import UNVERIFIED
from gateway.formats.protobuf.schema import ProtobufSchema
from gateway.formats.protobuf.well_known import WELL_KNOWN, WRAPPERS
from gateway.formats.shapes import CONTAINERS, TEMPORAL, Kind, Member, Shape
from gateway.validation.python.readers.binary import BinaryReader, Demand, Unbound, is_built, items_of
from gateway.values.coercion import bounded
from gateway.violations import Code, Severity, Violation

_DEEPEST_INLINE = 12
_CHECKED_KINDS = TEMPORAL | {Kind.DECIMAL}
_UNDEFINED = "is a number that the schema's enum {} does not define"


class ProtobufReader(BinaryReader):
    """The writer of that code. It calls methods through the class, since a field can have their name."""

    def __init__(self, scope: Scope, code: CodeBuilder, only: Collection[BoundField] | None = None) -> None:
        super().__init__(scope, code, only)
        self._functions: dict[tuple[str, Demand], str] = {}
        self._inlined: Counter[str] = Counter()
        self._inspected: dict[str, bool] = {}

    def payload(self, schema: ProtobufSchema, demand: Demand) -> None:
        code, const, limits, cls = self.code, self.code.const, self.scope.limits, schema.message_class
        if self.only is not None:
            code.add(f"message = {const(cls.FromString)}(data[p:])")
            self.read(schema.shape, demand, "message", "root", Location())
            return
        code.add("payload = data[p:]")
        with code.when(None if limits.nesting < wire.PARSER_NESTING else f"size > {limits.items}"):
            code.add(f"{const(wire.measure)}(payload, {const(schema.message)}, {const(limits)})")
        if schema.possible_groups:
            code.add(f"payload = {const(schema.without_groups)}(payload)")
        # A message that comes out as it went in, less its unknown fields, had none.
        with code.block("try:"):
            code.add(f"message = {const(cls)}()", f"{const(cls.MergeFromString)}(message, payload)")
            code.add(f"{const(cls.DiscardUnknownFields)}(message)")
            code.add(f"usual = {const(cls.SerializeToString)}(message) == payload")
        with code.block(f"except {const((DecodeError, EncodeError))}:"):
            code.add("usual = False")
        with code.block("if not usual:"):
            code.add(f"found += {const(self._examiner(schema, demand))}(payload)")
            code.add("unknown += tuple(violation.field for violation in found)")
        self.read(schema.shape, demand, "message", "root", Location())

    def read(self, shape: Shape, demand: Demand, source: str, target: str, where: Location) -> None:
        """Writes the code that reads `source`, which is an expression for upb's value."""
        self.fill(shape, demand, target, where, lambda want: self._decode(shape, want, source, target, where))

    def _decode(self, shape: Shape, demand: Demand, source: str, target: str, where: Location) -> None:
        code = self.code
        typed_inside = isinstance(demand, BoundField) and shape.kind in CONTAINERS
        if not (is_built(demand) or typed_inside or self._needs_inspection(shape)):
            return
        if shape.kind is Kind.RECORD:
            self._message(shape, demand, source, target, where)
        elif shape.items:
            self._repeated(shape, demand, source, target, where)
        elif shape.kind is Kind.ENUM:
            self._enum(shape, demand, source, target, where)
        elif shape.wire is UNVERIFIED:
            self._require_text(f"{target} := {source}")
        elif shape.wire and shape.wire.full_name not in WRAPPERS:
            code.add(f"{target} = {code.const(WELL_KNOWN[shape.wire.full_name].read)}({source})")
            if shape.kind is Kind.DECIMAL:
                code.add(f"{code.const(bounded)}({target}, {code.const(self.scope.limits)})")
        else:
            code.add(f"{target} = {source}{'.value' if shape.wire else ''}")

    def _message(self, shape: Shape, demand: Demand, source: str, target: str, where: Location) -> None:
        if isinstance(demand, Unbound):
            self._inlined[shape.name] += 1
            # A type that is used often, or contains itself, is written out once as a function.
            if self._inlined[shape.name] > 2 or self.code.depth > _DEEPEST_INLINE:
                name = self._functions.get((shape.name, demand)) or self._function(shape, demand)
                self.code.add(f"{target} = {name}({source}, found)")
                return
        self._fields(shape, demand, source, target, where)

    def _function(self, shape: Shape, demand: Unbound) -> str:
        name = self._functions[shape.name, demand] = self.code.local("read")
        caller, self.code = self.code, self.code.fork()
        self.code.add("value = None")
        self._fields(shape, demand, "message", "value", Location().member(shape.name))
        self.code.add("return value")
        self.code.define(name, "message, found")
        self.code = caller
        return name

    def _fields(self, shape: Shape, demand: Demand, source: str, target: str, where: Location) -> None:
        outer, message = self.code, self.code.local("message")
        has_field = outer.const(GetMessageClass(shape.wire).HasField)

        def member(member: Member, wanted: Demand, value: str, inner: Location) -> None:
            code, name = self.code, self.code.const(member.name)
            attribute = f"getattr({message}, {name})"
            may_be_unset = member.tracks_presence and member.shape.nullable
            if may_be_unset and is_built(wanted):
                code.add(f"{value} = None")
            with code.when(f"{has_field}({message}, {name})" if may_be_unset else None):
                self.read(member.shape, wanted, attribute, value, inner)

        def is_set(member: Member) -> str:
            name = outer.const(member.name)
            return f"{has_field if member.tracks_presence else 'getattr'}({message}, {name})"

        self.code = body = outer.draft()
        self.record(shape, demand, target, where, member, is_set)
        self.code = outer
        if body:
            outer.add(f"{message} = {source}")
            outer.extend(body)

    def _repeated(self, shape: Shape, demand: Demand, source: str, target: str, where: Location) -> None:
        assert shape.items
        outer, wanted = self.code, items_of(demand)
        index, item, value = outer.local("index"), outer.local("item"), outer.local()
        hidden = bool(shape.keys) and (not isinstance(demand, BoundField) or demand.hides_keys)
        self.code = body = outer.draft(deeper=1)
        self.read(shape.items, wanted, item, value, where.item(index, hidden))
        self.code = outer
        if is_built(demand):
            outer.add(f"{target} = {'{}' if shape.keys else '[]'}")
            value = value if is_built(wanted) else "None"
            body.add(f"{target}[{index}] = {value}" if shape.keys else f"{target}.append({value})")
        if shape.keys and shape.keys.wire is UNVERIFIED:
            outer.add(f"{outer.const(_require_text_keys)}({source})")
        if body:
            # A slice is quicker to go through than upb's container, whose iteration ends in an IndexError.
            pairs = f"{source}.items()" if shape.keys else f"enumerate({source}[:])"
            with outer.block(f"for {index}, {item} in {pairs}:"):
                outer.extend(body)

    def _enum(self, shape: Shape, demand: Demand, source: str, target: str, where: Location) -> None:
        code = self.code
        symbols = {number: symbol for symbol, number in reversed(shape.symbols.items())}
        with code.block(f"if ({target} := {code.const(symbols, 'symbols')}.get(n := {source})) is None:"):
            code.add(f"{target} = str(n)")
            bound = demand if isinstance(demand, BoundField) else None
            violation = _undefined(shape, bound.path if bound else where.declared, bound)
            if bound and _lists_symbols(bound, violation.severity):
                return  # That rule reports it, in the contract's own words.
            with code.block(f"if {self.scope.room(violation.severity)}:"):
                code.add(f"found.append({code.const(violation)}._replace(field={where.source(code)}))")

    def _require_text(self, value: str) -> None:
        """Refuses bytes, which upb hands over for an unverified string that it cannot decode."""
        with self.code.block(f"if type({value}) is not str:"):
            self.code.add(f"raise {self.code.const(_not_utf8)}()")

    def _needs_inspection(self, shape: Shape) -> bool:
        """Tells whether a value of it can be wrong in a way that upb does not notice."""
        if shape.kind is Kind.RECORD and shape.name in self._inspected:
            return self._inspected[shape.name]
        pending, seen, needed = [shape], set(), False
        while pending and not needed:
            each = pending.pop()
            if each.kind is Kind.RECORD:
                if each.name not in seen:
                    seen.add(each.name)
                    pending += (member.shape for member in each.members.values())
            elif each.items:
                pending += filter(None, (each.items, each.keys))
            elif each.kind is Kind.ENUM:
                needed = not each.wire.is_closed
            else:
                needed = each.wire is UNVERIFIED or (bool(each.wire) and each.kind in _CHECKED_KINDS)
        if shape.kind is Kind.RECORD:
            self._inspected[shape.name] = needed
        return needed

    def _examiner(self, schema: ProtobufSchema, demand: Demand) -> Callable[[bytes], list[Violation]]:
        """Gives the check of a payload that upb refuses or would write differently, if only in order."""
        cls: Any = schema.message_class
        most = self.scope.limits.violations

        def examine(payload: bytes) -> list[Violation]:
            try:
                message = cls.FromString(payload)
            except DecodeError as error:
                if wire.failed_for_depth(error, payload, schema.message):
                    raise LimitError("nesting", wire.PARSER_NESTING) from None
                raise MalformedError(f"the bytes are not a valid {schema.message.full_name}") from None
            size = len(cls.SerializePartialToString(message))
            cls.DiscardUnknownFields(message)
            found: dict[tuple[str, ...], Violation] = {}
            if len(cls.SerializePartialToString(message)) != size:
                for path, _ in wire.undefined_enum_numbers(cls.FromString(payload)):
                    if path not in found and len(found) <= most:
                        found[path] = _undefined_at(path, schema.shape, demand)
            missing = set(_without_indexes(cls.FindInitializationErrors(message))) - found.keys()
            if missing:
                raise MalformedError(f"it lacks the required field {'.'.join(min(missing))}")
            return list(found.values())

        return examine


def _without_indexes(paths: list[str]) -> list[tuple[str, ...]]:
    return [tuple(re.sub(r'\[(?:"(?:[^"\\]|\\.)*"|[^\]]*)\]', "", path).split(".")) for path in paths]


def _lists_symbols(bound: BoundField, severity: Severity) -> bool:
    return any(
        check.kind is CheckKind.ALLOWED
        and check.severity is severity
        and all(str(value).isidentifier() for value in check.value)
        for check in (bound.declared.checks if bound.declared and not bound.encrypted else ())
    )


def _undefined(shape: Shape, path: str, bound: BoundField | None) -> Violation:
    severity = Severity.WARNING if bound and bound.declared and bound.declared.open_enum else Severity.ERROR
    return Violation(Code.ENUM, f"{path}.enum", path, severity, _UNDEFINED.format(shape), path)


def _undefined_at(path: tuple[str, ...], shape: Shape, demand: Demand) -> Violation:
    bound = demand if isinstance(demand, BoundField) else None
    for name in path:
        member = shape.members.get(name)
        if member is None:  # Inside an extension, or a message that stands for one value.
            return _undefined(shape, ".".join(path), None)
        bound = bound and next(
            (each for each in bound.members.values() if each.source_in(shape) is member), None
        )
        shape, bound = member.shape.items or member.shape, bound and (bound.items or bound)
    return _undefined(shape, bound.path if bound else ".".join(path), bound)


def _require_text_keys(entries: Any) -> None:
    if any(type(key) is not str for key in entries):
        raise _not_utf8()


def _not_utf8() -> MalformedError:
    return MalformedError("a string is not valid UTF-8")
