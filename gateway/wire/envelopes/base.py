"""What the gateway needs to know of an envelope around the row that a contract describes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from gateway.formats.shapes import ANY, Shape
from gateway.violations import Violation


class Envelope:
    """The envelope of a stream that has none: the record is the row. Each real one changes what differs."""

    description = ""
    """What `explain` says of it."""
    row = ""
    """The member that holds the row. Empty where the unwrapped record is the row."""
    copies: tuple[str, ...] = ()
    """Other members with the row's fields. No rule judges them, and their secrets are masked alike."""
    may_lack_row = False
    """A record without a row, such as a delete, passes."""
    has_updates = False
    """A repeated primary key is a change to its row, and no duplicate."""
    placeholders: Sequence[Any] = ()
    """The values that stand for a column that was not sent. No rule judges them."""

    def wrapper(self, document: dict[str, Any]) -> str | None:
        """Names the member of a JSON record that holds all the rest, where one does."""
        return None

    def fault(self, members: Collection[str]) -> Violation | None:
        """Says why an unwrapped record with these members is not such an envelope."""
        return None

    def is_metadata(self, member: str, value: Any) -> bool:
        """Tells whether a member beside the row is sure to hold none of the row's values."""
        return False

    def recognises(self, members: Collection[str]) -> bool:
        """Tells `init` whether an unwrapped record with these members is surely such an envelope."""
        return False

    def wrap(self, row: dict[str, Any]) -> dict[str, Any]:
        """Gives the smallest record that holds a new row."""
        return {self.row: row} if self.row else row

    def unwrap(self, document: Any) -> Any:
        member = self.wrapper(document) if isinstance(document, dict) else None
        return document if member is None else document[member]

    def row_of(self, document: Any) -> Any:
        """Gives what the contract describes in a decoded record, or None where it has no row."""
        document = self.unwrap(document)
        return document.get(self.row) if self.row and isinstance(document, dict) else document

    def row_shape(self, record: Shape | None) -> Shape | None:
        if record is None or not self.row:
            return record
        return record.members[self.row].shape if self.row in record.members else ANY

    def path_in_row(self, path: str) -> str:
        """Turns a dotted path in the record into one in the row. Empty where it leads elsewhere."""
        if not self.row:
            return path
        member, _, rest = path.partition(".")
        return rest if member in (self.row, *self.copies) else ""
