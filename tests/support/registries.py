"""Schema registries for tests: the embedded one behind fault switches, and Apicurio."""

import json
import os
import re
import threading
from base64 import b64decode
from contextlib import contextmanager
from uuid import UUID

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from gateway.demo.registry import EmbeddedRegistry, RequestHandler
from gateway.formats.source import Format, SchemaSource
from gateway.registry.confluent import ConfluentRegistry
from gateway.registry.settings import RegistrySettings
from tests.support.apicurio import ApicurioServer, why_unavailable
from tests.support.confluent_text import rendered
from tests.support.environment import missing

_BASE64 = re.compile(r"[\w+/=]+")
_LOGIN_PAGE = b"<!doctype html><title>Sign in</title>"
_CANNED = {
    "503": (503, b'{"error_code": 50301, "message": "Unavailable"}', "application/json"),
    "401": (401, b'{"error_code": 401, "message": "Unauthorized"}', "application/json"),
    "403": (403, b'{"error_code": 40301, "message": "Forbidden"}', "application/json"),
    "429": (429, b'{"error_code": 42901, "message": "Too many requests"}', "application/json"),
    "html": (200, _LOGIN_PAGE, "text/html"),
    "html-404": (404, _LOGIN_PAGE, "text/html"),
    "redirect": (302, b"", "text/html"),
    "other-json": (200, b'{"status": "ok"}', "application/json"),
}
FAULTS = (*_CANNED, "down", "slow", "trickle", "not-found")
"""`not-found` is Karapace without permission, or the wrong registry."""


class RegistryAccess:
    """What a test does with any registry."""

    def __init__(self, url):
        self.url = url

    @property
    def settings(self):
        return RegistrySettings(self.url, timeout=30)

    def register(self, subject, schema, format="avro", references=None):
        """Register text, a JSON value or a SchemaSource, and return its id."""
        if not isinstance(schema, SchemaSource):
            text = schema if isinstance(schema, str) else json.dumps(schema)
            schema = SchemaSource(Format(format), text, subject, references or {})
        with self._registrar() as client:
            return client.register(subject, schema)

    def _registrar(self):
        return ConfluentRegistry(self.settings)

    def confluent_client(self):
        """For Confluent's serializers and deserializers."""
        from confluent_kafka.schema_registry import SchemaRegistryClient

        return SchemaRegistryClient({"url": self.url})


class FaultyHandler(RequestHandler):
    question = None

    def serve(self, body):
        super().respond(body)

    def send(self, *answer):
        if self.question:
            self.server.answers[self.question] = answer
        super().send(*answer)

    def request_line(self):
        return f"{self.command} {self.path}"

    def respond(self, body):
        registry, self.question = self.server, None
        if self.path.startswith(registry.SIDE_DOOR):
            self.path = self.path.removeprefix(registry.SIDE_DOOR)
            return self.serve(body)
        registry.requests.append(self.request_line())
        registry.gate.wait()
        fault = registry.fault if registry.fault_path in self.path else None
        given = self.headers.get("Authorization")
        if not registry.admits(given, self.headers):
            # Some proxies repeat what they were sent.
            return self.send(401, json.dumps({"error_code": 401, "message": f"Refused {given}"}).encode())
        if fault is None:
            self.question = self.request_line(), body
            if registry.lagging and self.question in registry.answers:
                return self.send(*registry.answers[self.question])
            return self.serve(body)
        return self._misbehave(fault)

    def _misbehave(self, fault):
        if fault in _CANNED:
            return self.send(*_CANNED[fault])
        if fault == "not-found":
            code = 40401 if self.path.startswith("/subjects") else 40403
            return self.send(404, json.dumps({"error_code": code, "message": "Not found"}).encode())
        self.close_connection = True
        if fault == "trickle":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
        while fault != "down" and self.server.fault == fault and not self.server.stopping.wait(0.05):
            if fault == "trickle":
                self.wfile.write(b" ")
        return None


class Faults:
    """For a server with a `FaultyHandler`. Set `fault` to one of FAULTS, and back to None."""

    SIDE_DOOR = "/side-door"

    def __init__(self):
        self.fault = None
        self.fault_path = ""
        self.authorization = None
        self.requests = []
        self.lagging, self.answers = False, {}
        """While it lags, it repeats its last answer to each question, as a replica that is behind does."""
        self.stopping = threading.Event()
        self.gate = threading.Event()
        """While it is cleared, requests are noted and then wait for their answer."""
        self.gate.set()

    def __exit__(self, *error):
        self.stopping.set()
        self.gate.set()
        super().__exit__(*error)

    def admits(self, authorization, headers):
        return self.authorization in (None, authorization)

    @contextmanager
    def failing(self, fault, path=""):
        """Fail the requests whose path contains `path`."""
        assert fault in FAULTS
        self.fault, self.fault_path = fault, path
        try:
            yield
        finally:
            self.fault, self.fault_path = None, ""


class FaultyRegistry(Faults, EmbeddedRegistry, RegistryAccess):
    """`register` works, uncounted, whatever fault is set."""

    framing = "registry"

    def __init__(self, tls=None):
        EmbeddedRegistry.__init__(self, FaultyHandler)
        Faults.__init__(self)
        self.renders = False
        """Whether a descriptor is served as Confluent's text for it, and not as it was registered."""
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http:", "https:")

    def answer(self, method, target, body):
        status, answer = super().answer(method, target, body)
        as_text = self.renders and isinstance(answer, dict) and "format=serialized" not in target
        if as_text and answer.get("schemaType") == "PROTOBUF" and _BASE64.fullmatch(answer["schema"]):
            answer = answer | {
                "schema": rendered(FileDescriptorProto.FromString(b64decode(answer["schema"])))
            }
        return status, answer

    def subject_of(self, topic):
        return f"{topic}-value"

    def invented(self, number):
        return 1_900_000_000 + number

    def prefix(self, schema_id):
        return prefix(schema_id)

    def guid(self, schema_id):
        return UUID(self.store.schema(str(schema_id))["guid"])

    def _registrar(self):
        return ConfluentRegistry(RegistrySettings(self.url + self.SIDE_DOOR, timeout=30))


def prefix(schema_id):
    """Confluent's five bytes."""
    return b"\x00" + schema_id.to_bytes(4)


@pytest.fixture
def registry():
    with FaultyRegistry() as running:
        yield running


@pytest.fixture(scope="session")
def apicurio(tmp_path_factory):
    """A real registry that tests share, so use unique subjects: the one at GATEWAY_TEST_APICURIO, or ours."""
    if url := os.environ.get("GATEWAY_TEST_APICURIO"):
        yield RegistryAccess(url)
        return
    if reason := why_unavailable():
        missing(reason)
    with ApicurioServer(tmp_path_factory.mktemp("apicurio")) as server:
        yield RegistryAccess(server.url)
