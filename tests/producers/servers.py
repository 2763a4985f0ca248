"""PostgreSQL, and Kafka Connect with Debezium, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.broker import class_path, free_port
from tests.support.environment import missing, tool
from tests.support.topics import PATIENCE, eventually

JAVA = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1"]
_JSON = "org.apache.kafka.connect.json.JsonConverter"


class Database:
    def __init__(self, programs, port):
        self.port = port
        self._psql = [programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", str(port)]

    def run(self, sql, check=True):
        """Each statement is a transaction. Gives the rows as lists of text."""
        done = subprocess.run([*self._psql, "-U", "postgres"], input=sql, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return [line.split("|") for line in done.stdout.splitlines()]


@contextmanager
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or missing(
        "PostgreSQL is not installed"
    )
    # It refuses to run as root, and its own user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        options = ["-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run([programs / "initdb", *options, "data"], check=True, **quietly)
        database = Database(programs, free_port())
        settings = {
            "wal_level": "logical",
            "listen_addresses": "127.0.0.1",
            "port": database.port,
            "fsync": "off",
        }
        settings |= {"unix_socket_directories": "", "max_replication_slots": 20, "max_wal_senders": 20}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with subprocess.Popen([programs / "postgres", "-D", "data", *flags], **quietly) as server:
            try:
                eventually(lambda: database.run("SELECT 1", check=False), "PostgreSQL")
                yield database
            finally:
                server.send_signal(signal.SIGQUIT)


@contextmanager
def debezium(folder, kafka, database, connectors):
    """`connectors` has each one's settings, beyond what it needs to connect, by its topics' prefix."""
    worker = {"bootstrap.servers": kafka.address, "listeners": f"http://127.0.0.1:{free_port()}"}
    worker |= {"key.converter": _JSON, "value.converter": _JSON, "plugin.discovery": "service_load"}
    files = [_properties(folder / "worker", worker | {"offset.storage.file.filename": folder / "offsets"})]
    for number, (prefix, settings) in enumerate(connectors.items()):
        needed = {
            "name": prefix,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "topic.prefix": prefix,
            "database.hostname": "127.0.0.1",
            "database.port": database.port,
            "database.user": "postgres",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "slot.name": f"slot{number}",
        }
        files.append(_properties(folder / prefix, needed | settings))
    jars, log = class_path(Path(__file__).with_name("connect-pom.xml")), folder / "connect.log"
    command = [
        tool("java"),
        *JAVA,
        "-Dlog4j2.level=WARN",
        "-cp",
        jars,
        "org.apache.kafka.connect.cli.ConnectStandalone",
    ]
    with (
        log.open("wb") as output,
        subprocess.Popen([*command, *files], stdout=output, stderr=output) as worker,
    ):

        def streaming():
            assert worker.poll() is None, log.read_text()
            return database.run("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'") == [
                [str(len(connectors))]
            ]

        try:
            eventually(streaming, "each connector's snapshot", 2 * PATIENCE)
            yield
        except BaseException:
            print(log.read_text()[-5000:])
            raise
        finally:
            worker.kill()


def _properties(path, settings):
    path = path.with_name(f"{path.name}.properties")
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path
