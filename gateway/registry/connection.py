"""HTTP to a schema registry: credentials, TLS, time limits, and what counts as an answer."""

from __future__ import annotations

import json
import ssl
import time
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2

from gateway.errors import OutageError, UsageError
from gateway.wording import printable

_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
_MAX_ANSWER_BYTES = 64 * 1024 * 1024
_ADVICE = {
    401: "check the registry's credentials",
    403: "let these credentials read the stream's subjects",
    404: "check that the URL is the root of Confluent's API",
}


@dataclass(frozen=True, slots=True)
class RegistrySettings:
    url: str = field(repr=False)
    """One URL, or several with commas between them. It may hold `user:password@`."""
    basic_auth: str | None = field(default=None, repr=False)
    """`user:password`"""
    bearer_token: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    key_password: str | None = field(default=None, repr=False)
    timeout: float = 5.0
    """Seconds for one request."""


class RefusedError(OutageError):
    """The registry is up and turned the request down. Unless the caller expects `code`, it is an outage."""

    def __init__(self, message: str, status: int, code: object, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.reason = reason
        """The registry's own words."""


class Connection:
    """Never retries, so that the caller can keep polling Kafka through an outage. Safe in threads."""

    def __init__(self, settings: RegistrySettings) -> None:
        addresses = [_split_url(url.strip()) for url in settings.url.split(",")]
        self._urls = [url for url, _ in addresses]
        self._timeout = settings.timeout
        basic_auth = settings.basic_auth or next((user for _, user in addresses if user), None)
        headers = {"Accept": f"{_MEDIA_TYPE}, application/json"}
        self._secrets = [basic_auth.partition(":")[2]] if basic_auth else []
        if authorization := _authorization(basic_auth, settings.bearer_token):
            headers["Authorization"] = authorization
            self._secrets.append(authorization.partition(" ")[2])
        self._http = httpx2.Client(
            headers=headers, verify=_tls_context(settings), timeout=settings.timeout, trust_env=False
        )

    @property
    def url(self) -> str:
        """The address in use, without credentials."""
        return self._urls[0]

    def close(self) -> None:
        self._http.close()

    def request(self, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """The JSON answer to a GET, or to a POST of `body`, from the first URL that gives one."""
        urls = self._urls
        for position, url in enumerate(urls[:-1]):
            try:
                return self._ask(url, path, body)
            except RefusedError:
                raise
            except OutageError:
                self._urls = urls[position + 1 :] + urls[: position + 1]
        return self._ask(urls[-1], path, body)

    def _ask(self, url: str, path: str, body: Mapping[str, Any] | None) -> Any:
        status, content = self._exchange(url, path, body)
        try:
            answer = json.loads(content)
        except (ValueError, RecursionError):
            answer = None
        if status == 200 and answer is not None:
            return answer
        message = f"the registry at {url} answered {status} to {path.partition('?')[0]}"
        if content.lstrip().startswith(b"<"):
            message += " with a web page"
        if status < 400:
            raise OutageError(f"{message} instead of JSON; check the URL, and any proxy or login before it")
        if status in (408, 429) or (status >= 500 and status != 501):
            raise OutageError(message)
        details = answer if isinstance(answer, dict) else {}
        advice = f"; {_ADVICE[status]}" if status in _ADVICE else ""
        reason = self._without_secrets(str(details.get("message", "")))
        raise RefusedError(message + advice, status, details.get("error_code"), reason)

    def _exchange(self, url: str, path: str, body: Mapping[str, Any] | None) -> tuple[int, bytes]:
        # httpx times each read, so an answer that trickles in needs a deadline of its own.
        deadline = time.monotonic() + self._timeout
        too_slow = f"the registry at {url} did not answer within {self._timeout:g} s"
        method, headers = ("GET", {}) if body is None else ("POST", {"Content-Type": _MEDIA_TYPE})
        content = bytearray()
        try:
            with self._http.stream(method, url + path, json=body, headers=headers) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise OutageError(too_slow)
                    if len(content) > _MAX_ANSWER_BYTES:
                        raise OutageError(f"the registry at {url} sent an answer of over 64 MiB")
                return response.status_code, bytes(content)
        except httpx2.TimeoutException:
            raise OutageError(too_slow) from None
        except (httpx2.HTTPError, OSError) as error:
            cause = self._without_secrets(str(error)) or type(error).__name__
            advice = "; if a private CA signed it, give that CA's file" if "certificate" in cause else ""
            raise OutageError(f"cannot reach the registry at {url}: {cause}{advice}") from None

    def _without_secrets(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        return printable(text[:500])


def _split_url(url: str) -> tuple[str, str | None]:
    """A URL that is safe to print, and the `user:password` that it held."""
    # A URL that does not parse may hold a password anywhere, so it is not repeated.
    unusable = UsageError(
        "the registry URL must look like https://registry.example.com:8081, "
        "with special characters in a password percent-encoded"
    )
    try:
        parts = urlsplit(url)
        userinfo, _, address = parts.netloc.rpartition("@")
        bare = f"{parts.scheme}://{address}{parts.path.rstrip('/')}"
        usable = parts.hostname and parts.port != 0 and httpx2.URL(bare).scheme in ("http", "https")
    except (ValueError, httpx2.InvalidURL):
        raise unusable from None
    if not usable or parts.query or parts.fragment or "@" in parts.path:
        raise unusable
    return bare, unquote(userinfo) or None


def _authorization(basic_auth: str | None, bearer_token: str | None) -> str | None:
    if basic_auth and bearer_token:
        raise UsageError("the registry has both basic auth and a bearer token; give one of them")
    if basic_auth:
        if ":" not in basic_auth:
            raise UsageError("the registry's basic auth must be written user:password")
        return "Basic " + b64encode(basic_auth.encode(errors="surrogateescape")).decode()
    if bearer_token:
        token = bearer_token.strip()
        if not (token.isascii() and token.isprintable()):
            raise UsageError("the registry's bearer token must be one line of ASCII")
        return f"Bearer {token}"
    return None


def _tls_context(settings: RegistrySettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise UsageError(f"cannot use {settings.ca_file} as the registry's CA (PEM): {error}") from None
    if settings.certificate_file:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(settings.certificate_file, settings.key_file, settings.key_password or "")
        except OSError as error:
            raise UsageError(
                f"cannot use {settings.certificate_file} as the client certificate for the registry: "
                f"{error}; check it, its key and the key's password"
            ) from None
    elif settings.key_file:
        raise UsageError("the registry's client key needs its certificate too")
    return context
