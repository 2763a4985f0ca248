"""The files near a schema, among which those that it refers to are sought."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from gateway.textfiles import read_text


class Files(Protocol):
    """One version of a project's files. A name is a path from its root, with `/`."""

    def read(self, name: str) -> str | None: ...

    def names(self, folder: str = ".") -> list[str]: ...

    def path(self, name: str) -> Path: ...

    def join(self, folder: str, relative: str) -> str: ...


@dataclass(frozen=True)
class Folder:
    """The files on disk, named from `root`."""

    root: Path

    def read(self, name: str) -> str | None:
        return read_text(self.path(name)) if os.path.isfile(self.path(name)) else None  # noqa: PTH113

    def names(self, folder: str = ".") -> list[str]:
        found = []
        for parent, folders, files in os.walk(self.path(folder).resolve()):
            folders[:] = [
                each for each in folders if each[0] != "." and each not in ("node_modules", "site-packages")
            ]
            found += [self.join(parent, each) for each in files]
        return sorted(found)

    def path(self, name: str) -> Path:
        return self.root / name

    def join(self, folder: str, relative: str) -> str:
        root = self.root.resolve()
        return Path(os.path.relpath(root / folder / relative, root)).as_posix()


def folders_up_to(files: Files, home: str, top: str) -> list[str]:
    """Gives a folder and those above it, nearest first."""
    climb = [home]
    while climb[-1] != top:
        above = files.join(climb[-1], "..")
        if above in climb or above.split("/").count("..") > top.split("/").count(".."):  # A link led out.
            break
        climb.append(above)
    return climb


def reach(folder: Path, beside: Path | None) -> Path:
    """Gives the top of a folder's repository, else the one that holds both it and `beside`.

    Where only the root or the home folder holds both, they have nothing to do with each other.
    """
    folder = folder.resolve()
    above = (folder, *folder.parents)
    if repository := next((each for each in above if (each / ".git").exists()), None):
        return repository
    shared = next((each for each in above if beside and beside.resolve().is_relative_to(each)), folder)
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - Path's own raises for a container's user, who has none.
    return folder if shared in (shared.parent, home) else shared
