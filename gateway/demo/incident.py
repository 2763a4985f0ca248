"""Plays the demo's incident: a new build misspells a value, and some commands lead to no open letters."""

from __future__ import annotations

import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gateway.errors import GatewayError

STORY = "Build 7.1 of the payment service goes out, and is rolled back a moment later."
_RULE = ("--rule", "status.enum")
_FIXES = "fixes.yaml"


class Step(NamedTuple):
    purpose: str
    command: str
    """This is the word after `gateway dlq`."""
    options: tuple[str, ...]

    def arguments(self, contract: Path) -> list[str]:
        return ["dlq", self.command, str(contract), *self.options]

    def line(self, program: str, contract: Path) -> str:
        return f"{program} {shlex.join(self.arguments(contract))}"


STEPS = (
    Step("What broke?", "stats", _RULE),
    Step("Who broke it?", "why", _RULE),
    Step("Is there a plain repair?", "suggest", (*_RULE, "-o", _FIXES)),
    Step("What would it change?", "replay", (*_RULE, "--fixes", _FIXES)),
    Step("Send the repaired records.", "replay", (*_RULE, "--fixes", _FIXES, "--execute")),
    Step("Close the letters of the other mistakes.", "dismiss", ("--reason", "Told checkout", "--execute")),
    Step("Is anything left?", "stats", ("--state", "open")),
)


def follow(contract: Path, environment: Mapping[str, str]) -> Iterator[tuple[Step, str]]:
    """Runs each step as a user would, in a folder of its own, and yields what it printed."""
    with TemporaryDirectory(prefix="gateway-demo-") as folder:
        for step in STEPS:
            command = [sys.executable, "-P", "-m", "gateway", *step.arguments(contract.resolve())]
            done = subprocess.run(
                command,
                cwd=folder,
                env={**environment, "PYTHONUTF8": "1"},
                capture_output=True,
                encoding="utf-8",
            )
            if done.returncode:
                raise GatewayError(f"the demo's `gateway dlq {step.command}` failed:\n{done.stderr.strip()}")
            yield step, done.stdout
