"""Draws what the demo shows. Record text goes only into `Text`, which reads no markup."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.console import Group, RenderableType
from rich.highlighter import JSONHighlighter
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gateway import headers
from gateway.demo.incident import STEPS, STORY, Step
from gateway.demo.shop import DRIFT
from gateway.demo.system import Demo, Pipeline
from gateway.demo.watch import WINDOW_RECORDS, Reason
from gateway.formats.json.writing import to_json
from gateway.formats.source import Format
from gateway.guarantees.verdicts import Status
from gateway.violations import Code
from gateway.wording import counted, printable

_FORMATS = {Format.AVRO: "Avro", Format.PROTOBUF: "Protobuf", Format.JSON: "JSON"}
_OUTCOMES = {"forwarded": "green", "warned": "yellow", "dead_lettered": "red"}
_SHOWN_CODES = (Code.EXPRESSION, Code.RANGE, Code.SCHEMA)
_SHOWN_SERIES = (
    ("contract_gateway_records_total{", 'topic="orders"'),
    ("contract_gateway_violations_total{", 'code="duplicate"', 'topic="orders"'),
    ("contract_gateway_guarantee_values_total{", 'segment="APP"'),
)
_LINES_BESIDE_REASONS = 17
_FLOW = """\
[cyan]producers[/] ─▶ orders.raw ─▶ [bold]gateway[/] ─┬─▶ [green]orders[/]      good records, unchanged
                                    └─▶ [red]orders.dlq[/]  bad ones, with the reason"""


def introduction() -> RenderableType:
    return Group(
        Text("Kafka contract gateway", "bold"),
        _indented(Text.from_markup(_FLOW, overflow="ignore"), above=1, below=1),
        Text("Three teams write with Confluent's serializers, and sometimes get it wrong."),
        Text("The embedded broker is at-least-once; on Apache Kafka delivery is exactly-once.", "dim"),
        Text(),
    )


def board(demo: Demo) -> RenderableType:
    return Group(_counts(demo.pipelines), Text(), _reasons(demo.pipelines, None), Text(), _guarantees(demo))


def live_board(demo: Demo, elapsed: float, seconds: float, height: int) -> RenderableType:
    """Draws the board with one line for each reason, and no more reasons than `height` has room for."""
    room = height - _LINES_BESIDE_REASONS
    reasons = (_reasons(demo.pipelines, room), Text()) if room > 0 else ()
    of = f" of {seconds:.0f}" if seconds < float("inf") else ""
    progress = Text(f"{elapsed:.0f}{of} s. Ctrl-C ends it.", "dim")
    return Group(_counts(demo.pipelines), Text(), *reasons, _guarantees(demo), progress)


def dead_letters(demo: Demo) -> Iterable[RenderableType]:
    shown = [
        (pipeline, reason)
        for pipeline in demo.pipelines
        for (code, _), reason in pipeline.watch.reasons.items()
        if code in _SHOWN_CODES
    ]
    if shown:
        yield _heading("Dead letters", "the record as it came, and headers that say why")
    for pipeline, reason in shown:
        yield _indented(_dead_letter(pipeline, reason), below=1)


def metrics(demo: Demo) -> Iterable[Text]:
    yield _heading("Metrics", "a few lines of /metrics")
    for line in demo.metrics.splitlines():
        if any(all(part in line for part in series) for series in _SHOWN_SERIES):
            text = Text(f"  {printable(line)}")
            text.highlight_regex(r"\{.*\}", "dim")
            yield text


def conclusion(demo: Demo) -> Text:
    sent = sum(pipeline.producer.sent for pipeline in demo.pipelines)
    spoiled = sum(pipeline.producer.spoiled for pipeline in demo.pipelines)
    dead = sum(pipeline.watch.outcomes["dead_lettered"] for pipeline in demo.pipelines)
    passed = sum(pipeline.watch.outcomes.total() for pipeline in demo.pipelines) - dead
    return Text(
        f"The producers spoiled {spoiled:,} of {counted(sent, 'record')}.\n"
        f"The gateway dead-lettered {dead:,} and forwarded {passed:,}.",
        "bold",
    )


def alert(demo: Demo) -> Iterable[RenderableType]:
    watch = demo.pipelines[0].watch
    yield _heading("An incident", "from the alert to no open letters")
    lines = [Text(STORY)]
    if watch.alert:
        title = (f"{watch.stream.topic} broke its {watch.alert.name}: ", "bold red")
        page = f". When that lasts, ContractViolationRate pages {watch.contract.owner}."
        lines.append(Text.assemble(title, watch.alert.message, page))
    yield _indented(Group(*lines), below=1)


def step_taken(step: Step, output: str, program: str, contract: Path) -> Iterable[Text]:
    yield Text(f"  {step.purpose}", "bold")
    yield from _commands(f"$ {step.line(program, contract)}")
    lines = list(filter(None, output.splitlines()))
    # What is dismissed has been on the board already.
    yield from (Text(f"    {printable(line)}") for line in lines[: 1 if step.command == "dismiss" else None])


def commands_beside(demo: Demo, program: str, contract: Path) -> Iterable[Text]:
    yield _heading("Follow the incident in another terminal", "once half a minute has passed")
    yield Text(f"  {STORY}")
    yield from _commands(
        f"export {' '.join(f'{name}={value}' for name, value in demo.variables.items())}",
        *(step.line(program, contract) for step in STEPS),
        f"curl {demo.metrics_url}",
    )


def commands_after(program: str, contract: Path) -> Iterable[Text]:
    yield _heading("Next")
    yield from _commands(
        f"{program} demo --seconds 0  # stay up, with commands to try",
        f"{program} explain {shlex.quote(str(contract))}",
        f"{program} init --from your-schema.avsc  # write your first contract",
    )


def _counts(pipelines: list[Pipeline]) -> Table:
    table = _table("Stream", "Format", "Owner")
    for title in ("Sent", "Forwarded", "Warned", "Dead"):
        table.add_column(title, justify="right", min_width=5)
    for pipeline in pipelines:
        watch = pipeline.watch
        table.add_row(
            Text(watch.stream.topic, "cyan"),
            Text(_FORMATS[watch.stream.format]),
            Text(watch.contract.owner or ""),
            f"{pipeline.producer.sent:,}",
            *(_count(watch.outcomes[outcome], colour) for outcome, colour in _OUTCOMES.items()),
        )
    return table


def _reasons(pipelines: list[Pipeline], most_lines: int | None) -> Table:
    table = _table()
    table.add_column("Stream", width=max(len(pipeline.watch.stream.topic) for pipeline in pipelines))
    table.add_column("Dead", justify="right", min_width=4)
    table.add_column("Reason, for example", no_wrap=most_lines is not None, ratio=1)
    table.expand = True
    rows = [
        (pipeline.watch, reason)
        for pipeline in pipelines
        for _, reason in sorted(pipeline.watch.reasons.items())
    ]
    for watch, reason in rows[:most_lines]:
        text = Text(printable(reason.letter.reason))
        text.highlight_regex(r"^\w+:", "bold")
        table.add_row(Text(watch.stream.topic, "cyan"), _count(reason.count, "red"), text)
    return table


def _guarantees(demo: Demo) -> RenderableType:
    judged = [
        (pipeline.watch, outcome) for pipeline in demo.pipelines for outcome in pipeline.watch.guarantees
    ]
    broken = [(watch, outcome) for watch, outcome in judged if outcome.status is Status.BROKEN]
    window = f"here over about {WINDOW_RECORDS} records; in Prometheus, over an hour"
    rows = Table.grid(padding=(0, 1))
    if judged:
        rows.add_row(Text("✓", "green"), Text(f"{len(judged) - len(broken)} of {len(judged)} hold"))
    if demo.drifted:
        rows.add_row(Text("!", "yellow"), Text(DRIFT, "yellow"))
    for watch, outcome in broken:
        title = (f"{watch.stream.topic}: {outcome.name} is broken: ", "bold red")
        page = f". Its alert goes to {watch.contract.owner}."
        rows.add_row(Text("✗", "red"), Text.assemble(title, outcome.message, page))
    return Group(_heading("Guarantees", window), _indented(rows))


def _dead_letter(pipeline: Pipeline, reason: Reason) -> RenderableType:
    record, letter = reason.record, reason.letter
    rows = Table.grid(padding=(0, 2))
    rows.add_column(style="dim", no_wrap=True)
    rows.add_column(overflow="fold")
    rows.add_row(headers.REASON, Text(printable(letter.reason), "red"))
    rows.add_row(headers.OWNER, Text(printable(letter.owner or "")))
    rows.add_row("value, decoded", JSONHighlighter()(Text(to_json(pipeline.decoded(record)))))
    place = f"{pipeline.watch.stream.dead_letter_topic} {record.partition}:{record.offset}"
    source = printable(f"  from {letter.topic} {letter.partition}:{letter.offset}")
    return Group(Text.assemble((place, "cyan"), (source, "dim")), _indented(rows))


def _table(*titles: str) -> Table:
    return Table(*titles, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")


def _count(number: int, colour: str) -> Text:
    return Text(f"{number:,}", colour if number else "dim")


def _heading(title: str, remark: str = "") -> Text:
    return Text.assemble((title, "bold"), (f" ({remark})" if remark else "", "dim"))


def _commands(*lines: str) -> Iterable[Text]:
    for line in lines:
        text = Text(f"  {line}", "cyan")
        text.highlight_regex(r"  # .*", "dim default")
        yield text


def _indented(inner: RenderableType, above: int = 0, below: int = 0) -> Padding:
    return Padding(inner, (above, 0, below, 2), expand=False)
