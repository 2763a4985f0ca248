"""The files of one version of a project: on disk, in a commit, or from a registry.

A file's name is its path from the tree's root, with `/`. The root is the folder being checked, so the name
of a file beside or above that folder starts with `..`.
"""

from __future__ import annotations

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from gateway.errors import UsageError
from gateway.formats.project_files import reach
from gateway.textfiles import decode_text, read_text


@lru_cache(maxsize=8192)
def _relative(path: str, start: str) -> str:
    """Returns a relative path.

    It is cached, since history asks for the same few hundred paths in every commit.
    """
    return posixpath.relpath(path, start)


def is_within(name: str, folder: str) -> bool:
    if folder == ".":
        return name != ".." and not name.startswith("../")
    return name == folder or name.startswith(folder + "/")


def is_skipped(folder: str) -> bool:
    return folder.startswith(".") or folder in ("node_modules", "site-packages")


class Tree(ABC):
    def __init__(self, label: str, root: str, top: str) -> None:
        """Opens a tree. `root` and `top` are absolute POSIX paths. Nothing is sought above `top`."""
        self.label = label
        self._root = root
        self._top = top

    @abstractmethod
    def read(self, name: str) -> str | None:
        """Returns a file's text, or None where there is no such file. Raises UsageError if it is not text."""

    @abstractmethod
    def names(self, folder: str = ".") -> list[str]:
        """Returns the files in and under a folder, in order.

        Dot-folders and installed packages are left out.
        """

    @abstractmethod
    def path(self, name: str) -> Path:
        """Returns the path by which findings and errors name a file."""

    def has(self, name: str) -> bool:
        try:
            return self.read(name) is not None
        except UsageError:
            return True

    def ignored(self) -> tuple[str, ...]:
        """Returns, for a commit, the folders on disk that git ignores, each with a closing `/`."""
        return ()

    def deleted_since(self) -> list[str]:
        """Returns, for a commit, its files anywhere in the repository that are no longer on disk."""
        return []

    def join(self, folder: str, relative: str) -> str:
        """Returns the one name of a file or folder, however `relative` reaches it."""
        return _relative(posixpath.join(self._root, folder, relative), self._root)

    def relative(self, name: str, folder: str) -> str:
        return _relative(self._locate(name), self._locate(folder))

    def folder_of(self, name: str) -> str:
        return self.join(name, "..")

    def folders_above(self, name: str) -> Iterator[str]:
        """Yields the folders above a file, nearest first, up to the top of the repository."""
        location = self._locate(name)
        while location not in (self._top, "/"):
            location = posixpath.dirname(location)
            yield _relative(location, self._root)

    def materialise(self, names: list[str], folder: Path) -> dict[str, Path]:
        """Copies files under `folder`, as they lie to one another, for code that reads only from disk."""
        copies = {}
        for name in names:
            if (text := self.read(name)) is not None:
                copies[name] = copy = folder / self._locate(name).lstrip("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(text, encoding="utf-8")
        return copies

    def _locate(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self._root, name))


class FolderTree(Tree):
    def __init__(self, folder: Path, label: str = "the baseline") -> None:
        self.folder = folder
        location = folder.resolve()
        top = next((each for each in (location, *location.parents) if (each / ".git").exists()), Path("/"))
        super().__init__(label, _without_drive(location), _without_drive(top))
        self.top_of_repository = self.join(".", self._top) if (top / ".git").exists() else None

    def read(self, name: str) -> str | None:
        return read_text(self.path(name)) if os.path.isfile(self.path(name)) else None  # noqa: PTH113

    def names(self, folder: str = ".") -> list[str]:
        found = []
        for parent, folders, files in os.walk(self.path(folder)):
            folders[:] = [each for each in folders if not is_skipped(each)]
            inside = Path(parent).relative_to(self.path(folder))
            found += [self.join(folder, (inside / file).as_posix()) for file in files]
        return sorted(found)

    def path(self, name: str) -> Path:
        joined = self.folder / name
        return Path(os.path.relpath(joined.resolve())) if name.startswith("..") else joined

    def name_of(self, path: Path) -> str:
        return self.join(".", _without_drive(path.parent.resolve() / path.name))


class MemoryTree(Tree):
    def __init__(self, label: str, files: Mapping[str, str]) -> None:
        # Deep enough for names that climb out of the root.
        super().__init__(label, "/_" * 64, "/")
        self._files = {self.join(".", name): text for name, text in files.items()}

    def read(self, name: str) -> str | None:
        text = self._files.get(name)
        return None if text is None else decode_text(text.encode(errors="replace"), self.path(name))

    def names(self, folder: str = ".") -> list[str]:
        return sorted(name for name in self._files if is_within(name, folder))

    def path(self, name: str) -> Path:
        return Path(f"{self.label}:{name}")


@dataclass(frozen=True, slots=True)
class Revision:
    """An earlier version of the baseline."""

    tree: Tree
    changed: Mapping[str, str]
    """The files that it wrote or deleted: each one's name in the baseline, and its name then."""
    parent: Tree | None = None
    """For a commit, the one before it."""
    created: Mapping[str, str | None] = field(default_factory=dict)
    """By their names then, its new files, each with the deleted one that git finds most like it."""
    deleted: tuple[str, ...] = ()


def same_file(tree: Tree, name: str, other_tree: Tree, other_name: str) -> bool:
    """Tells whether two files have the same text, or fail in the same way to be text."""

    def content(source: Tree, file: str) -> tuple[str | None, ...]:
        try:
            return (source.read(file),)
        except UsageError as error:
            return None, error.message

    return content(tree, name) == content(other_tree, other_name)


def search_top(tree: Tree, folder: str) -> str:
    """Gives the highest folder in which references are sought, as for `init` and a schemaFile."""
    if not isinstance(tree, FolderTree):
        return [".", *tree.folders_above(".")][-1]
    top = tree.name_of(reach(tree.path(folder), tree.folder))
    return "." if is_within(top, ".") else top


def _without_drive(path: Path) -> str:
    return path.as_posix().removeprefix(path.drive)
