"""Calls AWS Glue through the SDK: within a time limit, and with its failures sorted."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from pydantic import BaseModel, ValidationError

from gateway.errors import OutageError
from gateway.registry.protocol import DeniedError
from gateway.registry.settings import RegistrySettings
from gateway.wording import printable

Answer = TypeVar("Answer", bound=BaseModel)


class UnsupportedCallError(OutageError):
    """The endpoint failed on this call, as a stand-in for Glue does on one that it lacks."""


class GlueCalls:
    """Makes calls to Glue. Never retries. Safe in threads."""

    def __init__(self, url: str, region: str, settings: RegistrySettings) -> None:
        self._url, self._timeout = url, settings.timeout
        config = Config(
            connect_timeout=settings.timeout, read_timeout=settings.timeout, retries={"total_max_attempts": 1}
        )
        verify = str(settings.ca_file) if settings.ca_file else None
        self._options = {"region_name": region, "config": config, "verify": verify}
        self._client: Any = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._client:
            self._client.close()

    def call(self, action: str, kind: type[Answer], **request: Any) -> Answer | None:
        """Gives None where Glue has no such thing. `action` is the call's name in IAM."""
        try:
            return kind.model_validate(_in_time(partial(self._send, action, request), self._timeout))
        except ClientError as error:
            if error.response.get("Error", {}).get("Code") == "EntityNotFoundException":
                return None
            raise self._refusal(action, error) from None
        except TimeoutError:
            raise OutageError(
                f"the registry at {self._url} did not answer within {self._timeout:g} s"
            ) from None
        except ValidationError:
            raise OutageError(
                f"the answer of {self._url} to {action} is not Glue's; check AWS_ENDPOINT_URL"
            ) from None
        except Exception as error:  # The SDK's parser and credential providers raise errors of many kinds.
            raise OutageError(
                f"cannot reach the registry at {self._url}: {printable(str(error)[:500])}"
            ) from None

    def _send(self, action: str, request: dict[str, Any]) -> Any:
        with self._lock:
            # A client that was made without credentials never looks for them again.
            client = self._client or boto3.Session().client("glue", **self._options)
        method = next(name for name, api in client.meta.method_to_api_mapping.items() if api == action)
        try:
            self._client = client
            return getattr(client, method)(**request)
        except BotoCoreError:
            self._client = None
            raise

    def _refusal(self, action: str, error: ClientError) -> OutageError:
        said = error.response.get("Error", {})
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        code, words = str(said.get("Code") or status), str(said.get("Message") or "")
        # Where a signature is refused, AWS repeats the request, with the session's token.
        words = "" if "Signature" in code or words.lstrip().startswith("<") else words.partition("\n")[0]
        message = printable(f"the registry at {self._url} answered {code} to {action} {words}".strip()[:600])
        if code == "AccessDeniedException":
            return DeniedError(f"{message}; allow this role glue:{action}")
        return UnsupportedCallError(message) if status >= 500 else OutageError(message)


def _in_time(call: Callable[[], Any], seconds: float) -> Any:
    """Runs a call, and gives up on it after this long.

    The SDK times each read, and not the whole answer or its search for credentials.
    """
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="glue", daemon=True).start()
    return outcome.result(seconds)
