"""What a test needs from the machine."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CORPORA = Path(os.environ.get("CORPORA", ROOT.parent / "shared/corpora"))


def missing(reason):
    """Skip on a developer's machine. In CI a skip would hide the test, so fail."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def tool(name):
    """The path of a program, from PATH or the folders that .ci/run installs into."""
    folders = [str(ROOT / ".tools/bin"), str(ROOT / ".venv/bin"), os.environ.get("PATH", "")]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(f"{name} is not installed")


def corpus(name):
    """A folder of other people's test data, which is kept beside the checkout and never in it."""
    folder = CORPORA / name
    if not folder.is_dir():
        pytest.skip(f"the {name} corpus is not at {folder}")
    return folder
