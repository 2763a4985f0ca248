"""The interface of each format's reader: it builds the message, and lists the checks of its fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gateway.rule_sets.compiler import Check

Due = list[tuple[Check, Any, Any, str]]
"""Each check with its message, its value and the message's path. They wait until their messages are whole."""

Reader = Callable[[bytes, int, Due], Any]
"""Takes a record's bytes and where its payload starts, which the validator has found well formed."""

IN_COLLECTION = "since Confluent's executors take no notice of a false result inside an array or map"
