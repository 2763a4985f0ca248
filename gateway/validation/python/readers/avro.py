"""Writes code that reads Avro's binary encoding from `data`, moving `p` along.

The usual encoding of each value is read inline. The rest, and every error, goes to `formats.avro.binary`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from struct import Struct
from struct import error as StructError
from uuid import UUID

from gateway.binding.fields import BoundField
from gateway.codegen.builder import CodeBuilder
from gateway.codegen.locations import Location
from gateway.codegen.scope import Scope
from gateway.formats.avro.binary import ONE_BYTE_LONGS, read_block, read_index, read_long, read_span
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.scalars import allowed_nanos
from gateway.formats.shapes import Kind, Member, Shape
from gateway.validation.python.readers.binary import BinaryReader, Demand, Unbound, is_built, items_of
from gateway.values.exact import from_units

# CPython compiles at most 20 nested loops, and an array takes two.
_DEEPEST_INLINE = 10
_FLOATS = {"float": Struct("<f"), "double": Struct("<d")}
_SIX_BYTES = Struct("6B").unpack_from
# A length of one byte, plus one for that byte; 0 where it is longer or negative.
_SPANS = tuple(0 if byte & 0x81 else byte // 2 + 1 for byte in range(256))


class AvroReader(BinaryReader):
    def __init__(self, scope: Scope, code: CodeBuilder, only: Collection[BoundField] | None = None) -> None:
        super().__init__(scope, code, only)
        self._functions: dict[tuple[int, Demand], str] = {}
        self._inlined: Counter[int] = Counter()
        self._level = 0
        self.positions: dict[BoundField, str] = {}
        """For each of the `only` fields that it reads, the variable that must hold where the field starts."""

    def seek(self, bound: BoundField) -> None:
        self.code.add(f"p = {self.positions.setdefault(bound, self.code.local(f'{bound.name} at'))}")

    def payload(self, shape: Shape, demand: Demand, *, to_the_end: bool = True) -> None:
        code = self.code
        code.add(f"room = {self.scope.limits.items}", "depth = 0")
        with code.block("try:"):
            self.read(shape, demand, "root", Location())
        with code.block(f"except (IndexError, {code.const(StructError)}):"):
            code.add("p = size + 1")
        with code.block("except UnicodeDecodeError as error:"):
            code.add(f"raise {code.const(_not_utf8)}(error, data, p) from None")
        with code.block(f"if p {'!=' if to_the_end and self.only is None else '>'} size:"):
            code.add(f"raise {code.const(_wrong_size)}(p, size)")

    def read(self, shape: Shape, demand: Demand, target: str, where: Location) -> None:
        if shape.wire.type == "union":
            self._union(shape.wire.branches, demand, target, where)
        elif shape.kind is Kind.NULL:
            if demand is not Unbound.SKIP:
                self.code.add(f"{target} = None")
        else:
            self.fill(shape, demand, target, where, lambda wanted: self._decode(shape, wanted, target, where))

    def _decode(self, shape: Shape, demand: Demand, target: str, where: Location) -> None:
        if shape.kind in (Kind.RECORD, Kind.ARRAY, Kind.MAP):
            self._container(shape, demand, target, where)
        elif shape.kind is Kind.DECIMAL:
            self._decimal(shape, demand, target)
        elif shape.wire.type in ("int", "long"):
            self._number(shape, is_built(demand), target)
        elif shape.wire.type in _FLOATS:
            layout = _FLOATS[shape.wire.type]
            if is_built(demand):
                self.code.add(f"{target}, = {self.code.const(layout.unpack_from)}(data, p)")
            self.code.add(f"p += {layout.size}")
        elif shape.kind is Kind.BOOLEAN:
            self._refuse("data[p] > 1", "a boolean is neither 0 nor 1", "p")
            self.code.add(*([f"{target} = data[p] == 1"] if is_built(demand) else []), "p += 1")
        elif shape.kind is Kind.ENUM:
            self._enum(shape, target)
        elif shape.name == "uuid":
            self._span(shape)
            self.code.add(f"{target} = {self.code.const(_uuid)}(data, s, p, {shape.wire.size})")
        else:
            self._span(shape)
            if shape.kind is Kind.STRING or is_built(demand):
                self.code.add(f"{target} = data[s:p]{'.decode()' if shape.kind is Kind.STRING else ''}")

    def _span(self, shape: Shape) -> None:
        """Leaves the content of a string, bytes or fixed at `data[s:p]`."""
        code = self.code
        if shape.wire.type == "fixed":
            code.add("s = p", f"p += {code.const(shape.wire.size)}")
            return
        if shape.wire.unsized:
            code.add("s = p", "p = size")
            return
        with code.block(f"if n := {code.const(_SPANS, 'short spans')}[data[p]]:"):
            code.add("s = p + 1", "p += n")
        with code.block("else:"):
            code.add(f"s, p = {code.const(read_span)}(data, p)")

    def _number(self, shape: Shape, built: bool, target: str) -> None:
        code = self.code
        built = built or shape.kind is Kind.TIME
        if shape.kind is Kind.TIMESTAMP and shape.unit == 10**6:
            # From 1970-08 to 2039-09, milliseconds take six bytes.
            six_bytes = code.const(_SIX_BYTES, "six bytes")
            code.add(f"a, b, c, d, e, n = {six_bytes}(data, p) if p + 6 <= size else (0,) * 6")
            with code.block("if a & b & c & d & e > 127 and 0 < n < 128 and not a & 1:"):
                low, high = "(a >> 1) + b * 64 + c * 8192", "d + e * 128 + n * 16384"
                # Less what the continuation bits add.
                value = f"{low} - 1056832 + ({high} - 16512) * 1048576"
                code.add(*([f"{target} = {value}"] if built else []), "p += 6")
        else:
            with code.block("if (n := data[p]) < 128:"):
                code.add(
                    *([f"{target} = {code.const(ONE_BYTE_LONGS, 'one byte longs')}[n]"] if built else []),
                    "p += 1",
                )
            with code.block("elif 0 < (b := data[p + 1]) < 128:"):
                lines = ["n += b * 128 - 128", f"{target} = ~(n >> 1) if n & 1 else n >> 1"]
                code.add(*(lines if built else []), "p += 2")
        with code.block("else:"):
            code.add(f"{target}, p = {code.const(read_long)}(data, p, {shape.bits})")
        if built and shape.unit:
            code.add(f"{target} *= {shape.unit}")
        if allowed := allowed_nanos(shape):
            within = f"{allowed.start} <= {target} < {allowed.stop}"
            self._refuse(f"not {within}", "a time is not within a day", "p - 1")

    def _decimal(self, shape: Shape, demand: Demand, target: str) -> None:
        code, limits, precision = self.code, self.scope.limits, shape.precision or 0
        digits = min(precision, limits.decimal_digits)
        limit = code.const(10**digits)
        self._span(shape)
        # Two bytes hold most prices, and arithmetic on them is quicker than a call.
        with code.block("if (n := p - s) == 2 and (b := data[s]) < 128:"):
            code.add(f"{target} = b * 256 + data[s + 1]")
        with code.block("elif n == 1 and (b := data[s]) < 128:"):
            code.add(f"{target} = b")
        with code.block("else:"):
            code.add(f"{target} = {code.const(int.from_bytes)}(data[s:p], signed=True)")
            self._refuse("s == p", "a decimal has no bytes", "s - 1")
        with code.block(f"if {'n > 2 and ' if digits > 4 else ''}not -{limit} < {target} < {limit}:"):
            if digits < precision:
                self._give_up("decimal_digits")
            else:
                self._refuse(None, f"a decimal has more than its {precision} digits", "s")
        if (shape.scale or 0) > limits.decimal_digits:
            self._give_up("decimal_digits")
        elif is_built(demand) and not (isinstance(demand, BoundField) and demand.scale is not None):
            code.add(f"{target} = {code.const(from_units)}({target}, {shape.scale})")

    def _enum(self, shape: Shape, target: str) -> None:
        code, symbols = self.code, tuple(shape.symbols)
        by_byte = tuple(
            symbols[b // 2] if not b & 0x81 and b // 2 < len(symbols) else None for b in range(256)
        )
        with code.block(f"if {target} := {code.const(by_byte, 'symbols by byte')}[data[p]]:"):
            code.add("p += 1")
        with code.block("else:"):
            code.add(f"n, p = {code.const(read_index)}(data, p, {len(symbols)}, {code.const('an enum')})")
            code.add(f"{target} = {code.const(symbols, 'symbols')}[n]")

    def _union(self, branches: tuple[Shape, ...], demand: Demand, target: str, where: Location) -> None:
        code, count = self.code, len(branches)
        index = code.local("branch")
        slow = f"{code.const(read_index)}(data, p, {count}, {code.const('a union')})"
        if count > 8:
            code.add(f"{index}, p = {slow}")
            # Separate statements, since CPython compiles a long chain of `elif` by recursion.
            headers = [f"if {index} == {number}:" for number in range(count)]
        else:
            code.add(f"{index} = data[p]")
            headers = [f"{'elif' if number else 'if'} {index} == {2 * number}:" for number in range(count)]
        for header, branch in zip(headers, branches, strict=True):
            with code.block(header):
                code.add(*(["p += 1"] if count <= 8 else []))
                self.read(branch, demand, target, where)
        if count <= 8:
            with code.block("else:" if count else "if True:"):
                code.add(slow)

    def _container(self, shape: Shape, demand: Demand, target: str, where: Location) -> None:
        identity = id(shape.members if shape.kind is Kind.RECORD else shape)
        if isinstance(demand, Unbound):
            self._inlined[identity] += 1
            # A type that is used often, or contains itself, is written out once as a function.
            if self._inlined[identity] > 2 or self.code.depth > _DEEPEST_INLINE or self._level > 20:
                name = self._functions.get((identity, demand)) or self._function(identity, shape, demand)
                self.code.add(f"{target}, p, room = {name}(data, p, size, room, depth + {self._level})")
                return
        self._contents(shape, demand, target, where)

    def _function(self, identity: int, shape: Shape, demand: Unbound) -> str:
        name = self._functions[identity, demand] = self.code.local("read")
        caller, self.code, level, self._level = self.code, self.code.fork(), self._level, 0
        self.code.add("value = None")
        self._spend("1")
        self._contents(shape, demand, "value", Location(), check_depth=True)
        self.code.add("return value, p, room")
        self.code.define(name, "data, p, size, room, depth")
        self.code, self._level = caller, level
        return name

    def _contents(
        self, shape: Shape, demand: Demand, target: str, where: Location, check_depth: bool = False
    ) -> None:
        self._level += 1
        if check_depth or self._functions or self._level > self.scope.limits.nesting:
            with self.code.block(f"if depth > {self.code.const(self.scope.limits.nesting - self._level)}:"):
                self._give_up("nesting")
        if shape.kind is Kind.RECORD:
            self.record(shape, demand, target, where, self._member)
        else:
            self._blocks(shape, demand, target, where)
        self._level -= 1

    def _member(self, member: Member, demand: Demand, target: str, where: Location) -> None:
        self.read(member.shape, demand, target, where)

    def _blocks(self, shape: Shape, demand: Demand, target: str, where: Location) -> None:
        assert shape.items
        code, is_map = self.code, shape.kind is Kind.MAP
        index, stop, end = code.local("index"), code.local("stop"), code.local("end")
        if is_built(demand):
            code.add(f"{target} = {'{}' if is_map else '[]'}")
        code.add(f"{index} = 0")
        with code.block("while n := data[p]:"):
            with code.block("if n & 129:"):
                takes_room = is_map or not _may_be_empty(shape.items, set())
                code.add(f"n, {end}, p = {code.const(read_block)}(data, p, {takes_room})")
            with code.block("else:"):
                code.add("n >>= 1", f"{end} = 0", "p += 1")
            self._spend("n")
            code.add(f"{stop} = {index} + n")
            with code.block(f"while {index} < {stop}:"):
                self._item(shape, demand, target, where, index)
                code.add(f"{index} += 1")
            self._refuse(f"{end} and {end} != p", "a block is not the size that it claims", "p")
        code.add("p += 1")

    def _item(self, shape: Shape, demand: Demand, target: str, where: Location, index: str) -> None:
        assert shape.items
        code, item, wanted = self.code, self.code.local("item"), items_of(demand)
        if shape.keys:
            index = code.local("key")
            self._decode(shape.keys, Unbound.BUILD, index, where)
        hidden = bool(shape.keys) and isinstance(demand, BoundField) and demand.hides_keys
        self.read(shape.items, wanted, item, where.item(index, hidden))
        if is_built(demand):
            value = item if is_built(wanted) else "None"
            code.add(f"{target}[{index}] = {value}" if shape.keys else f"{target}.append({value})")

    def _spend(self, items: str) -> None:
        with self.code.block(f"if (room := room - {items}) < 0:"):
            self._give_up("items")

    def _give_up(self, limit: str) -> None:
        const = self.code.const
        self.code.add(f"raise {const(LimitError.past)}({const(self.scope.limits)}, {const(limit)})")

    def _refuse(self, condition: str | None, reason: str, position: str) -> None:
        with self.code.when(condition):
            self.code.add(f"raise {self.code.const(MalformedError)}({self.code.const(reason)}, {position})")


def _may_be_empty(shape: Shape, seen: set[int]) -> bool:
    if shape.wire.type != "record":
        return bool(shape.wire.type == "null" or (shape.wire.type == "fixed" and not shape.wire.size))
    if id(shape) in seen:
        return True
    seen.add(id(shape))
    return all(_may_be_empty(member.shape, seen) for member in shape.members.values())


def _uuid(data: bytes, start: int, end: int, fixed: int) -> str:
    try:
        text = str(UUID(bytes=data[start:end])) if fixed else data[start:end].decode()
        UUID(text)
    except ValueError:
        raise MalformedError("a uuid is not a UUID", start) from None
    return text


def _not_utf8(error: UnicodeDecodeError, data: bytes, end: int) -> MalformedError:
    if end > len(data):
        return _wrong_size(end, len(data))
    return MalformedError("a string is not valid UTF-8", end - len(error.object) + error.start)


def _wrong_size(position: int, size: int) -> MalformedError:
    if position > size:
        return MalformedError("the record ends in the middle of a value", size)
    return MalformedError("the record goes on after its last value", position)
