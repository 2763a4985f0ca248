"""A field as the contract, its schema file and one writer's schema each have it.

Rules ask bound fields for the values that they read, and a decoder builds only those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import FrozenInstanceError
from functools import cached_property, lru_cache

from gateway.binding.declared_types import shape_for_rules
from gateway.contract.model import Field
from gateway.formats.shapes import ANY, CONTAINERS, DYNAMIC, Kind, Member, Shape


class BoundField:
    """One position in a record. Its value has the Python type that `shape.kind` promises.

    A `loose` bound field is filled from a document, such as JSON, in which anything can be missing.
    With `text_keys`, a map's keys are strings, as they are in every format but Protobuf.
    """

    _frozen = False

    def __init__(
        self,
        name: str,
        path: str,
        declared: Field | None,
        expected: Shape | None,
        written: Shape | None,
        *,
        classified: bool = False,
        loose: bool = False,
        text_keys: bool = False,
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
        self.shape = shape_for_rules(declared, written or expected, expected)
        if self.shape.stated and self.shape.kind in CONTAINERS | DYNAMIC:
            self.written = ANY  # No schema says what is inside the string.
        if loose:
            self.shape = self.shape.or_null()
        self.classified = classified or bool(declared and declared.classified)
        self.encrypted = bool(declared and declared.encrypted)
        if self.encrypted:
            self.shape = ANY
        self.expected_member: Member | None = None
        self.members: dict[str, BoundField] = {}
        """The members that have been asked for."""
        self.outside: Mapping[str, Callable[[], BoundField]] = {}
        """What rules can name as if it were a member, and is not in the record: `envelope`."""
        self.items: BoundField | None = None
        self.keys: BoundField | None = None
        self.whole = False
        """Everything in it is needed, not only what was asked for."""
        self.needed = False
        """Something reads its value. Otherwise only its type is checked."""
        self.scale: int | None = None
        """Set where its value is a decimal held as an int that counts units of 10**-scale."""
        self._encrypted_tags = encrypted_tags
        self._loose = loose
        self._text_keys = text_keys
        self._fields = _by_either_name(declared.fields if declared else ())

    def __setattr__(self, name: str, value: object) -> None:
        if self._frozen and getattr(self, name) != value:
            raise FrozenInstanceError(f"the plan is made, and does not have {name} for {self.path}")
        super().__setattr__(name, value)

    def freeze(self) -> None:
        """Ends the binding here and below. From now on, asking for anything more is a bug."""
        for child in filter(None, (*self.members.values(), self.items, self.keys)):
            child.freeze()
        self._frozen = True

    @property
    def nullable(self) -> bool:
        return self.shape.nullable

    @cached_property
    def secret(self) -> bool:
        """Tells whether its value, or a part of it, must never be quoted."""
        return self.classified or _holds_classified(self.declared)

    @property
    def hides_keys(self) -> bool:
        """Tells whether a map's keys must stay out of violations."""
        return self.classified or _holds_classified(self.declared and self.declared.keys)

    @property
    def wire_name(self) -> str:
        return self.declared.wire_name if self.declared else self.name

    def member_names(self) -> list[str]:
        """Gives what a record is known to hold: the contract's fields, then the schema's others."""
        declared = self.declared.fields if self.declared else ()
        listed = {name for field in declared for name in (field.name, field.wire_name)}
        schema = self.expected or self.written
        unlisted = [name for name in (schema.members if schema else ()) if name not in listed]
        return [field.name for field in declared] + unlisted

    def member(self, name: str) -> BoundField | None:
        """Asks for a record's member, by the contract's name or the schema's. None if it has no such."""
        bound = self.bind(name)
        if bound:
            bound.needed = True
        return bound

    def element(self) -> BoundField:
        """Asks for an array's elements or a map's values."""
        bound = self.bind_items()
        bound.needed = True
        return bound

    def key(self) -> BoundField:
        """Asks for a map's keys. They are never converted, so they have the type that they are written in."""
        if self.keys is None:
            schema, declared = self.written or self.expected, self.declared and self.declared.keys
            written = schema.keys if schema else None
            if written is None and (schema or self._text_keys or not declared):
                written = Shape(Kind.STRING)
            self.keys = self._child("", self.path, declared, None, written)
            self.keys.shape = written or self.keys.shape.or_null(False)
            self.keys.needed = True
        return self.keys

    def read_whole(self) -> None:
        """Asks for everything in it, to compare, count or quote it as a whole."""
        self.needed = self.whole = True

    def bind(self, name: str) -> BoundField | None:
        declared = self._fields.get(name)
        if declared is None and self.declared and self.declared.any_members:
            declared = Field(name=name, wire_name=name, place=self.declared.place)
        name, wire_name = (declared.name, declared.wire_name) if declared else (name, name)
        if name not in self.members:
            expected = _by_name(self.expected, wire_name)
            written = [find_member(record, wire_name, expected) for record in _records(self.written)]
            if not (declared or expected or any(written)):
                return self.outside[name]() if name in self.outside else None
            self.add_member(self._bind_member(name, declared, expected, written))
        return self.members[name]

    def add_member(self, bound: BoundField) -> None:
        if self._frozen:
            raise FrozenInstanceError(f"the plan is made, and does not have {bound.path}")
        self.members[bound.name] = bound

    def steps_to(self, path: str) -> list[str]:
        """Gives the members that lead through records to a dotted path, if any do.

        A name can itself hold dots.
        """
        if self.shape.kind is not Kind.RECORD:
            return []
        if self.bind(path):
            return [path]
        for index in reversed([index for index, char in enumerate(path) if char == "."]):
            if (bound := self.bind(path[:index])) and (rest := bound.steps_to(path[index + 1 :])):
                return [path[:index], *rest]
        return []

    def bind_items(self) -> BoundField:
        if self.items is None:
            expected, written = (_items(shape) for shape in (self.expected, self.written))
            self.items = self._child("", self.path, self.declared and self.declared.items, expected, written)
        return self.items

    def bind_declared(self) -> None:
        """Binds all that the contract declares below here, so that its types are checked."""
        if self.shape.kind is Kind.RECORD:
            declared = [field.name for field in self.declared.fields] if self.declared else []
            for name in self.member_names() if self.whole and (declared or self.members) else declared:
                self.bind(name)
            for record in _records(self.written) if self.whole and self.members else ():
                asked = {bound.source_in(record) for bound in self.members.values()}
                for member in record.members.values():
                    if member not in asked:
                        self.bind(member.name)
        elif self.shape.kind in (Kind.ARRAY, Kind.MAP) and self.declared and self.declared.items:
            self.bind_items()
        for child in filter(None, (*self.members.values(), self.items)):
            if self.whole:
                child.read_whole()
            child.bind_declared()

    def walk(self) -> Iterator[BoundField]:
        """Gives every field that is bound below this one."""
        for child in filter(None, (*self.members.values(), self.items)):
            yield child
            yield from child.walk()

    def source_in(self, record: Shape) -> Member | None:
        """Gives the member of a writer's record that fills this bound field."""
        return find_member(record, self.wire_name, self.expected_member)

    def _bind_member(
        self, name: str, declared: Field | None, expected: Member | None, written: list[Member | None]
    ) -> BoundField:
        shapes = [member.shape for member in written if member]
        if self.written and (self.written.open or self.written.kind in (Kind.ANY, Kind.MAP)) and not shapes:
            shapes = [self.written.items or (expected.shape if expected else ANY)]
        if any(
            record.open and not member for record, member in zip(_records(self.written), written, strict=True)
        ):
            # One of several open objects says nothing of it, so there it can be anything.
            shapes = shapes if self.written and self.written.open else [ANY]
        shape = shapes[0] if len(shapes) == 1 else union_of(shapes) if shapes else None
        path = f"{self.path}.{name}" if self.path else name
        bound = self._child(name, path, declared, expected.shape if expected else None, shape)
        bound.expected_member = expected
        if any(member and member.tags & self._encrypted_tags for member in written):
            bound.encrypted, bound.shape = True, ANY
        if not (written and all(written)) or (self.written and self.written.open):
            bound.shape = bound.shape.or_null()
        return bound

    def _child(
        self, name: str, path: str, declared: Field | None, expected: Shape | None, written: Shape | None
    ) -> BoundField:
        return BoundField(
            name,
            path,
            declared,
            expected,
            written,
            classified=self.classified,
            loose=self._loose,
            text_keys=self._text_keys,
            encrypted_tags=self._encrypted_tags,
        )


def find_member(record: Shape, name: str, expected: Member | None) -> Member | None:
    """Finds a member by name, or through the schema file, so that a compatible rename changes nothing."""
    members, others = record.members, _by_number_or_alias(record)
    if expected and expected.number in others:
        return others[expected.number]
    for known in (name, *((expected.name, *expected.aliases) if expected else ())):
        if known in members:
            return members[known]
    return others.get(name)


@lru_cache(maxsize=64)
def _by_number_or_alias(record: Shape) -> dict[int | str | None, Member]:
    members = reversed(record.members.values())
    return {key: member for member in members for key in (member.number, *member.aliases) if key is not None}


def _by_either_name(fields: tuple[Field, ...]) -> dict[str, Field]:
    return {field.wire_name: field for field in reversed(fields)} | {field.name: field for field in fields}


def union_of(shapes: list[Shape]) -> Shape:
    options = tuple(option for shape in shapes for option in shape.options or (shape,))
    nullable = any(shape.nullable for shape in shapes)
    if len(kinds := {option.kind for option in options}) == 1 and not kinds & CONTAINERS:
        return Shape(options[0].kind, options[0].name, nullable, unit=options[0].unit)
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
