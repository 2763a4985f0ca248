"""Where the contract, its schema file and one writer's schema meet.

Rules ask slots for the values that they read. The decoder, written afterwards, builds only those.
"""

from __future__ import annotations

from gateway.contract.model import Field
from gateway.formats.shapes import ANY, Kind, Member, Shape
from gateway.validation.declared_types import shape_for_rules


class Slot:
    """One position in a record. Its value has the Python type that `shape.kind` promises."""

    def __init__(
        self,
        name: str,
        path: str,
        declared: Field | None,
        expected: Shape | None,
        written: Shape | None,
        *,
        classified: bool = False,
        encrypted_tags: frozenset[str] = frozenset(),
    ) -> None:
        self.name = name
        """Its key in the dict of the record that holds it: the contract's name for it."""
        self.path = path
        self.declared = declared
        self.expected = expected
        """Its type in the contract's schema file."""
        self.written = written
        """Its type in the writer's schema. None where that lacks it."""
        self.shape = shape_for_rules(declared, written or expected)
        self.classified = classified or bool(declared and declared.classified)
        self.encrypted = bool(declared and declared.encrypted)
        self.expected_member: Member | None = None
        self.members: dict[str, Slot] = {}
        """The members that have been asked for."""
        self.items: Slot | None = None
        self.keys: Slot | None = None
        self.whole = False
        """Everything in it is needed, not only what was asked for."""
        self.needed = False
        """Something reads its value. Otherwise only its type is checked."""
        self.scale: int | None = None
        """Set where its value is a decimal held as an int that counts units of 10**-scale."""
        self._encrypted_tags = encrypted_tags

    @property
    def nullable(self) -> bool:
        return self.shape.nullable

    @property
    def secret(self) -> bool:
        """Whether its value, or a part of it, must never be quoted."""
        return self.classified or _holds_classified(self.declared)

    def member_names(self) -> list[str]:
        """What a record is known to hold: the contract's fields, then the schema's others."""
        declared = self.declared.fields if self.declared else ()
        listed = {name for field in declared for name in (field.name, field.wire_name)}
        schema = self.expected or self.written
        unlisted = [name for name in (schema.members if schema else ()) if name not in listed]
        return [field.name for field in declared] + unlisted

    def member(self, name: str) -> Slot | None:
        """Ask for a record's member, by the contract's name or the schema's. None if it has no such."""
        slot = self.bind(name)
        if slot:
            slot.needed = True
        return slot

    def element(self) -> Slot:
        """Ask for an array's elements or a map's values."""
        slot = self.bind_items()
        slot.needed = True
        return slot

    def key(self) -> Slot:
        """Ask for a map's keys."""
        if self.keys is None:
            string = Shape(Kind.STRING)
            written = self.written.keys if self.written else None
            self.keys = self._child(
                "", self.path, self.declared and self.declared.keys, None, written or string
            )
            self.keys.needed = True
        return self.keys

    def read_whole(self) -> None:
        """Ask for everything in it, to compare, count or quote it as a whole."""
        self.needed = self.whole = True

    def bind(self, name: str) -> Slot | None:
        fields = self.declared.fields if self.declared else ()
        declared = next((field for field in fields if field.name == name), None)
        declared = declared or next((field for field in fields if field.wire_name == name), None)
        name, wire_name = (declared.name, declared.wire_name) if declared else (name, name)
        if name not in self.members:
            expected = _by_name(self.expected, wire_name)
            written = [find_member(record, wire_name, expected) for record in _records(self.written)]
            if not (declared or expected or any(written)):
                return None
            self.members[name] = self._bind_member(name, declared, expected, written)
        return self.members[name]

    def bind_items(self) -> Slot:
        if self.items is None:
            expected, written = (_items(shape) for shape in (self.expected, self.written))
            self.items = self._child("", self.path, self.declared and self.declared.items, expected, written)
        return self.items

    def source_in(self, record: Shape) -> Member | None:
        """The member of a writer's record that fills this slot."""
        wire_name = self.declared.wire_name if self.declared else self.name
        return find_member(record, wire_name, self.expected_member)

    def _bind_member(
        self, name: str, declared: Field | None, expected: Member | None, written: list[Member | None]
    ) -> Slot:
        shapes = [member.shape for member in written if member]
        if self.written and (self.written.open or self.written.kind in (Kind.ANY, Kind.MAP)) and not shapes:
            shapes = [self.written.items or (expected.shape if expected else ANY)]
        shape = shapes[0] if len(shapes) == 1 else union_of(shapes) if shapes else None
        path = f"{self.path}.{name}" if self.path else name
        slot = self._child(name, path, declared, expected.shape if expected else None, shape)
        slot.expected_member = expected
        slot.encrypted |= any(member and member.tags & self._encrypted_tags for member in written)
        if not (written and all(written)) or (self.written and self.written.open):
            slot.shape = slot.shape.or_null()
        return slot

    def _child(
        self, name: str, path: str, declared: Field | None, expected: Shape | None, written: Shape | None
    ) -> Slot:
        tags = self._encrypted_tags
        return Slot(name, path, declared, expected, written, classified=self.classified, encrypted_tags=tags)


def find_member(record: Shape, name: str, expected: Member | None) -> Member | None:
    """A writer's member by name, or through the schema file, so that a compatible rename changes nothing."""
    members = record.members
    if expected and expected.number is not None:
        for member in members.values():
            if member.number == expected.number:
                return member
    for known in (name, *((expected.name, *expected.aliases) if expected else ())):
        if known in members:
            return members[known]
    return next((member for member in members.values() if name in member.aliases), None)


def union_of(shapes: list[Shape]) -> Shape:
    options = tuple(option for shape in shapes for option in shape.options or (shape,))
    nullable = any(shape.nullable for shape in shapes)
    return Shape(Kind.UNION, " or ".join(map(str, options)), nullable, options=options)


def _by_name(shape: Shape | None, name: str) -> Member | None:
    return next(filter(None, (find_member(record, name, None) for record in _records(shape))), None)


def _records(shape: Shape | None) -> list[Shape]:
    return [option for option in shape.options or (shape,) if option.kind is Kind.RECORD] if shape else []


def _items(shape: Shape | None) -> Shape | None:
    if shape is None:
        return None
    found = [option.items for option in shape.options or (shape,) if option.items]
    return found[0] if len(found) == 1 else union_of(found) if found else ANY


def _holds_classified(field: Field | None) -> bool:
    if field is None:
        return False
    return field.classified or any(map(_holds_classified, (*field.fields, field.items, field.keys)))
