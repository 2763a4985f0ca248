import pytest

from tests.support.broker import why_unavailable
from tests.support.environment import missing
from tests.support.secured import SecuredBroker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One for all of this folder, since a JVM is slow to start. Tests may restart it."""
    if reason := why_unavailable():
        missing(reason)
    with SecuredBroker(tmp_path_factory.mktemp("secured")) as running:
        yield running
