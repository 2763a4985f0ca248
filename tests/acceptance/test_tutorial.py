"""Follows docs/tutorial.md on Apache Kafka and Prometheus, with its own files, commands and outputs."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.broker import class_path, free_port
from tests.support.environment import ROOT, tool
from tests.support.manual import blocks, lacking, steps
from tests.support.topics import PATIENCE, eventually, unique

CONSUMER_GROUPS = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
REPEATED = ("curl", "promtool", "grep")
"""The page tells its reader to repeat these until they show the expected lines."""


class Terminal:
    """Runs the page's commands in one folder, and keeps those that end with `&` running."""

    def __init__(self, folder, variables, stack):
        self.options = {"cwd": folder, "env": os.environ | variables, "text": True}
        self.stack, self.jobs = stack, []

    def enter(self, command, expected):
        if command.endswith("&"):
            self.jobs.append(subprocess.Popen(["sh", "-c", f"exec {command[:-1]}"], **self.options))
            self.stack.enter_context(self.jobs[-1])
            self.stack.callback(self.jobs[-1].kill)
        elif command == "kill $(jobs -p)":
            for job in self.jobs:
                job.terminate()
                assert job.wait(PATIENCE) == 0
        elif command.startswith(REPEATED):
            eventually(lambda: not lacking(self.run(command).stdout, expected), f"{expected} from {command}")
        else:
            done = self.run(command)
            assert done.returncode == (100 if command.startswith("gateway validate") else 0), done.stderr
            assert not lacking(done.stdout, expected), done.stdout

    def run(self, command):
        return subprocess.run(["sh", "-c", command], capture_output=True, timeout=PATIENCE, **self.options)


def test_the_tutorial_works_as_written(kafka, tmp_path):
    topic, metrics = unique("shop"), f"127.0.0.1:{free_port()}"
    own = {"billing": unique("invoices"), "127.0.0.1:9464": metrics, ":9090": f":{free_port()}"}

    def with_own_names(name):
        text = (ROOT / "docs" / name).read_text().replace("orders", topic)
        return re.sub("|".join(map(re.escape, own)), lambda found: own[found[0]], text)

    (tmp_path / "shop.py").write_text(with_own_names("examples/shop.py"))
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path(), CONSUMER_GROUPS]
    (tmp_path / "kafka-consumer-groups.sh").write_text(f'#!/bin/sh\nexec {shlex.join(java)} "$@"\n')
    (tmp_path / "kafka-consumer-groups.sh").chmod(0o755)
    programs = [Path(each).parent for each in (sys.executable, tool("prometheus"), tool("curl"))]
    path = os.pathsep.join(map(str, [tmp_path, *programs, os.environ["PATH"]]))
    variables = {"PATH": path, "GATEWAY_BOOTSTRAP_SERVERS": kafka.address, "GATEWAY_LISTEN": metrics}

    files = iter(["contract.yaml", "prometheus.yml"])
    with ExitStack() as stack:
        terminal = Terminal(tmp_path, variables, stack)
        for kind, block in blocks(with_own_names("tutorial.md")):
            if kind == "yaml":
                (tmp_path / next(files)).write_text(block)
            elif kind == "console":
                for command, expected in steps(block):
                    terminal.enter(command, expected)

    def ids(name):
        return sorted(json.loads(value)["id"] for value in kafka.values(name))

    assert ids(f"{topic}.clean") == [number for number in range(201, 601) if number % 100]
    assert ids(f"{topic}.clean.dlq") == [300, 400, *range(401, 601)]
