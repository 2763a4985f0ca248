"""Reads `slaProperties`: each is a guarantee of the streams that it names, or a fact about the contract."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from gateway.contract.model import Stream, Unenforced
from gateway.contract.nodes import Node, as_duration, as_number
from gateway.contract.odcs.draft import Draft, custom_properties, given, rule_basics
from gateway.contract.odcs.options import read_moment
from gateway.errors import Place
from gateway.guarantees.kinds.error_rate import ErrorRate
from gateway.guarantees.kinds.freshness import Freshness
from gateway.guarantees.kinds.silence import Silence
from gateway.violations import Severity
from gateway.wording import did_you_mean, quoted

_CHECKED = ("latency", "freshness", "frequency", "errorRate", "retention", "endOfSupport")
_ABBREVIATIONS = {
    "ly": "latency",
    "fy": "frequency",
    "er": "errorRate",
    "re": "retention",
    "es": "endOfSupport",
}
_SPELLINGS = {name.lower(): name for name in _CHECKED} | _ABBREVIATIONS


@dataclass
class ServiceLevels:
    retention: timedelta | None = None
    end_of_support: datetime | None = None
    places: dict[str, Place] = field(default_factory=dict)
    unenforced: list[Unenforced] = field(default_factory=list)

    def cannot_enforce(self, node: Node, reason: str) -> None:
        term = f"the service level {node['property'].written}"
        self.unenforced.append(Unenforced(term=term, reason=reason, place=node.place))


def read_service_levels(root: Node, streams: Sequence[tuple[Stream, Draft]]) -> ServiceLevels:
    """Reads `slaProperties`. Guarantees go to the drafts."""
    levels = ServiceLevels()
    for node in root["slaProperties"]:
        written = node["property"].text() or ""
        name = _SPELLINGS.get(written.lower().replace("_", ""))
        targets = list(_targets(node["element"] or root["slaDefaultElement"], streams))
        if name is None:
            levels.cannot_enforce(node, "the gateway cannot measure it" + did_you_mean(written, _CHECKED))
        elif name == "retention":
            levels.retention, levels.places["retention"] = _duration(node, levels), node.place
        elif name == "endOfSupport":
            levels.end_of_support, levels.places["end_of_support"] = _date(node["value"]), node.place
        elif not streams:
            levels.cannot_enforce(node, "the contract has no stream")
        else:
            _read_guarantee(node, name, targets, levels)
    return levels


def _read_guarantee(
    node: Node, name: str, targets: list[tuple[Stream, Draft, str | None]], levels: ServiceLevels
) -> None:
    basics = rule_basics(node, name)
    window = given(window=custom_properties(node, "window")["window"].duration())
    drafts = {draft.name: draft for _, draft, _ in targets}.values()
    if name == "errorRate":
        share = _error_rate(node)
        for draft in drafts if share is not None else ():
            if any(isinstance(guarantee, ErrorRate) for guarantee in draft.guarantees):
                node.refuse(f"{quoted(draft.name)} already has an errorRate; keep one", "DUPLICATE_KEY")
            draft.guarantees.append(ErrorRate(**basics, **window, **given(limit=share)))
    elif limit := _duration(node, levels):
        if name == "frequency":
            for draft in drafts:
                draft.guarantees.append(Silence(**basics, limit=limit))
        else:
            for stream, draft, path in targets:
                event_time = path or stream.event_time
                draft.guarantees.append(Freshness(**basics, **window, field=event_time, limit=limit))


def _targets(
    element: Node, streams: Sequence[tuple[Stream, Draft]]
) -> Iterator[tuple[Stream, Draft, str | None]]:
    """Yields the streams that an `element` names, each with the field if it names one.

    All where it is absent.
    """
    names = [name.strip() for name in (element.text() or "").split(",") if name.strip()]
    if not names:
        yield from ((stream, draft, None) for stream, draft in streams)
    for name in names:
        spellings = [(stream, draft, _elements(stream)) for stream, draft in streams]
        found = [(stream, draft, known[name]) for stream, draft, known in spellings if name in known]
        if not found:
            hint = did_you_mean(name, (spelling for _, _, known in spellings for spelling in known))
            message = f"the element {quoted(name)} is no object or field of this contract{hint}"
            element.remark("UNKNOWN_FIELD", message, Severity.ERROR)
        yield from found


def _elements(stream: Stream) -> dict[str, str | None]:
    paths = {path: path for path, _ in stream.walk()}
    paths |= {field.wire_name: field.name for field in stream.fields if field.wire_name not in paths}
    known: dict[str, str | None] = dict(paths)
    for prefix in (stream.name, stream.topic):
        known |= {prefix: None} | {f"{prefix}.{spelling}": path for spelling, path in paths.items()}
    return known


def _duration(node: Node, levels: ServiceLevels) -> timedelta | None:
    value = node["value"].text() or ""
    written = f"{value} {node['unit'].text() or ''}".strip() if as_number(value) is not None else value
    duration = as_duration(written)
    if not duration:
        levels.cannot_enforce(node, f"{quoted(written)} is not a duration; write `value: 30` and `unit: m`")
    return duration or None


def _error_rate(node: Node) -> Decimal | None:
    value = node["value"]
    if (node["unit"].text() or "").lower() in ("percent", "%"):
        return value.holding(value.written.removesuffix("%") + "%").share()
    if (as_number(value.written) or 0) >= 1:
        value.refuse(f"an errorRate of {value.written} needs `unit: percent`")
        return None
    return value.share()


def _date(node: Node) -> datetime | None:
    try:
        return read_moment(node)
    except ValueError:
        node.refuse(f"endOfSupport is {quoted(node.written)}, and must be a date like 2030-06-30")
        return None
