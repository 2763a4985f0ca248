"""Time formats, against the JDK's own DateTimeFormatter."""

import os
import string
import subprocess
from collections import Counter
from datetime import UTC
from pathlib import Path
from random import Random

import pytest

from gateway.authoring.lint import lint_contract
from gateway.contract.loading import parse_contract
from gateway.formats.shapes import DAY, SECOND
from gateway.validation.validator import Validator
from gateway.values.coercion import in_zone
from gateway.values.time_patterns import time_pattern
from tests.support.environment import tool
from tests.validation.harness import Gate, contract_text, field, record, summary

ROUNDS = int(os.environ.get("RANDOM_TIMES", "6"))
RUNS = [letter * count for letter in string.ascii_letters for count in (1, 2, 3, 4, 5, 6, 9, 10)]
WHOLE = "uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS"
USUAL = [
    *("yyyy-MM-dd", "dd.MM.yyyy", "M/d/yy", "d/M/y", "yyyyMMdd", "yyMMdd", "ddMMyyyy", "yyyyDDD", "uuuu-D"),
    *("HH:mm", "H:m:s", "HHmmss", "Hmm", "h:mm a", "KK:mm:ss a", "kk:mm", "HH", "HH:mm:ss.n", "A", "N", "g"),
    *("yyyyMMddHHmmss", "yyyyMMddHHmmssSSS", "yyyy-MM-dd HH:mm:ss,SSS", "dd/MMM/yyyy:HH:mm:ss Z"),
    *(f"yyyy-MM-dd'T'HH:mm:ss{zone}" for zone in ("X", "XX", "XXX", "xxx", "Z", "'Z'", " O", " VV")),
    *("yyyy-MM-dd'T'HH:mm:ss[.SSSSSS][.SSS]XXX", "yyyy-MM-dd['T'HH:mm[:ss]][XXX]", "yyyy-MM-dd[ HH:mm"),
    *("[yyyy-MM-dd][dd/MM/yyyy]", "yyyy-MM-dd'T'HH:mmXXX'['VV']'", "EEE, d MMM yyyy HH:mm:ss xx"),
    *("EEEE, MMMM d, y G", "MMM ppd yyyy ppH:mm", "hh 'o''clock' a", "''yy-MM-dd", "d.M.uuuuu"),
]
ZONES = ["Z", "+01:00", "-03:30", "+05:45", "+18:00", "-00:30", "+01:02:03"]
REGIONS = ["Z[UTC]", "Z[Europe/Paris]", "Z[America/Argentina/Salta]", "Z[Etc/GMT+5]", "+02:00[GMT+02:00]"]


def jdk(requests):
    lines = "".join("\t".join(words) + "\n" for words in requests)
    program = [tool("java"), "-XX:TieredStopAtLevel=1", Path(__file__).with_name("JdkTimes.java")]
    return subprocess.run(
        program, input=lines, capture_output=True, text=True, check=True
    ).stdout.splitlines()


def enforced(pattern):
    try:
        return bool(time_pattern(pattern))
    except ValueError:
        return False


def moment(random):
    day = f"{random.randint(1975, 2036)}-{random.randint(1, 12):02}-{random.choice([1, 9, 10, 28]):02}"
    clock = f"{random.choice([0, 1, 9, 11, 12, 13, 23]):02}:{random.choice([0, 7, 59]):02}"
    seconds = random.choice(["00", "05.1", "59.123456789", "30.000001"])
    return f"{day}T{clock}:{seconds}{random.choice(ZONES + REGIONS)}"


def slips(random, text):
    """The text, and others that are one keystroke or one usual habit away from it."""
    yield from (text, text.lower(), text.upper(), text.replace(":", ""), text.replace("0", "", 1), f"{text} ")
    yield from (
        text.replace("28", "30"),
        text.replace("23", "24").replace("59", "00"),
        f"+{text}",
        f"-{text}",
    )
    for _ in range(12):
        at = random.randrange(len(text))
        yield text[:at] + random.choice(["", *"0012346 9:+-Z"]) + text[at + random.randint(0, 1) :]
    for _ in range(6):
        at = random.randint(max(0, len(text) - 7), len(text))
        yield text[:at] + random.choice(["", "0", "1", "00", ":00", ":30", "Z", "+0100", "+01:00", "+19"])


