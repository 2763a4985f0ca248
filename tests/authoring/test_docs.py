import re

import pytest

from gateway.contract.odcs.streams import STREAM_KEYS
from tests.support.environment import ROOT


@pytest.mark.parametrize("page", ["contracts.md", "authoring.md"])
def test_the_example_on_the_page_has_no_findings(cli, tmp_path, page):
    (tmp_path / "c.yaml").write_text(
        re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / page).read_text())[1]
    )
    assert cli("lint", tmp_path).out == "No findings.\n"


def test_the_reference_has_every_stream_key():
    page = (ROOT / "docs/contracts.md").read_text()
    assert [key for key in STREAM_KEYS if f"`{key}`" not in page] == []
