"""Puts a stream's health in the words and figures that a page shows."""

from __future__ import annotations

from dataclasses import dataclass, field

from gateway.console.health.guarantees import GuaranteeStatus, guarantee_statuses, percent, span_of
from gateway.console.health.readings import Increase, Reading
from gateway.contract.model import Contract, Mode, Stream
from gateway.guarantees.verdicts import Status
from gateway.kafka.lag import GroupLag
from gateway.relay.pacing import Cause

_CAUSES: dict[str, str] = {
    Cause.REGISTRY: "The registry cannot say what a record's schema is.",
    Cause.SCHEMA: "A registered schema cannot be read.",
    Cause.BROKER: "Kafka does not answer the gateway, or denies it access.",
    Cause.OUTPUT: "The clean, dead-letter or changelog topic cannot be written.",
    Cause.PARTITIONS: "The topics no longer have the same number of partitions.",
    Cause.RESTORING: "New partitions wait for their remembered keys.",
    Cause.BATCH: "A partition has a batch that the client cannot unpack.",
    Cause.HALTED: "Too many records had errors, so the stream has halted.",
    Cause.OFFSETS: "Unread records were deleted, or a topic was made anew.",
}


@dataclass
class Health:
    """Holds a stream's health. Whatever is None could not be learnt."""

    group: GroupLag | None
    mode: str | None = None
    pauses: dict[str, str] = field(default_factory=dict)
    """This maps each cause of a pause to what it means."""
    rate: str | None = None
    violation_share: str | None = None
    span: str | None = None
    """This is the time that the rate and the share cover."""
    guarantees: list[GuaranteeStatus] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """This is what is wrong with the metrics, which is the same for every stream."""

    @property
    def broken(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.guarantees if each.status is Status.BROKEN))

    @property
    def state(self) -> str:
        """Names the gateway's state. A paused one can have left its group, so its metrics come first."""
        members = self.group and self.group.members
        if self.pauses:
            return "Paused"
        if members == 0:
            return "No gateway"
        return "Running" if members or self.mode else "Not known"


def health_of(contract: Contract, stream: Stream, group: GroupLag | None, reading: Reading | None) -> Health:
    health = Health(group)
    running = [series for series in reading.gauges if series.name == "contract_info"] if reading else []
    if not reading or not running:
        return health
    # A version on trial can run beside the one that forwards.
    mode = health.mode = min(
        (series.mode for series in running),
        key=lambda each: (each != stream.mode, each == Mode.OBSERVE),
    )
    raised = [series for series, value in reading.gauges.items() if value == 1 and series.mode == mode]
    health.pauses = {each.cause: _CAUSES.get(each.cause, "") for each in raised if each.name == "paused"}
    health.guarantees = list(guarantee_statuses(stream, reading, mode, is_paused=bool(health.pauses)))
    if reading.recent:
        _add_rates(health, reading.recent, mode)
    if mode != stream.mode:
        health.notes.append(f"The gateway runs in {mode} mode, though the contract says {stream.mode}.")
    if others := {each.version for each in running if each.mode == mode} - {contract.version}:
        versions = ", ".join(sorted(others))
        health.notes.append(f"The gateway runs version {versions}, and the console has {contract.version}.")
    if any(each.name == "reload_failed" for each in raised):
        health.notes.append("The gateway refused a changed contract, and still runs the old one.")
    return health


def _add_rates(health: Health, recent: Increase, mode: str) -> None:
    records, failing = (
        sum(value for series, value in recent.counts.items() if series[:2] == (name, mode))
        for name in ("records_total", "failing_records_total")
    )
    rate = records / (recent.seconds or 1)
    health.rate = f"{rate:,.0f}" if rate >= 10 or not rate else f"{rate:.2g}"
    health.violation_share = percent(min(failing / records, 1)) if records else None
    health.span = span_of(recent)
