"""Converts a page's filters between a query string, a selection of letters and a command line."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from gateway.durations import parse_moment
from gateway.errors import UsageError
from gateway.triage.letters import Selection, State, moment_of
from gateway.triage.scan import Period
from gateway.wording import quoted

ALL_TIME = "all"
PERIODS = {"1h": "1 hour", "24h": "24 hours", "7d": "7 days", ALL_TIME: "All"}
_MOST_CHARACTERS = 2000
_TIMES = "a time such as 2030-01-31 14:00 or 14:00, today, yesterday, or how long ago, such as 2h"
_CLOCK = re.compile(r"([0-9]{1,2})(:[0-9]{2}(?::[0-9]{2})?)")
_OF_LETTERS = ("since", "until", "code", "rule", "field", "key", "state")


@dataclass(frozen=True)
class Filters:
    """Holds a page's filters, each named after its flag. One that is not set is empty."""

    since: str = "24h"
    until: str = ""
    code: str = ""
    rule: str = ""
    field: str = ""
    key: str = ""
    state: str = ""
    page: str = ""
    guarantee: str = ""
    """This is the guarantee that an alert was about."""

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Filters:
        """Drops the spaces that come with pasted text, but from a key, which can have its own."""
        given = {each.name: query.get(each.name, "") for each in fields(cls)}
        typed = {name: text if name == "key" else text.strip() for name, text in given.items()}
        return cls(**{name: text for name, text in typed.items() if text})

    @property
    def chosen(self) -> dict[str, str]:
        values = {name: getattr(self, name) for name in _OF_LETTERS}
        return {name: text for name, text in values.items() if text and (name, text) != ("since", ALL_TIME)}

    @property
    def narrows(self) -> bool:
        """Tells whether anything but the period leaves letters out."""
        return bool(self.chosen.keys() - {"since", "until"})

    @property
    def page_number(self) -> int:
        if not re.fullmatch(r"[1-9][0-9]{0,8}", self.page or "1"):
            raise UsageError(f"The page is {quoted(self.page)}, and must be a number from 1.")
        return int(self.page or 1)

    def query(self, **changes: object) -> str:
        """Gives a link's query. Any change starts again from the first page."""
        values = asdict(self) | ({"page": ""} | changes if changes else {})
        return "?" + urlencode({name: value for name, value in values.items() if value}, safe=":/")

    def pinned(self, now: datetime) -> Filters:
        """Gives the same filters with both ends of the period as times in UTC. Raises UsageError."""
        for name, text in asdict(self).items():
            if len(text) > _MOST_CHARACTERS:
                raise UsageError(f"The {name} has over {_MOST_CHARACTERS:,} characters.")
        now = now.replace(microsecond=0) + timedelta(seconds=1)
        since = None if self.since.lower() == ALL_TIME else _moment("From", self.since, now)
        until = _moment("To", self.until or "now", now)
        if since and since >= until:
            raise UsageError(
                f"From ({as_typed(_text(since))}) must be earlier than To ({as_typed(_text(until))})."
            )
        return replace(self, since=_text(since) if since else ALL_TIME, until=_text(until))

    def preset(self) -> str | None:
        """Names the one of `PERIODS` that these pinned filters are as long as."""
        period = self.selection().period
        if not (period.since and period.until):
            return ALL_TIME
        named = (name for name in PERIODS if name != ALL_TIME)
        return next((name for name in named if parse_moment("", name, period.until) == period.since), None)

    def selection(self) -> Selection:
        if self.state not in ("", *State):
            raise UsageError(f"There is no state {quoted(self.state)}; the states are {', '.join(State)}.")
        return Selection(
            period=Period.parse(self.chosen.get("since"), self.until or None),
            codes=(self.code,) if self.code else (),
            rules=(self.rule,) if self.rule else (),
            fields=(self.field,) if self.field else (),
            keys=(self.key,) if self.key else (),
            state=State(self.state) if self.state else None,
        )

    def flags(self) -> str:
        return shlex.join(word for name, value in self.chosen.items() for word in (f"--{name}", value))


def as_typed(text: str) -> str:
    """Gives a pinned time as people write one, and any other text as it is."""
    return re.sub(r"^([0-9-]{10})T([0-9:.]+)Z$", r"\1 \2", text)


def _moment(label: str, text: str, now: datetime) -> datetime:
    written = " ".join(text.lower().split()).removesuffix(" utc").removesuffix(" ago").removeprefix("now-")
    try:
        if written == "now":
            return now
        if re.fullmatch(r"[0-9]{9,10}|[0-9]{13}", written):  # As Prometheus and Grafana put them in links.
            return moment_of(int(written) * (1 if len(written) == 13 else 1000))
        if clock := _CLOCK.fullmatch(written):
            today = parse_moment(label, f"{now:%Y-%m-%d} {clock[1]:0>2}{clock[2]}", now)
            return today - timedelta(days=label == "From" and today > now)
        moment = parse_moment(label, written.upper() if written[4:5] == "-" else written, now)
        return max(moment.astimezone(UTC), moment_of(0))
    except (UsageError, OverflowError):
        raise UsageError(f"{label} is {quoted(text)}, and must be {_TIMES}.") from None


def _text(moment: datetime) -> str:
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
