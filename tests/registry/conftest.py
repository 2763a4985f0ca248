import pytest

from gateway.registry.confluent import ConfluentRegistry
from tests.support.topics import unique


@pytest.fixture(params=["registry", "apicurio"])
def any_registry(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def any_client(any_registry):
    with ConfluentRegistry(any_registry.settings) as client:
        yield client


@pytest.fixture
def client(registry):
    with ConfluentRegistry(registry.settings) as client:
        yield client


@pytest.fixture
def subject():
    return unique("orders") + "-value"


@pytest.fixture
def record():
    """Makes an Avro schema that no other test has registered."""

    def make(*fields, name="Order"):
        listed = [{"name": f"f{index}", "type": kind} for index, kind in enumerate(fields)]
        return {"type": "record", "name": name, "doc": unique("doc"), "fields": listed}

    return make
