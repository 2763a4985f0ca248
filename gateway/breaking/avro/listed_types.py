"""Pairs the types of files that list several: IDL, protocols, and an `.avsc` of shared types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from gateway.breaking.avro.loading import Schema
from gateway.breaking.rules import Breach, Category, rule
from gateway.formats.avro.files import used_by_others
from gateway.formats.avro.model import Type
from gateway.formats.source import Format
from gateway.violations import Severity

Pairs = Sequence[tuple[Type, Type]]
"""Each old type that is still there, with its new self."""


@dataclass(frozen=True, slots=True)
class Pairing:
    formats: ClassVar[tuple[Format, ...]] = (Format.AVRO,)
    old: Schema
    new: Schema
    pairs: Pairs
    lost: Sequence[Type]

    @property
    def element(self) -> str:
        return self.new.document.path.name

    @classmethod
    def of(cls, old: Schema, new: Schema, elsewhere: Sequence[Schema] = ()) -> Pairing:
        """Pairs the types of two files. `elsewhere` has the files that types may have moved to."""
        pairs = [(old.main, new.main)] if old.main and new.main else []
        # A registry's union of several events is paired by their names with a file that lists them.
        unpaired = [*old.listed, *(old.main.branches if old.main and not pairs else ())]
        lost = []
        for each in unpaired:
            homes = (home.counterpart(each) for home in (new, *elsewhere))
            counterpart = next(filter(None, homes), None) if each.name else None
            # One with the same short name is another type, if it was there all along.
            if counterpart and (counterpart.name == each.name or counterpart.name not in old.file.named):
                pairs.append((each, counterpart))
            elif each.kind != "null" and each is not (old.main if new.main else None):
                lost.append(each)
        return cls(old, new, pairs, lost)


@rule(
    Pairing,
    [Category.RESOLUTION, Category.STREAM],
    "No type is deleted from IDL, a protocol or a list of shared types.",
    fix='keep the type while its data is kept or, if it was renamed, list the old name in "aliases"',
)
def avro_type_no_delete(pairing: Pairing) -> Iterator[Breach]:
    # One that served as a part of others is judged where they used it.
    parts = used_by_others(pairing.old.roots) if pairing.lost else set()
    for each in pairing.lost:
        severity = Severity.WARNING if each in parts else None
        message = f"{each.kind} {each} was deleted or renamed"
        yield Breach(
            pairing.new.document.span(()), message, str(each), "deleted", severity=severity, element=str(each)
        )
