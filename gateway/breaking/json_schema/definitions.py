"""Checks files that hold only named definitions, any of which a topic or another file may use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from gateway.breaking.json_schema.keywords import ASSERTIONS
from gateway.breaking.json_schema.model import Node, is_same
from gateway.breaking.rules import Breach, Category, rule
from gateway.findings import Finding
from gateway.formats.source import Format
from gateway.violations import Severity


@dataclass(frozen=True, slots=True)
class Roots:
    """Two versions of a file."""

    formats: ClassVar[tuple[Format, ...]] = (Format.JSON,)
    old: Node | None
    new: Node
    element = ""


def compared_parts(old: Node, new: Node) -> Iterator[tuple[Node, Node, str]]:
    """Yields the two roots and, where the old one says nothing itself, each definition with its name."""
    yield old, new, ""
    after = _definitions(new)
    for name, before in _definitions(old).items() if _only_defines(old) else ():
        if name in after:
            yield before, after[name], name


def once_each(findings: Iterable[Finding]) -> list[Finding]:
    """Drops repeated findings.

    A fault in a definition is found again through each one that uses it. The shortest path tells it.
    """
    by_fault: dict[object, Finding] = {}
    for each in sorted(findings, key=lambda each: (each.element or "").count(".")):
        last_step = (each.element or "").rpartition(".")[2] if "required" in (each.old, each.new) else None
        by_fault.setdefault((each.rule, each.place, each.old, each.new, each.breaks, last_step), each)
    return list(by_fault.values())


def without_repeats(findings: Sequence[Finding]) -> list[Finding]:
    """Leaves out a definition's fault where a schema that uses it has it too, and names the field."""
    told = {(each.rule, each.place, each.inherited) for each in findings if not each.in_definition}
    return [e for e in findings if not (e.in_definition and (e.rule, e.place, e.inherited) in told)]


def _only_defines(root: Node) -> bool:
    return root.keywords.keys() & ASSERTIONS <= {"type"}


def _definitions(root: Node) -> dict[str, Node]:
    nodes = root.file.nodes.items()
    return {str(at[1]): node for at, node in nodes if len(at) == 2 and at[0] in ("definitions", "$defs")}


@rule(
    Roots,
    [Category.RESOLUTION],
    "No definition is deleted from a file that holds only definitions.",
    fix="keep the definition while its data is kept, or anything refers to it",
)
def json_definition_no_delete(pair: Roots) -> Iterator[Breach]:
    if pair.old is None or not _only_defines(pair.old):
        return
    before, after = _definitions(pair.old), _definitions(pair.new)
    added = [after[name] for name in after.keys() - before.keys()]
    for name in (name for name in before if name not in after):
        lost, nodes = before[name], pair.old.file.nodes.values()
        # One that served as a part of others is judged where they used it. A new name changes no record.
        is_part = any(each.target is lost and each.pointer[:2] != lost.pointer for each in nodes)
        severity = Severity.WARNING if is_part or any(is_same(lost, each) for each in added) else None
        message = f"the definition {name} was deleted or renamed"
        yield Breach(pair.new.span(), message, name, "deleted", severity=severity, element=name)
