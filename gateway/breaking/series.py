"""Checks repositories that keep a file for each version: a new minor or patch is compared with the one before
it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.breaking.baselines import Baseline
from gateway.breaking.comparison import Comparison, Compatibility, Outcome, SchemaFile
from gateway.breaking.dispatch import check_schemas
from gateway.breaking.recognition import text_or_none
from gateway.breaking.trees import FolderTree, Revision
from gateway.breaking.version_names import version_of
from gateway.findings import Finding
from gateway.formats.source import Format


def check_series(comparison: Comparison, files: Sequence[SchemaFile], only: str | None) -> Iterator[Outcome]:
    """Compares each new file, or under --all-history each file, with the earlier versions beside it."""
    tree = comparison.tree
    wanted = (file for file in files if file.new and (comparison.options.all_history or not file.old))
    # A contract says itself which schema its topic had before.
    added = [file for file in wanted if (only or not file.named) and version_of(file.element)]
    series = defaultdict(list)
    for name in tree.names() if added else ():
        if (version := version_of(name)) and not comparison.baseline.leaves_out(name):
            series[version.series].append((version.numbers, name))
    told: set[object] = set()
    for file in added:
        version = version_of(file.element)
        assert version
        earlier = [
            name for numbers, name in sorted(series[version.series])[::-1] if numbers < version.numbers
        ]
        if earlier and not _in_other_packages(tree, file, earlier[0]):
            outcome = _against(comparison, file, earlier, is_iglu=version.is_iglu)
            # A fault in a shared type is found through each file that uses it.
            fresh = [e for e in outcome.findings if (e.rule, e.place, e.element) not in told]
            told |= {(each.rule, each.place, each.element) for each in fresh}
            yield replace(outcome, findings=fresh)


def _in_other_packages(tree: FolderTree, file: SchemaFile, earlier: str) -> bool:
    """Tells whether two files are in different packages.

    Protobuf messages of two packages are strangers, whatever their files are called.
    """
    if file.format is not Format.PROTOBUF:
        return False
    from gateway.formats.protobuf.compiler import package_of

    return len({package_of(text_or_none(tree, name) or "") for name in (file.element, earlier)}) > 1


def _against(comparison: Comparison, file: SchemaFile, earlier: list[str], *, is_iglu: bool) -> Outcome:
    previous, folder = earlier[0], comparison.tree.folder
    history = [Revision(FolderTree(folder, name), {previous: name}) for name in earlier[1:]]
    baseline = Baseline(FolderTree(folder, previous), walk=lambda: history)
    # An Iglu record names its version and is judged by that, so only old data must stay valid.
    mode = file.compatibility or (Compatibility.BACKWARD_TRANSITIVE if is_iglu else None)
    paired = replace(file, old=previous, named=True, compatibility=mode)
    outcome = check_schemas(replace(comparison, baseline=baseline), [paired])
    # Where the namespace has the version in it, it is meant to change.
    expected = {e for e in outcome.findings if e.rule == "AVRO_SAME_NAMESPACE" and version_of(e.new or "")}
    return replace(
        outcome, findings=[_told(each, previous) for each in outcome.findings if each not in expected]
    )


def _told(finding: Finding, previous: str) -> Finding:
    """Names the earlier file, and the way out that only such a repository has."""
    if finding.old is None or finding.against or not finding.fix or "\n" in finding.fix:
        return finding
    message, fix = f"{finding.message} (against {previous})", f"{finding.fix}; or make it a new major version"
    return replace(finding, message=message, fix=fix)
