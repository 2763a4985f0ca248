"""Writes a Python function line by line."""

from __future__ import annotations

import itertools
import linecache
import re
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any

from gateway.errors import ContractError

_NOT_IN_A_NAME = re.compile(r"[^a-z0-9]+")
_NOT_IN_A_COMMENT = re.compile(r"[^A-Za-z0-9 _.,:;<>=!?&|()\[\]+*/%'\"-]")
_LONGEST_STEM, _LONGEST_COMMENT = 32, 110
_FILE_NUMBERS = itertools.count(1)


class CodeBuilder:
    """A builder of some lines of code, and of the values that they refer to.

    Whatever comes from a schema or contract goes through `const`, `local` or `comment`, so its text is never
    parsed as code.
    """

    def __init__(self, parent: CodeBuilder | None = None) -> None:
        self._lines: list[str] = []
        self._depth = 0
        self._base = 0
        self._comment = ""
        self._namespace: dict[str, Any] = parent._namespace if parent is not None else {}
        self._names: dict[object, str] = parent._names if parent is not None else {}
        self._uses: Counter[str] = parent._uses if parent is not None else Counter()

    def const(self, value: object, stem: str = "") -> str:
        """Gives an expression for `value`: a name in capitals, or the literal for None, a bool or an int."""
        if value is None or type(value) is bool or (type(value) is int and value.bit_length() <= 256):
            return f"({value})" if isinstance(value, int) and value < 0 else repr(value)
        identity = value if type(value) is str else id(value)
        if identity not in self._names:
            self._names[identity] = self.local(stem or _described(value)).upper()
            self._namespace[self._names[identity]] = value
        return self._names[identity]

    def local(self, stem: str = "value") -> str:
        """Gives a name that nothing else uses. Its number sets it apart from every name written by hand."""
        stem = _NOT_IN_A_NAME.sub("_", stem[: 2 * _LONGEST_STEM].lower())[:_LONGEST_STEM].strip("_")
        stem = stem if stem[:1].isalpha() else f"value_{stem}".rstrip("_")
        self._uses[stem] += 1
        return f"{stem}_{self._uses[stem]}"

    def comment(self, text: str) -> None:
        """Puts a comment before the next line, if one is added."""
        self._comment = _NOT_IN_A_COMMENT.sub("?", " ".join(text.split())[:_LONGEST_COMMENT])

    def add(self, *lines: str) -> None:
        if self._comment and lines:
            lines, self._comment = (f"# {self._comment}", *lines), ""
        self._lines += ["    " * self._depth + line for line in lines]

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Indents what is added meanwhile under `header`, which ends with its colon."""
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
        """Opens a block under `if condition`, or none for None. An empty block is dropped."""
        if condition is None:
            yield
            return
        start = len(self._lines)
        with self.block(f"if {condition}:"):
            header_end = len(self._lines)
            yield
            empty = len(self._lines) == header_end
        if empty:
            del self._lines[start:]

    def fork(self) -> CodeBuilder:
        """Gives empty lines that share these names: for code written out of order, or another function."""
        return CodeBuilder(self)

    def draft(self, deeper: int = 0) -> CodeBuilder:
        """Gives a fork for lines that may be added here, `deeper` blocks further in."""
        draft = CodeBuilder(self)
        draft._base = self.depth + deeper
        return draft

    def extend(self, other: CodeBuilder) -> None:
        self.add(*other._lines)

    def define(self, name: str, parameters: str) -> Callable[..., Any]:
        """Compiles the lines as a function, which code with the same names can call as `name`."""
        body = "".join(f"    {line}\n" for line in self._lines or ["pass"])
        text = f"def {name}({parameters}):\n{body}"
        file = f"generated/{name}.{next(_FILE_NUMBERS)}.py"
        try:
            exec(compile(text, file, "exec"), self._namespace)
        except SyntaxError as error:
            if not error.msg.startswith("too many"):
                raise
            raise ContractError(
                "the contract's rules reach through too many nested arrays, maps or objects"
            ) from None
        function: Callable[..., Any] = self._namespace[name]
        function.__doc__ = text
        # Tracebacks and profilers find its lines here. Without a time of change, the entry is never checked.
        linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
        weakref.finalize(function, linecache.cache.pop, file, None).atexit = False
        return function

    @property
    def depth(self) -> int:
        return self._base + self._depth

    def __bool__(self) -> bool:
        return bool(self._lines)


def listing(function: Callable[..., Any]) -> Iterator[str]:
    """Yields the lines of a generated function, those of its helpers, and then what its constants hold."""
    namespace = function.__globals__
    used, texts = {function.__name__: None}, [function.__doc__ or ""]
    for text in texts:
        for name in re.findall(r"\w+", text):
            if name in namespace and name not in used:
                used[name] = None
                texts += [namespace[name].__doc__] if name.islower() else []
        yield from (*text.splitlines(), "")
    yield from (f"# {name} = {_shown(namespace[name])}" for name in sorted(used) if name.isupper())


def _described(value: object) -> str:
    if isinstance(value, Enum):
        return f"{type(value).__name__} {value.name}"
    if isinstance(value, str):
        return value if re.search("[A-Za-z]", value[:_LONGEST_STEM]) else "text"
    name = getattr(getattr(value, "func", value), "__name__", type(value).__name__)
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name))


def _shown(value: Any) -> str:
    value = getattr(value, "func", value)
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    text = repr(sorted(value, key=repr) if isinstance(value, frozenset) else value)
    return text if len(text) <= _LONGEST_COMMENT else text[:_LONGEST_COMMENT] + "…"
