"""Adds what a Kafka client needs in order to sign in, beyond librdkafka's own properties."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from gateway.errors import OutageError, UsageError
from gateway.extras import needing_extra
from gateway.secrets import FileSecret, current

_Client = TypeVar("_Client")

PROVIDER, REGION = "auth.provider", "auth.region"
_MSK_BROKER = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com", re.IGNORECASE)
_LOGIN = ("sasl.username", "sasl.password")
_WAITING = ("poll", "consume", "flush", "list_topics", "begin_transaction")
_READ_SECONDS_APART = 1


def msk_region(brokers: str) -> str | None:
    return found[1].lower() if (found := _MSK_BROKER.search(brokers)) else None


def signed_in(kind: Callable[[dict[str, Any]], _Client], properties: Mapping[str, Any]) -> _Client:
    """Makes a client. Raises UsageError, or OutageError where there is no token or password to be had."""
    settings = dict(properties)
    provider, region = settings.pop(PROVIDER, ""), settings.pop(REGION, "")
    if provider:
        return kind(_with_iam(provider, region, settings))
    if any(isinstance(settings.get(name), FileSecret) for name in _LOGIN) and isinstance(kind, type):
        return _following_files(kind, settings)  # type: ignore[no-any-return]
    return kind(settings)


def _with_iam(provider: str, region: str, settings: dict[str, Any]) -> dict[str, Any]:
    if provider.lower() != "aws":
        raise UsageError(
            f"{PROVIDER} must be aws; other services sign in with librdkafka's sasl.* properties"
        )
    if not (region := region or msk_region(settings["bootstrap.servers"]) or ""):
        raise UsageError(f"the brokers' names do not tell their AWS region; set -X {REGION}=REGION")
    mechanisms = {settings.pop(name, "OAUTHBEARER").upper() for name in ("sasl.mechanism", "sasl.mechanisms")}
    if mechanisms - {"OAUTHBEARER", "AWS_MSK_IAM"}:
        raise UsageError(f"{PROVIDER}=aws signs in with OAUTHBEARER; remove sasl.mechanism")
    with needing_extra("aws", f"{PROVIDER}=aws"):
        from gateway.kafka.msk_tokens import new_token, renewed_token
    new_token(region)  # The client would wait ten seconds for its first one, and not say why none came.
    sign_in = {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": partial(renewed_token, region)}
    return {"security.protocol": "SASL_SSL", **settings, **sign_in}


def _following_files(kind: type, settings: dict[str, Any]) -> Any:
    """Makes a client that takes up a changed password, for its next sign-in, whenever it is about to wait.

    It cannot wait for a refusal: to set credentials from the client's own callback aborts the process.
    """

    def read() -> list[str]:
        return [str(current(settings.get(name, ""))) for name in _LOGIN]

    login, read_at = read(), time.monotonic()

    def following(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(client: Any, *arguments: Any, **keywords: Any) -> Any:
            nonlocal login, read_at
            if time.monotonic() - read_at > _READ_SECONDS_APART:
                read_at = time.monotonic()
                with suppress(OutageError):
                    if login != (login := read()):
                        client.set_sasl_credentials(*login)
            return method(client, *arguments, **keywords)

        return call

    methods = {name: following(getattr(kind, name)) for name in _WAITING if hasattr(kind, name)}
    return type(kind.__name__, (kind,), methods)(settings | dict(zip(_LOGIN, login, strict=True)))
