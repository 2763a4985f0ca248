"""The samples are frozen: files and ledgers that were written once must stay readable."""

import json
from dataclasses import replace
from decimal import Decimal

from gateway.errors import Place
from gateway.kafka.reading import Record
from gateway.triage.exports import parse_line
from gateway.triage.ledger import Ledger, entries_dismissing
from gateway.triage.letters import Dismissal
from tests.support.dead_letters import ID, amount
from tests.support.environment import ROOT
from tests.support.streams import HOUR, NOON, contract_text, stream_of

EXPORT, LEDGER = (ROOT / "tests/stored" / name for name in ("export-1.jsonl", "ledger-1.jsonl"))


def exported():
    return [parse_line(line, Place(EXPORT)) for line in EXPORT.read_bytes().splitlines()]


def test_export_format_1_gives_back_its_records():
    whole, cut, again = exported()
    assert whole.letter.record[3:6] == (
        b"s1",
        b'{"id":"s1","amount":500,"rate":1.10}',
        [("trace", b"\xff"), ("to", b"eu"), ("none", None)],
    )
    assert (whole.value["rate"], whole.bytes_edited) == (Decimal("1.10"), False)
    assert (cut.value, cut.letter.record.key, cut.letter.record.value) == (None, b"\xff\x00", b'{"id":')
    about = again.letter.about
    assert (about.partition, about.offset, about.timestamp, about.attempt) == (2, 9, NOON + 2, 1)


def test_validate_reads_export_format_1(cli, tmp_path):
    contract = tmp_path / "sales.odcs.yaml"
    contract.write_text(contract_text(ID, amount(200)))
    *records, last = cli("validate", contract, EXPORT, "--format", "json").json_lines
    assert [(each["record"], each["violations"][0]["code"]) for each in records] == [
        (1, "range"),
        (2, "malformed"),
    ]
    assert last["summary"]["records"] == 3


def test_a_remark_above_an_export_is_named_and_not_judged(cli, tmp_path):
    contract, path = tmp_path / "sales.odcs.yaml", tmp_path / "letters.jsonl"
    contract.write_text(contract_text(ID))
    path.write_text("# mended\n" + EXPORT.read_text())
    finished = cli("validate", contract, path)
    assert (finished.status, f"{path}:1: not valid JSON" in finished.err) == (2, True)


def test_ledger_format_1_is_read_and_written_as_it_was():
    stream, letters = stream_of(ID), [line.letter.about for line in exported()]
    lines = map(json.loads, LEDGER.read_text().splitlines())
    stored = [(line["key"].encode(), line["value"].encode()) for line in lines]
    ledger = Ledger.of((Record(0, 0, None, key, value, None) for key, value in stored), stream)
    assert [letter in ledger for letter in letters] == [True, True, False]
    assert replace(letters[0], timestamp=NOON + 1) not in ledger
    assert [(entry.key, entry.value) for entry in Ledger().entries_adding(letters[:2], stream)] == stored


def test_an_entry_repeats_its_block_so_that_compaction_loses_nothing():
    stream, first, ledger = stream_of(ID), exported()[0].letter.about, Ledger()
    second = replace(first, offset=3)
    ledger.add(first)
    [last] = ledger.entries_adding([second], stream)
    compacted = Ledger.of([Record(0, 1, None, last.key, last.value, None)], stream)
    assert (first in compacted, second in compacted, second in ledger) == (True, True, False)


def entries_of(name):
    lines = map(json.loads, (ROOT / "tests/stored" / name).read_text().splitlines())
    return [Record(0, 0, None, line["key"].encode(), line["value"].encode(), None) for line in lines]


def test_ledger_format_2_is_read_and_written_as_it_was_and_a_replay_ends_a_dismissal():
    stream, letters, stored = (
        stream_of(ID),
        [line.letter for line in exported()],
        entries_of("ledger-2.jsonl"),
    )
    dismissal, ledger = Dismissal("Test orders", NOON + HOUR), Ledger.of(stored, stream)
    assert [ledger.with_state(each).dismissal for each in letters] == [dismissal, dismissal, None]
    written = entries_dismissing([each.about for each in letters[:2]], dismissal, stream)
    assert [(each.key, each.value) for each in written] == [(each.key, each.value) for each in stored]
    both = Ledger.of([entries_of("ledger-1.jsonl")[0], *stored], stream)
    assert [both.with_state(each).state for each in letters] == ["replayed", "dismissed", "open"]
