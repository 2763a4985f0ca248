"""The rules on what a number or a name has meant over time: Protobuf's numbers, and Avro's `field-id`s."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from gateway.breaking.rules import Breach, Category, rule
from gateway.errors import Span
from gateway.formats.source import Format
from gateway.violations import Severity

_STREAM = [Category.STREAM]


class NumberedMember(NamedTuple):
    """A field or an enum value, reduced to what identifies it in stored data."""

    number: int
    name: str
    type: str = ""
    aliases: tuple[str, ...] | None = None
    """Its earlier names, or None where the format has no way to declare a rename."""

    def __str__(self) -> str:
        return f"{self.type} {self.name} = {self.number}".lstrip()


class Numbering(NamedTuple):
    label: str
    """Such as `commit 1a2b3c4`."""
    members: Sequence[NumberedMember]


@dataclass(frozen=True, slots=True)
class Lineage:
    """A message, record or enum, and how each earlier version of it was numbered."""

    formats: ClassVar[tuple[Format, ...]]

    element: str
    members: Sequence[NumberedMember]
    earlier: Sequence[Numbering]
    """Newest first. The first is the baseline, and has no members where the baseline lacks this type."""
    span: Callable[[NumberedMember], Span]
    reserve: Callable[[int], str]
    """The text that reserves a number."""
    reserved: frozenset[int | str] = frozenset()
    """For Avro, where no compiler refuses a reserved or repeated number."""
    ahead: Sequence[Numbering] = ()
    """How the target branch has numbered it since the merge base."""

    def swapped_with(self, member: NumberedMember) -> NumberedMember | None:
        """Returns the baseline's holder of the member's number, if the member had another number then."""
        before = self.earlier[0].members
        if member.name not in (old.name for old in before if old.number != member.number):
            return None
        return next((old for old in before if old.number == member.number), None)

    @property
    def unused_number(self) -> int:
        versions = [self.members, *(version.members for version in (*self.earlier, *self.ahead))]
        reserved = [each for each in self.reserved if isinstance(each, int)]
        return max([*reserved, *(member.number for members in versions for member in members)]) + 1


class FieldLineage(Lineage):
    formats: ClassVar[tuple[Format, ...]] = (Format.PROTOBUF, Format.AVRO)


class ValueLineage(Lineage):
    formats: ClassVar[tuple[Format, ...]] = (Format.PROTOBUF,)


def _reused_numbers(lineage: Lineage) -> Iterator[Breach]:
    for member in lineage.members:
        breach = _reuse_of(member, lineage) or _rename_of(member, lineage) or _clash_of(member, lineage)
        if (breach and not lineage.swapped_with(member)) or (breach := _taken_meanwhile(member, lineage)):
            yield breach


def _taken_meanwhile(member: NumberedMember, lineage: Lineage) -> Breach | None:
    """Finds a number that the target branch has given out meanwhile.

    Two branches that each add a field choose the same next number.
    """
    if any(each.number == member.number for each in lineage.earlier[0].members):
        return None
    holders = [
        (version.label, each)
        for version in lineage.ahead
        for each in version.members
        if each.number == member.number
    ]
    if not holders or any((each.name, each.type) == (member.name, member.type) for _, each in holders):
        return None
    label, other = holders[-1]
    return Breach(
        lineage.span(member),
        f'number {member.number} of {lineage.element} is "{member.name}" here, '
        f'and the target branch has meanwhile given it to "{other.name}" in {label}',
        str(other),
        str(member),
        f'give "{member.name}" an unused number such as {lineage.unused_number}',
        element=f"{lineage.element}.{member.name}",
    )


def _clash_of(member: NumberedMember, lineage: Lineage) -> Breach | None:
    first = next(each for each in lineage.members if each.number == member.number)
    if member.aliases is None or (first == member and member.number not in lineage.reserved):
        return None
    use = "reserved" if first == member else f'also that of "{first.name}"'
    return Breach(
        lineage.span(member),
        f'"{member.name}" of {lineage.element} has number {member.number}, which is {use}',
        use,
        str(member),
        f'give "{member.name}" an unused number such as {lineage.unused_number}',
        element=f"{lineage.element}.{member.name}",
    )


def _reuse_of(member: NumberedMember, lineage: Lineage) -> Breach | None:
    """Follows the number back through renames, to the first version in which it meant something else."""
    later = [each for each in lineage.members if each.number == member.number]
    vacant_in = None
    for version in lineage.earlier:
        holders = [each for each in version.members if each.number == member.number]
        if not holders:
            vacant_in = version.label
            continue
        if not any(_continues(old, new, member, gap=bool(vacant_in)) for old in holders for new in later):
            deleted = f", was deleted in {vacant_in}" if vacant_in else ""
            return Breach(
                lineage.span(member),
                f'number {member.number} of {lineage.element} was "{holders[0].name}" in {version.label}'
                f'{deleted}, and is now "{member.name}"',
                str(holders[0]),
                str(member),
                f'give "{member.name}" an unused number such as {lineage.unused_number}, and add:\n'
                + lineage.reserve(member.number),
                element=f"{lineage.element}.{member.name}",
            )
        later, vacant_in = holders, None
    return None


def _continues(old: NumberedMember, new: NumberedMember, current: NumberedMember, *, gap: bool) -> bool:
    if old.name == new.name:
        return old.type == new.type or not gap  # A change of type in place has rules of its own.
    if new.aliases is not None:
        return old.name in (*new.aliases, *(current.aliases or ()))
    return old.type == new.type and not gap


def _rename_of(member: NumberedMember, lineage: Lineage) -> Breach | None:
    """Finds a number that has another name than in the baseline.

    In Protobuf, a rename looks exactly like a deletion and a reuse in one step.
    """
    holders = [old for old in lineage.earlier[0].members if old.number == member.number]
    names = {each.name for each in lineage.members if each.number == member.number}
    if member.aliases is not None or not holders or any(old.name in names for old in holders):
        return None
    return Breach(
        lineage.span(member),
        f'number {member.number} of {lineage.element} was "{holders[0].name}" in {lineage.earlier[0].label}, '
        f'and is now "{member.name}"',
        str(holders[0]),
        str(member),
        f"unless this is only a rename, use a number such as {lineage.unused_number}, and add:\n"
        + lineage.reserve(member.number),
        severity=Severity.WARNING,
        covered_by=("FIELD_SAME_NAME", "ENUM_VALUE_SAME_NAME"),
        element=f"{lineage.element}.{member.name}",
    )


def _reused_names(lineage: Lineage) -> Iterator[Breach]:
    for member in lineage.members:
        others = (
            (version.label, old)
            for version in lineage.earlier
            for old in version.members
            if old.name == member.name and old.number != member.number
        )
        if (found := next(others, None)) and not lineage.swapped_with(member):
            label, old = found
            yield Breach(
                lineage.span(member),
                f'"{member.name}" of {lineage.element} had number {old.number} in {label}, '
                f"and now has {member.number}",
                str(old),
                str(member),
                f'give "{member.name}" number {old.number} again, or choose a name that was never used',
                element=f"{lineage.element}.{member.name}",
            )


def _swapped_numbers(lineage: Lineage) -> Iterator[Breach]:
    for member in lineage.members:
        if other := lineage.swapped_with(member):
            old = next(each for each in lineage.earlier[0].members if each.name == member.name)
            yield Breach(
                lineage.span(member),
                f'"{member.name}" of {lineage.element} took number {member.number} from "{other.name}"',
                str(old),
                str(member),
                f'give "{member.name}" number {old.number} again; numbers need not be in order',
                element=f"{lineage.element}.{member.name}",
            )


_KINDS: dict[type[Lineage], str] = {FieldLineage: "field", ValueLineage: "enum value"}
RULES = [
    rule(pair, _STREAM, purpose.format(noun), id=f"{noun} {suffix}".upper().replace(" ", "_"))(check)
    for pair, noun in _KINDS.items()
    for suffix, purpose, check in (
        (
            "NO_REUSE_NUMBER",
            "No {} has a number that meant something else in any earlier version.",
            _reused_numbers,
        ),
        ("NO_REUSE_NAME", "No {} has a name that had another number in any earlier version.", _reused_names),
        ("NO_SWAP_NUMBERS", "No {} trades its number for another's.", _swapped_numbers),
    )
]
