"""Runs the real `gateway run` in a process of its own, and watches its log and metrics."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import httpx2

from gateway.errors import GatewayError

_LOG_LINES_SHOWN = 5


class Sidecar:
    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="gateway-demo-")
        self._log = Path(self._folder.name) / "run.log"
        self._http = httpx2.Client(trust_env=False, timeout=30)
        self.url = ""
        watched = ["--listen", "127.0.0.1:0", "--log-format", "json"]
        with self._log.open("wb") as log:
            # Its own session keeps Ctrl-C from it, so that it can finish the last records.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gateway", "run", *arguments, *watched],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._http.close()
        self._folder.cleanup()

    def is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise self.failure("stopped")
        for line in self._log_lines() if not self.url else ():
            if line.startswith("{") and (entry := json.loads(line)).get("event") == "listening":
                self.url = f"http://{entry['address']}"
        return bool(self.url) and self._get("/readyz").is_success

    def metrics(self) -> str:
        return self._get("/metrics").text

    def failure(self, what: str) -> GatewayError:
        last = self._log_lines()[-_LOG_LINES_SHOWN:]
        return GatewayError("\n".join([f"the demo's `gateway run` {what}; its log ends with:", *last]))

    def _get(self, path: str) -> httpx2.Response:
        try:
            return self._http.get(self.url + path)
        except httpx2.HTTPError:
            raise self.failure("does not answer") from None

    def _log_lines(self) -> list[str]:
        """Gives the log's whole lines, since the last may be half written."""
        return self._log.read_text(errors="replace").split("\n")[:-1]
