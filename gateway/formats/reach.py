"""How far from a schema file the files that it refers to are sought."""

from __future__ import annotations

from pathlib import Path


def reach(folder: Path, beside: Path | None) -> Path:
    """Gives the top of a folder's repository, else the one that holds both it and `beside`.

    Where only the root or the home folder holds both, they have nothing to do with each other.
    """
    folder = folder.resolve()
    above = (folder, *folder.parents)
    if repository := next((each for each in above if (each / ".git").exists()), None):
        return repository
    shared = next((each for each in above if beside and beside.resolve().is_relative_to(each)), folder)
    return folder if shared in (shared.parent, Path("~").expanduser()) else shared
