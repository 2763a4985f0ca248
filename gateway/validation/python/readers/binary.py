"""The base of the Avro and Protobuf readers, which know the writer's types before any record comes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from enum import Enum, auto
from functools import partial

from gateway.binding.fields import BoundField
from gateway.binding.reading import Reading, reading_of
from gateway.binding.unlisted import unlisted, unlisted_members
from gateway.codegen.builder import CodeBuilder
from gateway.codegen.locations import Location
from gateway.codegen.scope import Scope
from gateway.formats.shapes import TEMPORAL, Kind, Member, Shape
from gateway.validation.python.readers.documents import DocumentReader
from gateway.values.coercion import in_zone, nanos_class, zone_of
from gateway.values.exact import widened


class Unbound(Enum):
    """The demand on a value that no bound field describes."""

    SKIP = auto()
    """Only make sure that it is well-formed."""
    BUILD = auto()
    """Build all of it, under the writer's names."""


Demand = BoundField | Unbound


def is_built(demand: Demand) -> bool:
    return demand.needed if isinstance(demand, BoundField) else demand is Unbound.BUILD


def items_of(demand: Demand) -> Demand:
    if isinstance(demand, BoundField):
        return demand.items or (Unbound.BUILD if demand.whole else Unbound.SKIP)
    return demand


class BinaryReader:
    def __init__(self, scope: Scope, code: CodeBuilder, only: Collection[BoundField] | None = None) -> None:
        """Starts a reader. With `only`, the payload is known to be well formed, and just those are read.

        They are members of the row, or of the envelope around it.
        """
        self.scope = scope
        self.code = code
        self.only = only

    @property
    def documents(self) -> DocumentReader:
        return DocumentReader(self.scope, self.code)

    def fill(
        self, shape: Shape, demand: Demand, target: str, where: Location, decode: Callable[[Demand], None]
    ) -> None:
        """Meets the demand for a value of `shape`, which is no union.

        `decode` puts that value in `target`.
        """
        if not isinstance(demand, BoundField):
            decode(demand)
            if demand is Unbound.BUILD and shape.kind in TEMPORAL:
                tagged = f"{self.code.const(nanos_class(shape))}({target})"
                self.code.add(f"{target} = None if {target} is None else {tagged}")
            return
        match reading_of(demand, shape):
            case Reading.SKIPPED:
                decode(Unbound.SKIP)
            case Reading.AS_WRITTEN:
                decode(demand)
            case Reading.IN_ZONE:
                decode(demand)
                self.code.add(f"{target} = {self.code.const(partial(in_zone, zone_of(demand)))}({target})")
            case Reading.WHOLE | Reading.ENCRYPTED:
                decode(Unbound.BUILD)
            case Reading.CONVERTED:
                self.fill(shape, Unbound.BUILD, target, where, decode)
                if shape.kind is Kind.FLOAT and shape.bits == 32:
                    self.code.add(f"{target} = {self.code.const(widened)}({target})")
                self.documents.check(target, demand, where)
            case Reading.MISMATCHED:
                decode(Unbound.SKIP)
                self.documents.mismatch(demand, shape, where)
                self.code.add(f"{target} = None")

    def seek(self, bound: BoundField) -> None:
        """Adds what the format needs to go straight to one of the `only` fields."""

    def record(
        self,
        shape: Shape,
        demand: Demand,
        target: str,
        where: Location,
        read: Callable[[Member, Demand, str, Location], None],
        is_set: Callable[[Member], str | None] = lambda _: None,
    ) -> None:
        """Has `read` add the code for each member in the writer's order, then put the record together."""
        if not isinstance(demand, BoundField):
            values = {name: self.code.local(name) for name in shape.members}
            for name, member in shape.members.items():
                read(member, demand, values[name], where.member(name))
            if demand is Unbound.BUILD:
                pairs = (f"{self.code.const(name)}: {value}" for name, value in values.items())
                self.code.add(f"{target} = {{{', '.join(pairs)}}}")
            return
        wanted, root = list(demand.members.values()), self.scope.root
        is_partial = self.only is not None and (demand is root or root in wanted)
        if is_partial:
            wanted = [bound for bound in wanted if bound in (self.only or ())]
        variables = {bound: self.documents.variable_for(demand, bound) for bound in wanted}
        sources = {bound: bound.source_in(shape) for bound in variables}
        readers: dict[Member | None, list[BoundField]] = {}
        for bound, source in sources.items():
            readers.setdefault(source, []).append(bound)
        for member in shape.members.values():
            fields = readers.get(member, [])
            if is_partial and not fields:
                continue
            if len(where.steps) < 2:
                self.code.comment(f"Read {where.member(member.name).declared}")
            if is_partial:
                self.seek(fields[0])
            if len(fields) == 1:
                read(member, fields[0], variables[fields[0]], self._inside(where, fields[0]))
                continue
            # Nothing reads it, or a rename has left two of the contract's fields on it.
            value = self.code.local(member.name)
            read(member, Unbound.BUILD if fields else Unbound.SKIP, value, where.member(member.name))
            for bound in fields:
                self.code.add(f"{variables[bound]} = {value}")
                self.documents.check(variables[bound], bound, where.member(bound.name))
        for bound, source in sources.items():
            if source is None:
                self.documents.absent(variables[bound], bound, where.member(bound.name))
        if demand is root and not is_partial and self.scope.stream.unlisted_fields != "allow":
            for member in unlisted_members(demand, shape):
                with self.code.when(is_set(member)):
                    violation = unlisted(self.scope.stream, member.name, in_schema=True)
                    self.code.add(f"found.append({self.code.const(violation)})")
        self.documents.assemble(target, demand, variables)

    def _inside(self, where: Location, bound: BoundField) -> Location:
        return Location() if bound is self.scope.root else where.member(bound.name)
