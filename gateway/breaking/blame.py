"""Tells a change's own faults from those that the baseline already has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from gateway.breaking.comparison import Options, Outcome
from gateway.breaking.trees import Tree
from gateway.errors import Place, UsageError
from gateway.findings import Finding
from gateway.violations import Severity


class CheckRule(StrEnum):
    """The ids of findings about the check itself."""

    FILE_NOT_PARSED = "FILE_NOT_PARSED"
    FILE_NOT_READ = "FILE_NOT_READ"
    WAIVER_EXPIRED = "WAIVER_EXPIRED"
    WAIVER_UNUSED = "WAIVER_UNUSED"


PURPOSES = {
    CheckRule.FILE_NOT_PARSED: "Each schema and contract parses. An unchanged one only warns.",
    CheckRule.FILE_NOT_READ: "A changed file that looks like a schema, and is not checked, is pointed out.",
    CheckRule.WAIVER_EXPIRED: "No waiver is past its `until`.",
    CheckRule.WAIVER_UNUSED: "Each waiver names a break that the change has.",
}


def mark_inherited(
    findings: Iterable[Finding], of_baseline: Callable[[], Iterable[Finding]], options: Options
) -> list[Finding]:
    """Marks the errors that are also found when the baseline stands in for the change.

    Each of the baseline's errors excuses one error, and never one against the baseline itself.
    """
    marked = list(findings)
    if options.all_history or not any(each.severity is Severity.ERROR for each in marked):
        return marked
    known = [each for each in of_baseline() if each.severity is Severity.ERROR]
    left, messages = Counter(map(_fault, known)), {each.message for each in known}
    for index in sorted(range(len(marked)), key=lambda index: marked[index].message not in messages):
        finding = marked[index]
        if finding.severity is Severity.ERROR and left[_fault(finding)] > 0:
            left[_fault(finding)] -= 1
            marked[index] = replace(finding, severity=Severity.INFO, inherited=True)
    return marked


def _fault(finding: Finding) -> object:
    """Returns what stays the same of a break while its field is edited in other ways."""
    return finding.rule, finding.element, finding.old, finding.against, finding.breaks


def unparsable(name: str, path: Path, error: UsageError, *, inherited: bool) -> Outcome:
    """Returns the outcome for a file that cannot be checked.

    It is `inherited` if the baseline has it just so.
    """
    place = error.place or Place(path)
    if inherited:
        message = f"{name} was not checked, and does not parse in the baseline either: {error.message}"
        fix = "mend it, or list its path under `ignore` in gateway.yaml"
        finding = Finding(CheckRule.FILE_NOT_PARSED, message, place, Severity.WARNING, fix=fix)
    else:
        finding = Finding(CheckRule.FILE_NOT_PARSED, error.message, place)
    return Outcome([finding], skipped=frozenset({name}))


def not_read(tree: Tree, name: str, reason: str, *, changed: bool) -> Outcome:
    """Returns the outcome for a file that looks like a schema, and that no rule is applied to."""
    place = Place(tree.path(name)) if tree.has(name) else None
    finding = Finding(
        CheckRule.FILE_NOT_READ,
        f"{name} {'changed' if place else 'was deleted'}, and was not checked: {reason}",
        place,
        Severity.WARNING,
        fix="review it yourself, or list its path under `ignore` in gateway.yaml",
        deleted_file=name,
    )
    return Outcome([finding] if changed else [], skipped=frozenset({name}))
