"""Checks what we say of installing: the floors, the commands in messages, and the hosted workflows."""

import os
import re
import shlex
import subprocess
import tomllib
import venv
import zipfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import confluent_kafka
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from gateway.extras import NotInstalledError, needing_extra
from gateway.formats.protobuf.bundled import bundled_file
from gateway.formats.protobuf.confluent_files import CONFLUENT_FILES
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.transactions import SoleWriter
from tests.support.environment import ROOT, tool

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ["audit", "aws", "console"]
PIN = re.compile(r"[A-Za-z0-9][\w.-]*==\d[\w.]*")
METADATA = "Metadata-Version: 2.1\nName: lonely\nVersion: 1.0\n"


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_command_for_a_missing_extra_names_its_libraries_and_runs(extra):
    with pytest.raises(NotInstalledError) as refusal, needing_extra(extra, "this"):
        import_module("a_library_that_is_missing")
    command = shlex.split(str(refusal.value).partition("install it with: ")[2])

    def names(requirements):
        return {re.match(r"[\w.-]+", each)[0] for each in requirements}

    assert names(command[4:]) == names(PROJECT["optional-dependencies"][extra])
    subprocess.run([*command, "--dry-run", "--no-index", "--no-deps", "--quiet"], check=True)


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_the_command_runs_where_the_environment_has_no_pip(installer, tmp_path, monkeypatch):
    venv.create(tmp_path / "bare", symlinks=True)
    (tmp_path / installer).symlink_to(tool(installer))
    site = next(tmp_path.glob("bare/lib/*/site-packages"))
    with zipfile.ZipFile(wheel := tmp_path / "lonely-1.0-py3-none-any.whl", "w") as archive:
        archive.writestr("lonely-1.0.dist-info/METADATA", METADATA)
        archive.writestr("lonely-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("lonely-1.0.dist-info/RECORD", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    code = f"from gateway.extras import install_command; print(install_command({str(wheel)!r}))"
    command = subprocess.check_output([tmp_path / "bare/bin/python", "-c", code], cwd=ROOT, text=True)
    subprocess.run([*shlex.split(command), "--no-index", "--quiet"], check=True)
    assert (site / "lonely-1.0.dist-info").is_dir()


def test_the_constraints_hold_only_names_and_versions():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert lines and [line for line in lines if not PIN.fullmatch(line)] == []


def test_make_constraints_writes_a_version_for_a_package_from_a_path(tmp_path):
    (installed := tmp_path / "lonely-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text(METADATA)
    (installed / "direct_url.json").write_text('{"url": "file:///wheels/lonely.whl", "archive_info": {}}')
    make = [tool("make"), "-f", ROOT / "Makefile", "-o", ".venv/development", "constraints"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([*make, f"BIN={Path(tool('pip')).parent}"], cwd=tmp_path, env=environment, check=True)
    lines = (tmp_path / "constraints.txt").read_text().splitlines()
    assert "lonely==1.0" in lines and all(map(PIN.fullmatch, lines))


def test_nothing_tells_pip_to_fetch_our_unpublished_name():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("gateway/**/*.py")]
    wrong = re.compile(r"install\s+['\"]?kafka-contract-gateway(?!\S* @ )")
    assert [file for file in files if wrong.search(file.read_text())] == []


@pytest.mark.parametrize("library", ["confluent-kafka", "librdkafka"])
def test_what_writes_records_refuses_an_older_client(cli, monkeypatch, library):
    versions = {"confluent-kafka": "2.16.0", "librdkafka": "2.16.0", library: "2.9.0"}
    monkeypatch.setattr(confluent_kafka, "__version__", versions["confluent-kafka"])
    monkeypatch.setattr(confluent_kafka, "libversion", lambda: (versions["librdkafka"], 0))
    for command in (["demo"], ["run", ROOT / "contracts", "-b", "127.0.0.1:1"]):
        finished = cli(*command)
        assert finished.status == 2
        assert f"needs {library} 2.16 or later" in finished.err and "2.9.0 is installed" in finished.err
    with pytest.raises(NotInstalledError, match="a replay needs"):
        SoleWriter(KafkaSettings({"bootstrap.servers": "127.0.0.1:1"}), "replay")


def test_edition_2024_is_read_or_the_message_says_what_to_upgrade(cli, tmp_path):
    for side, kind in (("old", "string"), ("new", "int32")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "m.proto").write_text(f'edition = "2024";\nmessage M {{ {kind} id = 1; }}\n')
    drafted = cli("init", "--from", tmp_path / "old/m.proto")
    compared = cli("breaking", tmp_path / "new", "--against", tmp_path / "old")
    if version("protobuf").startswith("5."):
        assert (drafted.status, compared.status) == (2, 2)
        advice = "install --upgrade protobuf grpcio-tools"
        assert advice in drafted.err and advice in compared.out
    else:
        assert (drafted.status, compared.status) == (0, 100)


@pytest.mark.skipif(version("confluent-kafka").startswith("2.6."), reason="that client has no such files")
@pytest.mark.parametrize("name", CONFLUENT_FILES)
def test_our_descriptors_of_confluents_files_are_those_of_its_client(name):
    module = import_module(f"confluent_kafka.schema_registry.{name[:-6].replace('/', '.')}_pb2")
    theirs = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    theirs.ClearField("options")  # They name a package for Go.
    assert bundled_file(name) == theirs


def test_the_workflows_pass_actionlint():
    workflows = [*ROOT.glob(".github/workflows/*.yml"), ROOT / "docs/examples/github-actions.yml"]
    assert len(workflows) == 3
    subprocess.run([tool("actionlint"), *workflows], check=True)
