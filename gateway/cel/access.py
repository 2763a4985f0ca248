"""Resolves names, members and keys to the record's values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from gateway.binding.fields import BoundField
from gateway.cel import runtime
from gateway.cel.functions import UnknownName, apply
from gateway.cel.model import BOOL, BYTES, DYN, STRING, TIMESTAMP, Read, Type, Value, map_of
from gateway.cel.runtime import Sort
from gateway.cel.tokens import ExpressionError
from gateway.cel.writer import Writer
from gateway.codegen.scope import Scope
from gateway.formats.shapes import MILLISECOND, Kind
from gateway.values.quoting import quote
from gateway.wording import did_you_mean, printable, quoted

_KAFKA = {
    "key": ("key", BYTES.or_null(), Kind.BYTES),
    "headers": ("dict(headers or ())", map_of(STRING, BYTES.or_null()), Kind.MAP),
    "timestamp": (
        f"None if timestamp is None else timestamp * {MILLISECOND}",
        TIMESTAMP.or_null(),
        Kind.TIMESTAMP,
    ),
}


def unknown_field(name: str, known: Iterable[str], parent: str = "") -> UnknownName:
    names = sorted(known)
    listing = (
        f"; there {'is' if len(names) == 1 else 'are'} {printable(', '.join(names))}"
        if 0 < len(names) <= 12
        else ""
    )
    hint = did_you_mean(name, names) or listing or "; declare it in the contract or its schemaFile"
    return UnknownName(f"{parent or 'the record'} has no field {quoted(name)}{hint}")


def is_known(record: BoundField, name: str) -> bool:
    """Tells whether the contract or its schema file has this member. A writer's others are none of ours."""
    bound = record.bind(name)
    return bound is not None and (bound.declared is not None or bound.expected is not None)


def held_in(variable: str, label: str, type: Type, scale: int | None = None) -> Value:
    """Gives the value in a Python variable. Messages show it only if it comes straight from a field."""
    bound = type.bound
    if bound is None:
        return Value(variable, type)
    optional = (((variable,), label),) if _is_optional(bound) else ()
    read = Read(label, (variable,), variable, bound.shape.kind, scale, bound.secret, optional, type.nullable)
    if type.sort is Sort.DECIMAL and bound.shape.kind is Kind.INTEGER and bound.shape.bits:
        scale = 0  # Such as cents, whose sums are exact as ints, and far quicker than as Decimals.
    return Value(variable, type, scale=scale, read=read)


