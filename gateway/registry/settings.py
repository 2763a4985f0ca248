"""Holds the settings for how to reach a registry, and as whom."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class OAuthSettings:
    """The settings for OAuth's client credentials."""

    token_url: str = field(repr=False)
    client_id: str
    client_secret: str = field(repr=False)
    scope: str | None = None


@dataclass(frozen=True, slots=True)
class RegistrySettings:
    """The address and credentials of a registry.

    Each secret can be a `FileSecret`, which is read again for each request.
    """

    url: str = field(repr=False)
    """One URL, or several with commas between them. It may hold `user:password@`."""
    basic_auth: str | tuple[str, str] | None = field(default=None, repr=False)
    """`user:password`, or the two apart."""
    bearer_token: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    key_password: str | None = field(default=None, repr=False)
    timeout: float = 5.0
    """Seconds for one request."""
    oauth: OAuthSettings | None = None
    headers: tuple[tuple[str, str], ...] = ()
    """They go with each request, as Confluent Cloud's cluster and identity pool do."""