def ours(pattern, text, theirs):
    """In the form of the JDK's answer, which has no date or no time where the text has none."""
    try:
        reading = time_pattern(pattern).read(text)
    except ValueError:
        return "!text"
    day, nanos = divmod(reading.wall_clock, DAY)
    shift = (reading.wall_clock - in_zone(reading.zone or UTC, reading.wall_clock)) // SECOND
    date = "-" if theirs.startswith("- ") else day
    return f"{date} {nanos if reading.has_clock else '-'} {shift if reading.zone else '-'}"


def test_each_letter_and_the_usual_patterns_read_as_in_the_jdk():
    random = Random(0)
    assert all(map(enforced, USUAL))
    # Beside a whole time each letter resolves, and must agree with the rest.
    patterns = USUAL + [pattern for run in RUNS if run != "T" and enforced(pattern := f"{WHOLE} {run}")]
    requests = [("print", pattern, moment(random)) for pattern in patterns for _ in range(ROUNDS)]
    printed = jdk(requests)
    assert "!pattern" not in printed
    cases = [
        (pattern, text)
        for (_, pattern, _), written in zip(requests, printed, strict=True)
        for text in slips(random, written)
    ]
    answers = jdk(("parse", *case) for case in cases)
    differences = [
        (*case, theirs, found)
        for case, theirs in zip(cases, answers, strict=True)
        # The JDK moves 30 February to the month's end, and takes "" for a pattern that is all optional.
        if (found := ours(*case, theirs)) != ("!text" if theirs in ("!moved", "- - -") else theirs)
    ]
    assert not differences[:20]
    kinds = Counter(answer if answer[0] == "!" else "read" for answer in answers)
    assert min(kinds["read"], kinds["!text"]) > len(cases) / 10
    assert kinds["!moved"]


@pytest.mark.parametrize(
    ("pattern", "text", "advice"),
    [
        ("yyyy-MM-dd HH:mm:ss z", "2024-03-10 14:22:35 UTC", "XXX is an offset"),
        ("YYYY-'W'ww-e", "2024-W10-7", "the calendar's year is yyyy"),
        ("dd/MM/YYYY", "10/03/2024", "the calendar's year is yyyy"),
        ("DD/MM/yyyy", "10/03/2024", "the day of the month is dd"),
        ("dd/mm/yyyy", "10/03/2024", "the month is MM"),
        ("dd/MM/yyyy hh:mm", "10/03/2024 14:22", "the hour of the day is HH"),
        ("dd/MM/yyyy HH:MM:ss", "10/03/2024 14:22:35", "the minute is mm"),
        ("%d.%m.%Y", "10.03.2024", "the calendar's year is yyyy"),
        ("dd.MM.yyyy]", "10.03.2024", "means nothing"),
        ("dd.MM.yyyy 'at", "10.03.2024 at", "means nothing"),
        ("epoch", "1710080555", "locale"),
        ("[" * 5000, "10.03.2024", "longer than"),
    ],
    ids=lambda value: value[:24],
)
@pytest.mark.parametrize("format", ["json", "avro"])
def test_a_format_that_is_named_as_unenforced_rejects_no_text(format, pattern, text, advice):
    at = field("at", "timestamp", {"format": pattern, "minimum": "2020-01-01T00:00:00Z"}, required=True)
    properties = [at, field("all", "array", items={key: at[key] for key in at.keys() - {"name"}})]
    findings = lint_contract(parse_contract(contract_text(properties), Path("events.odcs.yaml")))
    assert any(advice in each.message for each in findings if each.rule == "UNENFORCED")
    texts = record(at=["null", "string"], all={"type": "array", "items": "string"})
    gate = Gate(
        format, *[texts] * (format == "avro"), properties=properties, rules=["at.getFullYear() > 2000"]
    )
    assert gate({"at": text, "all": [text]}) == []
    assert gate({"at": "2019-01-01T00:00:00Z", "all": []}) == ["range at"]
    assert gate({"at": None, "all": []})[0] == "required at"


