"""Chooses what an operator or function means for the types of its arguments.

A name that starts with a dot is a method, whose first argument is its receiver.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial, reduce
from typing import Any

from gateway.cel import clock, conversions, operators, runtime
from gateway.cel.coercion import as_double, as_dyn, as_map, exact
from gateway.cel.model import BOOL, DECIMAL, DYN, NUMBERS, TEXTS, Type, Value, plain
from gateway.cel.runtime import SORTS, Sort, Work
from gateway.cel.string_tests import STRING_TESTS
from gateway.cel.syntax import MACROS
from gateway.cel.tokens import ExpressionError
from gateway.cel.writer import Writer
from gateway.codegen.builder import CodeBuilder
from gateway.formats.shapes import SECOND
from gateway.limits import Limits
from gateway.values.patterns import compile_pattern
from gateway.wording import did_you_mean, printable, quoted

_ARITHMETIC = ("+", "-", "*", "/", "%")
_ORDERINGS = ("<", "<=", ">", ">=")
_STEPS_TO_COMPILE_A_PATTERN = 1000

# A name, the sorts of its arguments, the sort of its result, and a template or a function that may fail.
_TABLE: list[tuple[str, str, str, str | Callable[..., Any]]] = [
    *(
        (name, sort, "int", "len({0})")
        for name in ("size", ".size")
        for sort in ("string", "bytes", "list", "map")
    ),
    *(
        (sort, sort, sort, "{0}")
        for sort in ("bool", "int", "uint", "string", "bytes", "timestamp", "duration")
    ),
    *((dot + name, "string", "bool", test) for name, test in STRING_TESTS.items() for dot in ("", ".")),
    (".contains", "string string", "bool", "{0}.__contains__({1})"),
    (".startsWith", "string string", "bool", "{0}.startswith({1})"),
    (".endsWith", "string string", "bool", "{0}.endswith({1})"),
    *(("int", sort, "int", conversions.to_int) for sort in ("uint", "decimal")),
    ("int", "double", "int", conversions.double_to_int),
    ("int", "string", "int", conversions.parse_int),
    ("int", "timestamp", "int", f"({{0}} // {SECOND})"),
    *(("uint", sort, "uint", conversions.to_uint) for sort in ("int", "double", "decimal")),
    ("uint", "string", "uint", conversions.parse_uint),
    ("double", "string", "double", conversions.parse_double),
    *(("decimal", sort, "decimal", "{0}") for sort in ("int", "uint", "decimal")),
    ("decimal", "double", "decimal", conversions.double_to_decimal),
    ("bool", "string", "bool", conversions.parse_bool),
    ("bytes", "string", "bytes", conversions.encode),
    *(("string", sort, "string", conversions.format_decimal) for sort in ("int", "uint", "decimal")),
    ("string", "bool", "string", "('true' if {0} else 'false')"),
    ("string", "double", "string", conversions.format_double),
    ("string", "bytes", "string", conversions.decode),
    ("string", "timestamp", "string", clock.format_timestamp),
    ("string", "duration", "string", clock.format_duration),
    ("timestamp", "string", "timestamp", clock.parse_timestamp),
    ("timestamp", "int", "timestamp", clock.from_seconds),
    ("duration", "string", "duration", clock.parse_duration),
    *((f".{name}", "duration", "int", part) for name, part in clock.SPANS.items()),
    *(
        (f".{name}", sorts, "int", partial(clock.calendar_part, name))
        for name in clock.CALENDAR
        for sorts in ("timestamp", "timestamp string")
    ),
]
_OVERLOADS = {(name, *map(Sort, sorts.split())): (Sort(result), how) for name, sorts, result, how in _TABLE}
_FUNCTIONS = {name for name, *_ in _TABLE} | {"matches", ".matches", ".sum", "dyn", "type", "has"}
_FUNCTIONS |= {f".{name}" for name in MACROS}
_OPERATORS = {*_ARITHMETIC, *_ORDERINGS, "==", "!=", "in", "!", "[]"}
_MEANT = {"len": "size", "length": "size", "count": "size", "float": "double", "str": "string"}
_MEANT |= {"any": "exists", "now": "kafka.timestamp"}


class UnknownName(ExpressionError):
    """The expression names something that is neither a field nor a function."""


def require_function(name: str) -> None:
    if name in _FUNCTIONS or name in _OPERATORS:
        return
    bare = name.removeprefix(".")
    if bare in _FUNCTIONS or f".{bare}" in _FUNCTIONS:
        hint = f"; write {bare}(x)" if bare in _FUNCTIONS else f"; write x.{bare}(...)"
    elif bare in _MEANT:
        hint = f"; did you mean {quoted(_MEANT[bare])}?"
    else:
        hint = did_you_mean(bare, sorted(known.removeprefix(".") for known in _FUNCTIONS))
    raise UnknownName(f"there is no such function as {quoted(bare)}{hint}")


def apply(out: Writer, name: str, arguments: Sequence[Value]) -> Value:
    """Gives a call of a function or operator, with CEL's rules for null and `dyn` arguments."""
    if name in ("==", "!="):
        result = operators.equality(out, name, *arguments)
    elif name == "!":
        arguments = [condition := out.condition(arguments[0])]
        result = Value(
            f"(not {condition.source})", BOOL, if_true=condition.if_false, if_false=condition.if_true
        )
    elif name in ("dyn", "type") and len(arguments) == 1:
        result = as_dyn(out, arguments[0])
        if name == "type":
            result = Value(out.call(runtime.sort_of, result.source), Type(Sort.TYPE))
    else:
        # What `in` looks for is only compared, so it may be anything.
        kept = 1 if name == "in" else 0
        arguments = [*arguments[:kept], *(as_map(out, out.present(value)) for value in arguments[kept:])]
        dynamic = [index for index, value in enumerate(arguments) if index >= kept and value.sort is Sort.DYN]
        result = _dispatch(out, name, arguments, dynamic) if dynamic else _static(out, name, arguments)
    if any(value.fallible for value in arguments):
        result = replace(result, fallible=True)
    return out.fold(result) if all(value.is_constant for value in arguments) else result


