"""The `-X` properties that are about the registry, under our names and Confluent's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from gateway.errors import UsageError
from gateway.registry.settings import OAuthSettings, RegistrySettings
from gateway.secrets import FileSecret
from gateway.wording import did_you_mean

_OWN = ("url", "username", "password", "token", "ca", "certificate", "key", "key.password", "timeout")
_OAUTH = ("issuer.endpoint.url", "client.id", "client.secret", "scope")
_INHERITED = ("token.endpoint.url", "client.id", "client.secret", "scope")
_HEADERS = {"logical.cluster": "target-sr-cluster", "identity.pool.id": "Confluent-Identity-Pool-Id"}
_SOURCES = ("OAUTHBEARER", "SASL_OAUTHBEARER_INHERIT", "STATIC_TOKEN")
# Java's client takes these too. We renew by a token's lifetime, and read no claims.
_WITHOUT_EFFECT = re.compile(
    r"(.*\.)?(basic\.auth\.credentials\.source|bearer\.auth\.(cache\.expiry\.buffer\.seconds|\w+\.claim\.name))"
)

BEARER = "bearer.auth."
USER_INFO = "registry.user.info"
REGISTRY_KEYS = (
    *(f"registry.{key}" for key in _OWN),
    *(BEARER + key for key in ("credentials.source", *_OAUTH, *_HEADERS)),
)


def registry_key(key: str) -> str | None:
    """Gives our name for a property of the registry's, "" for one to pass over, and None for Kafka's."""
    if _WITHOUT_EFFECT.fullmatch(key):
        return ""
    if key.endswith("basic.auth.user.info"):
        return USER_INFO
    key = re.sub(r"^(schema\.)?registry\.(?=bearer\.auth\.)", "", key)
    key = {"schema.registry.url": "registry.url", f"{BEARER}token": "registry.token"}.get(key, key)
    if not key.startswith(("registry.", BEARER)):
        return None
    if key not in REGISTRY_KEYS:
        hint = did_you_mean(key, REGISTRY_KEYS) or f"; there are {', '.join(REGISTRY_KEYS)}"
        raise UsageError(f"there is no setting {key}{hint}")
    return key


def registry_settings(properties: Mapping[str, str]) -> RegistrySettings | None:
    url, username, password, _, ca, certificate, key, key_password, timeout = (
        properties.get(f"registry.{name}") or None for name in _OWN
    )
    if url is None:
        return None
    if (username is None) != (password is None):
        raise UsageError("give both registry.username and registry.password, or neither")
    if timeout and not (re.fullmatch(r"[0-9]{1,2}(\.[0-9]+)?", timeout) and float(timeout)):
        raise UsageError("registry.timeout must be a number of seconds above 0 and under 100")
    headers = tuple(
        (name, value) for key, name in _HEADERS.items() if (value := properties.get(BEARER + key))
    )
    if not all(value.isascii() and value.isprintable() for _, value in headers):
        raise UsageError(f"{BEARER}logical.cluster and {BEARER}identity.pool.id must be one line of ASCII")
    return RegistrySettings(
        url,
        basic_auth=properties.get(USER_INFO) or _login(username, password),
        bearer_token=properties.get("registry.token"),  # A file that is empty now may be filled later.
        ca_file=Path(ca) if ca else None,
        certificate_file=Path(certificate) if certificate else None,
        key_file=Path(key) if key else None,
        key_password=key_password,
        timeout=float(timeout or 5),
        oauth=_oauth(properties),
        headers=tuple((name, value.strip()) for name, value in headers),
    )


def _login(username: str | None, password: str | None) -> str | tuple[str, str] | None:
    if username is None or password is None:
        return None
    return (
        (username, password) if FileSecret in (type(username), type(password)) else f"{username}:{password}"
    )


def _oauth(properties: Mapping[str, str]) -> OAuthSettings | None:
    source = properties.get(f"{BEARER}credentials.source", "").strip().upper()
    if source and source not in _SOURCES:
        raise UsageError(f"{BEARER}credentials.source must be one of {', '.join(_SOURCES)}")
    values = [properties.get(BEARER + key) for key in _OAUTH]
    if source == "SASL_OAUTHBEARER_INHERIT":
        values = [
            own or properties.get(f"sasl.oauthbearer.{key}")
            for own, key in zip(values, _INHERITED, strict=True)
        ]
    if source == "STATIC_TOKEN" or not (source or any(values)):
        return None
    url, client_id, secret, scope = values
    if not (url and client_id and secret):
        lacking = next(key for key, value in zip(_OAUTH, values, strict=True) if not value)
        raise UsageError(f"OAuth for the registry needs {BEARER}{lacking}")
    return OAuthSettings(url.strip(), client_id, secret, scope)
