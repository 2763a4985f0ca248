"""What can be checked of the Dockerfile and compose.yaml without a container engine."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from ruamel.yaml import YAML

from tests.helm.charts import CHART
from tests.support.environment import ROOT, tool
from tests.support.prometheus import promtool

DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_the_files_that_the_dockerfile_copies_build_a_whole_wheel(tmp_path):
    lines = re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.MULTILINE)
    copied = {name for line in lines for name in line.split()}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    for name in copied:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target=wheel"], cwd=tmp_path, check=True)
    [wheel] = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as opened:
        assert {"gateway/cli/run.py", "gateway/demo/bundled/avro/orders.avsc"} <= set(opened.namelist())


def test_the_image_holds_each_extra_that_a_command_needs():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search(r"ARG EXTRAS=(.*)", DOCKERFILE)[1].split(",")) == set(extras) - {"bench", "dev"}


def test_the_image_and_the_chart_run_as_one_user():
    context = YAML(typ="safe").load(CHART / "values.yaml")["securityContext"]
    assert f"\nUSER {context['runAsUser']}:{context['runAsGroup']}\n" in DOCKERFILE


@pytest.fixture(scope="module")
def compose():
    command = [tool("docker-compose"), "--file", ROOT / "compose.yaml", "config", "--format", "json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def test_compose_publishes_ports_only_on_loopback(compose):
    ports = [port for service in compose["services"].values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_compose_mounts_all_that_the_contracts_name(compose, cli, tmp_path):
    gateway = compose["services"]["gateway"]
    for volume in gateway["volumes"]:
        shutil.copytree(volume["source"], f"{tmp_path}{volume['target']}")
    assert cli("lint", f"{tmp_path}{gateway['command'][1]}").status == 0


def test_prometheus_accepts_the_compose_configuration(compose, tmp_path):
    (tmp_path / "prometheus.yml").write_text(compose["configs"]["prometheus"]["content"])
    promtool(tmp_path, "check", "config", "--syntax-only", "prometheus.yml")
