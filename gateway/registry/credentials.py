"""The Authorization header for a registry: a password, a token, or OAuth's client credentials."""

from __future__ import annotations

import math
import ssl
import threading
import time
from base64 import b64encode
from collections.abc import Callable
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from gateway.errors import OutageError, UsageError
from gateway.registry.http import Http, json_or_none, split_url
from gateway.registry.settings import OAuthSettings, RegistrySettings
from gateway.secrets import current

_RENEW_AFTER = 0.8
"""Of a token's lifetime, as Kafka's clients do."""
_RETRY_SECONDS = 1.0


class Credentials:
    """Supplies the authorization for each request. It is safe in threads."""

    def __init__(self, settings: RegistrySettings, in_url: str | None, http: Http) -> None:
        self._basic, self._token, self._http = settings.basic_auth or in_url, settings.bearer_token, http
        if self._basic and (self._token or settings.oauth):
            raise UsageError("the registry has both basic auth and a bearer token; give one of them")
        if self._token and settings.oauth:
            raise UsageError("the registry has both a bearer token and OAuth credentials; give one of them")
        self._issuer = settings.oauth and TokenProvider(settings.oauth, settings)
        if not self._issuer:
            self._given(UsageError)

    def close(self) -> None:
        if self._issuer:
            self._issuer.close()

    def header(self) -> str | None:
        """Returns the Authorization header, if there is one. It may block, and raise OutageError."""
        if not self._issuer:
            return self._given(OutageError)
        self._http.hide(token := self._issuer.token())
        return f"Bearer {token}"

    def renewed(self, refused: str | None) -> str | None:
        """Gives another header to try after a 401, where there is one."""
        if self._issuer and refused:
            self._issuer.discard(refused.removeprefix("Bearer "))
        return header if (header := self.header()) != refused else None

    def _given(self, failure: Callable[[str], Exception]) -> str | None:
        if basic := self._basic:
            pair = current(basic) if isinstance(basic, str) else ":".join(map(current, basic))
            if ":" not in pair:
                raise failure("the registry's basic auth must be written user:password")
            return _basic(pair, self._http)
        if self._token is None or not (token := current(self._token).strip()):
            return None
        if not (token.isascii() and token.isprintable()):
            raise failure("the registry's bearer token must be one line of ASCII")
        self._http.hide(token)
        return f"Bearer {token}"


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    expires_in: float = Field(default=300, gt=0)


class TokenProvider:
    """Holds an OAuth server's token, and gets the next one before it ends."""

    def __init__(
        self, oauth: OAuthSettings, settings: RegistrySettings, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._oauth, self._clock = oauth, clock
        bare = (
            urlsplit(oauth.token_url)._replace(query="").geturl()
            if "?" in oauth.token_url
            else oauth.token_url
        )
        url, _ = split_url(bare, "bearer.auth.issuer.endpoint.url", "https://login.example.com/token")
        self._peer = f"the token server at {url}"
        # A registry with a private CA may well use a public identity provider.
        tls = ssl.create_default_context()
        if settings.ca_file:
            tls.load_verify_locations(settings.ca_file)
        self._http = Http(tls, settings.timeout)
        self._lock = threading.Lock()
        self._token, self._renew_at, self._ends_at = "", -math.inf, -math.inf

    def close(self) -> None:
        self._http.close()

    def token(self) -> str:
        with self._lock:
            if (began := self._clock()) >= self._renew_at:
                try:
                    grant = self._fetch()
                except OutageError:
                    if self._clock() >= self._ends_at:
                        raise
                    self._renew_at = min(self._clock() + _RETRY_SECONDS, self._ends_at)
                else:
                    self._token, self._ends_at = grant.access_token, began + grant.expires_in
                    self._renew_at = began + _RENEW_AFTER * grant.expires_in
            return self._token

    def discard(self, token: str) -> None:
        with self._lock:
            if token == self._token:
                self._renew_at = self._ends_at = -math.inf

    def _fetch(self) -> _Grant:
        oauth, http = self._oauth, self._http
        authorization = _basic(f"{current(oauth.client_id)}:{current(oauth.client_secret)}", http)
        form = {"grant_type": "client_credentials", **({"scope": oauth.scope} if oauth.scope else {})}
        headers = {"Authorization": authorization, "Accept": "application/json"}
        status, content = http.exchange(self._peer, "POST", oauth.token_url, data=form, headers=headers)
        answer = json_or_none(content)
        if status != 200:
            said = answer if isinstance(answer, dict) else {}
            cause = ": ".join(str(said[key]) for key in ("error", "error_description") if key in said)
            cause = f" ({http.without_secrets(cause)})" if cause else ""
            advice = "; check bearer.auth.client.id, its secret and its scope" * (status in (400, 401, 403))
            raise OutageError(f"{self._peer} answered {status}{cause}{advice}")
        try:
            return _Grant.model_validate(answer)
        except ValidationError:
            raise OutageError(
                f"{self._peer} gave no access token; check bearer.auth.issuer.endpoint.url"
            ) from None


def _basic(pair: str, http: Http) -> str:
    encoded = b64encode(pair.encode(errors="surrogateescape")).decode()
    http.hide(pair.partition(":")[2], encoded)
    return f"Basic {encoded}"
