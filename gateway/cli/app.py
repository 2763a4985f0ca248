"""The `gateway` program: finds the command, runs it, and turns failures into an exit status."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from gateway.errors import GatewayError
from gateway.wording import printable

FINDINGS_STATUS = 100

# Each is the module of that name in this package, with a `command`: a function, or a Typer of subcommands.
_COMMANDS = {
    "demo": "Run the whole system on an embedded broker and registry.",
    "init": "Write a first contract from a schema or from sample records.",
    "lint": "Check that contracts are valid, enforceable and agree with their schemas.",
    "explain": "List each term of a contract and where it is enforced.",
    "validate": "Check files or a topic against a contract.",
    "breaking": "Classify a change to schemas and contracts.",
    "impact": "Show what a changed contract would newly reject in real records.",
    "rules": "List the rules that `breaking` applies.",
    "owners": "Print or check CODEOWNERS lines for a contract's notices.",
    "drill": "Break a copy of a contract on purpose, and show what catches it.",
    "provision": "Print the topics and ACLs that a contract needs.",
    "run": "Forward good records and dead-letter bad ones.",
    "alerts": "Print Prometheus rules for contracts.",
    "dlq": "Inspect and replay dead letters.",
    "console": "Serve a read-only web page of contracts and dead letters.",
    "readers": "Show who still reads a contract's topics.",
    "audit": "Run a contract's SQL rules over a topic or file.",
}


def main() -> None:
    # NumPy's linear algebra would start a thread for each core when it is loaded, and we use none of it.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A record's text must not fail a command whose output is ASCII.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and returns its exit status."""
    debug = "--debug" in arguments
    arguments = [argument for argument in arguments if argument != "--debug"]
    try:
        _build(arguments[0] if arguments else None)(arguments, prog_name="gateway")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if debug:
            raise
        return _report(error)
    return 0


def _report(error: Exception) -> int:
    if isinstance(error, GatewayError):
        message, status = str(error), error.exit_status
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        message, status = f"cannot write {error.filename or 'the output'}: {error.strerror}", 1
    else:
        message, status = f"unexpected {type(error).__name__}: {error} (--debug shows where)", 1
    print("error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return status


def _build(chosen: str | None) -> typer.Typer:
    """Builds the application with only the chosen command, so that none pays for another's libraries."""
    app = typer.Typer(
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, summary in _COMMANDS.items():
        command = import_module(f"gateway.cli.{name}").command if name == chosen else None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        elif command:
            app.command(name)(command)
        else:
            app.command(name, short_help=summary)(lambda: None)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("gateway", version("kafka-contract-gateway"))
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show a traceback on failure.")] = False,
) -> None:
    """Data contracts for Kafka: enforced on every record, and in the producer's CI."""
