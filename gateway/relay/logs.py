"""Structured logs: each line has an `event` to match on, a message for people, and fields."""

from __future__ import annotations

import json
import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime

from gateway.contract.model import Contract, Stream
from gateway.wording import printable

_logger = logging.getLogger("gateway.relay")


@dataclass(frozen=True)
class Log:
    """Never give it text from a record."""

    context: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, contract: Contract, stream: Stream) -> Log:
        return cls({"contract": contract.id, "topic": stream.topic})

    def info(self, event: str, message: str, **fields: object) -> None:
        self._write(logging.INFO, event, message, fields)

    def warning(self, event: str, message: str, **fields: object) -> None:
        self._write(logging.WARNING, event, message, fields)

    def error(self, event: str, message: str, **fields: object) -> None:
        self._write(logging.ERROR, event, message, fields)

    def _write(self, level: int, event: str, message: str, fields: dict[str, object]) -> None:
        _logger.log(level, message, extra={"event": event, "fields": {**self.context, **fields}})


@dataclass(frozen=True)
class LogStyle:
    as_json: bool
    level: str = "info"

    def install(self, worker: int | None = None) -> None:
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter(self.as_json, {} if worker is None else {"worker": worker}))
        logger = logging.getLogger("gateway")
        logger.handlers = [handler]
        logger.setLevel(self.level.upper())
        logger.propagate = False


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool, context: dict[str, int]) -> None:
        super().__init__()
        self._as_json = as_json
        self._context = context

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        level, message = record.levelname.lower(), record.getMessage()
        fields = {**self._context, **getattr(record, "fields", {})}
        if self._as_json:
            time = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
            event = getattr(record, "event", record.name)
            return json.dumps({"time": time, "level": level, "event": event, "message": message, **fields})
        about = "".join(f"[{fields[name]}] " for name in ("worker", "topic") if name in fields)
        return printable(f"{moment.astimezone():%H:%M:%S} {level:7} {about}{message}")
