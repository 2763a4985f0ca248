"""Writes structured logs: each line has an `event` to match on, a message for people, and fields."""

from __future__ import annotations

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from queue import Full, Queue
from threading import Thread

from gateway.contract.model import Contract, Stream
from gateway.wording import printable

_STANDARD_ERROR = 2
_MOST_WAITING_LINES = 10_000
_LAST_WAIT_SECONDS = 2
_logger = logging.getLogger("gateway.relay")


@dataclass(frozen=True)
class Log:
    """A logger that adds its fields to each line. Never give it text from a record."""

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

    @contextmanager
    def installed(self, worker: int | None = None) -> Iterator[None]:
        handler = _Writer()
        handler.setFormatter(_Formatter(self.as_json, {} if worker is None else {"worker": worker}))
        logger = logging.getLogger("gateway")
        logger.handlers = [handler]
        logger.setLevel(self.level.upper())
        logger.propagate = False
        try:
            yield
        finally:
            handler.finish()


def occupy_standard_streams() -> None:
    """Opens each closed standard stream on the null device.

    Else a socket would get its number, and then our log.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= _STANDARD_ERROR:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


class _Writer(logging.Handler):
    """Writes from a thread of its own, and drops lines rather than let a slow reader stop a stream."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: Queue[str] = Queue(_MOST_WAITING_LINES)
        self._dropped = 0
        Thread(target=self._write_all, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._lines.put_nowait(self.format(record))
        except Full:
            self._dropped += 1

    def finish(self) -> None:
        deadline = time.monotonic() + _LAST_WAIT_SECONDS
        while self._lines.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.005)
        if self._lines.unfinished_tasks:  # Nobody reads, so a last message must not keep the process alive.
            os.dup2(os.open(os.devnull, os.O_WRONLY), _STANDARD_ERROR)

    def _write_all(self) -> None:
        while True:
            _write_line(self._lines.get())
            if self._dropped and self._lines.empty():
                dropped, self._dropped = self._dropped, 0
                Log().error(
                    "log_dropped", f"{dropped:,} lines were dropped, since nobody read the log", lines=dropped
                )
            self._lines.task_done()


def _write_line(line: str) -> None:
    """Writes to standard error's descriptor.

    A blocked write would hold `sys.stderr`'s lock while Python shuts down.
    """
    data = f"{line}\n".encode(errors="backslashreplace")
    with suppress(OSError):
        while data:
            try:
                data = data[os.write(_STANDARD_ERROR, data) :]
            except BlockingIOError:
                time.sleep(0.05)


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
