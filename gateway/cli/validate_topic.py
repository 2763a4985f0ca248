"""`gateway validate --topic`: what would be rejected, before anything is enforced."""

from __future__ import annotations

from gateway.cli.connection import Connection
from gateway.cli.dlq_screens import progress_bar, say, say_groups, say_json, say_owner
from gateway.cli.record_input import shortfall
from gateway.contract.model import Contract, Stream
from gateway.limits import Limits
from gateway.registry.factory import open_registry
from gateway.triage.decoding import Decoder
from gateway.triage.dry_run import DryRun, reading_from
from gateway.triage.scan import Cluster, Period, Scan
from gateway.triage.views import Viewer
from gateway.wording import counted


def check_topic(
    contract: Contract,
    stream: Stream,
    limits: Limits,
    connection: Connection,
    topic: str,
    since: str | None,
    until: str | None,
    min_records: int,
    *,
    as_json: bool,
) -> bool:
    """Prints the report, and tells whether a record would be rejected or there are too few."""
    period, settings = Period.parse(since, until), connection.registry()
    with open_registry(settings) as client:
        decoder = Decoder(reading_from(stream, topic), client, limits)
        run = DryRun(contract, decoder, topic)
        with progress_bar(topic) as progress:
            run.check(Scan(Cluster(connection.kafka()), topic).records(period, progress))
        rows = run.report.rows(Viewer(decoder, reveal=False))
    too_few = shortfall(run.records, min_records)
    if as_json:
        for row in rows:
            say_json(
                {
                    key: value
                    for key, value in row.as_json().items()
                    if key not in ("open", "replayed", "dismissed")
                }
            )
        counts = {"records": run.records, "rejected": run.rejected, "warned": run.warned}
        short = {"too_few": too_few} if too_few else {}
        say_json({"summary": {"topic": topic, **counts, **run.report.timeline_json(), **short}})
    else:
        share = f" ({run.rejected / run.records:.2%})" if run.rejected else ""
        verdicts = f"{run.rejected:,} would be rejected{share}, {run.warned:,} warned"
        say(f"{topic}: {counted(run.records, 'record')}, {verdicts}", bold=True)
        say_owner(contract)
        say_groups(run.report, rows)
        if too_few:
            say(f"error: {too_few}")
    return bool(run.rejected or too_few)
