"""`gateway demo` runs the whole system on an embedded broker and registry."""

from __future__ import annotations

import math
import os
import shlex
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from gateway.console.health.scraping import Scraper
from gateway.console.server import serving
from gateway.console.site import Site
from gateway.contract.loading import load_contracts
from gateway.demo import incident, screens
from gateway.demo.system import Demo, start_demo
from gateway.errors import GatewayError
from gateway.extras import NotInstalledError
from gateway.kafka.client_version import require_current_client
from gateway.registry.factory import connect
from gateway.triage.scan import Cluster

_TICK_SECONDS = 0.25
_WIDEST = 110
_IN_ASCII = str.maketrans("─▶┬└✓✗", "->++.x")
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def command(
    seconds: Annotated[
        int, typer.Option(min=0, metavar="N", help="How long the producers write; 0 is until Ctrl-C.")
    ] = 15,
) -> None:
    """Run the whole system on an embedded broker and registry."""
    console = Console(highlight=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    require_current_client("the demo")
    # The user's own brokers and credentials must not reach the demo's gateway.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GATEWAY_")}
    _show(console, [screens.introduction()])
    with _stop_requests() as stop, ExitStack() as stack:
        with Console(stderr=True).status("Starting a broker, a schema registry and the gateway"):
            demo = stack.enter_context(start_demo(environment))
        contract = _shortest(demo.pipelines[0].watch.contract.path)
        offers = [] if seconds else _offer_while_up(demo, contract, stack)
        if offers:
            _show_unwrapped(console, offers)
        _watch(console, demo, seconds or math.inf, stop, lines_in_sight=len(offers))
        _show(console, screens.dead_letters(demo))
        _show_unwrapped(console, screens.metrics(demo))
        _show(console, [screens.board(demo), Text(), screens.conclusion(demo), Text()])
        if seconds and not stop.is_set():
            _play_incident(console, demo, contract, {**environment, **demo.variables}, stop)
        _show_unwrapped(console, screens.commands_after(_program(), contract))


def _play_incident(
    console: Console, demo: Demo, contract: Path, environment: dict[str, str], stop: threading.Event
) -> None:
    _show(console, screens.alert(demo))
    try:
        for step, output in incident.follow(contract, environment):
            _show_unwrapped(console, screens.step_taken(step, output, _program(), contract))
            if stop.is_set():
                return
    except GatewayError:
        if not stop.is_set():  # Ctrl-C reaches the command too.
            raise


def _offer_while_up(demo: Demo, contract: Path, stack: ExitStack) -> list[Text]:
    """Starts the console of an endless demo, and gives the lines that invite to it.

    It lasts as `stack` does.
    """
    contracts = load_contracts([contract.parent])
    registry = stack.enter_context(closing(connect(demo.registry)))
    site = Site(
        contracts, Cluster(demo.kafka), registry, program=_program(), metrics=Scraper([demo.metrics_url])
    )
    try:
        console = f"Open {stack.enter_context(serving(site, '127.0.0.1', 0))} to see the dead letters."
    except NotInstalledError as error:
        console = f"There is also a web page of dead letters, but {error}"
    return [*screens.commands_beside(demo, site.program, contract), Text(), Text(console, style="bold")]


def _watch(console: Console, demo: Demo, seconds: float, stop: threading.Event, lines_in_sight: int) -> None:
    began, elapsed = time.monotonic(), 0.0
    with ExitStack() as stack:
        live = Live(console=console, auto_refresh=False, transient=True)
        if console.is_interactive:
            stack.enter_context(live)
        else:
            until = f"for {seconds} s" if seconds < math.inf else "until Ctrl-C"
            print(f"The producers write {until}.", file=sys.stderr, flush=True)
        while elapsed < seconds and not stop.wait(_TICK_SECONDS):
            elapsed = min(time.monotonic() - began, seconds)
            demo.advance(elapsed, seconds)
            if live.is_started:
                height = console.height - lines_in_sight
                live.update(screens.live_board(demo, elapsed, seconds, height), refresh=True)
        demo.settle()


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turns the first signal into a request to stop. A second one interrupts, and still cleans up."""
    stop = threading.Event()

    def request(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = {number: signal.signal(number, request) for number in _STOP_SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _show(console: Console, parts: Iterable[RenderableType]) -> None:
    with console.capture() as captured:
        console.print(Group(*parts))
    _write(line.rstrip() for line in captured.get().splitlines())


def _show_unwrapped(console: Console, lines: Iterable[Text]) -> None:
    """Prints lines without wrapping them, since a wrapped command could not be pasted."""
    with console.capture() as captured:
        console.print(*lines, Text(), sep="\n", soft_wrap=True)
    _write(captured.get().splitlines())


def _write(lines: Iterable[str]) -> None:
    text, encoding = "".join(f"{line}\n" for line in lines), sys.stdout.encoding
    if not encoding.lower().startswith("utf"):
        text = text.translate(_IN_ASCII)
    print(text.encode(encoding, "replace").decode(encoding), end="", flush=True)


def _program() -> str:
    """Gives the command by which the user can call this installation from here."""
    script = Path(sys.executable).with_name("gateway")
    if not script.exists():
        return f"{shlex.quote(sys.executable)} -m gateway"
    on_path = shutil.which("gateway")
    if on_path and script.samefile(on_path):
        return "gateway"
    return shlex.quote(str(_shortest(script)) if script.parent != Path.cwd() else "./gateway")


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
