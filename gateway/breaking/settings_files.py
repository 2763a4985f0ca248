"""Reads `gateway.yaml`, and the lines of a `buf.yaml` that are addressed to the gateway."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from gateway.breaking.rules import Category
from gateway.breaking.settings import FILE_NAME, Exemption, Settings, Waiver
from gateway.breaking.trees import FolderTree, is_within
from gateway.errors import UsageError
from gateway.limits import DEFAULT_LIMITS
from gateway.wording import did_you_mean, quoted

if TYPE_CHECKING:
    from gateway.contract.nodes import Node

_LISTS = ("except", "ignore", "ignore_only")
_WAIVER_KEYS = ("rule", "path", "element", "reason", "until")
_TOP_KEY = re.compile(r"""^\{?["']?([\w-]+)["']? *:""", re.MULTILINE)
# buf refuses a rule that it does not know, so ours go in comments that only we read.
_OUR_LINE = re.compile(r"^( *)# *gateway-breaking: ?(?:( *)(except|ignore|ignore_only):)?", re.MULTILINE)
_OURS = "our "


class SettingsError(UsageError):
    """The check's own settings cannot be used."""


def with_our_lines(buf_yaml: str) -> str:
    """Gives the text with our comments as YAML. Our keys are renamed, since buf's may stand beside them."""
    return _OUR_LINE.sub(lambda line: line[1] + (f"{line[2]}{_OURS}{line[3]}:" if line[3] else ""), buf_yaml)


def read_settings(tree: FolderTree, only: str | None, ignored: tuple[str, ...], today: date) -> Settings:
    """Gathers the settings in, above and under the checked folder. `ignored` has folders to pass over."""
    above = [".", *tree.folders_above(".")][::-1]
    names = [tree.join(folder, file) for folder in above for file in (FILE_NAME, "buf.yaml")]
    under = [] if only else [name for name in tree.names() if name.endswith((f"/{FILE_NAME}", "/buf.yaml"))]
    settings = Settings(tree, today)
    for name in (*names, *sorted(under, key=lambda name: name.count("/"))):
        if name.startswith(ignored) or (name in under and settings.ignores(name)):
            continue
        text, folder = tree.read(name) or "", tree.folder_of(name)
        if name.endswith("buf.yaml"):
            if _OUR_LINE.search(text):
                settings = replace(settings, exemptions=[*settings.exemptions, *_of_buf(tree, name, text)])
        elif _is_ours(text):
            exemptions, waivers = _of_gateway_yaml(tree, name, text)
            settings = Settings(
                tree,
                today,
                [*settings.exemptions, *exemptions],
                [*settings.waivers, *waivers],
                [*settings.folders, folder],
            )
    return settings


def _is_ours(text: str) -> bool:
    """Tells whether a gateway.yaml is meant for this program.

    Kubernetes manifests and other programs' settings are often called gateway.yaml too.
    """
    keys = set(_TOP_KEY.findall(text))
    known = ("breaking", "waivers", *_LISTS)
    return keys.isdisjoint({"apiVersion", "kind"}) and any(did_you_mean(key, known) for key in keys)


def _of_gateway_yaml(tree: FolderTree, name: str, text: str) -> tuple[list[Exemption], list[Waiver]]:
    root, folder = _parse(tree, name, text), tree.folder_of(name)
    for key in root.entries().keys() & _LISTS:
        root[key].refuse(f"{quoted(key)} belongs under `breaking:`")
    root.allow_only(("breaking", "waivers"))
    section = root["breaking"]
    section.allow_only((*_LISTS, "waivers"))
    exemptions = [
        Exemption(folder, _scope(folder, path), _rules(rule) if rule else None)
        for rule, path in _entries(section, "")
    ]
    listed = (node.named("a waiver") for holder in (section, root) for node in holder["waivers"])
    waivers = [waiver for node in listed if (waiver := _waiver(node, tree, folder))]
    _raise_first(root)
    return exemptions, waivers


def _of_buf(tree: FolderTree, name: str, text: str) -> list[Exemption]:
    """Gives what our lines add to the file. They hold for every format, and buf's own only for Protobuf."""
    folder, root = tree.folder_of(name), _parse(tree, name, with_our_lines(text))
    lines = {text.count("\n", 0, line.start()) + 1 for line in _OUR_LINE.finditer(text)}
    sections = [(root["breaking"], None), *((each["breaking"], each["path"]) for each in root["modules"])]
    exemptions = []
    for section, module in sections:
        for key, node in section.entries().items():
            if node.place.line in lines and not key.startswith(_OURS) and key not in ("use", *_LISTS):
                hint = did_you_mean(key, _LISTS) or f"; write waivers in {FILE_NAME}"
                node.refuse(f"a gateway-breaking line takes no key {quoted(key)}{hint}")
        for rule, path in (*_entries(section, ""), *_entries(section, _OURS)):
            if any(each.place.line in lines for each in (rule, path) if each):
                exemptions.append(
                    Exemption(folder, _scope(folder, path or module), _rules(rule) if rule else None)
                )
    _raise_first(root)
    return exemptions


def _parse(tree: FolderTree, name: str, text: str) -> Node:
    # Imported late, since most checks have no settings.
    from gateway.contract.yaml_tree import parse_yaml

    try:
        return parse_yaml(text, tree.path(name), DEFAULT_LIMITS).named(posixpath.basename(name))
    except UsageError as error:
        raise SettingsError(error.message, error.place) from None


def _raise_first(root: Node) -> None:
    if refusals := root.problems.refusals:
        raise SettingsError(refusals[0].message, refusals[0].place)


def _entries(section: Node, prefix: str) -> Iterator[tuple[Node | None, Node | None]]:
    """Yields each rule or category, and the path where it is off. None stands for all."""
    yield from ((rule, None) for rule in section[f"{prefix}except"].one_or_many() if rule)
    yield from ((None, path) for path in section[f"{prefix}ignore"].one_or_many() if path.text())
    for rule, paths in section[f"{prefix}ignore_only"].entries().items():
        yield from ((paths.holding(rule), path) for path in paths.one_or_many() if path.text())


def _scope(folder: str, path: Node | None) -> str | None:
    if path:
        return _written_path(path)
    return "." if folder != "." and is_within(folder, ".") else None


def _written_path(path: Node) -> str:
    return (path.text() or "").replace("\\", "/").lstrip("/") or "."


def _rules(node: Node, *, categories: bool = True) -> frozenset[str]:
    """Gives the ids that a rule's id or a category stands for."""
    from gateway.breaking.catalog import all_rules

    name, entries = node.text() or "", all_rules()
    ids = {each.id for each in entries if name == each.id or (categories and name in each.categories)}
    if not ids:
        known = [*(each.id for each in entries), *(Category if categories else ())]
        hint = did_you_mean(name, known) or "; `gateway rules` lists them"
        node.refuse(f"{quoted(name)} is not a rule{' or a category' if categories else ''}{hint}")
    return frozenset(ids)


def _waiver(node: Node, tree: FolderTree, folder: str) -> Waiver | None:
    node.allow_only(_WAIVER_KEYS)
    if not node.require("rule", "path", "reason") or not _rules(node["rule"], categories=False):
        return None
    if not (reason := node["reason"].prose()):
        node["reason"].refuse("reason is empty; say why the break is deliberate")
        return None
    file = tree.join(folder, _written_path(node["path"]))
    return Waiver(node["rule"].written, file, node["element"].text(), reason, node["until"].day(), node.place)
