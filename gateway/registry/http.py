"""One HTTP exchange, within a time and a size, and with no secret in what it raises."""

from __future__ import annotations

import json
import ssl
import time
from collections import deque
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2

from gateway.errors import OutageError, UsageError
from gateway.registry.settings import RegistrySettings
from gateway.wording import printable

_MAX_ANSWER_BYTES = 64 * 1024 * 1024
_SECRETS_KEPT = 16


class Http:
    """Sends HTTP requests. Never retries, and follows no redirect. Safe in threads."""

    def __init__(self, tls: ssl.SSLContext, timeout: float) -> None:
        self._timeout = timeout
        self._client = httpx2.Client(verify=tls, timeout=timeout, trust_env=False)
        self._secrets: deque[str] = deque(maxlen=_SECRETS_KEPT)

    def close(self) -> None:
        self._client.close()

    def hide(self, *secrets: str) -> None:
        self._secrets.extend([each for each in secrets if each and each not in tuple(self._secrets)])

    def without_secrets(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return printable(text[:500])

    def exchange(self, peer: str, method: str, url: str, **request: Any) -> tuple[int, bytes]:
        """Gives the answer's status and body. `peer` names the server in an OutageError."""
        # httpx times each read, so an answer that trickles in needs a deadline of its own.
        deadline = time.monotonic() + self._timeout
        too_slow = f"{peer} did not answer within {self._timeout:g} s"
        content = bytearray()
        try:
            with self._client.stream(method, url, **request) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise OutageError(too_slow)
                    if len(content) > _MAX_ANSWER_BYTES:
                        raise OutageError(f"{peer} sent an answer of over 64 MiB")
                return response.status_code, bytes(content)
        except httpx2.TimeoutException:
            raise OutageError(too_slow) from None
        except (httpx2.HTTPError, OSError) as error:
            cause = self.without_secrets(str(error)) or type(error).__name__
            advice = "; if a private CA signed it, give that CA's file" if "certificate" in cause else ""
            raise OutageError(f"cannot reach {peer}: {cause}{advice}") from None


def json_or_none(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def split_url(url: str, what: str, example: str) -> tuple[str, str | None]:
    """Gives a URL that is safe to print, and the `user:password` that it held."""
    # A URL that does not parse may hold a password anywhere, so it is not repeated.
    unusable = UsageError(
        f"{what} must look like {example}, with special characters in a password percent-encoded"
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


def tls_context(settings: RegistrySettings) -> ssl.SSLContext:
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
