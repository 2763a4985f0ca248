"""Tokens for Amazon MSK's IAM sign-in, from AWS's own signer."""

from __future__ import annotations

import logging
import threading
from functools import cache
from typing import Any

import botocore.session
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from botocore.credentials import CredentialProvider
from botocore.exceptions import NoCredentialsError

from gateway.kafka.failures import BrokerError
from gateway.wording import printable

_log = logging.getLogger("gateway.kafka")


class _Credentials(CredentialProvider):  # type: ignore[misc]
    """The SDK's usual credentials, found once for the process and then refreshed.

    A new search would assume the role under a new session name, and MSK ends a connection whose name changes.
    """

    def __init__(self) -> None:
        self._found: Any = None
        self._lock = threading.Lock()

    def load(self) -> Any:
        with self._lock:
            self._found = self._found or botocore.session.Session().get_credentials()
        if self._found is None:
            raise NoCredentialsError
        return self._found.get_frozen_credentials()


class _RefreshFailures(logging.Handler):
    """A log handler that keeps the SDK's failures.

    After some failures the SDK goes on with its old credentials, and only its own log has the cause.
    """

    def emit(self, record: logging.LogRecord) -> None:
        _log.error(_first_line(record.getMessage()), extra={"event": "token_failed"})


@cache
def _credentials() -> _Credentials:
    logging.getLogger("botocore.credentials").addHandler(_RefreshFailures(logging.WARNING))
    return _Credentials()


def _first_line(text: str) -> str:
    return printable(text.partition("\n")[0][:500])


def new_token(region: str) -> tuple[str, float]:
    """Gives a token and its end, in seconds since 1970. Raises BrokerError."""
    try:
        token, ends = MSKAuthTokenProvider.generate_auth_token_from_credentials_provider(
            region, _credentials()
        )
    except Exception as error:  # The SDK's credential providers raise errors of many kinds.
        cause = _first_line(str(error)) or type(error).__name__
        raise BrokerError(f"cannot get a token for MSK's IAM sign-in: {cause}") from None
    return token, ends / 1000


def renewed_token(region: str, _config: str | None) -> tuple[str, float]:
    """Gives a new token, as the client's `oauth_cb`.

    The client tries again after a failure, and drops its cause.
    """
    try:
        return new_token(region)
    except BrokerError as error:
        _log.error(str(error), extra={"event": "token_failed"})
        raise
