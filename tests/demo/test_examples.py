import pytest

from gateway.demo.examples import contracts_folder

CONTRACTS = sorted(contracts_folder().glob("*.odcs.yaml"))


def sample_of(contract):
    return contract.with_name(contract.name.replace("odcs.yaml", "sample.jsonl"))


def test_examples_have_no_findings(cli):
    result = cli("lint", contracts_folder(), "--format", "json")
    assert (len(CONTRACTS), result.status, result.json_lines) == (3, 0, [])


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda path: path.name)
def test_sample_passes_its_contract(cli, contract):
    result = cli("validate", contract, sample_of(contract), "--format", "json")
    summary = result.json_lines[-1]["summary"]
    lines = len(sample_of(contract).read_text().splitlines())
    assert (result.status, summary["records"], summary["rejected"], summary["warned"]) == (0, lines, 0, 0)


def test_orders_sample_matches_the_golden_file(cli):
    contract = contracts_folder() / "orders.odcs.yaml"
    assert cli("validate", contract, sample_of(contract), "--golden").status == 0
