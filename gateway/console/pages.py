"""Answers the requests for the console's pages, which hold no script and only read."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from gateway.console import chart
from gateway.console.counts import PAGE_SIZE, LetterCounts, Position
from gateway.console.diagnosis import Diagnosis
from gateway.console.filters import Filters
from gateway.console.index import MOST_OFFSETS, Snapshot
from gateway.console.rendering import templates_of
from gateway.console.site import Site
from gateway.console.statuses import statuses_of
from gateway.console.streams import ConsoleStream
from gateway.errors import GatewayError, OutageError, UsageError
from gateway.triage.dead_letters import NoSuchLetterError
from gateway.triage.letters import State
from gateway.triage.outline import hex_rows, outline
from gateway.triage.scan import MissingTopicError
from gateway.wording import quoted

_log = logging.getLogger("gateway.console")
_SOON_SECONDS = 5
_OFFSET = re.compile(r"[0-9]{1,19}")

# The first that fits. Anything else is a fault of ours.
_FAILURES: list[tuple[type[Exception], int, str]] = [
    (NoSuchLetterError, 404, "There is no such letter"),
    (MissingTopicError, 404, "The dead-letter topic does not exist yet"),
    (OutageError, 503, "Kafka does not answer"),
    (UsageError, 400, "That cannot be shown"),
    (GatewayError, 502, "The dead letters cannot be read"),
]


def build_app(site: Site) -> Starlette:
    pages = _Pages(site)
    stylesheet = files("gateway.console").joinpath("console.css").read_bytes()
    routes = [
        Route("/", pages.overview),
        Route("/console.css", lambda _: Response(stylesheet, media_type="text/css")),
        Route("/favicon.ico", lambda _: Response(status_code=204)),
        Route("/streams/{topic}", pages.of_stream(pages.letters)),
        Route("/streams/{topic}/contract", pages.of_stream(pages.contract)),
        Route("/streams/{topic}/letters/{partition}/{offset}", pages.of_stream(pages.letter)),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: pages.refusal})


class _Pages:
    def __init__(self, site: Site) -> None:
        self._site, self._diagnoses = site, site.diagnoses
        self._templates = templates_of(site)

    def overview(self, _: Request) -> Response:
        entries, selection = list(self._site.entries.values()), Filters().selection()
        cards, is_pending = [], False
        notes: dict[str, None] = {}
        for entry, stream_status in zip(entries, statuses_of(self._site, entries), strict=True):
            counts = LetterCounts(stream_status.snapshot.table, selection) if stream_status.snapshot else None
            problem = str(stream_status.error or "Reading the dead letters…")
            if isinstance(stream_status.error, MissingTopicError):
                problem = f"{entry.stream.dead_letter_topic} does not exist yet"
            elif isinstance(stream_status.error, OutageError):
                problem, notes[f"Kafka does not answer: {stream_status.error}"] = "Not known", None
            notes |= dict.fromkeys(stream_status.health.problems)
            is_pending |= not (counts or stream_status.error)
            cards.append((entry, stream_status.health, counts, problem, stream_status.is_behind))
        return self._render("overview", None, cards=cards, notes=notes, is_pending=is_pending)

    def letters(self, request: Request, entry: ConsoleStream) -> Response:
        began, typed = time.monotonic(), Filters.of(request.query_params)
        try:
            filters = typed.pinned(datetime.now(UTC))
            selection, number = filters.selection(), filters.page_number
        except UsageError as error:
            [stream_status] = statuses_of(self._site, [entry])
            return self._problem(entry, error, health=stream_status.health, filters=replace(typed, page=""))
        # A browser's address is what people share and reload. Other clients get the page at once.
        if filters != typed and "text/html" in request.headers.get("accept", ""):
            return RedirectResponse(filters.query(), 302)
        [stream_status] = statuses_of(self._site, [entry])
        values: dict[str, Any] = {
            "health": stream_status.health,
            "filters": filters,
            "preset": filters.preset(),
        }
        if stream_status.error:
            return self._problem(entry, stream_status.error, **values)
        if not stream_status.snapshot:
            return self._render("reading", entry, progress=entry.index.progress, is_pending=True, **values)
        counts = LetterCounts(stream_status.snapshot.table, selection)
        number = min(number, counts.pages)
        shown = entry.show(counts, number, self._site.wait_seconds, reveal=self._site.reveal)
        diagnosis = self._diagnosis(entry, filters, counts, began) if filters.rule and counts.total else None
        behind = ["The newest letters are still being read."] * stream_status.is_behind
        return self._render(
            "letters",
            entry,
            counts=counts,
            shown=shown,
            snapshot=stream_status.snapshot,
            number=number,
            first_listed=(number - 1) * PAGE_SIZE,
            diagnosis=diagnosis,
            is_pending=diagnosis.is_pending if diagnosis else stream_status.is_behind and not counts.total,
            notes=[*behind, *_limits_of(stream_status.snapshot, filters), *shown.notes],
            chart=chart.draw(shown.rows, counts.starts) if shown.rows else None,
            command=partial(self._site.command, entry),
            **values,
        )

    def contract(self, request: Request, entry: ConsoleStream) -> Response:
        return self._render("contract", entry, filters=_carried(request))

    def letter(self, request: Request, entry: ConsoleStream) -> Response:
        place = [request.path_params[part] for part in Position._fields]
        if not all(map(_OFFSET.fullmatch, place)):
            raise NoSuchLetterError(f"{quoted(':'.join(place))} is not a partition and an offset")
        [stream_status] = statuses_of(self._site, [entry])
        if stream_status.error:
            raise stream_status.error
        position = Position(*map(int, place))
        view, event_type, notes = entry.letter(position, reveal=self._site.reveal)
        content = view.content
        return self._render(
            "letter",
            entry,
            filters=_carried(request),
            view=view,
            event_type=event_type,
            notes=notes,
            lines=outline(content.value, content.root, view.violations, entry.stream) if content.root else [],
            hex_rows=hex_rows(content.data, content.failing_byte) if content.data else [],
            command=self._site.command(entry, "show", str(position)),
        )

    def of_stream(self, page: Callable[[Request, ConsoleStream], Response]) -> Callable[[Request], Response]:
        def respond(request: Request) -> Response:
            topic = request.path_params["topic"]
            if (entry := self._site.entries.get(topic)) is None:
                return self._refusal(
                    None, 404, "There is no such stream", f"No contract has {quoted(topic)}."
                )
            try:
                return page(request, entry)
            except GatewayError as error:
                return self._problem(entry, error, filters=_carried(request))
            except Exception:
                _log.exception("cannot show a page of %s", entry.stream.topic)
                return self._refusal(entry, 500, "The console failed", "Its standard error says where.")

        return respond

    def refusal(self, _: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException) and error.status_code == 405:
            return self._refusal(None, 405, "The console only reads", "Replay with `gateway dlq replay`.")
        return self._refusal(None, 404, "There is no such page", "Choose a stream.")

    def _diagnosis(
        self, entry: ConsoleStream, filters: Filters, counts: LetterCounts, began: float
    ) -> Diagnosis:
        # Periods with the same letters share a diagnosis. One that reaches into the future keeps gaining
        # letters, and starts anew only when their number has doubled.
        selection, (first, last) = filters.selection(), counts.span
        is_growing = selection.period.holds(round((time.time() + _SOON_SECONDS) * 1000))
        extent = (filters.until, counts.total.bit_length()) if is_growing else (last, counts.total)
        closed = counts.total - counts.states[State.OPEN]
        key = entry.stream.topic, replace(filters, since="", until="").flags(), first, extent, closed
        return self._diagnoses.of(key, entry.dead_letters, selection, began + self._site.wait_seconds)

    def _problem(self, entry: ConsoleStream, error: GatewayError, **values: Any) -> Response:
        status, title = next((status, title) for kind, status, title in _FAILURES if isinstance(error, kind))
        return self._refusal(entry, status, title, str(error), **values)

    def _refusal(
        self, entry: ConsoleStream | None, status: int, title: str, detail: str, **values: Any
    ) -> Response:
        return self._render("problem", entry, status, title=title, detail=detail, **values)

    def _render(self, page: str, entry: ConsoleStream | None, status: int = 200, **values: Any) -> Response:
        usual: dict[str, Any] = dict.fromkeys(("health", "filters", "preset", "is_pending")) | {"notes": []}
        html = self._templates.get_template(f"{page}.html").render(usual | values, page=page, entry=entry)
        return HTMLResponse(html, status, {"Refresh": "1"} if values.get("is_pending") else None)


def _carried(request: Request) -> Filters | None:
    """Gives the filters that a page holds only for the way back to the letters."""
    return Filters.of(request.query_params) if request.query_params else None


def _limits_of(snapshot: Snapshot, filters: Filters) -> list[str]:
    notes = []
    if snapshot.is_cut:
        notes.append(
            f"Only the newest {MOST_OFFSETS:,} letters are counted here. `gateway dlq stats` reads all."
        )
    if snapshot.lacks_keys and filters.key:
        notes.append("Some keys could not be decoded without the registry, so this may miss letters.")
    return notes
