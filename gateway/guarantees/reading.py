"""Holds what a kind of guarantee needs in order to read itself from a contract."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gateway.contract.nodes import Node
from gateway.contract.terms import Scalar
from gateway.errors import Place

if TYPE_CHECKING:
    from gateway.contract.model import Stream

WIDEST_BAND = 100
"""A band may be this many times its baseline."""


@dataclass(frozen=True)
class CheckSyntax:
    """Names a `check` of `engine: gateway`, the keys that it needs, and those that it may have."""

    name: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


@dataclass(frozen=True)
class StreamContext:
    """Gives a guarantee access to its stream while the contract is read."""

    stream: Stream
    typed: Callable[[Scalar, str], Scalar]
    """Converts a value to the type of the field at a path."""
    refuse: Callable[[Place, str], None]


class UnenforceableError(Exception):
    """A setting is readable but cannot be checked. The contract loads, and lint names the guarantee."""

    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(reason)
        self.node = node
