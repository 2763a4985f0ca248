"""AWS on loopback: dummy credentials for every test, and moto as Glue."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from uuid import UUID, uuid4

import pytest

from gateway.registry.settings import RegistrySettings
from tests.support.broker import free_port
from tests.support.proxy import Proxy
from tests.support.topics import eventually

REGION = "eu-west-1"
SECRET_KEY = "dummy-secret-key"
_JSON = "application/x-amz-json-1.1"


@pytest.fixture(scope="session", autouse=True)
def _nothing_but_loopback():
    """Whatever this machine's own AWS settings are, no test finds them or a metadata service."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        settings = {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setenv("no_proxy", ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])))
        yield


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    """The address of moto's server."""
    port = free_port()
    with (tmp_path_factory.mktemp("moto") / "moto.log").open("wb") as log:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        process = subprocess.Popen(command, stdout=log, stderr=log)

    def listens():
        assert process.poll() is None, "moto ended"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        eventually(listens, "moto to listen")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def refusal(code, message=""):
    return 400, json.dumps({"__type": code, "message": message}).encode(), _JSON


class Glue(Proxy):
    """moto behind fault switches. `rights` says how much a role may do, beyond look-ups by id.

    With "list", versions come two a page, which is not moto's doing: it cannot list, as "moto" shows.
    """

    framing = "glue"

    def __init__(self, moto, rights="moto"):
        import boto3

        super().__init__(moto)
        self.rights, self.refused = rights, None
        self.failed = set()
        """Ids that are served with the status FAILURE."""
        self.url = f"glue://{REGION}/default-registry"
        self.settings = RegistrySettings(self.url, timeout=60)
        self.sdk = boto3.Session().client("glue", REGION, endpoint_url=moto)

    def register(self, subject, schema, format="avro", registry="default-registry"):
        text = schema if isinstance(schema, str) else json.dumps(schema)
        try:
            added = self.sdk.register_schema_version(
                SchemaId={"RegistryName": registry, "SchemaName": subject}, SchemaDefinition=text
            )
        except self.sdk.exceptions.EntityNotFoundException:
            added = self.sdk.create_schema(
                RegistryId={"RegistryName": registry},
                SchemaName=subject,
                DataFormat=format.upper(),
                Compatibility="NONE",
                SchemaDefinition=text,
            )
        return UUID(added["SchemaVersionId"])

    def subject_of(self, topic):
        return topic

    def invented(self, number):
        return uuid4()

    def prefix(self, schema_id):
        return b"\x03\x00" + schema_id.bytes

    def relay(self, method, path, headers, body):
        action, asked = headers["X-Amz-Target"].partition(".")[2], json.loads(body)
        if self.refused:
            return refusal(self.refused)
        if "SchemaId" in asked and self.rights == "ids":
            return refusal("AccessDeniedException", "User is not authorized")
        if action == "ListSchemaVersions" and self.rights != "moto":
            return self._page(asked) if self.rights == "list" else refusal("AccessDeniedException")
        status, content, kind = super().relay(method, path, headers, body)
        if status == 200 and any(str(each).encode() in content for each in self.failed):
            content = content.replace(b"AVAILABLE", b"FAILURE")
        return status, content, kind

    def _page(self, asked):
        def version(**number):
            return self.sdk.get_schema_version(SchemaId=asked["SchemaId"], SchemaVersionNumber=number)

        try:
            last = int(asked.get("NextToken") or version(LatestVersion=True)["VersionNumber"])
        except self.sdk.exceptions.EntityNotFoundException:
            return refusal("EntityNotFoundException")
        versions = [version(VersionNumber=number) for number in range(last, max(last - 2, 0), -1)]
        for each in versions:
            each["Status"] = "FAILURE" if UUID(each["SchemaVersionId"]) in self.failed else each["Status"]
        listed = [
            {key: each[key] for key in ("SchemaVersionId", "VersionNumber", "Status")} for each in versions
        ]
        return (
            200,
            json.dumps({"Schemas": listed, "NextToken": str(last - 2) if last > 2 else None}).encode(),
            _JSON,
        )


@pytest.fixture
def glue(moto, monkeypatch):
    with Glue(moto) as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL", running.origin)
        yield running
