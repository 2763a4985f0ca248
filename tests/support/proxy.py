"""A loopback proxy that counts the requests to a registry, and fails them on demand."""

import http.client
from urllib.parse import urlsplit

from gateway.demo.registry import EmbeddedRegistry
from tests.support.registries import Faults, FaultyHandler

_PASSED_ON = ("content-type", "accept", "authorization", "x-amz-", "x-registry-")


class _Handler(FaultyHandler):
    def serve(self, body):
        self.send(*self.server.relay(self.command, self.path, self.headers, body))

    def request_line(self):
        return f"{super().request_line()} {self.headers.get('X-Amz-Target', '')}".strip()


class Proxy(Faults, EmbeddedRegistry):
    """Set `fault`, as on a `FaultyRegistry`. Override `relay` to change what passes."""

    def __init__(self, upstream):
        EmbeddedRegistry.__init__(self, _Handler)
        Faults.__init__(self)
        self._upstream = urlsplit(upstream).netloc
        self.origin = self.url

    def relay(self, method, path, headers, body):
        """Gives the answer's status, body and content type."""
        kept = {name: value for name, value in headers.items() if name.lower().startswith(_PASSED_ON)}
        connection = http.client.HTTPConnection(self._upstream, timeout=120)
        try:
            connection.request(method, path, body or None, kept)
            answer = connection.getresponse()
            return answer.status, answer.read(), answer.getheader("Content-Type", "application/json")
        finally:
            connection.close()
