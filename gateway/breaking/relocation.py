"""Recognises a schema that changed its file: moved, renamed, or written inline in another."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gateway.breaking.comparison import SchemaFile
from gateway.breaking.trees import Revision, Tree
from gateway.errors import UsageError
from gateway.formats.avro.files import avro_document
from gateway.formats.avro.parser import defined_names, top_names
from gateway.formats.documents import Document
from gateway.formats.source import FORMAT_BY_SUFFIX, Format

_FILE_KEYWORDS = ("$schema", "$id")


def with_moves(
    files: list[SchemaFile], outside: list[SchemaFile], tree: Tree, old_tree: Tree
) -> list[SchemaFile]:
    """Pairs deleted files with their new versions. `outside` were deleted beyond what is being checked."""
    added = {file: _identities(tree, file.element, file.format) for file in files if not file.old}
    deleted = [file for file in files if not file.new]
    # Among the checked files, Protobuf pairs by full names, and to buf's FILE rules a move is a break.
    candidates = [*(file for file in deleted if file.format is not Format.PROTOBUF), *outside]
    marks = {file: _identities(old_tree, file.element, file.format) for file in candidates}
    became: dict[SchemaFile, list[SchemaFile]] = {}
    for kind in ("name", "content", "stem"):
        for old in (each for each in candidates if each not in became):
            wanted = {mark for mark in marks[old] if mark[0] == kind}
            counterparts = (new for new, own in added.items() if new.format is old.format and wanted & own)
            if new := next(counterparts, None):
                del added[new]
                became[old], became[new] = [], [replace(new, old=old.old)]
    for old in deleted:
        if old not in became:
            hosts = [file for file in files if file.new and file.format is old.format]
            became[old] = _inlined(old, hosts, tree, old_tree)
    return [each for file in files for each in became.get(file, [file])]


def through_moves(history: Iterable[Revision], formats: Mapping[str, Format]) -> Iterator[Revision]:
    """Yields the history, with each file under its name in the baseline.

    `formats` has those that are checked.
    """
    today: dict[str, str] = {}
    for revision in history:
        names = {name: today.get(name, name) for name in revision.changed}
        yield replace(revision, changed={now: then for then, now in names.items()})
        schemas = {name: formats[names[name]] for name in revision.created if names[name] in formats}
        today |= {before: names[name] for name, before in _origins(revision, schemas).items() if before}


def _origins(revision: Revision, schemas: Mapping[str, Format]) -> dict[str, str | None]:
    """Returns what each new file was called before.

    Likeness alone misses a rewritten schema, and pairs strangers.
    """
    origins = dict(revision.created)
    if revision.parent is None or not revision.deleted:
        return origins
    marks = {
        (form, name): _identities(revision.parent, name, form)
        for form in set(schemas.values())
        for name in revision.deleted
        if FORMAT_BY_SUFFIX.get(posixpath.splitext(name)[1].lower(), form) is form
    }
    for name, form in schemas.items():
        own, similar = _identities(revision.tree, name, form), origins[name]
        theirs = marks.get((form, similar or ""), set())
        if own & theirs:
            continue
        if _are_unrelated(own, theirs, form):
            origins[name] = None
        counterparts = [old for (kind, old), each in marks.items() if kind is form and own & each]
        if len(counterparts) == 1 and (not origins[name] or counterparts[0] not in origins.values()):
            origins[name] = counterparts[0]
    return origins


def _are_unrelated(one: set[tuple[str, str]], other: set[tuple[str, str]], form: Format) -> bool:
    """Tells whether both name themselves, and differently.

    A namespace or an `$id`'s folder moves with the file.
    """
    separator = "/" if form is Format.JSON else "."
    ours, theirs = (
        {name.rpartition(separator)[2] for kind, name in marks if kind == "name"} for marks in (one, other)
    )
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _identities(tree: Tree, name: str, form: Format) -> set[tuple[str, str]]:
    """Returns what a schema is known by: the names that it gives itself, else its content and its file's
    name.
    """
    if form is Format.PROTOBUF:
        from gateway.breaking.protobuf.outline import outline

        with suppress(UsageError, ValueError):
            return {("name", each) for each in outline(tree.read(name) or "")}
        return set()
    data = _data(tree, name, form)
    if form is Format.AVRO:
        names = top_names(data)
    else:
        names = [str(data["$id"])] if isinstance(data, dict) and "$id" in data else []
    content = ("content", json.dumps(_body(data), sort_keys=True, default=str))
    stem = ("stem", posixpath.splitext(posixpath.basename(name))[0])
    return {content, *([("name", each) for each in names] or [stem])}


def _inlined(old: SchemaFile, hosts: list[SchemaFile], tree: Tree, old_tree: Tree) -> list[SchemaFile]:
    """Pairs a deleted schema with the files that now define it inline.

    An Avro type is compared with its new definition. A JSON Schema must be there word for word.

    A copy that was there before does not count: the deleted file may have been a topic's own schema.
    """
    if old.format is Format.PROTOBUF:
        return [old]
    data = _data(old_tree, old.element, old.format)
    for host in hosts:
        now = _data(tree, host.element, old.format)
        before = _data(old_tree, host.old, old.format) if host.old else None
        if old.format is Format.AVRO:
            gained = defined_names(now) - defined_names(before)
            if (names := top_names(data)) and names[0] in gained:
                return [replace(old, new=host.new, inner=names[0] if isinstance(data, dict) else None)]
        elif isinstance(data, dict) and _copies(data, now) > _copies(data, before):
            return []
    return [old]


def _data(tree: Tree, name: str, form: Format) -> Any:
    with suppress(UsageError):  # It is reported when the file is checked.
        parse = avro_document if form is Format.AVRO else Document.parse
        return parse(tree.read(name) or "", tree.path(name)).data
    return None


def _body(data: Any) -> Any:
    return {k: v for k, v in data.items() if k not in _FILE_KEYWORDS} if isinstance(data, dict) else data


def _copies(schema: Any, inside: Any) -> int:
    values = [inside]
    for each in values:
        values += each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()
    return list(map(_body, values)).count(_body(schema))