def _static(out: Writer, name: str, arguments: Sequence[Value]) -> Value:
    sorts = tuple(value.sort for value in arguments)
    match name, *sorts:
        case "-", _:
            return operators.negative(out, arguments[0])
        case _, _, _ if name in _ARITHMETIC:
            return operators.arithmetic(out, name, *arguments)
        case _, _, _ if name in _ORDERINGS:
            return operators.ordering(out, name, *arguments)
        case "in", _, _:
            return operators.membership(out, *arguments)
        case "[]", _, _:
            return _index(out, *arguments)
        case "matches" | ".matches", Sort.STRING, Sort.STRING:
            return _matches(out, *arguments)
        case ".sum", Sort.LIST:
            return _sum(out, arguments[0])
        case "double", sort if sort in NUMBERS:
            return as_double(out, arguments[0])
        case "string", Sort.LITERAL:
            return _from_table(out, name, [as_double(out, arguments[0])])
        case "decimal", Sort.STRING:
            digits, text = out.limits.decimal_digits, out.scanned(arguments[0])
            return Value(out.call(conversions.parse_decimal, digits, text), DECIMAL, fallible=True)
        case "decimal", Sort.DOUBLE if arguments[0].type.single_precision:
            return Value(
                out.call(conversions.double_to_decimal, arguments[0].source, 32), DECIMAL, fallible=True
            )
    return _from_table(out, name, arguments)


def _from_table(out: Writer, name: str, arguments: Sequence[Value]) -> Value:
    sorts = tuple(Sort.DECIMAL if value.sort is Sort.LITERAL else value.sort for value in arguments)
    if (name, *sorts) not in _OVERLOADS:
        raise _no_overload(name, arguments)
    result, how = _OVERLOADS[name, *sorts]
    if sorts == (Sort.MAP,) and arguments[0].type.bound:
        arguments[0].type.bound.key()
    if name[1:] in clock.CALENDAR and len(arguments) == 2 and arguments[1].is_constant:
        out.fold(Value(out.call(clock.find_zone, arguments[1].source), DYN))
    scans = name not in ("size", ".size")
    sources = [
        out.scanned(value) if scans and value.sort in TEXTS else exact(out, value).source
        for value in arguments
    ]
    if isinstance(how, str):
        return Value(how.format(*sources), Type(result))
    return Value(out.call(how, *sources), Type(result), fallible=True)


def _index(out: Writer, container: Value, key: Value) -> Value:
    if container.sort is Sort.LIST and key.sort in NUMBERS:
        source = out.call(runtime.element, container.source, exact(out, key).source)
    elif container.sort is Sort.MAP:
        operators.require_comparable("[]", container.type.keys, key.type)
        source = out.call(runtime.entry, container.source, as_dyn(out, key).source)
    else:
        raise ExpressionError(f"a value of type {container.type} cannot be indexed by {key.type}")
    return Value(source, container.type.items, fallible=True)


def _matches(out: Writer, text: Value, pattern: Value) -> Value:
    if not pattern.is_constant:
        return Value(out.call(_search, out.work(), text.source, pattern.source), BOOL, fallible=True)
    try:
        search = compile_pattern(pattern.constant)
    except ValueError as error:
        raise ExpressionError(
            f"{quoted(pattern.constant)} is not a pattern: {printable(str(error))}"
        ) from None
    return Value(f"(not not {out.call(search, out.scanned(text))})", BOOL)


