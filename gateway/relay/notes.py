"""The note that the gateway keeps with each committed offset, as JSON in Kafka's offset metadata.

A tool that moves a group's offsets drops it. That is right, since it holds for its own offset only.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from gateway.keys.bookmarks import Bookmark

_FORMAT = 1
# Under the broker's `offset.metadata.max.bytes`, which is 4,096 by default.
_MOST_CHARACTERS = 2000


@dataclass(frozen=True)
class Note:
    topic_ids: Mapping[str, str] = field(default_factory=dict)
    """By each topic's role in the stream."""
    bookmark: Bookmark | None = None

    @classmethod
    def parse(cls, text: str) -> Note:
        """Gives an empty one for any text that is not a note, such as another program's."""
        try:
            document = json.loads(text)
            if document["gateway"] != _FORMAT:
                return cls()
            bookmark = None
            if keys := document.get("keys"):
                starts = {int(fingerprint): int(start) for fingerprint, start in keys["starts"].items()}
                bookmark = Bookmark(int(keys["entry"]), int(keys["within"]), starts)
            return cls(dict(document["topics"]), bookmark)
        except (ValueError, TypeError, LookupError, AttributeError):
            return cls()

    def __str__(self) -> str:
        document = {"gateway": _FORMAT, "topics": self.topic_ids}
        text = json.dumps(
            document | ({"keys": self.bookmark._asdict()} if self.bookmark else {}), separators=(",", ":")
        )
        return text if len(text) <= _MOST_CHARACTERS else str(Note(self.topic_ids))
