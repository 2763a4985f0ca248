"""The headers that the gateway writes and reads: dead-letter format 1."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from json.encoder import encode_basestring_ascii as _json_string
from typing import Any

from gateway.errors import GatewayError
from gateway.violations import Code, Severity, Violation, first_error
from gateway.wording import printable, quoted

Header = tuple[str, bytes | None]

PREFIX = "__contract."
REASON = PREFIX + "reason"
VIOLATIONS = PREFIX + "violations"
ID = PREFIX + "id"
VERSION = PREFIX + "version"
OWNER = PREFIX + "owner"
TOPIC = PREFIX + "topic"
PARTITION = PREFIX + "partition"
OFFSET = PREFIX + "offset"
TIMESTAMP = PREFIX + "timestamp"
ATTEMPT = PREFIX + "attempt"
STUB = PREFIX + "stub"
SIZE = PREFIX + "size"
SHA256 = PREFIX + "sha256"
FORMAT = PREFIX + "format"
WARNINGS = PREFIX + "warnings"
BACKFILL = PREFIX + "backfill"
FIXED = PREFIX + "fixed"

UNREADABLE_HEADERS = (Violation.of_record(Code.MALFORMED, "the name of one of its headers is not UTF-8"),)

FORMAT_VERSION = "1"
MAX_VIOLATIONS_BYTES = 32 * 1024
_MAX_REASON_LENGTH = 1000
_MAX_DIGITS = 19
_FORMAT_HEADER = (FORMAT, FORMAT_VERSION.encode())


def own_headers(headers: Sequence[Header] | None) -> list[Header]:
    """Gives a record's headers without the gateway's, but for the fixes that a replay applied to it."""
    kept = [header for header in headers or () if not header[0].startswith(PREFIX) or header[0] == FIXED]
    if any(name == ATTEMPT for name, _ in headers or ()):
        return kept
    return [header for header in kept if header[0] != FIXED]


@dataclass(frozen=True, slots=True)
class Replay:
    """Holds what a replayed record says of its past."""

    attempt: int
    timestamp: int | None

    @classmethod
    def of(cls, headers: Sequence[Header] | None) -> Replay | None:
        found = dict(headers or ())
        if ATTEMPT not in found:
            return None
        return cls(_number(found[ATTEMPT]) or 1, _number(found.get(TIMESTAMP)))


def violations_json(violations: Sequence[Violation], max_bytes: int = MAX_VIOLATIONS_BYTES) -> bytes:
    """Writes violations as a JSON array.

    Where not all fit in `max_bytes`, errors go first and the rest are left out.
    """
    # Joined from cached pieces, since `json.dumps` would cost more than checking the record did.
    pieces = []
    for code, rule, field, severity, message, _ in violations:
        pieces.append(f"{_json_opening(code, rule, field, severity)}{_json_string(message)}}}")
    text = ",".join(pieces)
    if len(text) + 2 > max_bytes:
        text = ",".join(_those_that_fit(violations, max_bytes))
    return f"[{text}]".encode()


@lru_cache(maxsize=1024)
def _json_opening(code: Code, rule: str, field: str | None, severity: Severity) -> str:
    known = {"code": code, "rule": rule, "field": field, "severity": severity}
    return json.dumps(known, separators=(",", ":"))[:-1] + ',"message":'


def _those_that_fit(violations: Sequence[Violation], max_bytes: int) -> list[str]:
    kept: list[str] = []
    room = max_bytes - 1
    for violation in sorted(violations, key=lambda each: each.severity is not Severity.ERROR):
        code, rule, field, severity, message, _ = violation
        opening = _json_opening(code, rule[:200], field and field[:200], severity)
        text = f"{opening}{_json_string(message[:200])}}}"
        room -= len(text) + 1
        if room < 0 and kept:
            break
        kept.append(text)
    return kept


def reason(violations: Sequence[Violation]) -> str:
    line = printable(str(first_error(violations) or violations[0]))[:_MAX_REASON_LENGTH]
    return line if len(violations) == 1 else f"{line} (and {len(violations) - 1} more)"


class DeadLetterHeaders:
    """Writes the headers of the dead letters of one raw topic under one contract."""

    def __init__(self, contract_id: str, version: str, owner: str | None, raw_topic: str) -> None:
        texts = {ID: contract_id, VERSION: version, OWNER: owner or "", TOPIC: raw_topic}
        self._id, self._version, self._owner, self._topic = (
            (name, text.encode(errors="backslashreplace")) for name, text in texts.items()
        )

    def __call__(
        self,
        own: Sequence[Header] | None,
        violations: Sequence[Violation],
        partition: int,
        offset: int,
        timestamp: int,
        replay: Replay | None = None,
        max_bytes: int = MAX_VIOLATIONS_BYTES,
    ) -> list[Header]:
        if replay and replay.timestamp is not None:
            timestamp = replay.timestamp
        headers: list[Header] = [
            (REASON, reason(violations).encode()),
            (VIOLATIONS, violations_json(violations, max_bytes)),
            self._id,
            self._version,
            self._owner,
            self._topic,
            (PARTITION, b"%d" % partition),
            (OFFSET, b"%d" % offset),
            (TIMESTAMP, b"%d" % timestamp),
            _FORMAT_HEADER,
        ]
        if replay:
            headers.append((ATTEMPT, b"%d" % replay.attempt))
        return [*own, *headers] if own else headers


def stub_headers(missing: Collection[str], value: bytes | None) -> list[Header]:
    """Marks a dead letter that lacks parts of its record, and lets the record be told at its source."""
    parts = ",".join(part for part in ("value", "headers", "key") if part in missing)
    digest = hashlib.sha256(value or b"").hexdigest()
    return [(STUB, parts.encode()), (SIZE, b"%d" % len(value or b"")), (SHA256, digest.encode())]


@dataclass(frozen=True, slots=True)
class DeadLetter:
    """Holds what a dead letter's headers say."""

    reason: str
    violations: tuple[Violation, ...]
    contract_id: str
    version: str
    owner: str | None
    topic: str
    partition: int
    offset: int
    timestamp: int | None
    attempt: int
    """0 where it was never replayed."""
    stub: tuple[str, ...]
    """The parts that could not be kept: any of `value`, `headers` and `key`."""
    size: int | None
    sha256: str | None
    own_headers: tuple[Header, ...]

    def replay_headers(self) -> list[Header]:
        """Returns the headers with which its record goes back to the raw topic."""
        headers = [*self.own_headers, (ATTEMPT, b"%d" % (self.attempt + 1))]
        return headers if self.timestamp is None else [*headers, (TIMESTAMP, b"%d" % self.timestamp)]


