"""Reads a fixes file, of format 1."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from gateway.cel.tokens import ExpressionError
from gateway.contract.nodes import Node
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import ContractError, Place, UsageError
from gateway.textfiles import read_text
from gateway.triage.decoding import Decoder
from gateway.triage.fixes.model import Assignment, Fix, Vocabulary
from gateway.wording import did_you_mean, quoted

_Compiled = TypeVar("_Compiled")

FORMAT = 1
MOST_FIXES = 200
_MOST_BYTES = 1024**2
_ID = re.compile(r"[\w.:/-]{1,100}").fullmatch
_SHAPE = f"it must have `format: {FORMAT}` and a list of `fixes`, as `gateway dlq suggest` writes it"


def read_fixes(path: Path, decoder: Decoder) -> list[Fix]:
    """Reads and compiles the fixes. Raises UsageError, with the line of the first thing that is wrong."""
    return parse_fixes(read_text(path, _MOST_BYTES), path, decoder)


def parse_fixes(text: str, path: Path, decoder: Decoder) -> list[Fix]:
    if all(line.lstrip().startswith("#") or line.strip() in ("", "---") for line in text.split("\n")):
        raise UsageError(f"the file is empty; {_SHAPE}", Place(path))
    root = parse_yaml(text, path, decoder.limits).named("the fixes file")
    if root.is_mapping and root["format"] and root["format"].written != str(FORMAT):
        message = f"the file has format {quoted(root['format'].written)}, and this gateway reads {FORMAT}"
        raise UsageError(f"{message}; upgrade it", root["format"].place)
    if root.is_mapping:
        root.allow_only(("format", "fixes"))
    if not (root.problems.refusals or ("format" in root and root["format"] and "fixes" in root)):
        raise UsageError(f"this is no fixes file; {_SHAPE}", root.place)
    entries, vocabulary, lines = list(root["fixes"]), Vocabulary(decoder), dict[str, int]()
    if len(entries) > MOST_FIXES:
        raise UsageError(f"a file can have {MOST_FIXES} fixes; split it", entries[MOST_FIXES].place)
    fixes = []
    for entry in entries:
        if fix := _fix(entry.named("a fix"), vocabulary):
            if fix.id in lines:
                entry["id"].refuse(f"the fix on line {lines[fix.id]} has the id {quoted(fix.id)} already")
            lines[fix.id] = entry.place.line
            fixes.append(fix)
    if problems := root.problems.refusals:
        first = min(problems, key=lambda each: (each.rule != "UNKNOWN_KEY", each.place and each.place.line))
        raise UsageError(first.message, first.place)
    return fixes


def _fix(node: Node, vocabulary: Vocabulary) -> Fix | None:
    node.allow_only(("id", "description", "rule", "when", "set", "remove"))
    if not node.require("id", "when"):
        return None
    name, removals = node["id"].text() or "", node["remove"].texts()
    if not _ID(name):
        node["id"].refuse(f"id is {quoted(name)}, and must have up to 100 letters, digits and . _ - : /")
    if not (node["set"].entries() or removals):
        node.refuse(f'the fix {quoted(name)} needs "set" or "remove"')
    when = _compiled(node["when"], lambda text: vocabulary.condition(text, removals))
    assignments = [_assignment(*each, removals, vocabulary) for each in node["set"].entries().items()]
    return Fix(name, when, tuple(filter(None, assignments)), removals, node["rule"].text()) if when else None


def _assignment(
    path: str, node: Node, removals: tuple[str, ...], vocabulary: Vocabulary
) -> Assignment | None:
    parent, _, name = path.rpartition(".")
    known = vocabulary.names_in(parent)
    # Where nothing is listed, as in an object without properties, no name can be told to be wrong.
    if not vocabulary.knows(path) and (known or not parent or not vocabulary.knows(path.partition(".")[0])):
        hint = did_you_mean(name, known) or "; a path has no indexes, and leads to every element" * (
            "[" in path
        )
        node.refuse(f"the contract has no field {quoted(path)}{hint}")
    if not node.written and not node:
        node.refuse(f"{path} needs an expression; write null to set it to null")
    return _compiled(node, lambda text: vocabulary.assignment(path, text, removals))


def _compiled(node: Node, compile_text: Callable[[str], _Compiled]) -> _Compiled | None:
    if (text := node.text() if node else node.written) in (None, ""):
        if node.value == "":
            node.refuse(f"{node.label} is empty, and must be CEL; write the empty text as '\"\"'")
        return None
    assert text
    try:
        return compile_text(text)
    except ExpressionError as error:
        is_a_word = re.fullmatch(r"[^\W\d][\w -]*", text) and node.label != "when"
        hint = f"; if it is text, CEL needs quotes within YAML's: '\"{text}\"'" if is_a_word else ""
        node.refuse(
            f"{node.label}: {error.message.partition(' (write this')[0] if hint else error.message}{hint}"
        )
    except ContractError as error:
        node.refuse(f"{node.label}: {error.message}")
    return None
