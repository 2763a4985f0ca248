"""`gateway init`."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gateway.authoring.init.live import from_subject, from_topic
from gateway.authoring.init.sources import InitOptions, from_file, from_sample_file
from gateway.authoring.lint import lint_contract
from gateway.cli.connection import (
    BootstrapOption,
    Connection,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.options import MaxOption, read_limits
from gateway.contract.loading import parse_contract
from gateway.errors import UsageError
from gateway.registry.factory import open_registry
from gateway.violations import Severity
from gateway.wording import printable

_SOURCES = (
    "An .avsc, .avdl, .avpr, .proto or JSON Schema file; a file or folder of sample records (- is standard "
    "input); a one-page or Data Contract Specification file; subject:NAME in the registry; or topic:NAME."
)


def command(
    source: Annotated[str | None, typer.Option("--from", metavar="SOURCE", help=_SOURCES)] = None,
    topic: Annotated[
        str | None, typer.Option("--topic", metavar="NAME", help="Short for --from topic:NAME.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="A new file, not standard output.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The contract's id and clean topic.")
    ] = None,
    message_type: Annotated[
        str | None,
        typer.Option("--message-type", metavar="NAME", help="Which Protobuf message or Avro record."),
    ] = None,
    records: Annotated[int, typer.Option("--records", min=1, help="How many samples to read.")] = 10_000,
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Write a first contract, in warn mode, from a schema, sample records or another dialect."""
    if (source is None) == (topic is None):
        raise UsageError("say what to describe, with either --from SOURCE or --topic NAME")
    source = f"topic:{topic}" if source is None else source
    if output and (output.exists() or output.is_symlink()):
        raise UsageError(f"{output} exists, and init never overwrites a file; choose another name")
    path = output or Path("contract.odcs.yaml")
    options = InitOptions(path.parent, name, message_type, records, read_limits(maxima))
    if source.startswith(("subject:", "topic:")):
        text = _from_live(
            source, read_connection(bootstrap_servers, registry, properties, property_file), options
        )
    elif source == "-":
        text = from_sample_file(sys.stdin.buffer, Path("records"), options)
    else:
        text = from_file(Path(source), options)
    if output:
        _create(output, text)
        print(printable(f"Wrote {output}. Fill in its TODOs, then: gateway lint {output}"), file=sys.stderr)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
    # A mistake in a converted contract is carried over, and must not pass unmentioned.
    for finding in lint_contract(parse_contract(text, path, options.limits), options.limits):
        if finding.severity is Severity.ERROR and finding.place:
            print(printable(f"to mend on line {finding.place.line}: {finding.message}"), file=sys.stderr)


def _from_live(source: str, connection: Connection, options: InitOptions) -> str:
    kind, _, name = source.partition(":")
    if not name:
        raise UsageError(f"--from {source} needs the {kind}'s name after the colon")
    with ExitStack() as stack:
        settings = connection.registry()
        client = stack.enter_context(open_registry(settings))
        if kind == "topic":
            return from_topic(connection.kafka(), client, name, options)
        if client is None:
            raise UsageError("no registry is given; use --registry URL or set GATEWAY_REGISTRY")
        return from_subject(client, name, options)


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
