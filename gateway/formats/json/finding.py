"""Finds the document that a `$ref` names, in a registry's answer or on disk. Nothing is fetched."""

from __future__ import annotations

import os
import posixpath
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gateway.formats.documents import Document
from gateway.formats.json.local_files import Locator
from gateway.formats.json.references import Finder
from gateway.formats.project_files import Folder
from gateway.formats.source import SchemaSource
from gateway.textfiles import read_text


def among_references(root: SchemaSource) -> tuple[Document, Finder]:
    """Gives a registered schema's document, and the finder of its references: by name, `$id` or file name."""
    sources: dict[Document, SchemaSource] = {}

    @cache
    def parsed(source: SchemaSource) -> Document:
        document = Document.parse(source.text, Path(source.label))
        sources[document] = source
        return document

    def find(referrer: Document, written: str, address: str) -> Document | None:
        # Two schemas may each have a reference of one name, so the referrer's own come first.
        for references in (sources[referrer].references, everything):
            spellings = (written, address, unquote(written), unquote(address))
            if name := next((each for each in spellings if each in references), None):
                return parsed(references[name])
        for source in everything.values():
            if _identifier(parsed(source)) == address:
                return parsed(source)
        for name in sorted(everything, key=len, reverse=True):
            if f"/{unquote(address)}".endswith("/" + posixpath.normpath("/" + name).lstrip("/")):
                return parsed(everything[name])
        return None

    everything = root.all_references()
    return parsed(root), find


def among_files(path: Path, top: Path) -> tuple[Document, Finder]:
    """Gives a file's document, and the finder of the files under `top` that it refers to."""
    folder = Folder(path.parent)
    locator = Locator(lambda *_: folder.join(".", top.as_posix()))
    names: dict[Document, str] = {}

    @cache
    def parsed(name: str) -> Document:
        document = Document.parse(read_text(folder.path(name)), folder.path(name))
        names[document] = name
        return document

    def find(referrer: Document, written: str, address: str) -> Document | None:
        if address.startswith("file:///") and os.path.isfile(file := unquote(urlsplit(address).path)):  # noqa: PTH113
            return parsed(folder.join(".", file))
        user, base = names[referrer], _identifier(referrer)
        name = locator.locate(folder, user, written, base) or locator.locate(folder, user, address, base)
        return parsed(name) if name else None

    return parsed(path.name), find


def _identifier(document: Document) -> str:
    data = document.data
    identifier = data.get("$id", data.get("id")) if isinstance(data, dict) else None
    return identifier.removesuffix("#") if isinstance(identifier, str) else ""
