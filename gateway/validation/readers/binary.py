"""What the Avro and Protobuf readers share: the writer's types are known before any record is."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import partial

from gateway.formats.shapes import CONTAINERS, DYNAMIC, TEMPORAL, TEXTUAL, Kind, Member, Shape
from gateway.validation.declared_types import satisfies
from gateway.validation.locations import Location
from gateway.validation.readers.coercion import in_zone, nanos_class, zone_of
from gateway.validation.readers.documents import DocumentReader
from gateway.validation.scope import Scope
from gateway.validation.slots import Slot
from gateway.validation.source import Source
from gateway.validation.unlisted import unlisted, unlisted_members
from gateway.validation.values import widened


class Unbound(Enum):
    """What is wanted of a value that no slot describes."""

    SKIP = auto()
    """Only make sure that it is well-formed."""
    BUILD = auto()
    """Build all of it, under the writer's names."""


Demand = Slot | Unbound


def is_built(demand: Demand) -> bool:
    return demand.needed if isinstance(demand, Slot) else demand is Unbound.BUILD


def items_of(demand: Demand) -> Demand:
    if isinstance(demand, Slot):
        return demand.items or (Unbound.BUILD if demand.whole else Unbound.SKIP)
    return demand


class BinaryReader:
    def __init__(self, scope: Scope, code: Source) -> None:
        self.scope = scope
        self.code = code

    @property
    def documents(self) -> DocumentReader:
        return DocumentReader(self.scope, self.code)

    def fill(
        self, shape: Shape, demand: Demand, target: str, where: Location, decode: Callable[[Demand], None]
    ) -> None:
        """Meet the demand for a value of `shape`, which is no union. `decode` puts that value in `target`."""
        if not isinstance(demand, Slot):
            decode(demand)
            if demand is Unbound.BUILD and shape.kind in TEMPORAL:
                tagged = f"{self.code.const(nanos_class(shape))}({target})"
                self.code.add(f"{target} = None if {target} is None else {tagged}")
        elif demand.encrypted:
            decode(Unbound.BUILD if demand.needed else Unbound.SKIP)
        elif not satisfies(demand.declared, shape):
            decode(Unbound.SKIP)
            self.documents.mismatch(demand, shape, where)
            self.code.add(f"{target} = None")
        elif demand.whole and shape.kind is demand.shape.kind is Kind.RECORD and not demand.members:
            decode(Unbound.BUILD)
        elif _same_values(shape, demand.shape) and not demand.shape.stated:
            decode(demand)
            if shape.local and demand.needed and demand.declared and demand.declared.time_zone:
                self.code.add(f"{target} = {self.code.const(partial(in_zone, zone_of(demand)))}({target})")
        elif demand.shape.kind in DYNAMIC and not demand.needed:
            decode(Unbound.SKIP)
        else:
            self.fill(shape, Unbound.BUILD, target, where, decode)
            if shape.kind is Kind.FLOAT and shape.bits == 32:
                self.code.add(f"{target} = {self.code.const(widened)}({target})")
            self.documents.check(target, demand, where)

    def record(
        self,
        shape: Shape,
        demand: Demand,
        target: str,
        where: Location,
        read: Callable[[Member, Demand, str, Location], None],
        is_set: Callable[[Member], str | None] = lambda _: None,
    ) -> None:
        """Have `read` add the code for each member in the writer's order, then put the record together."""
        if not isinstance(demand, Slot):
            values = {name: self.code.local() for name in shape.members}
            for name, member in shape.members.items():
                read(member, demand, values[name], where.member(name))
            if demand is Unbound.BUILD:
                pairs = (f"{self.code.const(name)}: {value}" for name, value in values.items())
                self.code.add(f"{target} = {{{', '.join(pairs)}}}")
            return
        variables = {slot: self.documents.variable_for(demand, slot) for slot in demand.members.values()}
        sources = {slot: slot.source_in(shape) for slot in variables}
        readers: dict[Member | None, list[Slot]] = {}
        for slot, source in sources.items():
            readers.setdefault(source, []).append(slot)
        for member in shape.members.values():
            slots = readers.get(member, [])
            if len(slots) == 1:
                read(member, slots[0], variables[slots[0]], self._inside(where, slots[0]))
                continue
            # Nothing reads it, or a rename has left two of the contract's fields on it.
            value = self.code.local()
            read(member, Unbound.BUILD if slots else Unbound.SKIP, value, where.member(member.name))
            for slot in slots:
                self.code.add(f"{variables[slot]} = {value}")
                self.documents.check(variables[slot], slot, where.member(slot.name))
        for slot, source in sources.items():
            if source is None:
                self.documents.absent(variables[slot], slot, where.member(slot.name))
        if demand is self.scope.root and self.scope.stream.unlisted_fields != "allow":
            for member in unlisted_members(demand, shape):
                with self.code.when(is_set(member)):
                    violation = unlisted(self.scope.stream, member.name, in_schema=True)
                    self.code.add(f"found.append({self.code.const(violation)})")
        self.documents.assemble(target, demand, variables)

    def _inside(self, where: Location, slot: Slot) -> Location:
        return Location() if slot is self.scope.root else where.member(slot.name)


def _same_values(written: Shape, wanted: Shape) -> bool:
    if written.kind in CONTAINERS or written.kind in DYNAMIC:
        return written.kind is wanted.kind and written.kind not in DYNAMIC
    kinds = {written.kind, wanted.kind}
    return len(kinds) == 1 or kinds == TEXTUAL or (written.kind, wanted.kind) == (Kind.INTEGER, Kind.DECIMAL)
