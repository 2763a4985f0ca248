import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway import headers
from gateway.headers import DeadLetterError, DeadLetterHeaders, Replay, read_dead_letter, stub_headers
from gateway.violations import Code, Severity, Violation

STORED = [
    (name, value.encode())
    for name, value in json.loads((Path(__file__).parent / "stored/dead-letter-1.json").read_text())
]
WARNING = Violation(Code.LATE, "late", None, Severity.WARNING, "café")
ERROR = Violation(Code.ENUM, "state.enum", "state", Severity.ERROR, '"payed" is not one of created, paid')
describe = DeadLetterHeaders("orders", "1.4.0", "payments", "orders.raw")


def test_format_1_is_still_read():
    letter = read_dead_letter(STORED)
    assert (letter.topic, letter.partition, letter.offset) == ("orders.raw", 3, 1042)
    assert (letter.violations, letter.stub, letter.size) == ((WARNING, ERROR), ("value",), 3)
    assert letter.replay_headers() == [
        ("trace", b"abc"),
        ("__contract.attempt", b"3"),
        ("__contract.timestamp", b"1700000000000"),
    ]


def test_format_1_is_still_written():
    written = describe([("trace", b"abc")], [WARNING, ERROR], 3, 1042, 5, Replay(2, 1_700_000_000_000))
    assert written + stub_headers(["value"], b"abc") == STORED


@given(st.text(st.characters()), st.none() | st.text(st.characters()))
def test_any_text_gives_a_one_line_reason_and_valid_json(message, field):
    violation = ERROR._replace(message=message, field=field)
    written = dict(describe(None, [violation], 0, 0, 0))
    assert written[headers.REASON].decode().isprintable()
    assert json.loads(written[headers.VIOLATIONS]) == json.loads(json.dumps([violation.as_json()]))


def test_too_many_violations_are_cut_to_valid_json_that_keeps_the_error():
    listed = headers.violations_json([WARNING._replace(message="é" * 5000)] * 500 + [ERROR])
    assert len(listed) <= headers.MAX_VIOLATIONS_BYTES
    assert json.loads(listed)[0] == ERROR.as_json()


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({headers.FORMAT: b"2"}, "upgrade the gateway"),
        ({headers.VIOLATIONS: b"[1]"}, "damaged"),
        ({headers.OFFSET: None}, "damaged"),
    ],
)
def test_a_newer_or_damaged_dead_letter_is_refused_plainly(changed, words):
    with pytest.raises(DeadLetterError, match=words):
        read_dead_letter(list((dict(STORED) | changed).items()))


def test_a_record_without_our_headers_is_no_dead_letter():
    with pytest.raises(DeadLetterError, match="did not write it"):
        read_dead_letter(None)
