"""`gateway run` as users run it: a process, watched through its log and its HTTP endpoints."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.topics import PATIENCE, eventually, unique


class Gateway:
    """`with Gateway(folder, contract, "-b", kafka.address) as gateway:` starts one on a free port.

    Further keywords are `subprocess.Popen`'s.
    """

    def __init__(self, folder, *arguments, env=None, **process):
        self._log = Path(folder) / f"{unique('gateway')}.log"
        options = ["--listen", "127.0.0.1:0", "--log-format", "json"]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "gateway", "run", *options, *map(str, arguments)],
                env={**os.environ, **(env or {})},
                **{"stderr": log, **process},
            )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    def events(self, name):
        """The log lines whose `event` is `name`."""
        lines = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def until(self, condition, what="the condition"):
        """Like `eventually`, but fails at once if the process ends first."""

        def met():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, f"the gateway ended before {what}:\n{self.log}"
            return result

        return eventually(met, what)

    def await_event(self, name, count=1):
        self.until(lambda: len(self.events(name)) >= count, f"the event {name}")
        return self.events(name)[count - 1]

    def get(self, path):
        """The status and body of an endpoint."""
        url = f"http://{self.await_event('listening')['address']}{path}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(url, timeout=PATIENCE) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def ready(self):
        self.until(lambda: self.get("/readyz")[0] == 200, "readiness")
        return self

    def metrics(self):
        """Every sample, each with `.name`, `.labels` and `.value`."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the series `contract_gateway_<name>` that have these labels; None if there are none."""
        values = [
            sample.value
            for sample in self.metrics()
            if sample.name == f"contract_gateway_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def await_metric(self, name, value, **labels):
        self.until(lambda: self.metric(name, **labels) == value, f"{name} {labels} to be {value}")

    def wait(self):
        """Its exit status."""
        return self.process.wait(PATIENCE)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()
