"""The pairs that the rules on changes look at: each holds one part of a contract, before and after.

`walk` makes them. Places are in the new version. A `holder` is where a removed part's parent stands.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from gateway.breaking.contract.changes import shown
from gateway.breaking.contract.golden_examples import Example, read_examples
from gateway.breaking.contract.revisions import ContractRevision
from gateway.contract.checks import Check
from gateway.contract.model import Backfill, Consumer, Contract, Field, Golden, Stream
from gateway.contract.strictness import Shift
from gateway.contract.terms import Model
from gateway.errors import Place, UsageError
from gateway.formats.source import Format
from gateway.guarantees.base import Guarantee
from gateway.violations import Severity


class ContractPart:
    """The base of everything that a rule on contracts looks at."""

    formats: ClassVar[tuple[Format, ...]] = tuple(Format)

    @property
    def element(self) -> None:
        return None


@dataclass(frozen=True)
class AddedContract(ContractPart):
    new: ContractRevision


@dataclass(frozen=True)
class ContractPair(ContractPart):
    old: Contract
    new: Contract
    now: datetime


@dataclass(frozen=True)
class DocumentPair(ContractPart):
    """Two versions in which no other pair shows a change, to be compared as they are written."""

    old: Contract
    new: Contract


@dataclass(frozen=True)
class PolicyPair(ContractPart):
    """Two versions, to be compared by their change policies."""

    old: Contract
    new: Contract


@dataclass(frozen=True)
class ConsumerPair(ContractPart):
    old: Consumer | None
    new: Consumer | None
    old_contract: Contract
    new_contract: Contract


@dataclass(frozen=True)
class AddedStream(ContractPart):
    new: Stream
    shares_topic: bool
    """It is a type of event on a topic that the old version has too."""


@dataclass(frozen=True)
class RemovedStream(ContractPart):
    old: Stream
    holder: Place
    shares_topic: bool
    """It was a type of event on a topic that the new version still has."""


@dataclass(frozen=True)
class TransportPair(ContractPart):
    """Two versions of a stream, to be compared by where and how their records are written."""

    old: Stream
    new: Stream


@dataclass(frozen=True)
class StreamPair(ContractPart):
    old: Stream
    new: Stream


@dataclass(frozen=True)
class BackfillPair(ContractPart):
    old: Backfill | None
    new: Backfill | None
    stream: Stream
    consumers: Sequence[Consumer]


@dataclass(frozen=True)
class AddedField(ContractPart):
    new: Field
    path: str


@dataclass(frozen=True)
class RemovedField(ContractPart):
    old: Field
    path: str
    holder: Place


@dataclass(frozen=True)
class FieldPair(ContractPart):
    old: Field
    new: Field
    path: str
    """The old version's."""
    nested: bool = False
    """They are the items or keys of the array or map at `path`."""


@dataclass(frozen=True)
class RulePair(ContractPart):
    """A rule that records must pass, or a setting that rejects records as a rule does."""

    name: str
    place: Place
    old: Severity | None
    """The rule's severity, or None where that version has no such rule."""
    new: Severity | None
    old_text: str
    new_text: str
    shift: Shift
    """Whether it accepts less or more, where both versions block."""
    edited: bool = True
    paths: tuple[str, ...] = ()

    @property
    def blocked(self) -> bool:
        return self.old is Severity.ERROR

    @property
    def blocks(self) -> bool:
        return self.new is Severity.ERROR


@dataclass(frozen=True)
class RequirementPair(RulePair):
    """The rule that has made a field required, or no longer does."""


@dataclass(frozen=True)
class ValuesPair(ContractPart):
    """Two lists of a field's allowed values."""

    old: Check
    new: Check
    path: str
    is_open: bool
    """The old version has `openEnum`, so its consumers expect new values."""


@dataclass(frozen=True)
class GuaranteePair(ContractPart):
    old: Guarantee
    new: Guarantee
    promise: PromisePair


@dataclass(frozen=True)
class PromisePair(ContractPart):
    """A guarantee, a service level or another promise, with the way in which it moved."""

    what: str
    place: Place
    shift: Shift
    old: str | None = None
    new: str | None = None
    paths: tuple[str, ...] = ()
    added_or_removed: bool = False

    @classmethod
    def of(cls, what: str, place: Place, shift: Shift, old: object, new: object) -> PromisePair:
        return cls(what, place, shift, shown(old), shown(new))


@dataclass(frozen=True)
class UnenforcedPair(ContractPart):
    """A term that the gateway does not check, and that changed in no known direction."""

    name: str
    place: Place


@dataclass(frozen=True)
class GoldenPair(ContractPart):
    """A rule with golden values. The files that both versions name must be on disk."""

    old: Golden | None
    new: Golden | None
    old_stream: Stream
    new_stream: Stream

    @property
    def file_changed(self) -> bool:
        """Tells whether the file has other content, while its rows still have the same key."""
        if not (self.old and self.new) or set(self.old.key) != set(self.new.key):
            return False
        return _content(self.old.file) != _content(self.new.file)

    @cached_property
    def old_examples(self) -> dict[Any, Example]:
        if self.old and _content(self.old.file):
            with suppress(UsageError):  # An unreadable file must not block its repair.
                return read_examples(self.old, self.old_stream)
        return {}

    @cached_property
    def new_examples(self) -> dict[Any, Example]:
        return read_examples(self.new, self.new_stream) if self.new and self.new.file.is_file() else {}


@dataclass(frozen=True)
class ModelPair(ContractPart):
    """A part that both versions have, for the rules on labels and on terms that no other rule knows."""

    subject: str
    old: Model
    new: Model
    place: Place


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None
