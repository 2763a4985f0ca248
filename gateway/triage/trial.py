"""Runs an old and a new contract over the same records, from a topic or from files."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import tee
from pathlib import Path
from typing import NamedTuple

from gateway.contract.model import Contract, Stream
from gateway.limits import Limits
from gateway.registry.protocol import Registry
from gateway.samples.files import FileKind
from gateway.samples.sources import Open, entries_at, is_table
from gateway.triage.decoding import Decoder
from gateway.triage.dry_run import DryRun, reading_from
from gateway.triage.export_checks import check_for
from gateway.triage.impact import Impact
from gateway.triage.scan import Period, Progress, Scan
from gateway.validation import validator_for


class _Version(NamedTuple):
    contract: Contract
    stream: Stream


class Trial:
    """A trial judges records by two versions of one stream's contract, and counts them in `impact`."""

    def __init__(self, earlier: Contract | None, contract: Contract, stream: Stream, limits: Limits) -> None:
        self.old, self._new = _same_stream(earlier, stream), _Version(contract, stream)
        self.impact = Impact(each.stream for each in (self.old, self._new) if each)
        self._limits = limits

    @property
    def raw_topic(self) -> str:
        """Gives the old contract's raw topic, since one that the change renames has no traffic yet."""
        return (self.old or self._new).stream.raw_topic

    def add_topic(
        self, scan: Scan, period: Period, registry: Registry | None, progress: Progress | None = None
    ) -> None:
        def run(version: _Version) -> DryRun:
            decoder = Decoder(reading_from(version.stream, scan.topic), registry, self._limits)
            return DryRun(version.contract, decoder, scan.topic)

        records = scan.records(period, progress)
        self.impact.add_topic(records, run(self.old) if self.old else None, run(self._new))

    def add_file(self, path: Path, kind: FileKind | None, opener: Open) -> None:
        versions = self.old or self._new, self._new
        before, after = (validator_for(each.stream, limits=self._limits) for each in versions)
        if is_table(path, kind) or path.is_dir():  # A cell's type is what each contract says it is.
            olds, news = (entries_at(path, validator, kind) for validator in (before, after))
        else:
            olds, news = tee(entries_at(path, after, kind, opener))
        (old_check, olds), (new_check, news) = check_for(olds, before, path), check_for(news, after, path)
        for old_entry, entry in zip(olds, news, strict=True):
            found = old_check.check(old_entry) if self.old else (), new_check.check(entry)
            self.impact.add(f"{entry.file or path}:{entry.line or f'record {new_check.records}'}", *found)


def _same_stream(earlier: Contract | None, stream: Stream) -> _Version | None:
    """Finds the stream in the earlier contract: by its topic, else by its name, else as the only one."""
    if earlier is None:
        return None
    streams: Sequence[Stream] = earlier.objects if stream.event_type else earlier.streams
    found = [each for each in streams if each.title == stream.title]
    found = found or [each for each in streams if each.name == stream.name]
    found = found or list(streams) * (len(streams) == 1)
    return _Version(earlier, found[0]) if found else None
