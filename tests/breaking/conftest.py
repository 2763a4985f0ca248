import json
import os
import subprocess
from dataclasses import dataclass

import pytest


def write(folder, files):
    """Text as it is, other values as JSON, and None deletes."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), "utf-8")
    return folder


@dataclass
class Checked:
    status: int
    findings: list
    summary: dict
    err: str
    counts: dict

    def rules(self, severity=None):
        return {each["type"] for each in self.findings if severity in (None, each["severity"])}

    def only(self, rule):
        [finding] = [each for each in self.findings if each["type"] == rule]
        return finding


@pytest.fixture
def breaking(cli):
    def run(path, against, *flags):
        done = cli("breaking", path, "--against", against, "--format", "json", *flags)
        *findings, last = done.json_lines or [{"summary": None}]
        summary = last["summary"]
        counts = {key: summary.pop(key) for key in ("checked", "skipped", "inherited", "waived") if summary}
        return Checked(done.status, findings, summary, done.err, counts)

    return run


@pytest.fixture
def compare(breaking, tmp_path_factory):
    """Check one folder of files against another."""

    def run(old, new, *flags):
        folder = tmp_path_factory.mktemp("pair")
        return breaking(write(folder / "new", new), write(folder / "old", old), *flags)

    return run


class Project:
    def __init__(self, folder):
        self.folder = write(folder, {})
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        identity = ["-c", "user.name=Orders", "-c", "user.email=orders@example.com"]
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True).strip()

    def write(self, files):
        write(self.folder, files)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "--short=7", "HEAD")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A git repository, which is also the working folder."""
    made = Project(tmp_path / "project")
    monkeypatch.chdir(made.folder)
    return made
