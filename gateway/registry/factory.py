"""Chooses the client for a registry's URL."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext

from gateway.extras import needing_extra
from gateway.registry.apicurio import ApicurioRegistry
from gateway.registry.confluent import ConfluentRegistry
from gateway.registry.protocol import Registry
from gateway.registry.settings import RegistrySettings


def _glue(settings: RegistrySettings) -> Registry:
    with needing_extra("aws", "a glue:// registry"):
        from gateway.registry.glue import GlueRegistry
    return GlueRegistry(settings)


# By a pattern that is sought in the URL. The first match counts.
REGISTRIES: dict[str, Callable[[RegistrySettings], Registry]] = {
    r"^\s*glue:": _glue,
    r"/apis/registry/v[23]\b": ApicurioRegistry,
    "": ConfluentRegistry,
}


def connect(settings: RegistrySettings) -> Registry:
    """Makes the client, which the caller closes. Nothing is sent yet."""
    return next(
        client(settings) for pattern, client in REGISTRIES.items() if re.search(pattern, settings.url)
    )


def open_registry(settings: RegistrySettings | None) -> AbstractContextManager[Registry | None]:
    """Gives the client for a `with` block, or None where the user named no registry."""
    return closing(connect(settings)) if settings else nullcontext()
