"""The console's pages. They hold no script, and only read."""

from __future__ import annotations

import logging
from collections.abc import Callable
from datetime import timedelta
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from gateway.console import chart
from gateway.console.filters import ALL_TIME, Filters
from gateway.console.site import Entry, Site, Survey
from gateway.durations import format_duration
from gateway.errors import GatewayError, OutageError, UsageError
from gateway.triage.dead_letters import NoSuchLetterError
from gateway.triage.letters import State, moment_of, rfc3339
from gateway.triage.outline import hex_rows, outline
from gateway.triage.scan import MissingTopicError
from gateway.triage.views import readable
from gateway.violations import Code
from gateway.wording import counted, printable, quoted

_log = logging.getLogger("gateway.console")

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
        Route("/streams/{topic}/letters/{partition:int}/{offset:int}", pages.of_stream(pages.letter)),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: pages.refusal})


class _Pages:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._templates = Environment(
            loader=PackageLoader("gateway.console"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            # Escaping stops markup. This stops characters that reorder or hide text.
            finalize=lambda value: printable(value) if type(value) is str else value,
        )
        self._templates.filters |= {
            "number": "{:,}".format,
            "counted": counted,
            "readable": readable,
            "when": lambda timestamp: f"{moment_of(timestamp):%Y-%m-%d %H:%M:%S}" if timestamp else "no time",
            "rfc3339": lambda timestamp: rfc3339(timestamp, "seconds"),
            "duration": lambda milliseconds: format_duration(timedelta(milliseconds=milliseconds)),
            "prose": lambda text: " ".join(text.split()),
        }
        self._templates.globals |= {"site": site, "entries": site.entries, "State": State, "geometry": chart}

    def overview(self, _: Request) -> Response:
        surveys: dict[str, Survey | str] = {}
        outage = None
        for topic, entry in self._site.entries.items():
            try:
                surveys[topic] = "Not known" if outage else self._site.survey(entry, Filters().selection(), 0)
            except MissingTopicError:
                surveys[topic] = f"{entry.stream.dead_letter_topic} does not exist yet"
            except OutageError as error:
                surveys[topic], outage = "Not known", str(error)
            except GatewayError as error:
                surveys[topic] = str(error)
        return self._render("overview", None, surveys=surveys, notes=[outage] if outage else [])

    def letters(self, request: Request, entry: Entry) -> Response:
        filters = Filters.of(request.query_params)
        survey = self._site.survey(entry, filters.selection())
        return self._render(
            "letters",
            entry,
            filters=filters,
            survey=survey,
            notes=survey.notes,
            chart=chart.draw(survey.rows, survey.report.starts) if survey.rows else None,
            command=self._site.command(entry, "replay", filters.flags()),
            codes=list(Code),
            periods={"1h": "1 hour", "24h": "24 hours", "7d": "7 days", ALL_TIME: "All"},
        )

    def contract(self, _: Request, entry: Entry) -> Response:
        return self._render("contract", entry)

    def letter(self, request: Request, entry: Entry) -> Response:
        view, notes = self._site.letter(
            entry, request.path_params["partition"], request.path_params["offset"]
        )
        content = view.content
        return self._render(
            "letter",
            entry,
            view=view,
            notes=notes,
            lines=outline(content.value, content.root, view.violations, entry.stream) if content.root else [],
            hex_rows=hex_rows(content.data, content.failing_byte) if content.data else [],
            command=self._site.command(entry, "show", view.letter.position),
        )

    def of_stream(self, page: Callable[[Request, Entry], Response]) -> Callable[[Request], Response]:
        def respond(request: Request) -> Response:
            topic = request.path_params["topic"]
            if (entry := self._site.entries.get(topic)) is None:
                return self._problem(
                    None, 404, "There is no such stream", f"No contract has {quoted(topic)}."
                )
            try:
                return page(request, entry)
            except GatewayError as error:
                status, title = next(
                    (status, title) for kind, status, title in _FAILURES if isinstance(error, kind)
                )
                return self._problem(entry, status, title, str(error))
            except Exception:
                _log.exception("cannot show a page of %s", entry.stream.topic)
                return self._problem(entry, 500, "The console failed", "Its standard error says where.")

        return respond

    def refusal(self, _: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException) and error.status_code == 405:
            return self._problem(None, 405, "The console only reads", "Replay with `gateway dlq replay`.")
        return self._problem(None, 404, "There is no such page", "Choose a stream.")

    def _problem(self, entry: Entry | None, status: int, title: str, detail: str) -> Response:
        return self._render("problem", entry, status, title=title, detail=detail)

    def _render(self, page: str, entry: Entry | None, status: int = 200, **values: Any) -> Response:
        template = self._templates.get_template(f"{page}.html")
        return HTMLResponse(template.render({"page": page, "entry": entry, "notes": []} | values), status)