@pytest.mark.parametrize(
    ("kind", "pattern", "good", "bad"),
    [
        ("timestamp", "yyyy-MM-dd'T'HH:mm:ssXXX", "2024-03-10T14:22:35+01:00", "2024-03-10T14:22:35+0100"),
        ("timestamp", "YYYY-MM-DDTHH:mm:ss.SSSZ", "2024-03-10T14:22:35.000Z", "2024-03-10T14:22:35Z"),
        ("timestamp", "YYYY-MM-DDThh:mm:ssZ", "2024-03-10T14:22:35+01:00", "2024-03-10 14:22:35Z"),
        ("date", "yyyyMMd", "2010071", "201007"),  # The JDK writes this, and cannot read it back.
        ("date", "yyyy-MM", "2024-12", "2024-13"),
        ("date", "MM-dd", "02-29", "02-30"),
        ("date", "yyyy-QQQ", "2024-Q4", "2024-Q5"),
    ],
)
def test_a_format_is_enforced(kind, pattern, good, bad):
    gate = Gate("json", properties=[field("x", kind, {"format": pattern})])
    assert (gate({"x": good}), gate({"x": bad})) == ([], ["format x"])


@pytest.mark.parametrize(
    ("kind", "pattern", "text", "same"),
    [
        ("date", "yyyy-MM-ddXXX", "2024-03-10+05:00", "2024-03-10"),
        ("time", "HH:mmXXX", "09:30+05:00", "09:30:00"),
        ("timestamp", "dd.MM.yyyy HH:mm", "10.03.2024 09:00", "2024-03-10T00:00:00Z"),
        ("timestamp", "dd.MM.yyyy HH:mm VV", "10.03.2024 09:00 Europe/Paris", "2024-03-10T08:00:00Z"),
    ],
)
def test_a_zone_moves_only_a_timestamp(kind, pattern, text, same):
    options = {"format": pattern, "minimum": same, "maximum": same}
    options |= {} if kind == "date" else {"defaultTimezone": "Asia/Tokyo"}
    assert Gate("json", properties=[field("x", kind, options)])({"x": text}) == []


def gate_for(version, declared, **settings):
    text = contract_text([declared], **settings).replace("v3.2.0", version)
    return Validator(parse_contract(text, Path("events.odcs.yaml")).streams[0])


@pytest.mark.parametrize(
    ("version", "declared", "verdict"),
    [
        ("v3.0.2", field("x", "date"), []),
        ("v3.0.0", field("x", "date", physicalType="string"), []),
        ("v3.0.2", field("x", "date", {"format": "YYYY-MM-DDTHH:mm:ss.SSSZ"}), []),
        ("v3.0.2", field("x", "date", {"maximum": "2024-03-10"}), []),
        ("v3.0.2", field("x", "date", {"maximum": "2024-03-10T14:00:00Z"}), ["range x"]),
        ("v3.0.2", field("x", "date", physicalType="DATE"), ["type x"]),
        ("v3.0.2", field("x", "date", {"format": "YYYY-MM-DD"}), ["type x"]),
        ("v3.1.0", field("x", "date"), ["type x"]),
        ("v3.1.0", field("x", "date", {"format": "date-time"}), []),
    ],
)
def test_in_odcs_3_0_a_date_can_hold_a_timestamp(version, declared, verdict):
    assert summary(gate_for(version, declared).check_plain({"x": "2024-03-10T14:22:35.000Z"})) == verdict


def test_a_date_of_odcs_3_0_keeps_its_time_of_day():
    gate = gate_for("v3.0.2", field("x", "date"), eventTime="x", maxLateness="1h")
    noon = 1710072000000
    for on_time in ("2024-03-10", "2024-03-10T11:00:00Z"):
        assert gate.check_plain({"x": on_time}, timestamp=noon) == []
    [late] = gate.check_plain({"x": "2024-03-10T10:59:00Z"}, timestamp=noon)
    assert late.message.startswith("2024-03-10T10:59:00Z is more than 1h before")
    assert summary(gate.check_plain({"x": "2024-03-10T25:00:00Z"})) == ["type x"]
