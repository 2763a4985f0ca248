"""Serves the console, to those hosts only by which it is meant to be reached."""

from __future__ import annotations

import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from gateway.console.site import Site
from gateway.errors import UsageError
from gateway.extras import needing_extra

_WILDCARDS = ("0.0.0.0", "::")
_STOP_SECONDS = 2


@contextmanager
def serving(site: Site, host: str, port: int, allowed_hosts: Collection[str] = ()) -> Iterator[str]:
    """Serves from a thread, and gives the address. Port 0 is any that is free."""
    with needing_extra("console", "the console"):
        import uvicorn

        from gateway.console.guard import Guard
        from gateway.console.pages import build_app
    named = "localhost" if host in _WILDCARDS else host
    app = Guard(build_app(site), {named, *allowed_hosts})
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    server = uvicorn.Server(settings)
    with _listen(host, port) as listener, site.running():
        thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
        thread.start()
        try:
            yield f"http://{f'[{named}]' if ':' in named else named}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(2 * _STOP_SECONDS)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise UsageError(f"cannot listen on {host}:{port}: {reason}; choose another with --listen") from None
