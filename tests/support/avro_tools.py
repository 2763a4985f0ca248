"""Apache Avro's own command-line tool, from Maven Central."""

import fcntl
import subprocess

from tests.support.environment import ROOT, tool

_VERSION = "1.12.1"
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"


def avro_tools(*arguments):
    """Runs it. The jar is fetched on first use, while parallel test processes wait."""
    jar = ROOT / ".tools" / f"avro-tools-{_VERSION}.jar"
    jar.parent.mkdir(exist_ok=True)
    with jar.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jar.is_file():
            options = [f"-Dartifact=org.apache.avro:avro-tools:{_VERSION}", f"-DoutputDirectory={jar.parent}"]
            subprocess.run([tool("mvn"), "-q", "-B", _COPY, *options], cwd=jar.parent, check=True)
    java = [tool("java"), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]
    return subprocess.run([*java, "-jar", jar, *arguments], capture_output=True, encoding="utf-8")
