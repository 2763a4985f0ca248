"""Serves /metrics, /healthz and /readyz."""

from __future__ import annotations

import socket
import socketserver
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from threading import Thread
from typing import Protocol

from gateway.errors import UsageError
from gateway.relay.logs import Log
from gateway.relay.series import Family, page


@dataclass(frozen=True)
class Health:
    """The state that the probes report: what is wrong, if anything."""

    stuck: tuple[str, ...] = ()
    unready: tuple[str, ...] = ()


_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class Observable(Protocol):
    def collect(self) -> list[Family]: ...

    def health(self) -> Health: ...


class Endpoints(socketserver.ThreadingTCPServer):
    """The HTTP server. It is alive from the start, and ready only once it has something to show."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.subject: Observable | None = None
        super().__init__((host, port), _Handler)

    def collect(self) -> list[Family]:
        return self.subject.collect() if self.subject else []

    def health(self) -> Health:
        return self.subject.health() if self.subject else Health(unready=("starting",))

    def handle_error(self, request: object, client_address: object) -> None:
        Log().warning("request_failed", "a request for metrics or health was not answered")


@contextmanager
def listening(host: str, port: int) -> Iterator[Endpoints]:
    shown = f"[{host}]" if ":" in host else host
    try:
        server = Endpoints(host, port)
    except OSError as error:
        raise UsageError(
            f"cannot listen on {shown}:{port}: {error.strerror}; choose another --listen"
        ) from None
    with server:
        Thread(target=server.serve_forever, args=(0.1,), name="endpoints", daemon=True).start()
        address = f"{shown}:{server.server_address[1]}"
        Log().info("listening", f"metrics are at http://{address}/metrics", address=address)
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Endpoints
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, page(self.server.collect()), _TEXT_FORMAT)
        elif path in ("/healthz", "/readyz"):
            health = self.server.health()
            problems = health.stuck + (health.unready if path == "/readyz" else ())
            status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
            self._answer(status, "".join(f"{line}\n" for line in problems or ["ok"]).encode())
        else:
            self._answer(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _answer(self, status: HTTPStatus, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
