from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.console.chart import BOTTOM, TOP, draw
from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource
from gateway.headers import DeadLetterHeaders, read_dead_letter
from gateway.kafka.reading import Record
from gateway.limits import DEFAULT_LIMITS
from gateway.triage.decoding import Decoder
from gateway.triage.letters import Letter, declared_path
from gateway.triage.outline import hex_rows
from gateway.triage.protobuf_faults import first_bad_field
from gateway.triage.report import MOST_GROUPS, Report
from gateway.triage.views import Viewer
from gateway.violations import Code, Severity, Violation
from tests.support.dead_letters import ID
from tests.support.streams import NOON, stream_of

DECODER = Decoder(stream_of(ID), None, DEFAULT_LIMITS)


def report_of(rules_and_times):
    report = Report(DECODER)
    for rule, time in rules_and_times:
        violation = Violation(Code.RANGE, rule, "id", Severity.ERROR, "is wrong")
        marks = DeadLetterHeaders("sales", "1", None, "sales.raw")(None, [violation], 0, 0, time)
        letter = Letter(Record(0, 0, time, None, b"{}", marks), read_dead_letter(marks))
        report.add(letter, letter.causes)
    return report, report.rows(Viewer(DECODER, reveal=False))


@given(st.lists(st.integers(NOON, NOON + 10**6) | st.integers(0, 2**63 - 1), min_size=1, max_size=30))
def test_the_timeline_stays_short_and_puts_each_letter_in_its_bucket(times):
    report, [row] = report_of(("rule", time) for time in times)
    expected = Counter(time - time % report.width for time in times)
    assert row.timeline == [expected[start] for start in report.starts]
    assert (sum(row.timeline), row.first, row.last) == (len(times), min(times), max(times))
    assert len(row.timeline) <= 96
    segments = [segment for bar in draw([row], report.starts).bars for segment in bar.segments]
    assert len(segments) == len(expected)
    assert all(TOP <= segment.y < BOTTOM for segment in segments)


def test_endless_rules_make_a_bounded_number_of_groups_and_colours():
    report, rows = report_of((f"rule{number}", NOON) for number in range(MOST_GROUPS + 7))
    assert (len(rows), report.ungrouped, report.letters) == (MOST_GROUPS, 7, MOST_GROUPS + 7)
    [bar] = draw(rows, report.starts).bars
    assert bar.segments[-1].title.startswith(f"other reasons: {MOST_GROUPS - 7} ")


def test_indexes_and_map_keys_are_no_part_of_a_groups_field():
    assert declared_path('a[1].b["x]\\".y["].c[<classified>]') == "a.b.c"


@pytest.mark.parametrize(
    ("tail", "byte"),
    [
        (b"\x10\xa6", 4),
        (b"\x10\x01\x0a\x05ab", 6),
        (b"\x0a\x01\xff", 4),
        (b"\x48\x01", 4),
        (b"\x12\x00", 4),
        (b"\x10\x01", None),
    ],
    ids=["cut number", "cut string", "not UTF-8", "undefined field", "wrong wire type", "valid"],
)
def test_the_failing_byte_of_protobuf_is_the_start_of_its_first_bad_field(tail, byte):
    text = 'syntax = "proto3"; message Sale { string id = 1; int32 amount = 2; }'
    schema = parse_schema(SchemaSource(Format.PROTOBUF, text, "sale"))
    assert first_bad_field(b"\x0a\x02s1" + tail, 0, schema.message_class) == byte


def test_hex_shows_the_failing_byte_of_a_long_value_or_the_place_of_a_missing_one():
    data = bytes(range(256)) * 20
    [row] = [row for row in hex_rows(data, 3000) if row.failing is not None]
    assert (row.offset + row.failing, row.cells[row.failing]) == (3000, f"{3000 % 256:02x}")
    assert hex_rows(data[:16], 16)[-1] == (16, [], "", 0)
