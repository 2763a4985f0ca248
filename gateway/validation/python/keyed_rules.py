"""The code for `duplicate` and `out_of_order`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xxhash import xxh3_128_digest

from gateway.codegen.scope import Operand, Scope
from gateway.contract.model import UniqueKey
from gateway.formats.shapes import TEMPORAL, TEXTUAL, Kind
from gateway.keys.canonical import rank, spell
from gateway.keys.definitions import KeyDefinition
from gateway.keys.rows import ROW
from gateway.validation.plan import KeyRule
from gateway.validation.python.time_rules import outside_backfills
from gateway.values.exact import as_written
from gateway.violations import Code, Severity, first_error


@dataclass(frozen=True)
class _Lookup:
    """A key of the record, and the variables that its code sets."""

    definition: KeyDefinition
    unique: tuple[UniqueKey, ...]
    parts: dict[str, Operand]
    ordered: Operand | None
    window: str
    digest: str
    """None where the key does not apply to the record."""
    rank: str


def earlier_row(definition: KeyDefinition) -> str:
    """Gives the variable that is true, after the keys' code, where the record repeats this key."""
    return f"earlier{definition.fingerprint}"


def without_errors(scope: Scope) -> str:
    return f"(not found or {scope.code.const(first_error)}(found) is None)"


def available(scope: Scope, operands: list[Operand]) -> list[str]:
    """Gives the conditions under which none of them is the placeholder of a value that was not sent."""
    names = frozenset(operand.bound.path.partition(".")[0] for operand in operands)
    return (
        [f"(not unknown or {scope.code.const(names)}.isdisjoint(unknown))"]
        if scope.envelope.placeholders
        else []
    )


def emit_keys(scope: Scope, keys: Sequence[KeyRule]) -> None:
    """Writes the code that looks keys up and remembers them. It must follow every rule."""
    if not keys:
        return
    code = scope.code
    code.comment(f"Keys: {'; '.join(str(key.definition) for key in keys)}")
    code.add(*(f"{earlier_row(key.definition)} = None" for key in keys))
    lookups = [_load(scope, key) for key in keys]
    with code.block("if key_state is not None:"):
        for lookup in lookups:
            _emit_lookup(scope, lookup)
        with code.block(f"if {without_errors(scope)}:"):
            for lookup in lookups:
                more = f", {lookup.rank}" if lookup.ordered else ""
                with code.block(f"if {lookup.digest}:"):
                    code.add(f"{lookup.window}.remember({lookup.digest}, offset, timestamp{more})")


def _load(scope: Scope, key: KeyRule) -> _Lookup:
    parts = dict(zip(key.definition.fields, map(scope.operand, key.parts), strict=True))
    ordered = scope.operand(key.ordered) if key.ordered else None
    variables = map(scope.code.local, ("window", "digest", "rank"))
    return _Lookup(key.definition, key.unique, parts, ordered, *variables)


def _emit_lookup(scope: Scope, lookup: _Lookup) -> None:
    code, earlier = scope.code, earlier_row(lookup.definition)
    spelling = "".join(_spelling(scope, part) for part in lookup.parts.values())
    encoded = f"f'{spelling}'.encode('utf-8', 'surrogatepass')"
    applies = _applies(scope, lookup)
    if applies:
        code.add(f"{lookup.digest} = None")
    with code.when(applies):
        code.add(
            f"{lookup.digest} = {code.const(xxh3_128_digest)}({encoded})",
            f"{lookup.window} = key_state.windows[{lookup.definition.fingerprint}]",
            f"{earlier} = {lookup.window}.earlier({lookup.digest}, offset, timestamp)",
        )
        with code.when(earlier):
            if lookup.ordered:
                _emit_order(scope, lookup, lookup.ordered)
            for key in lookup.unique:
                _emit_duplicate(scope, lookup, key)


def _applies(scope: Scope, lookup: _Lookup) -> str | None:
    const, operands = scope.code.const, [*lookup.parts.values(), *filter(None, [lookup.ordered])]
    conditions = [f"{operand.source} is not None" for operand in operands if operand.nullable]
    conditions += available(scope, operands)
    if lookup.ordered:
        conditions += ["not replayed", *outside_backfills(scope)]
        conditions += [f"({lookup.rank} := {const(rank)}({_exact(scope, lookup.ordered)}))"]
    return " and ".join(conditions) or None


def _spelling(scope: Scope, part: Operand) -> str:
    """Gives a piece of an f-string that gives what `spell` would, without the call for the usual kinds."""
    if part.kind in TEXTUAL:
        return f"{{len({part.source})}}:{{{part.source}}}"
    if part.kind is Kind.INTEGER or part.kind in TEMPORAL:
        return f"{{{part.source}}};"
    return f"{{{scope.code.const(spell)}({_exact(scope, part)})}}"


def _exact(scope: Scope, operand: Operand) -> str:
    if operand.kind is Kind.FLOAT and operand.bound.shape.bits == 32:
        return f"{scope.code.const(as_written)}({operand.source}, 32)"
    return scope.exact(operand)


def _emit_duplicate(scope: Scope, lookup: _Lookup, key: UniqueKey) -> None:
    const = scope.code.const
    if len(key.fields) == 1:
        field, values = key.fields[0], scope.shown(lookup.parts[key.fields[0]])
    else:
        named = (f"{const(path + ' ')} + {scope.shown(lookup.parts[path])}" for path in key.fields)
        field, values = None, " + ' with ' + ".join(named)
    message = (
        f"{values} + ' was already seen ' + {const(_place)}({earlier_row(lookup.definition)}, timestamp)"
    )
    scope.report(Code.DUPLICATE, key.name, key.severity, message, field)


def _emit_order(scope: Scope, lookup: _Lookup, ordered: Operand) -> None:
    const, earlier, path = scope.code.const, earlier_row(lookup.definition), ordered.bound.path
    # A rank starts with its kind, and a number is neither before nor after a text.
    with scope.code.when(
        f"{lookup.rank} < {earlier}[{ROW.size}:] and {lookup.rank}[0] == {earlier}[{ROW.size}]"
    ):
        middle = const(f" is less than the value seen for the same {lookup.definition} ")
        message = f"{scope.shown(ordered)} + {middle} + {const(_place)}({earlier}, timestamp)"
        scope.report(Code.OUT_OF_ORDER, f"{path}.{Code.OUT_OF_ORDER}", Severity.ERROR, message, path)


def _place(row: bytes, timestamp: int | None) -> str:
    offset = ROW.unpack_from(row)[1]
    return f"in record {offset}" if timestamp is None else f"at offset {offset}"
