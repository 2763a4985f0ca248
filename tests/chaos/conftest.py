import pytest

from tests.support.broker import require_kafka
from tests.support.secured import SecuredBroker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One for all of this folder, since a JVM is slow to start. Tests may restart it."""
    require_kafka()
    with SecuredBroker(tmp_path_factory.mktemp("secured")) as running:
        yield running
