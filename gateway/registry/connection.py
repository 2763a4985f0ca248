"""Sends requests to a registry's HTTP API: which of its URLs to ask, and what counts as an answer."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from gateway.errors import OutageError
from gateway.registry.credentials import Credentials
from gateway.registry.http import Http, json_or_none, split_url, tls_context
from gateway.registry.settings import RegistrySettings

T = TypeVar("T")


class RefusedError(OutageError):
    """The registry is up and turned the request down. Unless the caller expects `code`, it is an outage."""

    def __init__(self, message: str, status: int, code: object, reason: str, name: object = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.name = name
        """Of Apicurio's exception."""
        self.reason = reason
        """The registry's own words."""


class Connection:
    """Waits for nothing but an answer, so that the caller can keep polling Kafka. Safe in threads."""

    def __init__(self, settings: RegistrySettings, api: str, media_type: str = "application/json") -> None:
        """Prepares to send requests.

        `api` names, for messages, the API that the URL should be the root of.
        """
        example = "https://registry.example.com:8081"
        addresses = [split_url(url.strip(), "the registry URL", example) for url in settings.url.split(",")]
        self._urls = [url for url, _ in addresses]
        self._media_type, self._headers = media_type, dict(settings.headers)
        self._wrong_url = f"check that the URL is the root of {api}"
        self._advice = {
            401: "check the registry's credentials",
            403: "let these credentials read the stream's subjects",
            404: self._wrong_url,
        }
        self._http = Http(tls_context(settings), settings.timeout)
        self._credentials = Credentials(
            settings, next((user for _, user in addresses if user), None), self._http
        )

    @property
    def url(self) -> str:
        """Returns the address in use, without credentials."""
        return self._urls[0]

    def close(self) -> None:
        self._credentials.close()
        self._http.close()

    def request(
        self,
        path: str,
        kind: type[T],
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> T:
        """Gives the JSON answer to a GET, or to a POST of `body`."""
        sent = {"Accept": ", ".join(dict.fromkeys((self._media_type, "application/json")))}
        if body is not None:
            sent["Content-Type"] = self._media_type
        content = self._from_any_url(path, body, sent | dict(headers or {}), as_json=True)
        try:
            return cast(T, _adapter(cast(type, kind)).validate_python(json.loads(content)))
        except ValidationError:
            raise OutageError(
                f"the answer of {self.url} to {path.partition('?')[0]} is not a schema registry's; "
                f"{self._wrong_url}"
            ) from None

    def text(self, path: str) -> str:
        """Gives an answer that is a schema's own text."""
        return self._from_any_url(path, None, {"Accept": "*/*"}, as_json=False).decode("utf-8-sig", "replace")

    def _from_any_url(self, path: str, body: Any, headers: dict[str, str], as_json: bool) -> bytes:
        urls = self._urls
        for position, url in enumerate(urls[:-1]):
            try:
                return self._ask(url, path, body, headers, as_json)
            except RefusedError:
                raise
            except OutageError:
                self._urls = urls[position + 1 :] + urls[: position + 1]
        return self._ask(urls[-1], path, body, headers, as_json)

    def _ask(self, url: str, path: str, body: Any, headers: dict[str, str], as_json: bool) -> bytes:
        def exchange(authorization: str | None) -> tuple[int, bytes]:
            sent = self._headers | headers | ({"Authorization": authorization} if authorization else {})
            method = "GET" if body is None else "POST"
            return self._http.exchange(f"the registry at {url}", method, url + path, json=body, headers=sent)

        status, content = exchange(authorization := self._credentials.header())
        if status == 401 and (renewed := self._credentials.renewed(authorization)):
            status, content = exchange(renewed)
        answer, is_page = json_or_none(content), content.lstrip().startswith(b"<")
        if status == 200 and (answer is not None if as_json else content and not is_page):
            return content
        message = f"the registry at {url} answered {status} to {path.partition('?')[0]}"
        if is_page:
            message += " with a web page"
        if status < 400:
            raise OutageError(f"{message} instead of JSON; check the URL, and any proxy or login before it")
        if status in (408, 429) or (status >= 500 and status != 501):
            raise OutageError(message)
        details = answer if isinstance(answer, dict) else {}
        advice = f"; {self._advice[status]}" if status in self._advice else ""
        reason = self._http.without_secrets(str(details.get("message") or details.get("title") or ""))
        raise RefusedError(message + advice, status, details.get("error_code"), reason, details.get("name"))


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
