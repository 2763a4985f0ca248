"""Prepares a letter for people to see. Every screen and listing is made from this, so all mask alike."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from gateway.headers import Header, reason
from gateway.kafka.reading import Record
from gateway.triage.binding import PLAIN, Node, bind
from gateway.triage.decoding import Decoder, UndecodableError
from gateway.triage.letters import Letter, rfc3339
from gateway.triage.masking import Hidden, Secrets
from gateway.values.quoting import HIDDEN
from gateway.violations import Code, Violation


@dataclass(frozen=True)
class Content:
    """Holds a record's value: decoded, or else its bytes and why. A tombstone has neither."""

    value: Any = None
    root: Node | None = None
    """This is set where the value was decoded."""
    schema: str | None = None
    problem: str | None = None
    data: bytes | None = None
    failing_byte: int | None = None
    masked: bool = False
    """This is true where there are bytes, and they may not be shown."""


@dataclass(frozen=True)
class View:
    letter: Letter
    reason: str
    violations: tuple[Violation, ...]
    key: str | bytes | None
    headers: tuple[Header, ...]
    content: Content

    def as_json(self) -> dict[str, Any]:
        """Gives a document for `to_json`, since the value can hold decimals and times."""
        record, about, content = self.letter.record, self.letter.about, self.content
        document = {
            "partition": record.partition,
            "offset": record.offset,
            "time": rfc3339(record.timestamp),
            "state": self.letter.state.value,
            "source": about and {"topic": about.topic, "partition": about.partition, "offset": about.offset},
            "attempt": about and about.attempt,
            "reason": self.reason,
            "violations": [violation.as_json() for violation in self.violations],
            "schema": content.schema,
            **text_or_base64("key", self.key),
            "value": content.value,
        }
        if dismissal := self.letter.dismissal:
            document["dismissed"] = {"reason": dismissal.reason, "time": rfc3339(dismissal.time)}
        if content.problem:
            encoded = None if content.data is None else b64encode(content.data).decode()
            document |= {"value_base64": encoded, "undecoded": content.problem}
        return document


class Viewer:
    def __init__(self, decoder: Decoder, *, reveal: bool) -> None:
        self._decoder = decoder
        self.secrets = Secrets(decoder.stream)
        self.masks = bool(self.secrets) and not reveal
        self._root_for = lru_cache(maxsize=256)(partial(bind, decoder.stream))

    def __call__(self, letter: Letter) -> View:
        record, about, hidden = letter.record, letter.about, Hidden()
        content = self._content(letter, hidden)
        text = self._decoder.key_text(record)
        key = record.key if text is None else text
        headers = about.own_headers if about else tuple(record.headers or ())
        violations = about.violations if about else ()
        why = about.reason if about else f"foreign: {letter.why_foreign}"
        if self.masks:
            if record.key and (
                self._is_secret_key(record)
                or hidden.shows_in_bytes(record.key)
                or hidden.shows_in(text or "\0")
            ):
                key = HIDDEN
            # Other tools put a record's values into their error headers.
            headers = tuple(
                (name, HIDDEN.encode() if data and (not about or hidden.shows_in_bytes(data)) else data)
                for name, data in headers
            )
            masked = tuple(self.secrets.masked_violation(each, hidden) for each in violations)
            why, violations = why if masked == violations else reason(masked), masked
        return View(letter, why, violations, key, headers, content)

    def hides(self, letter: Letter, text: str) -> bool:
        """Tells whether a text holds one of the values that are masked in a letter."""
        self._content(letter, hidden := Hidden())
        return hidden.shows_in(text) or hidden.shows_in(text.strip('"'))

    def _is_secret_key(self, record: Record) -> bool:
        """Tells whether a key is secret without a look at the value, which a tombstone or a stub lacks."""
        try:
            return self.secrets.in_key or self.secrets.named_in(self._decoder.key(record))
        except UndecodableError:
            return bool(self._decoder.stream.key_subjects)

    def _content(self, letter: Letter, hidden: Hidden) -> Content:
        record, about = letter.record, letter.about
        if about and "value" in about.stub:
            return Content(
                problem=f"it was too large to keep, and is at {about.topic} {about.partition}:{about.offset}"
            )
        if record.value is None:
            return Content()
        try:
            if about is None:
                raise UndecodableError("the record is foreign")
            value, (payload, ours) = self._decoder.value(record, about.violations)
            described = ours and all(each.code is not Code.WRONG_SUBJECT for each in about.violations)
            if self.masks and not described:
                raise UndecodableError("the contract does not describe its schema")
        except UndecodableError as error:
            hidden.mask_bytes(record.value)
            data = None if self.masks else record.value
            return Content(problem=str(error), data=data, failing_byte=error.byte, masked=self.masks)
        root = self._root_for(payload.writer) if described else PLAIN
        return Content(hidden.mask(value, root) if self.masks else value, root, payload.writer.label)


def text_or_base64(name: str, data: str | bytes | None) -> dict[str, str | None]:
    try:
        return {name: data.decode() if isinstance(data, bytes) else data}
    except UnicodeDecodeError as error:
        return {name: None, f"{name}_base64": b64encode(error.object).decode()}


def readable(data: str | bytes | None, limit: int = 200) -> str:
    """Gives a key or header as short text, which can still hold control characters."""
    if data is None:
        return "null"
    try:
        text = data.decode() if isinstance(data, bytes) else data
    except UnicodeDecodeError as error:
        text = f"0x{error.object[:limit].hex()}"
    return text if len(text) <= limit else f"{text[:limit]}…"
