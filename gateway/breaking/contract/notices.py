"""The notices file beside a contract, in which each major version is announced."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from gateway.breaking.contract.versions import major_in
from gateway.breaking.trees import Tree
from gateway.contract.nodes import Node
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import Place, UsageError
from gateway.limits import DEFAULT_LIMITS
from gateway.wording import quoted

FORMAT = 1
_CONTRACT_SUFFIX = re.compile(r"(?:\.odcs)?(?:\.(?:ya?ml|json))?$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Notice:
    version: str
    major: int
    announced: date
    sunset: date | None
    """The first day, in UTC, on which the version before may go. None for a change that consumers approve."""
    reason: str
    place: Place


def notices_name(contract_name: str) -> str:
    """Returns the name of a contract's notices file. `orders.odcs.yaml` has `orders.notices.yaml`."""
    folder, file = posixpath.split(contract_name)
    return posixpath.join(folder, _CONTRACT_SUFFIX.sub("", file, count=1) + ".notices.yaml")


def read_notices(tree: Tree, contract_names: Iterable[str]) -> list[Notice]:
    names = dict.fromkeys(map(notices_name, contract_names))
    return [notice for name in names for notice in parse_notices(tree.read(name) or "", tree.path(name))]


def parse_notices(text: str, path: Path) -> list[Notice]:
    """Parses a list of entries, alone or under `notices` beside the file's `format`."""
    if all(line.lstrip().startswith("#") or line.strip() in ("", "---") for line in text.split("\n")):
        return []
    entries = root = parse_yaml(text, path, DEFAULT_LIMITS).named("the notices file")
    if root.is_mapping:
        if root["format"] and root["format"].written != str(FORMAT):
            message = f"the file has format {quoted(root['format'].written)}, and this gateway reads {FORMAT}"
            raise UsageError(f"{message}; upgrade it", root["format"].place)
        if "version" in root and "notices" not in root:
            raise UsageError("the file is a list of notices; start each with `- version:`", root.place)
        root.allow_only(("format", "notices"))
        entries = root["notices"]
    notices: dict[int, Notice] = {}
    for node in entries:
        if (notice := _notice(node.named("a notice"))) and notices.setdefault(
            notice.major, notice
        ) is not notice:
            node.refuse(
                f"line {notices[notice.major].place.line} already announces this major version; keep one"
            )
    if refusals := root.problems.refusals:
        raise UsageError(refusals[0].message, refusals[0].place)
    return list(notices.values())


def entry_text(version: str, announced: date, sunset: date | None, reason: str, indent: int = 0) -> str:
    lines = [f"- version: {version}", f"  announced: {announced}"]
    lines += [f"  sunset: {sunset}"] if sunset else []
    lines += [f"  reason: {json.dumps(reason, ensure_ascii=False)}"]
    return "\n".join(" " * indent + line for line in lines)


def earliest_sunset(announced: date, window: timedelta) -> date:
    """Returns the first day that leaves the whole window. Part of a day counts as a whole one."""
    days = -(-window // timedelta(days=1))
    return announced + timedelta(days=min(days, (date.max - announced).days))


def _notice(node: Node) -> Notice | None:
    node.allow_only(("version", "announced", "sunset", "reason"))
    if not node.require("version", "announced", "reason"):
        return None
    version, reason = node["version"].text() or "", node["reason"].prose()
    major, announced, sunset = major_in(version), node["announced"].day(), node["sunset"].day()
    if major is None:
        node["version"].refuse(f"version is {quoted(version)}, and must be one like 2.0.0")
    if not reason:
        node["reason"].refuse("reason is empty; say what changes, and why")
    if major is None or not announced or not reason:
        return None
    return Notice(version, major, announced, sunset, reason, node.place)
