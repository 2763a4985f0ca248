"""The place in a record that generated code has reached, such as `items[2].sku`."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.codegen.builder import CodeBuilder
from gateway.values.quoting import HIDDEN, quote


@dataclass(frozen=True)
class Location:
    steps: tuple[str | None, ...] = ()
    """Text, or None where one of `variables` goes."""
    variables: tuple[str, ...] = ()

    def member(self, name: str) -> Location:
        return Location((*self.steps, f".{name}" if self.steps else name), self.variables)

    def item(self, variable: str, hidden: bool = False) -> Location:
        """Gives the element or entry whose index or key is in `variable`."""
        if hidden:
            return Location((*self.steps, f"[{HIDDEN}]"), self.variables)
        return Location((*self.steps, None), (*self.variables, variable))

    @property
    def top(self) -> str:
        """Gives the top-level field that it is in."""
        return (self.steps[0] or "") if self.steps else ""

    @property
    def declared(self) -> str:
        """Gives the path without indexes and keys."""
        return "".join(step for step in self.steps if step not in (None, f"[{HIDDEN}]") and step)

    @property
    def in_loop(self) -> bool:
        return any(step in (None, f"[{HIDDEN}]") for step in self.steps)

    def source(self, code: CodeBuilder) -> str:
        if not self.variables:
            return code.const("".join(filter(None, self.steps)) or None)
        return f"{code.const(self._spell)}({', '.join(self.variables)})"

    def _spell(self, *values: object) -> str:
        subscripts = iter(values)
        return "".join(f"[{quote(next(subscripts))}]" if step is None else step for step in self.steps)
