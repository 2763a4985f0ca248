import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from gateway.cli.app import run

pytest_plugins = [
    "tests.support.services",
    "tests.support.registries",
    "tests.support.aws",
    "tests.support.native",
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `cli("lint", path).status`."""

    def invoke(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return invoke
