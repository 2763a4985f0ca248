import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
def test_a_full_disk_is_named_and_not_called_a_bug():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "gateway", "rules"]
        finished = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert finished.returncode != 0
    assert finished.stderr.startswith("error: cannot write the output: No space left on device")
