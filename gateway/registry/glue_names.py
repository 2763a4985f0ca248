"""The names of Glue's registries and schemas, which can be read without the AWS SDK."""

from __future__ import annotations

import re

from gateway.errors import UsageError
from gateway.wording import quoted

_NAME = r"[\w$#.-]{1,255}"
_URL = re.compile(rf"glue://([a-z]+(?:-[a-z]+)+-[0-9]+)(?:/({_NAME})?)?/?", re.ASCII)
_SUBJECT = re.compile(rf"(?:({_NAME})/)?({_NAME})", re.ASCII)


def glue_address(url: str) -> tuple[str, str]:
    """Gives the region and the registry's name."""
    if not (parts := _URL.fullmatch(url.strip())):
        raise UsageError("a Glue registry's URL must look like glue://eu-west-1/default-registry")
    return parts[1], parts[2] or "default-registry"


def schema_named(subject: str, registry: str) -> tuple[str, str]:
    """Gives the names of a subject's registry and schema. `registry/schema` is one in another registry."""
    if not (parts := _SUBJECT.fullmatch(subject)):
        raise UsageError(
            f"{quoted(subject, 200)} is no name in Glue, which takes letters, digits and - _ $ # ."
        )
    return parts[1] or registry, parts[2]
