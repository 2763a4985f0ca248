"""Writing a Python function line by line."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gateway.errors import ContractError


class Source:
    """Lines of code, and the values that they refer to.

    Whatever comes from a schema or contract goes through `const`, so its text is never parsed as code.
    """

    def __init__(self, parent: Source | None = None) -> None:
        self._lines: list[str] = []
        self._depth = 0
        self._base = 0
        self._namespace: dict[str, Any] = parent._namespace if parent is not None else {}
        self._names: dict[object, str] = parent._names if parent is not None else {}
        self._numbers: Iterator[int] = parent._numbers if parent is not None else itertools.count()

    def const(self, value: object) -> str:
        """An expression for `value`: a name bound to it, or the literal for None, a bool or a small int."""
        if value is None or type(value) is bool or (type(value) is int and value.bit_length() <= 256):
            return f"({value})" if isinstance(value, int) and value < 0 else repr(value)
        identity = value if type(value) is str else id(value)
        if identity not in self._names:
            self._names[identity] = self.local("c")
            self._namespace[self._names[identity]] = value
        return self._names[identity]

    def local(self, stem: str = "v") -> str:
        """A name that nothing else uses."""
        return f"{stem}{next(self._numbers)}"

    def add(self, *lines: str) -> None:
        self._lines += ["    " * self._depth + line for line in lines]

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Indent what is added meanwhile under `header`, which ends with its colon."""
        self.add(header)
        start = len(self._lines)
        self._depth += 1
        try:
            yield
            if len(self._lines) == start:
                self.add("pass")
        finally:
            self._depth -= 1

    @contextmanager
    def when(self, condition: str | None) -> Iterator[None]:
        """A block under `if condition`, or no block for None. Dropped if nothing is added to it."""
        if condition is None:
            yield
            return
        start = len(self._lines)
        with self.block(f"if {condition}:"):
            yield
            empty = len(self._lines) == start + 1
        if empty:
            del self._lines[start:]

    def fork(self) -> Source:
        """Empty lines that share these names: for code written out of order, or another function."""
        return Source(self)

    def draft(self, deeper: int = 0) -> Source:
        """A fork for lines that may be added here, `deeper` blocks further in."""
        draft = Source(self)
        draft._base = self.depth + deeper
        return draft

    def extend(self, other: Source) -> None:
        self.add(*other._lines)

    def define(self, name: str, parameters: str) -> Callable[..., Any]:
        """Compile the lines as a function, which code with the same names can call as `name`."""
        body = "".join(f"    {line}\n" for line in self._lines or ["pass"])
        text = f"def {name}({parameters}):\n{body}"
        try:
            exec(compile(text, f"<generated {name}>", "exec"), self._namespace)
        except SyntaxError as error:
            if not error.msg.startswith("too many"):
                raise
            raise ContractError(
                "the contract's rules reach through too many nested arrays, maps or objects"
            ) from None
        function: Callable[..., Any] = self._namespace[name]
        function.__doc__ = text
        return function

    @property
    def depth(self) -> int:
        return self._base + self._depth

    def __bool__(self) -> bool:
        return bool(self._lines)
