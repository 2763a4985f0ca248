import itertools

import pytest

from gateway.contract.loading import load_contract


@pytest.fixture
def init(cli, tmp_path):
    """Run `gateway init` into a new file, which must lint without errors, and load it."""
    numbers = itertools.count()

    def run(source, *options):
        path = tmp_path / f"written/{next(numbers)}.odcs.yaml"
        result = cli("init", "--from", source, "-o", path, *options)
        assert result.status == 0, result.err
        lint = cli("lint", path)
        assert lint.status == 0, lint.out
        return load_contract(path)

    return run
