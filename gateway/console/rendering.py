"""Sets up the templates of the console's pages, and the filters that they use."""

from __future__ import annotations

from datetime import timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined

from gateway.console import chart
from gateway.console.filters import PERIODS, as_typed
from gateway.console.site import Site
from gateway.durations import format_duration
from gateway.triage.fixes.writing import what_it_repairs
from gateway.triage.letters import State, moment_of, rfc3339
from gateway.triage.views import readable
from gateway.violations import Code
from gateway.wording import counted, printable


def templates_of(site: Site) -> Environment:
    templates = Environment(
        loader=PackageLoader("gateway.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Escaping stops markup. This stops characters that reorder or hide text.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "readable": readable,
        "as_typed": as_typed,
        "what_it_repairs": what_it_repairs,
        "when": lambda timestamp: f"{moment_of(timestamp):%Y-%m-%d %H:%M:%S}" if timestamp else "no time",
        "rfc3339": lambda timestamp: rfc3339(timestamp, "seconds"),
        "duration": lambda milliseconds: format_duration(timedelta(milliseconds=milliseconds)),
        "prose": lambda text: " ".join(text.split()),
    }
    templates.globals |= {"site": site, "entries": site.entries, "geometry": chart}
    templates.globals |= {"State": State, "Code": Code, "periods": PERIODS}
    return templates
