"""Tells the user what to install when a feature needs an extra, or a newer release of a library."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from shutil import which

from gateway.errors import UsageError


class NotInstalledError(UsageError):
    """A feature was used without a library that it needs."""


def install_command(*requirements: str) -> str:
    """Returns the shell command that installs `requirements` beside this copy of the gateway."""
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *requirements])
    # An environment that uv made has no pip of its own.
    target = f"--python={sys.executable}"
    installer = ["uv", "pip", "install", target] if which("uv") else ["pip", target, "install"]
    return shlex.join([*installer, *requirements])


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Wraps the import of an extra's libraries, and raises NotInstalledError if one is missing."""
    try:
        yield
    except ModuleNotFoundError:
        command = install_command(*_requirements_of(extra))
        raise NotInstalledError(f"{feature} needs the extra `{extra}`; install it with: {command}") from None


def _requirements_of(extra: str) -> list[str]:
    """Lists the extra's libraries. Our own name is not published, so pip must never be asked for it."""
    from importlib.metadata import requires

    entries = (each.partition(";") for each in requires("kafka-contract-gateway") or ())
    return [name.strip() for name, _, marker in entries if re.search(f"extra == .{extra}\\W", marker)]
