"""Decides where a new group starts, and where `--exit-at-end` stops."""

from __future__ import annotations

import time
from datetime import UTC, datetime

from gateway.contract.model import Mode, Stream
from gateway.errors import UsageError
from gateway.kafka.admin import Admin
from gateway.kafka.reading import TopicReader
from gateway.relay.logs import Log
from gateway.relay.options import AfterGroup, Options, group_of
from gateway.relay.topics import Layout

_SAMPLE = 100


def settle_positions(
    admin: Admin, stream: Stream, layout: Layout, options: Options, log: Log
) -> dict[int, int]:
    """Gives a new group its offsets, and returns the end of each partition that has records to read.

    All partitions get theirs at once. Then a restart, another replica or a partition added later
    cannot take `latest` to mean some later moment.
    """
    group, partitions = group_of(stream, options.group_prefix), range(layout.raw)
    with TopicReader(options.kafka, stream.raw_topic, group) as raw:
        offsets = raw.group_offsets(partitions)
        if not offsets:
            forwarded = _has_forwarded(stream, layout, options, group)
            repeats = forwarded and options.start is None
            if repeats and options.skip_lost_offsets:
                repeats = _shares_records(stream, layout, options, group)
            skips = forwarded and options.start not in (None, "earliest") and not options.skip_lost_offsets
            if skips and admin.has_lost_offsets(group):
                raise UsageError(
                    f"the group {group} has lost its offsets, as when {stream.raw_topic} is made anew, and "
                    "--start would pass over records; use --skip-lost-offsets without --start to read them, "
                    "or with it to leave them out"
                )
            starts = _starts(admin, raw, stream, partitions, options, log)
            # Another replica may have begun meanwhile.
            offsets = raw.group_offsets(partitions)
            if repeats and not offsets:
                raise UsageError(
                    f"the group {group} has no offsets, yet {stream.topic} holds records, which could all "
                    "be forwarded again; use the earlier --group, or choose with --start earliest, latest, "
                    "a time or group:NAME"
                    + (
                        ""
                        if options.skip_lost_offsets
                        else f"; if {stream.raw_topic} was made anew, add --skip-lost-offsets"
                    )
                )
            if not offsets and raw.seed_group(starts):
                offsets = starts
                log.info("group_created", f"the new group {group} starts at {starts}", offsets=starts)
                if forwarded:
                    message = (
                        f"{stream.topic} holds records, yet its group had no offsets on {stream.raw_topic}; "
                        "if they expired or that topic was made anew, records may be missed or repeated"
                    )
                    log.warning("offsets_missing", message)
        elif options.start:
            log.info("start_ignored", f"the group {group} has offsets, so --start does not apply")
        ends = raw.end_offsets(partitions) if options.exit_at_end else {}
        return {partition: end for partition, end in ends.items() if end != offsets.get(partition, 0)}


def _has_forwarded(stream: Stream, layout: Layout, options: Options, group: str) -> bool:
    if stream.mode is Mode.OBSERVE:
        return False
    with TopicReader(options.kafka, stream.topic, group) as clean:
        partitions = range(layout.clean)
        clean.begin(clean.first_offsets(partitions), clean.end_offsets(partitions))
        try:
            return next(clean.rest(), None) is not None
        except UsageError:
            # It has offsets, and the least ACLs do not let us see whether they are of committed records.
            return True


def _shares_records(stream: Stream, layout: Layout, options: Options, group: str) -> bool:
    """Tells whether the raw topic's first records are in the clean one, as none of a new raw topic are."""
    with TopicReader(options.kafka, stream.raw_topic, group) as raw:
        firsts = raw.first_offsets(range(layout.raw))
        raw.begin(firsts, {n: min(end, firsts[n] + _SAMPLE) for n, end in raw.end_offsets(firsts).items()})
        sample = {(record.timestamp or 0, hash((record.key, record.value))) for record in raw.rest()}
    if not sample:
        return False
    with TopicReader(options.kafka, stream.topic, group) as clean:
        since = datetime.fromtimestamp(min(*sample, (time.time() * 1000,))[0] / 1000, UTC)
        starts = clean.offsets_at(since, range(layout.clean))
        clean.begin(
            starts, {n: min(end, starts[n] + 10 * _SAMPLE) for n, end in clean.end_offsets(starts).items()}
        )
        try:
            return any((each.timestamp or 0, hash((each.key, each.value))) in sample for each in clean.rest())
        except UsageError:
            return False  # The least ACLs do not let us read it, so the flag is taken at its word.


def _starts(
    admin: Admin, raw: TopicReader, stream: Stream, partitions: range, options: Options, log: Log
) -> dict[int, int]:
    start = options.start
    if start == "latest":
        return raw.end_offsets(partitions)
    if isinstance(start, datetime):
        return raw.offsets_at(start, partitions)
    offsets = raw.first_offsets(partitions)
    if isinstance(start, AfterGroup):
        with TopicReader(options.kafka, stream.raw_topic, start.name) as other:
            reached = other.group_offsets(partitions)
        if not reached:
            raise UsageError(f"--start: the group {start.name} has no offsets on {stream.raw_topic}")
        if stream.mode is not Mode.OBSERVE and admin.members(start.name):
            message = f"the group {start.name} is still reading; what it reads from now on is forwarded too"
            log.warning("group_active", message)
        offsets |= reached
    return offsets
