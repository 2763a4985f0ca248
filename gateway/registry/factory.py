"""Choosing the client for a registry's URL."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext

from gateway.registry.confluent import ConfluentRegistry
from gateway.registry.connection import RegistrySettings
from gateway.registry.protocol import Registry

# By a pattern that is sought in the URL. The first match counts.
REGISTRIES: dict[str, Callable[[RegistrySettings], Registry]] = {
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