_cached_pattern = lru_cache(maxsize=16)(compile_pattern)


def _search(work: Work, text: str, pattern: str) -> bool:
    runtime.spend(work, _STEPS_TO_COMPILE_A_PATTERN + len(pattern) * (10 + len(text) // runtime.UNITS_A_STEP))
    try:
        return bool(_cached_pattern(pattern)(text))
    except ValueError:
        return runtime.fail("a string is not a pattern")


def _sum(out: Writer, items: Value) -> Value:
    held = items.type.items
    if held.sort not in NUMBERS | {Sort.DURATION, Sort.DYN}:
        raise ExpressionError(f"sum() adds numbers or durations, not values of type {held}")
    inner = Writer(CodeBuilder(), out.limits, strict=False)
    work, total, item = inner.work(), inner.variable(), inner.variable()
    result = Type(held.sort)
    inner.code.add(f"return {apply(inner, '+', [Value(total, result), Value(item, held)]).source}")
    add = inner.code.define("add", f"{work}, {total}, {item}")
    zero = 0.0 if held.sort is Sort.DOUBLE else 0
    return Value(
        out.call(_total, out.work(), out.code.const(add), out.code.const(zero), items.source), result, True
    )


def _total(work: Work, add: Callable[..., Any], zero: float, items: list[Any]) -> Any:
    runtime.spend(work, len(items))
    return reduce(partial(add, work), items, zero)


def _dispatch(out: Writer, name: str, arguments: Sequence[Value], dynamic: list[int]) -> Value:
    """Compiles a call for every type that its `dyn` arguments may turn out to have."""
    if len(arguments) > 2:
        raise _no_overload(name, arguments)
    outcomes: set[Type] = set()
    refusal = None
    for sorts in itertools.product(_RUN_TIME_SORTS, repeat=len(dynamic)):
        try:
            outcomes.add(
                _variant(out.limits, name, arguments, dict(zip(dynamic, sorts, strict=True)))[1].type
            )
        except ExpressionError as error:
            refusal = error if Sort.STRING in sorts and name.endswith("matches") else refusal
    if not outcomes:
        raise refusal or _no_overload(name, arguments)
    result = outcomes.pop() if len(outcomes) == 1 else DYN
    choose = _chooser(out.limits, name, arguments, dynamic, result)
    return Value(out.call(choose, out.work(), *(value.source for value in arguments)), result, fallible=True)


_RUN_TIME_SORTS = [sort for sort in SORTS.values() if sort is not Sort.NULL]


def _variant(
    limits: Limits, name: str, arguments: Sequence[Value], sorts: dict[int, Sort], *, tagged: bool = True
) -> tuple[Writer, Value, str]:
    out = Writer(CodeBuilder(), limits, strict=False)
    out.loop_depth = 1
    parameters = [out.work(), *(out.variable() for _ in arguments)]
    typed = [
        Value(parameters[index + 1], plain(sorts[index]))
        if index in sorts
        else replace(value, source=parameters[index + 1])
        for index, value in enumerate(arguments)
    ]
    result = exact(out, _static(out, name, typed))
    # Also at load, so that the bound fields are asked for what this needs before the decoder is written.
    source = as_dyn(out, result).source if tagged else result.source
    return out, replace(result, source=source), ", ".join(parameters)


def _chooser(
    limits: Limits, name: str, arguments: Sequence[Value], dynamic: list[int], result: Type
) -> Callable[..., Any]:
    """Gives a function that compiles the variant for each combination of types when it first meets it."""
    variants: dict[tuple[type, ...], Callable[..., Any]] = {}

    def compile_variant(kinds: tuple[type, ...]) -> Callable[..., Any]:
        sorts = {index: SORTS.get(runtime.class_of(kinds[index]), Sort.NULL) for index in dynamic}
        try:
            out, value, parameters = _variant(limits, name, arguments, sorts, tagged=result.sort is Sort.DYN)
        except ExpressionError as error:
            reason = error.message.partition(";")[0]
            return lambda *_: runtime.fail(reason)
        out.code.add(f"return {value.source}")
        return out.code.define("variant", parameters)

    def choose(work: Work, *values: object) -> Any:
        kinds = tuple(map(type, values))
        if kinds not in variants:
            variants[kinds] = compile_variant(kinds)
        return variants[kinds](work, *values)

    return choose


def _no_overload(name: str, arguments: Sequence[Value]) -> ExpressionError:
    given = " and ".join(str(value.type) for value in arguments) or "nothing"
    accepted = [sorts.replace(" ", " and ") for known, sorts, *_ in _TABLE if known == name]
    hint = f"; it takes {', or '.join(accepted)}" if accepted else ""
    what = f"`{name}`" if name in _OPERATORS else f"{name.removeprefix('.')}()"
    return ExpressionError(f"{what} does not apply to {given}{hint}")
