"""`gateway dlq dismiss`."""

import pytest

from tests.support.dead_letters import ID, Sales, amount, sale


def states(cli, sales):
    return [each["state"] for each in sales.json(cli, "list")]


def test_dismissed_letters_are_closed_listed_and_replayed_only_on_request(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.reject(map(sale, range(4)))
    sales.agree(ID, amount(1000))
    sales.replay(cli, "--key", "s0", "--execute")
    assert "Would dismiss 3 open letters" in sales.dlq_command(cli, "dismiss", "--reason", "x").out
    assert states(cli, sales) == ["replayed", "open", "open", "open"]

    for reason, more, count in (
        ("A test order", ["--key", "s2"], 1),
        ("Sent again\x1b", [], 2),
        ("None left", [], 0),
    ):
        done = sales.json(cli, "dismiss", "--reason", reason, *more, "--execute")
        assert done[-1]["summary"]["dismissed"] == count
    listed = sales.json(cli, "list", "--state", "dismissed")
    assert [each["dismissed"]["reason"] for each in listed] == [
        "Sent again\x1b",
        "A test order",
        "Sent again\x1b",
    ]
    assert "4 dead letters, 0 open, 1 replayed, 3 dismissed" in sales.dlq_command(cli, "stats").out
    assert ": Sent again\\x1b\n" in sales.dlq_command(cli, "show", "0:1").out

    export = tmp_path / "letters.jsonl"
    sales.dlq_command(cli, "export", "-o", export)
    for source in ([], ["--from", export]):
        assert sales.replay(cli, *source, "--execute") == {"already_replayed": 1, "dismissed": 3}
    assert sales.replay(cli, "--state", "dismissed", "--key", "s2", "--execute")["sent"] == 1
    assert states(cli, sales) == ["replayed", "dismissed", "replayed", "dismissed"]
    assert [record.key for record in kafka.read(sales.raw)] == [b"s0", b"s2"]


def test_no_two_entries_share_a_key_so_compaction_loses_no_dismissal(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.reject(map(sale, range(4500)))
    sales.json(cli, "dismiss", "--reason", "Load test", "--execute")
    keys = [entry.key for entry in kafka.read(f"{sales.dlq}.ledger")]
    assert len(set(keys)) == len(keys) > 2
    assert sales.json(cli, "stats")[-1]["summary"]["dismissed"] == 4500


@pytest.mark.parametrize(
    "more", [["--reason", " "], ["--reason", "x" * 501], ["--reason", "x", "--state", "replayed"]]
)
def test_it_needs_a_reason_and_open_letters(cli, kafka, tmp_path, more):
    assert Sales(kafka, tmp_path).dlq_command(cli, "dismiss", *more, "--execute").status == 2
