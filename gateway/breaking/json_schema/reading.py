"""A reader's subschema, and what is known of the values that a writer puts there."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from gateway.breaking.comparison import Direction
from gateway.breaking.json_schema.model import Node
from gateway.breaking.json_schema.value_sets import ValueSet
from gateway.breaking.rules import Breach
from gateway.errors import Span
from gateway.formats.source import Format


@dataclass(frozen=True)
class Reading:
    formats: ClassVar[tuple[Format, ...]] = (Format.JSON,)
    reader: Node
    writer: ValueSet
    direction: Direction
    element: str
    """Such as `items[].sku`. Empty for the record itself."""
    site: Node
    """The nearest subschema of the new version."""

    @property
    def is_backward(self) -> bool:
        return self.direction is Direction.BACKWARD

    @property
    def title(self) -> str:
        return self.element or "the record"

    def may_be(self, *types: str) -> bool:
        return not self.writer.types.isdisjoint(types)

    def path_to(self, name: str) -> str:
        return f"{self.element}.{name}" if self.element else name

    def moved_to(self, reader: Node, writer: ValueSet, element: str | None = None) -> Reading:
        site = reader if self.is_backward else next(iter(writer.nodes), self.site)
        return replace(
            self,
            reader=reader,
            writer=writer,
            element=self.element if element is None else element,
            site=site,
        )

    def span(self, *keywords: str) -> Span:
        """Returns where the new version has one of these keywords, else the subschema that lacks them."""
        nodes = [self.reader] if self.is_backward else self.writer.nodes
        written = (node.span(each) for node in nodes for each in keywords if each in node.keywords)
        return next(written, None) or self.site.span()

    def breach(self, at: Span, message: str, reader: str, writer: str, **more: Any) -> Breach:
        old, new = (writer, reader) if self.is_backward else (reader, writer)
        return Breach(at, message, old, new, breaks=self.direction.breaks, **more)

    def changed(self, what: str, reader: str, writer: str, *keywords: str) -> Breach:
        old, new = (writer, reader) if self.is_backward else (reader, writer)
        message = f"{self.title} changed its {what} from {old} to {new}"
        return self.breach(self.span(*keywords or [what]), message, reader, writer)


class PropertyReading(Reading):
    """The reading of a property that only one of the two versions declares."""


class BranchReading(Reading):
    """The reading of an `anyOf` or `oneOf` that has no branch for the writer's values."""


class OverlapReading(Reading):
    """The reading of a `oneOf` in which the writer's values may match two branches."""


class OpaqueReading(Reading):
    """The reading of a subschema whose change no rule can judge."""
