"""A subject's versions in a schema registry, as a baseline."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING

from gateway.breaking.baselines import Baseline
from gateway.breaking.trees import MemoryTree, Revision
from gateway.errors import UsageError
from gateway.formats.source import Format
from gateway.wording import quoted

if TYPE_CHECKING:
    from gateway.registry.protocol import RegisteredSchema, Registry


def subject_baseline(
    client: Registry, subject: str, name: str, since: str | None
) -> tuple[Baseline, Format] | None:
    """Returns the latest version as the file `name`, and the others as its history.

    None for an unknown subject.
    """
    if since and not since.isdecimal():
        raise UsageError(f"--history-since is {quoted(since)}; for a registry, give a version number")
    versions = list(client.versions(subject))
    if not versions:
        return None
    latest = client.latest(subject) or versions[-1]
    history = [
        Revision(_tree(each, name), {name: name})
        for each in reversed(versions)
        if each.version >= int(since or 0) and each.source.format is latest.source.format
    ]
    tree = _tree(latest, name)
    compiled = None
    if latest.source.format is Format.PROTOBUF:
        from gateway.breaking.protobuf.serialized import descriptor_set

        compiled = (tree.path(name), data) if (data := descriptor_set(latest.source)) else None
    return Baseline(tree, descriptor_set=compiled, walk=lambda: history), latest.source.format


def _tree(version: RegisteredSchema, name: str) -> MemoryTree:
    """Lays out a registered version as files.

    References lie beside the file, which is where each format looks for them.
    """
    suffix = ".avsc" if version.source.format is Format.AVRO else ""
    files = {
        posixpath.join(posixpath.dirname(name), reference.removesuffix(suffix) + suffix): source.text
        for reference, source in version.source.all_references().items()
    }
    return MemoryTree(f"{version.subject} version {version.version}", files | {name: version.source.text})
