import pytest

from tests.helm.charts import Helm


@pytest.fixture
def helm(tmp_path):
    return Helm(tmp_path)
