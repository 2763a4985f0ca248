"""A field of a row, as the contract and its schema file describe it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gateway.binding.fields import BoundField
from gateway.formats.shapes import Kind


@dataclass(frozen=True, eq=False)
class Column:
    """A field of the contract or of its schema. One whose structure is not fixed is of kind ANY."""

    bound: BoundField
    kind: Kind
    wire_names: tuple[str, ...] = ()
    default: Any = None
    members: tuple[Column, ...] = ()
    items: Column | None = None

    @property
    def name(self) -> str:
        return self.bound.name

    @property
    def path(self) -> str:
        return self.bound.path

    @cached_property
    def secret(self) -> bool:
        """Tells whether it is classified or encrypted, or holds something that is."""
        inner = (*self.members, *filter(None, [self.items]))
        return self.bound.secret or self.bound.encrypted or any(each.secret for each in inner)

    def member(self, name: str) -> Column | None:
        return next((member for member in self.members if member.name == name), None)

    def walk(self) -> Iterator[Column]:
        """Yields the named columns in it, through records but not through arrays or maps."""
        for member in self.members:
            yield member
            yield from member.walk()
