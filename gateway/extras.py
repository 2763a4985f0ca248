"""Libraries that only some users install."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.errors import UsageError


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Goes around the import of an extra's libraries."""
    try:
        yield
    except ModuleNotFoundError:
        raise UsageError(
            f"{feature} needs the extra `{extra}`; in a checkout: pip install '.[{extra}]'"
        ) from None
