import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.cli.options import pick_stream, read_limits
from gateway.contract.loading import load_contract, load_contracts, read_tree
from gateway.contract.model import Mode
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import ContractError, UsageError
from gateway.limits import DEFAULT_LIMITS
from tests.contract.writing import STORED, odcs, parse
from tests.support.environment import corpus

DIALECTS = sorted(STORED.glob("*.yaml"))


def test_a_folder_gives_its_contracts_and_skips_other_yaml_and_dot_folders(tmp_path):
    (tmp_path / "..data").mkdir()
    (tmp_path / "..data/a.yaml").write_text(odcs(name="a"))
    (tmp_path / "a.yaml").symlink_to("..data/a.yaml")
    (tmp_path / "b.yml").write_text("dataset: b", encoding="utf-16")
    (tmp_path / "c.yaml").write_text('{"dataContractSpecification": "1.1.0", "id": "c"}')
    (tmp_path / "map.yaml").write_text("kind: ConfigMap\ndata:\n  a: |\n    kind: DataContract\n")
    assert [contract.id for contract in load_contracts([tmp_path, tmp_path / "a.yaml"])] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "content", [b"kind: DataContract\nid: [", b"id: a\nkind: datacontract", b"dataset: a\ngrain: caf\xe9"]
)
def test_a_broken_contract_in_a_folder_is_reported_and_not_skipped(tmp_path, content):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(ContractError, match=r"a\.yaml:2"):
        load_contracts([tmp_path])


def test_a_folder_without_contracts_is_an_error(tmp_path):
    with pytest.raises(ContractError, match="holds no contract"):
        load_contracts([tmp_path])


@pytest.mark.parametrize(
    "block", ["{topic: a}", "{rawTopic: a.raw}", "{rawTopic: a}", "{deadLetterTopic: a.dlq}", "{rawTopic: b}"]
)
def test_a_topic_with_two_uses_is_refused(tmp_path, block):
    (tmp_path / "a.yaml").write_text(odcs(name="a"))
    (tmp_path / "b.yaml").write_text(odcs(name="b", stream=block))
    with pytest.raises(ContractError, match=r"b\.yaml:9: .* is already the"):
        load_contracts([tmp_path])


def test_an_observer_may_share_a_topic_until_the_mode_is_overridden(tmp_path):
    (tmp_path / "a.yaml").write_text(odcs())
    (tmp_path / "b.yaml").write_text(odcs(stream="{mode: observe}"))
    assert len(load_contracts([tmp_path])) == 2
    with pytest.raises(ContractError, match="is already the"):
        load_contracts([tmp_path], mode=Mode.ENFORCE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_contract_saved_on_windows_reads_the_same(tmp_path, encoding):
    path, text = tmp_path / "a.yaml", (STORED / "docks.list.yaml").read_text()
    path.write_text(text)
    clean = load_contract(path)
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert load_contract(path) == clean


def test_a_file_over_the_size_limit_is_refused():
    with pytest.raises(ContractError, match="limit of 100 bytes"):
        load_contract(DIALECTS[0], read_limits(["contract_bytes=100"]))


def test_a_flag_beats_a_variable_and_a_bad_limit_is_explained(monkeypatch):
    monkeypatch.setenv("GATEWAY_MAX_NESTING", "7")
    monkeypatch.setenv("GATEWAY_MAX_ITEMS", "8")
    limits = read_limits(["items=9"])
    assert (limits.nesting, limits.items) == (7, 9)
    with pytest.raises(UsageError, match='did you mean "nesting"'):
        read_limits(["nest=1"])
    with pytest.raises(UsageError, match="whole number above 0"):
        read_limits(["items=0"])


def test_one_of_several_streams_must_be_chosen():
    contracts = [parse(odcs(name="a")), parse(odcs(name="b", stream="{topic: b.v2}"))]
    assert (
        pick_stream(contracts, "b")
        == pick_stream(contracts, "b.v2")
        == (contracts[1], contracts[1].streams[0])
    )
    with pytest.raises(UsageError, match=r"--stream: a, b\.v2"):
        pick_stream(contracts, None)


def every_node(node):
    children = node.value.items() if node.is_mapping else enumerate(node.value) if node.is_list else ()
    for key, child in children:
        yield node, key
        yield from every_node(child)


@settings(max_examples=250)
@given(
    st.sampled_from(DIALECTS),
    st.integers(0, 1000),
    st.sampled_from([None, True, -1, "", "x", "5%", [], [[]], ["x"], {}, {"x": 1}]),
)
def test_a_value_of_the_wrong_kind_anywhere_gives_findings_and_never_a_crash(path, index, wrong):
    root = parse_yaml(path.read_text(), path, DEFAULT_LIMITS)
    places = list(every_node(root))
    parent, key = places[index % len(places)]
    parent.value[key] = parent.value[key].holding(wrong)
    with suppress(ContractError):
        read_tree(root, DEFAULT_LIMITS)
    assert all(refusal.place.path == path and refusal.message for refusal in root.problems.refusals)


def test_each_valid_contract_of_the_corpus_loads_and_each_other_loads_or_names_its_line():
    folder = corpus("odcs")
    entries = json.loads((folder / "index.json").read_text())
    for entry in entries:
        try:
            assert load_contracts([folder / entry["file"]])[0].id
        except ContractError as error:
            assert not entry["valid"], error
            assert error.place.line > 1
    assert len(entries) > 40


def test_a_linked_subfolder_is_searched_once(tmp_path):
    (tmp_path / "..data/shop").mkdir(parents=True)
    (tmp_path / "..data/shop/a.yaml").write_text(odcs(name="a"))
    (tmp_path / "..data/shop/back").symlink_to(tmp_path)
    for name in ("shop", "again"):
        (tmp_path / name).symlink_to("..data/shop")
    assert [contract.id for contract in load_contracts([tmp_path])] == ["a"]


def test_decimal_digits_cannot_be_raised_past_what_python_prints():
    assert read_limits(["decimal_digits=2000"]).decimal_digits == 2000
    with pytest.raises(UsageError, match="at most 2000"):
        read_limits(["decimal_digits=2001"])
