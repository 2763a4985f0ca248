"""`gateway dlq why` prints what sets dead letters apart from the records that passed."""

from __future__ import annotations

from gateway.cli.dlq_options import Form, FormOption, Target
from gateway.cli.dlq_screens import note, say, say_json, say_owner
from gateway.triage.why import why as explain
from gateway.wording import counted


def why(target: Target, form: FormOption = Form.TEXT) -> None:
    """Find what sets each rule's letters apart: a header, a field's value, a schema or a partition.

    It compares a sample of the letters with the records that passed at the same time.
    """
    source = target.dead_letters
    answer = explain(source, target.selection, target.viewer)
    about = "about " if answer.sampled else ""
    if form is Form.JSON:
        for finding in answer.findings:
            say_json(finding.as_json())
        answer.notes += (f"{each.rule}: {each.verdict}" for each in answer.explanations if each.verdict)
    elif answer.explanations:
        say_owner(source.contract)
        for each in answer.explanations:
            compared = f"{each.failing:,} compared with {counted(each.passing, 'passing record')}"
            say()
            say(f"{each.rule}: {about}{counted(each.letters, 'letter')} ({compared})", bold=True)
            for line in [each.verdict] if each.verdict else map(str, each.findings):
                say(f"  {line}")
    if not answer.explanations:
        sample = "the sample of " if answer.sampled else ""
        note(f"no letter in {sample}{source.topic} matches{'; narrow it with --since' if sample else ''}")
    if answer.other_rules:
        note(f"{counted(answer.other_rules, 'rule')} with fewer letters left out; choose one with --rule")
    for problem in answer.notes:
        note(problem)
