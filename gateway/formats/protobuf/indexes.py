"""Reads and writes Confluent's message indexes: the path, by position, from a file to one of its messages.

Its Java serializer counts the messages that the registered text declares. Its Python one counts those of the
descriptor, which also has one for each `map<>` field and group. So one path can have two readings.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from gateway.formats.protobuf.files import ProtoFile, joined, nested_in


@dataclass(frozen=True, slots=True)
class Outline:
    """A file or a message, with the messages in it."""

    name: str
    """A file's package, or a message's full name."""
    nested: tuple[Outline, ...]
    declared: bool = True
    """False for the message that a `map<>` or a group stands for."""

    def walk(self) -> Iterator[Outline]:
        for each in self.nested:
            yield each
            yield from each.walk()

    def readings(self, indexes: Sequence[int], is_entry: Callable[[str], bool]) -> list[str]:
        """Gives the messages that a path can mean, the likeliest first. A map's entry is never one."""
        counts: list[Callable[[Outline], bool]] = [lambda each: each.declared, lambda each: True]
        names = [
            name for counted in counts if (name := self._follow(indexes, counted)) and not is_entry(name)
        ]
        # A Java serializer that is told to normalise leaves out even the entries that the text declares.
        last_resort = self._follow(indexes, lambda each: not is_entry(each.name))
        return names or ([last_resort] if last_resort else [])

    def path_to(self, name: str) -> tuple[int, ...]:
        """Gives the indexes that Java writes for a message or, where the text has none for it, Python's."""
        chain = [self]
        while chain[-1].name != name:
            chain.append(next(each for each in chain[-1].nested if f"{name}.".startswith(f"{each.name}.")))
        in_text = all(each.declared for each in chain)
        return tuple(
            [each.name for each in outer.nested if each.declared or not in_text].index(inner.name)
            for outer, inner in pairwise(chain)
        )

    def _follow(self, indexes: Sequence[int], counted: Callable[[Outline], bool]) -> str | None:
        reached = self
        for index in indexes or (0,):
            choices = list(filter(counted, reached.nested))
            if not 0 <= index < len(choices):
                return None
            reached = choices[index]
        return reached.name


def outline_of(file: ProtoFile) -> Outline:
    def of(name: str, holder: Any) -> Outline:
        nested = tuple(of(joined(name, each.name), each) for each in nested_in(holder))
        return Outline(name, nested, declared=name not in file.implied)

    return of(file.proto.package, file.proto)
