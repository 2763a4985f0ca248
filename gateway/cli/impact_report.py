"""Prints the result of `gateway impact` for a terminal, a script or a pull request."""

from __future__ import annotations

from enum import StrEnum

from gateway.cli.dlq_screens import say, say_json
from gateway.contract.model import Contract
from gateway.reports.markdown import markdown_code, markdown_text
from gateway.triage.impact import Impact, VerdictChange
from gateway.wording import counted

_HEADINGS = {VerdictChange.NEWLY_REJECTED: "Newly rejected", VerdictChange.NEWLY_ACCEPTED: "Newly accepted"}
# With three examples each, they stay within what GitHub takes for a comment.
_MOST_MARKDOWN_RULES, _LONGEST_EXAMPLE = 25, 250


class ImpactForm(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def print_impact(
    impact: Impact, form: ImpactForm, source: str, old: Contract | None, new: Contract, too_few: str | None
) -> None:
    if form is ImpactForm.JSON:
        for rule in impact.rules:
            say_json(rule.as_json())
        changed = {change.value: count for change, count in impact.changed.items()}
        short = {"too_few": too_few} if too_few else {}
        say_json(
            {
                "summary": {
                    "records": impact.records,
                    **changed,
                    "still_rejected": impact.still_rejected,
                    **short,
                }
            }
        )
        return
    title = f"{new.id} {new.version} against {(old.version or old.id) if old else 'no contract'}"
    counts = (f"{_share(impact, change)} {words.lower()}" for change, words in _HEADINGS.items())
    tally = f"Of {counted(impact.records, 'record')} in {source}: {', '.join(counts)}, "
    tally += f"{impact.still_rejected:,} rejected by both."
    tally += f" Too few: {too_few}." if too_few else ""
    (_print_markdown if form is ImpactForm.MARKDOWN else _print_text)(impact, title, tally)


def _share(impact: Impact, change: VerdictChange) -> str:
    count = impact.changed[change]
    return f"{count:,} ({100 * count / impact.records:.3g}%)" if count else "0"


def _print_text(impact: Impact, title: str, tally: str) -> None:
    say(title, bold=True)
    say(tally)
    for change, heading in _HEADINGS.items():
        if impact.changed[change]:
            say()
            say(f"{heading}:", bold=True)
        for rule in (each for each in impact.rules if each.change is change):
            say(f"{rule.count:>11,}  {rule.rule}")
            for position, message in rule.examples:
                say(f"{' ' * 13}{position}  {message}")


def _print_markdown(impact: Impact, title: str, tally: str) -> None:
    print(f"### Impact of {markdown_text(title)}\n\n{markdown_text(tally)}")
    for change, heading in _HEADINGS.items():
        rules = [each for each in impact.rules if each.change is change]
        if rules:
            print(f"\n#### {heading}\n\n| Records | Rule | Examples |\n|--:|---|---|")
        for rule in rules[:_MOST_MARKDOWN_RULES]:
            examples = "<br>".join(
                _cell(f"{position}  {message}"[:_LONGEST_EXAMPLE]) for position, message in rule.examples
            )
            print(f"| {rule.count:,} | {_cell(rule.rule)} | {examples} |")
        if len(rules) > _MOST_MARKDOWN_RULES:
            print(f"\nAnd {counted(len(rules) - _MOST_MARKDOWN_RULES, 'more rule')}.")


def _cell(text: str) -> str:
    """Writes a table's cell as code, in which a record's text makes no link and no mention."""
    return markdown_code(text).replace("|", "\\|")