class Access:
    def __init__(self, scope: Scope, out: Writer) -> None:
        self._scope = scope
        self._out = out
        self.fields: set[str] = set()
        """The top-level fields that have been read."""
        self.encrypted: set[str] = set()
        self.secret = False
        self.single_precision = False

    def field(self, name: str) -> Value:
        root = self._scope.root
        operand = self._scope.field(name) if is_known(root, name) else None
        if operand is None:
            raise unknown_field(name, root.member_names())
        self._out.variables.add(operand.source)
        self.fields.add(operand.bound.name)
        self._note(operand.bound)
        return held_in(operand.source, printable(name), Type.of(operand.bound), operand.scale)

    def this(self) -> Value:
        for name in self._scope.root.member_names():
            self.field(name)
        source = self._scope.this().source
        self._out.variables.add(source)
        read = Read("this", (source,), source, Kind.RECORD, secret=self.secret, nullable=False)
        return Value(source, Type(Sort.RECORD, bound=self._scope.root), read=read)

    def kafka(self, name: str) -> Value:
        if name not in _KAFKA:
            raise unknown_field(name, _KAFKA, "kafka")
        source, type, kind = _KAFKA[name]
        variable = self._out.variable()
        self._out.code.add(f"{variable} = {source}")
        # A key or a header is often a copy of a field.
        secret = name != "timestamp" and self._scope.root.secret
        self.secret |= secret
        return Value(variable, type, read=Read(f"kafka.{name}", (variable,), variable, kind, secret=secret))

    def select(self, parent: Value, name: str) -> Value:
        if parent.sort in (Sort.MAP, Sort.DYN):
            return self.index(parent, self._out.constant(name, STRING), f".{printable(name)}")
        if parent.sort is not Sort.RECORD:
            hint = "; reach its elements with all(), exists() or [0]" if parent.sort is Sort.LIST else ""
            raise ExpressionError(f"a value of type {parent.type} has no field {quoted(name)}{hint}")
        bound = self._member(parent, name)
        if bound is None:
            return Value("None", DYN)
        key = self._out.code.const(bound.name)
        # A union of records holds only the members of the branch that was written.
        of_union = parent.type.bound and parent.type.bound.shape.options
        source = self._out.unless_null(
            parent, lambda record: f"{record}.get({key})" if of_union else f"{record}[{key}]"
        )
        value = Value(source, Type.of(bound).or_null(bound.nullable or parent.type.nullable), parent.fallible)
        if parent.read is None:
            return value
        label, path = f"{parent.read.label}.{printable(name)}", (*parent.read.path, bound.name)
        optional = parent.read.optional + (((path, label),) if _is_optional(bound) else ())
        probe = self._out.call(runtime.peek, parent.read.source, key)
        nullable = parent.read.nullable or bound.nullable
        return replace(
            value, read=Read(label, path, probe, bound.shape.kind, None, bound.secret, optional, nullable)
        )

    def index(self, parent: Value, key: Value, suffix: str | None = None) -> Value:
        if parent.sort is Sort.RECORD and isinstance(key.constant, str):
            return self.select(parent, key.constant)
        value = apply(self._out, "[]", [parent, key])
        if bound := value.type.bound:
            self._note(bound)
        if parent.read is None or type(key.constant) not in (str, int):
            return value
        read = parent.read
        label = read.label + (suffix or f"[{quote(key.constant)}]")
        probe = self._out.call(runtime.peek, read.source, key.source)
        kind = bound.shape.kind if bound else Kind.ANY
        return replace(value, read=Read(label, (*read.path, key.constant), probe, kind, secret=read.secret))

    def has(self, parent: Value | None, name: str) -> tuple[Value, Value]:
        """Gives a test of whether a member is set, and the member. With no parent it is the record's."""
        out = self._out
        if parent and parent.is_constant and parent.sort in (Sort.MAP, Sort.DYN):
            entry = runtime.peek(parent.constant, name)
            return out.constant(entry is not None, BOOL), out.constant(entry, DYN)
        member = self.select(parent, name) if parent else self.field(name)
        paths = member.read.prefixes if member.read and not (parent and parent.fallible) else frozenset()
        if parent and parent.sort is not Sort.RECORD:
            found = out.call(runtime.peek, parent.source, out.code.const(name))
            return Value(f"({found} is not None)", BOOL, parent.fallible, if_true=paths), member
        bound, holder = member.type.bound, parent.type.bound if parent else self._scope.root
        if bound is None or holder is None:
            return out.constant(False, BOOL), member
        written = bound.source_in(holder.written) if holder.written else None
        schema = written or bound.expected_member
        if schema is None or schema.tracks_presence:
            source = f"({member.source} is not None)"
        elif bound.shape.kind is Kind.ENUM:
            unset = {None, *(symbol for symbol, number in bound.shape.symbols.items() if number == 0)}
            source = f"({member.source} not in {out.code.const(unset)})"
        else:
            if bound.shape.kind is Kind.MAP:
                bound.key()
            source = f"(not not {member.source})"
        return Value(source, BOOL, member.fallible, if_true=paths), member

    def elements(self, container: Value) -> tuple[Value, Type]:
        """Gives something to loop over, and the type of the loop's variable."""
        if container.sort is Sort.DYN:
            self._out.note_use(container)
            return Value(self._out.call(runtime.iterable, container.source), DYN, fallible=True), DYN
        if container.sort not in (Sort.LIST, Sort.MAP):
            raise ExpressionError(f"only a list or a map has elements, and this is of type {container.type}")
        held = container.type.items if container.sort is Sort.LIST else container.type.keys
        if held.bound:
            self._note(held.bound)
        return self._out.present(container), held

    def _member(self, parent: Value, name: str) -> BoundField | None:
        """Gives a member's bound field, or None where the record is open and this writer lacks the member."""
        record = parent.type.bound
        assert record
        bound = record.member(name)
        if bound:
            self._note(bound)
        elif self._out.strict or _is_closed(record):
            known = {
                *record.member_names(),
                *(name for shape in record.shape.options for name in shape.members),
            }
            raise unknown_field(name, known, parent.read.label if parent.read else record.path)
        return bound

    def _note(self, bound: BoundField) -> None:
        self.secret |= bound.secret
        self.single_precision |= bound.shape.kind is Kind.FLOAT and bound.shape.bits == 32
        if bound.encrypted:
            self.encrypted.add(bound.path)


def _is_closed(record: BoundField) -> bool:
    return bool((record.declared and record.declared.fields) or (record.expected and record.expected.members))


def _is_optional(bound: BoundField) -> bool:
    if bound.declared and bound.declared.required:
        return False
    # Only a schema makes elements and keys optional: nobody writes `required` on them.
    return bound.nullable if bound.name else bool(bound.expected and bound.expected.nullable)
