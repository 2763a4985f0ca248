"""The manual's links lead somewhere, the README leads to every page, and the opening examples work."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.environment import ROOT
from tests.support.manual import blocks, lacking, steps

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link.partition("#")[::2] for link in found if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {ROOT / path for path, _ in links(PAGES[0])}


@pytest.mark.parametrize(
    "name", ["audit", "authoring", "expressions", "formats", "python-api", "stream-rules", "validate"]
)
def test_the_opening_example_works_in_a_clone(name, tmp_path):
    for folder in ("avro", "contracts", "proto"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True, "capture_output": True}
    ran = 0
    for kind, block in blocks((ROOT / f"docs/{name}.md").read_text().partition("\n## ")[0]):
        if kind == "yaml":
            (tmp_path / re.match(r"# (\S+)", block)[1]).write_text(block)
        elif kind == "python":
            done = subprocess.run([sys.executable, "-c", block], **options)
            assert done.returncode == 0, done.stderr
            ran += 1
        elif kind == "console":
            for command, expected in steps(block):
                done = subprocess.run(["sh", "-c", command], **options)
                assert done.returncode == (100 if "error: " in "".join(expected) else 0), done.stderr
                assert not lacking(done.stdout, expected), done.stdout
                ran += 1
    assert ran
