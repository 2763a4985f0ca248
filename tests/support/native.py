"""Apicurio's own API behind fault switches, and one fixture for every kind of registry."""

import json
import re
from contextlib import closing

import pytest

from gateway.formats.source import ApicurioId, Format, SchemaSource
from gateway.registry.apicurio import ApicurioRegistry
from gateway.registry.settings import RegistrySettings
from tests.support.proxy import Proxy
from tests.support.topics import unique

_V2 = "/apis/registry/v2"
_V3_NAMES = {"type": "artifactType", "id": "artifactId", "message": "title", "error_code": "status"}


class Apicurio(Proxy):
    """The real registry, whose global ids run ahead of its content ids."""

    framing, api, kind, size = "apicurio", "v2", 0, 8

    def __init__(self, upstream):
        super().__init__(upstream)
        self.direct = re.sub("/apis/.*", _V2, upstream)
        self.url = f"{self.origin}/apis/registry/{self.api}"
        self.settings = RegistrySettings(self.url, timeout=60)

    def version(self, subject, schema, format="avro", references=()):
        """Registers it, and gives its RegisteredSchema."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        with closing(ApicurioRegistry(RegistrySettings(self.direct, timeout=60))) as client:
            client.add(subject, SchemaSource(Format(format), text, subject), list(references))
            return client.latest(subject)

    def register(self, subject, schema, format="avro"):
        return self.version(subject, schema, format).ids[self.kind]

    def subject_of(self, topic):
        return f"{topic}-value"

    def invented(self, number):
        return ApicurioId(("global", "content")[self.kind], 1_900_000_000 + number)

    def prefix(self, schema_id):
        return b"\x00" + schema_id.number.to_bytes(self.size)


class ApicurioV3(Apicurio):
    """Stands in for version 3: the paths and names of its OpenAPI document, on the real version 2."""

    api, kind, size = "v3", 1, 4

    def relay(self, method, path, headers, body):
        if "/apis/registry/v3/" not in path or path.endswith("/") or "RETURN_OR_UPDATE" in path:
            return 404, b'{"title": "Not found", "name": "NotFoundException"}', "application/json"
        path = re.sub(r"(contentIds/\d+)$", r"\1/", path.replace("/apis/registry/v3", _V2))
        if method == "POST":
            asked = json.loads(body)
            content = asked["firstVersion"]["content"]
            assert content.pop("contentType")
            path, body = path.replace("FIND_OR_CREATE_VERSION", "RETURN_OR_UPDATE"), json.dumps(content)
            headers = {
                "Content-Type": "application/create.extended+json",
                "X-Registry-ArtifactId": asked["artifactId"],
                "X-Registry-ArtifactType": asked["artifactType"],
            }
        status, content, kind = super().relay(method, path, headers, body)
        if status != 200 or not path.endswith("/"):
            renamed = json.loads(
                content, object_hook=lambda o: {_V3_NAMES.get(k, k): v for k, v in o.items()}
            )
            content = json.dumps(renamed).encode()
        return status, content, kind


@pytest.fixture(scope="session")
def apicurio_url(apicurio):
    """Under it, a number that is both a global and a content id names two schemas."""
    with Apicurio(apicurio.url) as registry:
        for _ in range(2):
            registry.register(unique("spacer"), {"type": "fixed", "name": "Spacer", "size": 99})
    return apicurio.url


@pytest.fixture
def apicurio_v2(apicurio_url):
    with Apicurio(apicurio_url) as running:
        yield running


@pytest.fixture
def apicurio_v3(apicurio_url):
    with ApicurioV3(apicurio_url) as running:
        yield running


@pytest.fixture(params=["registry", "apicurio_v2", "apicurio_v3", "glue"])
def every_registry(request):
    """Each has `framing`, `url`, `register`, `subject_of`, `invented`, `prefix`, and the fault switches."""
    return request.getfixturevalue(request.param)
