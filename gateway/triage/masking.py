"""Keeps the values of classified fields off the screen."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from gateway.contract.model import Field, Stream
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.limits import DEFAULT_LIMITS
from gateway.triage.binding import Node, folded
from gateway.triage.letters import declared_path
from gateway.validation import fields_read
from gateway.values.quoting import HIDDEN
from gateway.violations import Code, Violation
from gateway.wire.envelopes.base import parse_text

# A shorter text is inside too many others by chance.
_TELLING_LENGTH = 4
_WORD = re.compile(rb"[A-Za-z0-9\x80-\xff]{%d,}" % _TELLING_LENGTH)
_MOST_WORDS = 64
_IN_THE_ENVELOPE = re.compile(r"^envelope\.(?:before|after)\.")
_QUOTE_NOTHING = (Code.REQUIRED, Code.MALFORMED, Code.LIMIT)


class Secrets:
    """Knows what a contract classifies."""

    def __init__(self, stream: Stream) -> None:
        self.paths = frozenset(path for path, field in stream.walk() if _is_classified(field))
        keys = [key.fields for key in stream.unique_keys] + [
            stream.ordered_by.key if stream.ordered_by else ()
        ]
        self.in_key = any(path in self.paths for key in keys for path in key)
        """This says whether a field that identifies a record is classified, as its key then likely is."""
        self._names = frozenset(
            folded(name)
            for path, field in stream.walk()
            if path in self.paths and not self.covers(path.rpartition(".")[0])
            for name in (field.name, field.wire_name)
        )
        reads = {rule.name: fields_read(rule.text) for rule in stream.expressions} if self.paths else {}
        reads |= {key.name: set(key.fields) for key in stream.unique_keys}
        self._rules = frozenset(name for name, paths in reads.items() if any(map(self.covers, paths)))

    def __bool__(self) -> bool:
        return bool(self.paths)

    def covers(self, path: str | None) -> bool:
        path = path and _IN_THE_ENVELOPE.sub("", path)
        return path is not None and any(f"{path}.".startswith(f"{secret}.") for secret in self.paths)

    def touches(self, path: str) -> bool:
        """Tells whether a field is classified, or holds one that is."""
        return self.covers(path) or any(secret.startswith(f"{path}.") for secret in self.paths)

    def named_in(self, value: Any) -> bool:
        """Tells whether a decoded key has, at any depth, a member that is called like a classified field."""
        if isinstance(value, dict):
            return any(folded(name) in self._names or self.named_in(item) for name, item in value.items())
        return isinstance(value, list) and any(map(self.named_in, value))

    def masked_violation(self, violation: Violation, hidden: Hidden) -> Violation:
        """Masks a violation's message, which can be older than the classification of what it quotes."""
        path = declared_path(violation.field)
        if self.covers(path) and '["' in (violation.field or ""):
            violation = violation._replace(field=path)
        if violation.code in _QUOTE_NOTHING:
            return violation
        reads_secret = self.covers(path) or violation.rule in self._rules
        if (reads_secret and HIDDEN not in violation.message) or hidden.shows_in(violation.message):
            return violation._replace(message=f"{HIDDEN} breaks the rule")
        return violation


class Hidden:
    """Masks one record's value and remembers what it took out, to find the same in its key and headers."""

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._bytes = b""

    def mask(self, value: Any, node: Node) -> Any:
        if value is None or not node.secret:
            return value
        if isinstance(value, str) and not node.classified and value.lstrip()[:1] in ("{", "["):
            with suppress(MalformedError, LimitError):
                inside = self.mask(parse_text(value, DEFAULT_LIMITS), node)
                return to_json(inside) if node.may_be_text else HIDDEN
        if node.classified or node.hides_keys or not isinstance(value, dict | list):
            self._values.append(value)
            if node.is_map and isinstance(value, dict):
                self._values += value
            return HIDDEN
        masked = {part.key: self.mask(part.value, part.node) for part in node.parts(value)}
        return masked if isinstance(value, dict) else list(masked.values())

    def mask_bytes(self, data: bytes) -> None:
        self._bytes = data.lower()

    def shows_in(self, text: str) -> bool:
        text = text.casefold()
        return any(
            secret == text or (len(secret) >= _TELLING_LENGTH and secret in text)
            for secret in map(str.casefold, _texts(self._values))
        )

    def shows_in_bytes(self, data: bytes) -> bool:
        """Tells whether this shares a word with a value that did not decode, and so may be classified."""
        words = (word[0] for word in islice(_WORD.finditer(data), _MOST_WORDS))
        return bool(data) and (
            any(part.lower() in self._bytes for part in (data, *words))
            or self.shows_in(data.decode(errors="replace"))
        )


def _is_classified(field: Field | None) -> bool:
    return field is not None and (
        field.classified or _is_classified(field.items) or _is_classified(field.keys)
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
        # JSON can be inside it, as text or, in a CloudEvent, in base64.
        with suppress(ValueError):
            inside = value.encode() if value.lstrip()[:1] in ("{", "[") else b64decode(value, validate=True)
            yield from _texts(parse_json(inside))
    elif isinstance(value, bytes):
        yield value.decode(errors="replace")
    elif value is not None and not isinstance(value, bool):
        yield to_json(value).strip('"')
