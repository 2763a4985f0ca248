"""Finds the local file that a JSON Schema's `$ref` means. Nothing is fetched."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from gateway.errors import UsageError
from gateway.formats.json.references import joined
from gateway.formats.project_files import Files, folders_up_to

_SUFFIXES = (".json", ".yaml", ".yml", ".schema.json")
_MAY_HAVE_ID = re.compile(r"(?i)(?:\.json|\.ya?ml|\.jsonschema|\.schema|[0-9])$").search
_ID = re.compile(r"""(?<![\w$])(\$?)id["']?[ \t]*:[ \t]*["']?([^"'\s#,{}\[\]]+)""")
_SEARCHES = 2
"""An address that no `$id` has in the checked files or the baseline is not sought in all their history."""


class Locator:
    def __init__(self, top: Callable[[Any, str], str]) -> None:
        """Prepares to search for files. `top` gives the highest folder to search from a folder."""
        self._top = top
        self._found: dict[tuple[str, str], str] = {}
        self._misses: Counter[tuple[str, str]] = Counter()
        self._indexes: dict[tuple[Files, str], dict[str, str]] = {}

    def locate(self, files: Files, user: str, written: str, base: str) -> str | None:
        """Gives the file for a reference without its fragment, in the file `user` whose `$id` is `base`."""
        address, home = joined(base, written), files.join(user, "..")
        try:
            own, reference, target = urlsplit(base), urlsplit(written), urlsplit(address)
        except ValueError:
            return None
        if target.hostname == "json-schema.org":
            return None
        if written in (".", "./"):  # JavaScript's tools take it for the file itself.
            return user
        is_relative = not reference.scheme and not written.startswith("/")
        if is_relative and _text(files, beside := files.join(home, unquote(written))) is not None:
            return beside
        folders = folders_up_to(files, home, self._top(files, home))
        paths = [files.join(home, unquote(written))] if is_relative else []
        guess = None
        for name in _existing(files, [*paths, *_mirrors(files, folders, own, target)]):
            ids = _ids(_text(files, name) or "")
            if address in ids or (target.scheme == "file" and not guess):
                return name
            is_stranger = target.hostname and any(
                "://" in e and f"//{target.netloc}/" not in e for e in ids[:1]
            )
            # A schema that is called as a remote one is may well extend it.
            guess = guess or (None if is_stranger or name == user else name)
        if guess and not _ids(_text(files, guess) or ""):
            return guess
        return self._by_id(files, folders, address) or guess

    def _by_id(self, files: Files, folders: list[str], address: str) -> str | None:
        key = folders[0], address
        # In most versions it is where it was in the last, which saves reading each commit's files.
        if (last := self._found.get(key)) and address in _ids(_text(files, last) or ""):
            return last
        if (files, folders[-1]) not in self._indexes and self._misses[key] >= _SEARCHES:
            return None
        for folder in folders:
            if name := self._index(files, folder).get(address):
                self._found[key] = name
                return name
        self._misses[key] += 1
        return None

    def _index(self, files: Files, folder: str) -> dict[str, str]:
        if (files, folder) not in self._indexes:
            names = filter(_MAY_HAVE_ID, reversed(files.names(folder)))
            self._indexes[files, folder] = {e: name for name in names for e in _ids(_text(files, name) or "")}
        return self._indexes[files, folder]


def _mirrors(files: Files, folders: list[str], own: SplitResult, target: SplitResult) -> Iterator[str]:
    """Yields the names that the target has if the folders are laid out as the addresses are."""
    path = unquote(target.path)
    if own.path.startswith("/") and path.startswith("/") and own[:2] == target[:2]:
        yield files.join(folders[0], posixpath.relpath(path, posixpath.dirname(unquote(own.path))))
    steps = [each for each in (unquote(target.netloc), *path.split("/")) if each]
    # The last step of a URL says too little alone, unless it is a file's name.
    shortest = 1 if not target.hostname or target.scheme == "file" or path.endswith(_SUFFIXES) else 2
    for start in range(len(steps) - shortest + 1):
        yield from (files.join(folder, "/".join(steps[start:])) for folder in folders)


def _existing(files: Files, paths: list[str]) -> Iterator[str]:
    for path in dict.fromkeys(paths):
        names = [path] if path.endswith(_SUFFIXES) else [*(path + suffix for suffix in _SUFFIXES), path]
        yield from (name for name in names if _text(files, name) is not None)


def _text(files: Files, name: str) -> str | None:
    with suppress(ValueError):  # A name that no file can have.
        try:
            return files.read(name)
        except UsageError:  # It is there, and its fault is reported when it is read as a schema.
            return ""
    return None


@lru_cache(maxsize=256)
def _ids(text: str) -> tuple[str, ...]:
    """Gives the addresses that a file declares. It is scanned, since there may be thousands to look at."""
    if "$id" not in text and "draft-04" not in text:
        return ()
    return tuple(value.replace("\\/", "/") for sign, value in _ID.findall(text) if sign or "$id" not in text)
