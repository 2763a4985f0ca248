"""One Apache Kafka node on loopback, from the jars on Maven Central.

`python -m tests.support.broker` serves one on 127.0.0.1:19092 until it is interrupted.
"""

import fcntl
import hashlib
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaException, Producer

from tests.support.environment import ROOT, missing
from tests.support.topics import Cluster

_POM = Path(__file__).with_name("kafka-pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_JAVA = ["java", "-Xms128m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dlog4j2.level=WARN"]
_QUICK_START = ["-Xmx512m", "-XX:TieredStopAtLevel=1"]
_HAND_PORT = 19092
_PORTS = iter(random.SystemRandom().sample(range(20_000, 32_000), 12_000))
_CLUSTER = "contract-gateway-tests"

_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 4 * 1024 * 1024,
    "log.index.size.max.bytes": 256 * 1024,
}
# Under the consumer protocol the broker sets these, and the defaults would cost minutes.
QUICK_GROUPS = {
    "group.consumer.session.timeout.ms": 3000,
    "group.consumer.min.session.timeout.ms": 3000,
    "group.consumer.heartbeat.interval.ms": 300,
    "group.consumer.min.heartbeat.interval.ms": 300,
}


def _jar_folder(pom=_POM):
    name = pom.stem.removesuffix("-pom")
    return ROOT / ".tools" / f"{name}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"


def why_unavailable():
    """The reason that no broker can be started here, or None."""
    needed = ["java"] if _jar_folder().is_dir() else ["java", "mvn"]
    absent = [program for program in needed if not shutil.which(program)]
    return f"Apache Kafka needs Java 17 and Maven; not on PATH: {', '.join(absent)}" if absent else None


def require_kafka():
    if reason := why_unavailable():
        missing(reason)


def class_path(pom=_POM):
    """Fetches the jars on first use. Parallel test processes wait for one another."""
    folder = _jar_folder(pom)
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            partial = folder.with_suffix(".partial")
            options = ["-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "-q", "-B", "-f", pom, _COPY_JARS, *options], check=True)
            partial.rename(folder)
    return f"{folder}/*"


def free_port():
    """Not one that the system gives to outgoing connections, which could take it while its server is down."""
    for port in _PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("no port is free")


class Broker(Cluster):
    """`with Broker(folder) as broker:` starts one. `stop` and `start` keep its data and ports.

    `listeners` adds some beside the plaintext one, as {name: protocol}; `ports` tells where they are.
    """

    def __init__(self, folder, settings=None, *, port=None, listeners=None, java_options=_QUICK_START):
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.ports = {name: free_port() for name in protocols} | ({"PLAINTEXT": port} if port else {})
        super().__init__(f"127.0.0.1:{self.ports['PLAINTEXT']}")
        self.folder = Path(folder)
        self.log = self.folder / "broker.log"
        self.process = None
        self._java_options = java_options
        self.settings = {
            **_SETTINGS,
            "log.dirs": self.folder / "data",
            "listeners": ",".join(f"{name}://127.0.0.1:{number}" for name, number in self.ports.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in protocols.items()),
            "controller.quorum.voters": f"1@127.0.0.1:{self.ports['CONTROLLER']}",
            **(settings or {}),
        }

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._admin = None  # One from before a restart may never find a group's coordinator again.
        self.folder.mkdir(parents=True, exist_ok=True)
        properties = self.folder / "server.properties"
        properties.write_text("".join(f"{key}={value}\n" for key, value in self.settings.items()))
        java = [*_JAVA, *self._java_options, "-cp", f"{class_path()}:{self.folder}"]
        with self.log.open("ab") as log:
            if not (self.folder / "data").exists():
                storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={_CLUSTER}", "-c", properties]
                if subprocess.run([*java, *storage], stdout=log, stderr=log).returncode:
                    raise self._failure("could not format its storage")
            self.process = subprocess.Popen([*java, "kafka.Kafka", properties], stdout=log, stderr=log)
        try:
            self._await_transactions()
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _await_transactions(self):
        settings = {"transactional.id": self.address, "reconnect.backoff.max.ms": 200, "log_level": 0}
        producer = Producer({**self.settings_for_clients, **settings})
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return producer.init_transactions(2)
            except KafkaException as error:
                if not error.args[0].retriable():
                    raise
        raise self._failure("did not start")

    def _failure(self, what):
        return RuntimeError(f"Apache Kafka {what}:\n{self.log.read_text()[-3000:]}")


def main():
    if reason := why_unavailable():
        sys.exit(reason)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", _HAND_PORT))
        except OSError:
            sys.exit(f"port {_HAND_PORT} is taken; is another `make kafka` running?")
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder:
        try:
            with Broker(folder, port=_HAND_PORT, java_options=["-Xmx1500m", _QUICK_START[1]]) as broker:
                print(f"Apache Kafka is on {broker.address}. Ctrl-C stops it and drops its data.", flush=True)
                broker.process.wait()
                sys.exit(broker.log.read_text()[-3000:])
        except KeyboardInterrupt:
            pass


if __name__ == "__main__":
    main()