class DeadLetterError(GatewayError):
    """A record in a dead-letter topic is not a dead letter that this release can read."""


def read_dead_letter(headers: Sequence[Header] | None) -> DeadLetter:
    raw = dict(headers or ())
    text = {name: value.decode("utf-8", "replace") if value else "" for name, value in raw.items()}
    if FORMAT not in text:
        raise DeadLetterError(f"it has no {FORMAT} header, so the gateway did not write it")
    if text[FORMAT] != FORMAT_VERSION:
        raise DeadLetterError(f"it has dead-letter format {quoted(text[FORMAT])}; upgrade the gateway")
    try:
        return DeadLetter(
            reason=text[REASON],
            violations=_violations(text[VIOLATIONS]),
            contract_id=text[ID],
            version=text[VERSION],
            owner=text[OWNER] or None,
            topic=text[TOPIC],
            partition=int(text[PARTITION]),
            offset=int(text[OFFSET]),
            timestamp=_number(raw[TIMESTAMP]),
            attempt=_number(raw.get(ATTEMPT)) or 0,
            stub=tuple(text[STUB].split(",")) if STUB in text else (),
            size=_number(raw.get(SIZE)),
            sha256=text.get(SHA256),
            own_headers=tuple(own_headers(headers)),
        )
    except KeyError as error:
        raise DeadLetterError(f"its headers lack {error.args[0]}") from None
    except (ValueError, TypeError, RecursionError):
        raise DeadLetterError(f"its {PREFIX}* headers are damaged") from None


# One bad deploy writes the same violations over and over.
@lru_cache(maxsize=64)
def _violations(text: str) -> tuple[Violation, ...]:
    return tuple(map(_violation, json.loads(text)))


def _violation(item: Any) -> Violation:
    field = None if item["field"] is None else str(item["field"])
    code, severity = Code(item["code"]), Severity(item["severity"])
    return Violation(code, str(item["rule"]), field, severity, str(item["message"]))


def _number(text: bytes | None) -> int | None:
    return int(text) if text and text.isdigit() and len(text) <= _MAX_DIGITS else None
