"""A project's `buf.yaml`, v1 or v2: which files form a module, and which rules apply to them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gateway.breaking.protobuf.catalog import RULES
from gateway.breaking.protobuf.model import File
from gateway.breaking.rules import Category
from gateway.breaking.settings_files import with_our_lines
from gateway.breaking.trees import Tree, is_within
from gateway.errors import UsageError
from gateway.formats.documents import Document, Pointer
from gateway.wording import did_you_mean, quoted

_IDS = frozenset(each.id for each in RULES)
_IN_CATEGORY = {category: {each.id for each in RULES if category in each.categories} for category in Category}
_ONLY_IN_V2 = {"EXTENSION_NO_DELETE", "PACKAGE_EXTENSION_NO_DELETE", "FIELD_SAME_DEFAULT"}
_REPLACED = {
    "FIELD_SAME_CTYPE": {"FIELD_SAME_CPP_STRING_TYPE"},
    "FIELD_SAME_LABEL": {name for name in _IDS if name.endswith("_CARDINALITY")},
    "FILE_SAME_JAVA_STRING_CHECK_UTF8": {"FIELD_SAME_JAVA_UTF8_VALIDATION"},
    "FILE_SAME_PHP_GENERIC_SERVICES": set(),
    "MESSAGE_SAME_MESSAGE_SET_WIRE_FORMAT": set(),
}
_UNSTABLE = re.compile(r"(?:^|\.)v\d+(?:test\w*|(?:p\d+)?(?:alpha|beta)\d*)$")


@dataclass(frozen=True, eq=False)
class Module:
    root: str
    siblings: tuple[str, ...]
    """The roots of its workspace, its own among them. Imports start from these."""
    rules: frozenset[str]
    includes: tuple[str, ...] = (".",)
    """From its root, like `excludes` and the argument of `holds`."""
    excludes: tuple[str, ...] = ()
    ignored: Mapping[str, list[str]] = field(default_factory=dict)
    """By rule, the files and folders where it does not apply."""
    ignores_unstable: bool = False
    excepted: frozenset[str] = frozenset()
    dependencies: tuple[str, ...] = ()

    def holds(self, name: str) -> bool:
        included = any(is_within(name, each) for each in self.includes)
        return included and not any(is_within(name, each) for each in self.excludes)


class Workspace:
    """Finds the `buf.yaml` that governs each file of a tree."""

    def __init__(self, tree: Tree, *, is_past: bool = False) -> None:
        self._tree = tree
        self._is_past = is_past
        self._by_folder: dict[str, list[Module] | None] = {}

    def module_of(self, name: str) -> Module | None:
        located = self._tree.relative
        holders = (each for each in self._nearest(name) or () if each.holds(located(name, each.root)))
        return next(holders, None)

    def leaves_out(self, name: str) -> bool:
        return self._nearest(name) is not None and self.module_of(name) is None

    def excludes(self, name: str) -> bool:
        """Tells whether a module leaves the file out on purpose."""
        return any(is_within(self._tree.relative(name, each.root), ".") for each in self._nearest(name) or ())

    def ignores(self, module: Module, rule: str, file: File) -> bool:
        if module.ignores_unstable and _UNSTABLE.search(file.proto.package):
            return True
        return any(
            is_within(self._tree.relative(file.name, each), ".") for each in module.ignored.get(rule, ())
        )

    def _nearest(self, name: str) -> list[Module] | None:
        for folder in self._tree.folders_above(name):
            if folder not in self._by_folder:
                self._by_folder[folder] = self._declared_in(folder)
            if self._by_folder[folder] is not None:
                return self._by_folder[folder]
        return None

    def _declared_in(self, folder: str) -> list[Module] | None:
        try:
            if config := _Config.open(self._tree, folder, "buf.yaml"):
                return config.modules()
            work = _Config.open(self._tree, folder, "buf.work.yaml")
            return work.plain_modules() if work else None
        except UsageError:
            if self._is_past:  # It must not block its own repair.
                return None
            raise


@dataclass(frozen=True)
class _Config:
    tree: Tree
    folder: str
    document: Document

    @classmethod
    def open(cls, tree: Tree, folder: str, file: str) -> _Config | None:
        name = tree.join(folder, file)
        if (text := tree.read(name)) is None:
            return None
        return cls(tree, folder, Document.parse(with_our_lines(text), tree.path(name)))

    def modules(self) -> list[Module]:
        version = self._get(("version",), str)
        if version == "v1":
            return [self._module(self.folder, self._work_roots(), ("build",), ("breaking",))]
        if version != "v2":
            raise self.document.error(
                "version must be v1 or v2; `buf config migrate` updates it", ("version",)
            )
        entries = [("modules", index) for index in range(len(self._get(("modules",), list)) or 1)]
        roots = tuple(self.tree.join(self.folder, self._get((*entry, "path"), str)) for entry in entries)
        return [
            self._module(
                root, roots, entry, own if self._get(own := (*entry, "breaking"), dict) else ("breaking",)
            )
            for root, entry in zip(roots, entries, strict=True)
        ]

    def plain_modules(self) -> list[Module]:
        """Returns modules for those directories of a `buf.work.yaml` that have no `buf.yaml`."""
        roots = tuple(self._paths(("directories",)))
        return [self._module(root, roots, ("build",), ("breaking",)) for root in roots]

    def _work_roots(self) -> tuple[str, ...]:
        for folder in self.tree.folders_above(self.folder):
            if work := _Config.open(self.tree, folder, "buf.work.yaml"):
                return (self.folder, *work._paths(("directories",)))
        return (self.folder,)

    def _module(self, root: str, roots: tuple[str, ...], files: Pointer, breaking: Pointer) -> Module:
        use = (
            self._rules((*breaking, "use"))
            if self._get((*breaking, "use"), list)
            else _IN_CATEGORY[Category.FILE]
        )
        if self._get(("version",), str) == "v1":
            use = use - _ONLY_IN_V2
        ignored = {name: self._paths((*breaking, "ignore")) for name in _IDS}
        for key in self._get(only := (*breaking, "ignore_only"), dict):
            for name in self._expand(key, (*only, key)):
                ignored[name] += self._paths((*only, key))
        includes, excludes = (
            tuple(self.tree.relative(each, root) for each in self._paths((*files, key)))
            for key in ("includes", "excludes")
        )
        excepted = frozenset(self._rules((*breaking, "except")))
        rules = frozenset(use | _IN_CATEGORY[Category.STREAM]) - excepted
        dependencies = tuple(map(str, self._get(("deps",), list)))
        unstable = self._get((*breaking, "ignore_unstable_packages"), bool)
        return Module(
            root, roots, rules, includes or (".",), excludes, ignored, unstable, excepted, dependencies
        )

    def _rules(self, pointer: Pointer) -> set[str]:
        places = [(*pointer, index) for index in range(len(self._get(pointer, list)))]
        return {name for place in places for name in self._expand(self._get(place, str), place)}

    def _expand(self, name: str, pointer: Pointer) -> set[str]:
        if name in _IDS:
            return {name}
        if name in _REPLACED:
            return _REPLACED[name]
        if name in tuple(Category):
            return _IN_CATEGORY[Category(name)]
        # A plugin's own rule, which only buf can run, or one for another format in a line of ours.
        if self._get(("plugins",), list) or name.startswith(("AVRO_", "JSON_", "CONTRACT_")):
            return set()
        hint = did_you_mean(name, [*_IDS, *Category]) or "; `gateway rules` lists them"
        raise self.document.error(f"{quoted(name)} is not a rule or a category{hint}", pointer)

    def _paths(self, pointer: Pointer) -> list[str]:
        count = len(self._get(pointer, list))
        return [self.tree.join(self.folder, self._get((*pointer, index), str)) for index in range(count)]

    def _get(self, pointer: Pointer, kind: type) -> Any:
        """Returns the value at `pointer`, or an empty one where it is not set."""
        value = self.document.data
        for depth, step in enumerate(pointer):
            if value is None:
                break
            if isinstance(step, str) and not isinstance(value, dict):
                raise self.document.error("expected keys and values here", pointer[:depth])
            value = value.get(step) if isinstance(step, str) else value[step]
        if value is not None and not isinstance(value, kind):
            nouns = {str: "text", list: "a list", dict: "keys and values", bool: "true or false"}
            raise self.document.error(f"expected {nouns[kind]} here", pointer)
        return kind() if value is None else value
