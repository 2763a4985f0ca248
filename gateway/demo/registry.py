"""Serves a schema registry on loopback, with as much of Confluent's API as its serializers use."""

from __future__ import annotations

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from gateway.demo.schema_store import ApiError, Json, SchemaStore


class RequestHandler(BaseHTTPRequestHandler):
    server: EmbeddedRegistry
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.respond(self.rfile.read(int(self.headers.get("Content-Length", 0))))

    do_POST = do_PUT = do_DELETE = do_GET

    def respond(self, body: bytes) -> None:
        status, answer = self.server.answer(self.command, self.path, body)
        self.send(status, json.dumps(answer).encode())

    def send(self, status: int, body: bytes, kind: str = "application/vnd.schemaregistry.v1+json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since that would disturb the demo's table."""


class EmbeddedRegistry(ThreadingHTTPServer):
    """This registry serves at `url` inside a `with` block."""

    def __init__(self, handler: type[RequestHandler] = RequestHandler) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.store = SchemaStore()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), name="registry", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A client may hang up at any time.
            super().handle_error(request, client_address)

    def answer(self, method: str, target: str, body: bytes) -> tuple[int, object]:
        url = urlsplit(target)
        path = [unquote(part) for part in url.path.strip("/").split("/")]
        query = {name: value.lower() for name, value in parse_qsl(url.query)}
        try:
            with self._lock:
                answer = self._route(method, path, query, _request(body))
                if query.get("format") == "serialized" and isinstance(answer, dict):
                    answer = self.store.serialized(answer)
            return 200, answer
        except ApiError as error:
            return error.status, {"error_code": error.code, "message": str(error)}

    def _route(self, method: str, path: list[str], query: dict[str, str], request: Json) -> object:
        store = self.store
        deleted, permanent = query.get("deleted") == "true", query.get("permanent") == "true"
        match [method, *path]:
            case ["GET", "subjects"]:
                return store.subjects(deleted)
            case ["GET", "subjects", subject, "versions"]:
                return store.version_numbers(subject, deleted)
            case ["GET", "subjects", subject, "versions", number]:
                return store.version(subject, number, deleted)
            case ["POST", "subjects", subject, "versions"]:
                return store.register(subject, request)
            case ["POST", "subjects", subject]:
                return store.look_up(subject, request, deleted)
            case ["DELETE", "subjects", subject]:
                return store.delete(subject, None, permanent)
            case ["DELETE", "subjects", subject, "versions", number]:
                return store.delete(subject, number, permanent)[0]
            case ["GET", "schemas", "ids" | "guids", schema_id]:
                return store.schema(schema_id)
            case ["GET", "schemas", "ids", schema_id, "versions"]:
                return store.uses(schema_id, deleted)
            case ["GET", "schemas", "types"]:
                return ["AVRO", "JSON", "PROTOBUF"]
            case ["GET", "config", *_]:
                return {"compatibilityLevel": "NONE"}
        raise ApiError(404, "HTTP 404 Not Found")


def _request(body: bytes) -> Json:
    try:
        request = json.loads(body or b"{}")
    except ValueError:
        request = None
    if not isinstance(request, dict):
        raise ApiError(400, "The request is not a JSON object")
    return request
