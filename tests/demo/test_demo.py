"""`gateway demo` as a newcomer runs it."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import urllib.request
import venv

import pytest

from tests.support.environment import ROOT, tool
from tests.support.topics import PATIENCE, eventually

PACKAGED = ["pyproject.toml", "README.md", "gateway", "contracts", "avro", "proto"]
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def check_totals(output):
    """The gateway's counts, from /metrics, against what the producers know that they did."""
    totals = re.search(
        r"spoiled (\S+) of (\S+) records.\n.*dead-lettered (\S+) and forwarded (\S+)\.", output
    )
    spoiled, sent, dead, forwarded = (int(number.replace(",", "")) for number in totals.groups())
    assert (dead, forwarded) == (spoiled, sent - spoiled)
    return spoiled


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """What a clone has, away from the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in [*PACKAGED, *(path.name for path in ROOT.glob("LICENSE*"))]:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def wheel_of(source, folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    return next(folder.glob("*.whl"))


def git_url_of(source, _):
    git = [tool("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["-c", "commit.gpgsign=false", "commit", "-m", "Everything"]):
        run(*git, *arguments)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel_of, git_url_of])
def test_installed_demo_tells_the_whole_story(source, tmp_path, package):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    # It borrows our dependencies. A folder named in a .pth file does not bring its own .pth files,
    # so the editable install of the checkout stays out of reach.
    [site] = home.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(home / "bin/python", "-m", "pip", "install", *options, package(source, tmp_path))

    output = run(home / "bin/gateway", "demo", "--seconds", "5", cwd=tmp_path)

    assert check_totals(output) > 20
    assert re.search(r"explain venv/\S+/site-packages/gateway/demo/\S+/orders.odcs.yaml", output)
    assert "at-least-once" in output
    for topic, codes in {
        "orders": ["enum", "expression", "duplicate", "framing"],
        "parcel-scans": ["range", "malformed", "late"],
        "page-views": ["schema"],
    }.items():
        assert sorted(re.findall(rf"(?m)^{topic} +\d+ +(\w+):", output)) == sorted(codes)
    assert re.findall(r'(\S+ \w+) is broken: where channel is "(\w+)"', output) == [
        ("orders: typical_total", "APP")
    ]
    assert output.count("is broken") == 1
    assert '"weight_grams": 48000' in output
    assert "contract_gateway_records_total{" in output
    incident = output[output.index("An incident") :]
    for words in (
        "broke its errorRate",
        'the header build = "7.1", against 0%',
        '"payed" -> "paid"',
        " 0 open",
    ):
        assert words in incident
    assert "\x1b" not in output


def test_endless_demo_serves_until_interrupted_and_leaves_nothing_running(tmp_path):
    printed = tmp_path / "output"
    # A setting that `gateway run` would refuse, if the demo passed it on.
    environment = {**os.environ, "GATEWAY_KAFKA_ACKS": "0"}
    with printed.open("wb") as output:
        command = [sys.executable, "-m", "gateway", "demo", "--seconds", "0"]
        demo = subprocess.Popen(command, stdout=output, stderr=output, env=environment, process_group=0)
    try:
        eventually(lambda: "Open http" in printed.read_text() or demo.poll() is not None, "its commands")
        assert demo.poll() is None, printed.read_text()
        url = re.search(r"curl (\S+)", printed.read_text())[1]
        eventually(
            lambda: re.search(rb'"dead_lettered".*} [1-9]', NO_PROXY.open(url).read()), "a dead letter"
        )
        console = re.search(r"Open (\S+)", printed.read_text())[1]
        eventually(lambda: b"status.enum" in NO_PROXY.open(console).read(), "a reason in the console")
    finally:
        if demo.poll() is None:
            os.killpg(demo.pid, signal.SIGINT)  # As a terminal does.
        status = demo.wait(PATIENCE)

    assert status == 0, printed.read_text()
    assert check_totals(printed.read_text()) > 0
    with pytest.raises(OSError, match="refused"):
        NO_PROXY.open(url)
