"""Applies a team's settings to what the rules found."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from gateway.breaking.blame import CheckRule
from gateway.breaking.comparison import Outcome
from gateway.breaking.rules import Level
from gateway.breaking.settings import FILE_NAME, Settings, Waiver
from gateway.breaking.trees import is_within
from gateway.findings import Finding
from gateway.violations import Severity

# These follow from another finding, or their fix is text for another file.
_NO_WAIVER_SHOWN = re.compile("CONTRACT_(?:VERSION_RISES|NOTICE_)|FILE_NOT_PARSED").match
_PLAIN = re.compile(r"(?!(?i:null|true|false)$)[A-Za-z_][\w./-]*", re.ASCII).fullmatch


def apply_settings(outcome: Outcome, settings: Settings, only: str | None) -> Outcome:
    """Drops what is exempt, marks what is waived, and shows how to waive the rest."""
    findings, levels = [], dict(outcome.levels)
    used: set[Waiver] = set()
    for finding in outcome.findings:
        if settings.exempts(finding):
            continue
        waivers = [] if finding.inherited else settings.waivers_for(finding)
        if waiver := next((each for each in waivers if not each.has_expired(settings.today)), None):
            used.add(waiver)
            if finding.severity is Severity.ERROR and not finding.contract and waiver.file in levels:
                levels[waiver.file] = Level.MAJOR
            until = f" (until {waiver.until})" if waiver.until else ""
            findings.append(replace(finding, severity=Severity.INFO, fix=None, waived=waiver.reason + until))
        elif finding.severity is Severity.ERROR and not waivers and not _NO_WAIVER_SHOWN(finding.rule):
            findings.append(_with_waiver(finding, settings))
        else:
            findings.append(finding)
    checked = [
        each for each in settings.waivers if each.file == only or (not only and is_within(each.file, "."))
    ]
    idle = _idle([each for each in checked if each not in used], settings)
    return replace(
        outcome, findings=[*findings, *(e for e in idle if not settings.exempts(e))], levels=levels
    )


def _idle(waivers: list[Waiver], settings: Settings) -> Iterator[Finding]:
    for each in waivers:
        subject = f"the waiver of {each.rule} for {each.element or each.file}"
        if each.has_expired(settings.today):
            message, fix = f"{subject} ended on {each.until}, and no longer counts", "delete it, or extend it"
            yield Finding(CheckRule.WAIVER_EXPIRED, message, each.place, Severity.WARNING, fix=fix)
        else:
            message = f"{subject} is unused: this change has no such break"
            fix = "delete it once its change is merged; else check its rule, path and element"
            yield Finding(CheckRule.WAIVER_UNUSED, message, each.place, Severity.WARNING, fix=fix)


def _with_waiver(finding: Finding, settings: Settings) -> Finding:
    tree = settings.tree
    if (file := settings.file_of(finding)) is None:
        return finding
    above = [each for each in settings.folders if is_within(tree.relative(file, each), ".")]
    folder = next(reversed(above or [each for each in settings.folders if each.strip("./") == ""]), None)
    home = folder or tree.top_of_repository or "."
    keys = {"rule": finding.rule, "path": tree.relative(file, home), "element": finding.element}
    entries = [
        f"{key}: {value if _PLAIN(value) else json.dumps(value)}"
        for key, value in keys.items()
        if value and (key != "element" or value != file)
    ]
    entry = "    - {" + ", ".join([*entries, "reason: TODO"]) + "}"
    path = tree.path(tree.join(home, FILE_NAME)).as_posix()
    how = f"add to the waivers in {path}:" if folder else f"write in {path}:\nbreaking:\n  waivers:"
    return replace(
        finding, fix="\n".join([*filter(None, [finding.fix]), f"if it is deliberate, {how}", entry])
    )
