"""Writes suggestions as a commented fixes file."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterator

from gateway.triage.fixes.files import FORMAT
from gateway.triage.fixes.suggesting import Suggestion, Suggestions
from gateway.wording import counted, printable

_PLAIN = re.compile(r"(?!(?i:true|false|null)$)[A-Za-z_][\w./-]*", re.ASCII).fullmatch
_WIDTH = 100


def fixes_text(suggestions: Suggestions, topic: str) -> str:
    tried = f"{'a sample of ' * suggestions.sampled}{counted(suggestions.letters, 'letter')}"
    lines = [
        *_comment(f"Fixes for {topic}, tried on {tried}. Those that are on repair {suggestions.repaired:,}."),
        *_comment(
            "`gateway dlq replay CONTRACT --fixes FILE` shows each before and after, and sends nothing."
        ),
        f"format: {FORMAT}",
        "fixes:",
    ]
    for each in suggestions.fixes:
        lines += ["", *_entry(each)]
    if suggestions.unrepaired:
        rules = ", ".join(f"{rule} ({count:,})" for rule, count in suggestions.unrepaired.most_common(20))
        lines += ["", *_comment(f"Letters that are left, by the rule that they break: {rules}.")]
    return "\n".join(lines) + "\n"


def what_it_repairs(suggestion: Suggestion) -> str:
    effect = suggestion.effect
    others = effect.changed - effect.repaired
    words = f"{'would repair' if suggestion.doubt else 'repairs'} {counted(effect.repaired, 'letter')}"
    return words + (f", and mends {others:,} more that have other errors" if others else "")


def _entry(suggestion: Suggestion) -> Iterator[str]:
    draft = suggestion.draft
    yield from _comment(f"{draft.meaning} This {what_it_repairs(suggestion)}.", "  ")
    for example in suggestion.effect.examples:
        yield printable(f"  #   {example}")
    if suggestion.doubt:
        yield from _comment(
            f"Switched off. {suggestion.doubt} To use it, delete the # that starts each of its lines.", "  "
        )
    lines = [
        f"  - id: {_scalar(suggestion.id)}",
        f"    rule: {_scalar(draft.rule)}",
        f"    when: {_scalar(draft.when)}",
        "    set:",
    ]
    lines += (f"      {_scalar(path)}: {_scalar(value)}" for path, value in draft.assignments.items())
    if draft.removals:
        lines.append(f"    remove: [{', '.join(map(_scalar, draft.removals))}]")
    yield from (f"#{line}" if suggestion.doubt else line for line in lines)


def _comment(text: str, indent: str = "") -> list[str]:
    margin = f"{indent}# "
    return textwrap.wrap(
        printable(text), _WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )


def _scalar(text: str) -> str:
    if _PLAIN(text):
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)
