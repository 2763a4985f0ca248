"""Type-checks an expression's tree against a record, and writes it as Python."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from gateway.cel import logic, runtime
from gateway.cel.access import Access, held_in, is_known, unknown_field
from gateway.cel.coercion import as_map, exact, unify
from gateway.cel.functions import UnknownName, apply, require_function
from gateway.cel.model import (
    BOOL,
    DYN,
    INTEGERS,
    Path,
    Read,
    Type,
    Value,
    list_of,
    map_of,
    plain,
)
from gateway.cel.operators import require_comparable
from gateway.cel.runtime import SORTS, Sort
from gateway.cel.syntax import MACROS, Node
from gateway.cel.tokens import ExpressionError
from gateway.cel.writer import AlwaysFails, Writer
from gateway.codegen.scope import Scope

_LEVELS_IN_ONE_FUNCTION = 8
_TYPE_NAMES = {sort.value: sort for sort in SORTS.values() if sort is not Sort.DECIMAL}
_TYPE_NAMES |= {"google.protobuf.Timestamp": Sort.TIMESTAMP, "google.protobuf.Duration": Sort.DURATION}
_KEY_SORTS = INTEGERS | {Sort.BOOL, Sort.STRING, Sort.DYN}


class Compiler:
    """The compiler of one expression. Lines that it adds to the scope must run before the result."""

    def __init__(self, scope: Scope, *, strict: bool, beside: Value | None = None) -> None:
        """Takes, as `beside`, a nested record whose members can be named as top-level fields are."""
        self.out = Writer(scope.code, scope.limits, strict=strict)
        self.access = Access(scope, self.out)
        self.reads: dict[str, Read] = {}
        """What it reads outside its loops, by label."""
        self.loop_reads: list[list[Read]] = []
        """What each `all` or `exists` reads of its elements, in the order of their places in `Work`."""
        self.null_tested: set[Path] = set()
        self.compiled: dict[Node, Value] = {}
        self._root = scope.root
        self._beside = beside
        self._bound: dict[str, Value] = {}
        self._inner_reads: dict[object, dict[str, Read]] = {}
        self._depth = 0
        if beside:
            self.out.variables.add(beside.source)

    def value(self, node: Node) -> Value:
        return self._used(self._visit(node))

    def condition(self, node: Node) -> Value:
        with _placed(node):
            return self.out.condition(self.value(node))

    def _used(self, value: Value) -> Value:
        if read := value.read:
            self._inner_reads.get(read.path[0], self.reads).setdefault(read.label, read)
        return value

    def _visit(self, node: Node) -> Value:
        self._depth += 1
        try:
            with _placed(node):
                value: Value = getattr(self, f"_{node.form}")(node)
        except ExpressionError as error:
            if self.out.strict or isinstance(error, UnknownName):
                raise
            # This part does not suit the writer's types. The rule may well be decided without it.
            reason = self.out.code.const(error.message.partition(";")[0])
            value = Value(self.out.call(runtime.fail, reason), DYN, fallible=True)
        finally:
            self._depth -= 1
        if node.children and self._depth % _LEVELS_IN_ONE_FUNCTION == _LEVELS_IN_ONE_FUNCTION - 1:
            value = self.out.flatten(value)
        if value.read and not value.fallible and value.read.path in self.out.guarded:
            value = replace(value, type=value.type.or_null(False))
        self.compiled[node] = value
        return value

    def _literal(self, node: Node) -> Value:
        sort = SORTS[type(node.value)]
        return self.out.constant(node.value, plain(Sort.LITERAL if sort is Sort.DECIMAL else sort))

    def _name(self, node: Node) -> Value:
        name = node.value
        if name in self._bound:
            return self._bound[name]
        if self._beside and self._is_sibling(name):
            return self.access.select(self._beside, name)
        if is_known(self._root, name):
            return self.access.field(name)
        if name == "this":
            return self.access.this()
        if name == "kafka":
            raise ExpressionError("write kafka.key, kafka.headers or kafka.timestamp")
        if name in _TYPE_NAMES and name not in ("timestamp", "duration"):
            return self.out.constant(_TYPE_NAMES[name], Type(Sort.TYPE))
        siblings = self._beside.type.bound.member_names() if self._beside and self._beside.type.bound else []
        raise unknown_field(name, {*self._root.member_names(), *siblings, *self._bound})

    def _select(self, node: Node) -> Value:
        (parent,) = node.children
        if self._is_builtin(parent, "this"):
            return self.access.field(node.value)
        if self._is_builtin(parent, "kafka"):
            return self.access.kafka(node.value)
        if parent.form == "select" and self._is_builtin(parent.children[0], "google"):
            sort = _TYPE_NAMES.get(f"google.{parent.value}.{node.value}")
            if sort:
                return self.out.constant(sort, Type(Sort.TYPE))
        return self.access.select(self._visit(parent), node.value)

    def _index(self, node: Node) -> Value:
        parent, key = node.children[0], self.value(node.children[1])
        if self._is_builtin(parent, "this") and isinstance(key.constant, str):
            return self.access.field(key.constant)
        container = self._visit(parent)
        value = self.access.index(container, key)
        if value.read is None:
            self._used(container)
        return value

    def _call(self, node: Node) -> Value:
        name = node.value
        require_function(name)
        if name == "has":
            return self._has(node)
        arguments = [self.value(child) for child in node.children]
        value = apply(self.out, name, arguments)
        if name in ("==", "!=") and any(argument.constant is None for argument in arguments):
            self.null_tested |= value.if_true | value.if_false
        return value

    def _method(self, node: Node) -> Value:
        require_function(f".{node.value}")
        if node.value in MACROS:
            return self._loop(node)
        return apply(self.out, f".{node.value}", [self.value(child) for child in node.children])

    def _has(self, node: Node) -> Value:
        if len(node.children) != 1 or node.children[0].form != "select":
            raise ExpressionError(
                "has() takes a field with its parent, as in has(this.email) or has(address.zip)"
            )
        selection = node.children[0]
        (parent,) = selection.children
        if self._is_builtin(parent, "kafka"):
            return apply(self.out, "!=", [self.value(selection), self.out.constant(None, plain(Sort.NULL))])
        with _placed(selection):
            holder = None if self._is_builtin(parent, "this") else self._visit(parent)
            test, member = self.access.has(holder, selection.value)
        self.compiled[selection] = self._used(member)
        self.null_tested |= test.if_true
        return test

    def _logic(self, node: Node) -> Value:
        decider = node.value == "||"
        operands: list[Value] = []
        failures: list[AlwaysFails] = []
        with self._knowing(frozenset()):
            for child in node.children:
                try:
                    operands.append(last := self.condition(child))
                    self.out.guarded |= last.if_false if decider else last.if_true
                except AlwaysFails as failure:
                    failures.append(failure)
        if failures:
            if not any(operand.constant is decider for operand in operands):
                raise failures[0]
            return self.out.constant(decider, BOOL)
        value = logic.connect(self.out, node.value, operands)
        return self.out.fold(value) if all(operand.is_constant for operand in operands) else value

    def _choice(self, node: Node) -> Value:
        test = self.condition(node.children[0])
        chosen = self._branch(node.children[1], test.if_true, reached=test.constant is not False)
        other = self._branch(node.children[2], test.if_false, reached=test.constant is not True)
        if self.out.strict:
            require_comparable("?:", chosen.type, other.type)
        (chosen, other), common = unify(self.out, (chosen, other))
        source = f"({chosen.source} if {test.source} else {other.source})"
        return Value(source, common, test.fallible or chosen.fallible or other.fallible)

    def _branch(self, node: Node, known: frozenset[Path], *, reached: bool) -> Value:
        try:
            with self._knowing(known):
                return self.value(node)
        except AlwaysFails:
            if reached:
                raise
            return Value("None", DYN)

    def _list(self, node: Node) -> Value:
        return self._sequence([self.value(child) for child in node.children])

    def _map(self, node: Node) -> Value:
        keys = [self.value(child) for child in node.children[::2]]
        if wrong := next((key for key in keys if key.sort not in _KEY_SORTS), None):
            raise ExpressionError(f"a map's keys are strings, ints, uints or bools, not of type {wrong.type}")
        names, items = (
            self._sequence(keys),
            self._sequence([self.value(child) for child in node.children[1::2]]),
        )
        source = self.out.call(runtime.build_map, names.source, items.source)
        value = Value(source, map_of(names.type.items.or_null(False), items.type.items), fallible=True)
        return self.out.fold(value) if names.is_constant and items.is_constant else value

    def _sequence(self, values: list[Value]) -> Value:
        items, common = unify(self.out, values)
        if all(item.is_constant for item in items):
            return self.out.constant([item.constant for item in items], list_of(common))
        source = f"[{', '.join(item.source for item in items)}]"
        return Value(source, list_of(common), any(item.fallible for item in items))

    def _loop(self, node: Node) -> Value:
        macro, (receiver, *arguments) = node.value, node.children
        if len(arguments) not in ((2, 3) if macro == "map" else (2,)) or arguments[0].form != "name":
            raise ExpressionError(f"{macro}() takes a name and an expression, as in items.{macro}(item, ...)")
        over, held = self.access.elements(as_map(self.out, self.value(receiver)))
        variable = self.out.variable(arguments[0].value)
        item = held_in(variable, arguments[0].value, held)
        with self._binding(arguments[0].value, item) as reads:
            test = None if macro == "map" and len(arguments) == 2 else self.condition(arguments[1])
            if macro == "map":
                with self._knowing(test.if_true if test else frozenset()):
                    item = exact(self.out, self.value(arguments[-1]))
        if test is None or macro in ("map", "filter"):
            return logic.collect(self.out, over, variable, test, item)
        if macro == "exists_one":
            return logic.exists_one(self.out, over, variable, test)
        return logic.quantify(self.out, over, variable, test, macro == "exists", self._note(reads))

    def _note(self, reads: dict[str, Read]) -> tuple[str, str] | None:
        if not reads:
            return None
        self.loop_reads.append(list(reads.values()))
        sources = "".join(f"{read.source}, " for read in reads.values())
        return f"{self.out.work()}[{len(self.loop_reads)}]", f"({sources})"

    @contextmanager
    def _binding(self, name: str, item: Value) -> Iterator[dict[str, Read]]:
        outer, self._bound = self._bound, {**self._bound, name: item}
        self.out.loop_depth += 1
        try:
            yield self._inner_reads.setdefault(item.source, {})
        finally:
            self.out.loop_depth -= 1
            self._bound = outer

    @contextmanager
    def _knowing(self, paths: frozenset[Path]) -> Iterator[None]:
        before = self.out.guarded
        self.out.guarded |= paths
        try:
            yield
        finally:
            self.out.guarded = before

    def _is_sibling(self, name: str) -> bool:
        return bool(self._beside and self._beside.type.bound and is_known(self._beside.type.bound, name))

    def _is_builtin(self, node: Node, name: str) -> bool:
        """Tells whether `node` is this name, and no field or loop has taken the name for itself."""
        if node.form != "name" or node.value != name:
            return False
        return not (name in self._bound or self._is_sibling(name) or is_known(self._root, name))


@contextmanager
def _placed(node: Node) -> Iterator[None]:
    try:
        yield
    except ExpressionError as error:
        error.position = node.position if error.position is None else error.position
        raise
