"""A page's filters: as a query string, as a selection of letters, and as a command line."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from urllib.parse import urlencode

from gateway.errors import UsageError
from gateway.triage.letters import Selection, State
from gateway.triage.scan import Period
from gateway.wording import quoted

ALL_TIME = "all"


@dataclass(frozen=True)
class Filters:
    """Each is named after its flag, and is empty where it is not set."""

    since: str = "24h"
    until: str = ""
    code: str = ""
    rule: str = ""
    field: str = ""
    key: str = ""
    state: str = ""

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Filters:
        return cls(**{each.name: query[each.name] for each in fields(cls) if query.get(each.name)})

    @property
    def chosen(self) -> dict[str, str]:
        return {
            name: value
            for name, value in asdict(self).items()
            if value and (name, value) != ("since", ALL_TIME)
        }

    def query(self, **changes: str) -> str:
        return "?" + urlencode(
            {name: value for name, value in asdict(replace(self, **changes)).items() if value}
        )

    def selection(self) -> Selection:
        if self.state not in ("", *State):
            raise UsageError(f"there is no state {quoted(self.state)}; the states are {', '.join(State)}")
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
