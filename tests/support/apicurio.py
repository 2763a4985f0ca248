"""Apicurio Registry on loopback, in memory, from Maven Central."""

import fcntl
import shutil
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from gateway.errors import OutageError
from gateway.registry.confluent import ConfluentRegistry
from gateway.registry.settings import RegistrySettings
from tests.support.broker import free_port
from tests.support.environment import ROOT

VERSION = "2.3.1.Final"
_FOLDER = ROOT / ".tools" / f"apicurio-{VERSION}"
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
_JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1"]


def why_unavailable():
    needed = ["java"] if _FOLDER.is_dir() else ["java", "mvn"]
    absent = [program for program in needed if not shutil.which(program)]
    return f"Apicurio needs Java 17 and Maven; not on PATH: {', '.join(absent)}" if absent else None


def _runner_jar():
    """Fetches it on first use. Parallel test processes wait for one another."""
    _FOLDER.parent.mkdir(exist_ok=True)
    with (_FOLDER.parent / "apicurio.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _FOLDER.is_dir():
            with tempfile.TemporaryDirectory(dir=_FOLDER.parent) as scratch:
                _download(Path(scratch)).rename(_FOLDER)
    return next(_FOLDER.glob("*-runner.jar"))


def _download(scratch):
    artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
    subprocess.run(
        ["mvn", "-q", "-B", _COPY, artifact, f"-DoutputDirectory={scratch}"], check=True, cwd=scratch
    )
    with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(scratch / "unpacked")
    return scratch / "unpacked"


class ApicurioServer:
    """Serves Confluent's API at `url` inside a `with` block."""

    def __init__(self, folder):
        self._port = free_port()
        self._log = folder / "apicurio.log"
        self.url = f"http://127.0.0.1:{self._port}/apis/ccompat/v6"

    def __enter__(self):
        options = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self._port}"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*_JAVA, *options, "-jar", _runner_jar()], stdout=log, stderr=log, cwd=self._log.parent
            )
        try:
            self._await_answers()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _await_answers(self):
        deadline = time.monotonic() + 240
        with ConfluentRegistry(RegistrySettings(self.url)) as client:
            while self._process.poll() is None and time.monotonic() < deadline:
                try:
                    return client.version_numbers("ready")
                except OutageError:
                    time.sleep(0.2)
        raise RuntimeError(f"Apicurio did not start:\n{self._log.read_text()[-3000:]}")
