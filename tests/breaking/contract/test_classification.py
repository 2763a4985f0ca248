"""Each kind of change to a contract: its rule, its level, and the version that lets it pass."""

import pytest

from gateway.breaking.contract.rules import RULES
from tests.breaking.contract.fixtures import FINANCE, FLEET, GOLDEN, LAKE, RIDES, edit

BY_NAME = {rule.id.removeprefix("CONTRACT_"): rule for rule in RULES}
TIP = "      - {name: tip, logicalType: number, description: As given in the app.}\n"
PAID = """      - {id: paid, type: custom, engine: cel, implementation: 'state != "done" || fare > 0'}\n"""
BUSY = next(line for line in RIDES.splitlines(keepends=True) if "id: busy" in line)
SLA = "  - {property: frequency, value: 10, unit: m}\n"
OPEN = "        customProperties: [{property: openEnum, value: true}]\n"
BACKFILL = "backfills: [{id: may, from: 2030-05-01, to: 2030-05-31, until: 2031-04-01}]"
EVERYONE = [FINANCE, FLEET, LAKE]


def after(line, addition):
    return line, line + addition


def setting(text):
    return "mode: enforce", f"mode: enforce, {text}"


def field(text):
    return after(TIP, f"      - {{{text}}}\n")


# The edit, the rule that it meets, and for a major change who is hurt.
CHANGES = {
    "field removed": ((TIP, ""), "FIELD_REMOVED", [LAKE]),
    "nested field removed": (
        ("            - {name: wait, logicalType: integer}\n", ""),
        "FIELD_REMOVED",
        [LAKE],
    ),
    "field renamed": (("name: tip", "name: gratuity"), "FIELD_RENAMED", [LAKE]),
    "wire name changed": (("name: tip", "name: tip, physicalName: t"), "FIELD_RENAMED", [LAKE]),
    "field retyped": (
        ('zone, logicalType: string, logicalTypeOptions: {pattern: "^Z"}', "zone, logicalType: integer"),
        "FIELD_RETYPED RULE_REMOVED",
        [FLEET, LAKE],
    ),
    "physical type set": (("name: tip", "name: tip, physicalType: float"), "FIELD_RETYPED", [LAKE]),
    "required loosened": (("        required: true\n", ""), "REQUIRED_LOOSENED", [FINANCE, LAKE]),
    "made required": (("name: tip", "name: tip, required: true"), "REQUIRED_ADDED", [LAKE]),
    "required field added": (field("name: toll, required: true"), "REQUIRED_ADDED", [LAKE]),
    "value removed": (("done, cancelled", "done"), "VALUE_REMOVED", [FLEET, LAKE]),
    "value added": (("done, cancelled", "done, cancelled, lost"), "VALUE_ADDED", [FLEET, LAKE]),
    "open value removed": (("car, van", "car"), "VALUE_REMOVED", [LAKE]),
    "enum opened as a value comes": (
        ("cancelled]", "cancelled, lost]", *after("- name: state\n", OPEN)),
        "VALUE_ADDED RULE_DOWNGRADED SETTING_CHANGED",
        [FLEET, LAKE],
    ),
    "kind of id set": (setting("apicurioId: content"), "FORMAT_CHANGED", EVERYONE),
    "registry's rules enforced": (setting("registryRules: enforce"), "RULE_ADDED", EVERYONE),
    "bound tightened": (("minimum: 1,", "minimum: 2,"), "RULE_TIGHTENED", [LAKE]),
    "bound made exclusive": (("minimum: 1,", "exclusiveMinimum: 1,"), "RULE_TIGHTENED", [LAKE]),
    "bound loosened": (("maximum: 500", "maximum: 900"), "RULE_LOOSENED", [LAKE]),
    "bound removed": ((", maximum: 500", ""), "RULE_REMOVED", [LAKE]),
    "pattern changed": (('"^Z"', '"^Y"'), "RULE_CHANGED", [FLEET, LAKE]),
    "expression added": (
        after(PAID, "      - {type: custom, engine: cel, implementation: tip < 9}\n"),
        "RULE_ADDED",
        [LAKE],
    ),
    "expression changed": (("fare > 0", "fare > 1"), "RULE_CHANGED", EVERYONE),
    "expression removed": ((PAID, ""), "RULE_REMOVED", EVERYONE),
    "rule downgraded": (("id: paid,", "id: paid, severity: warning,"), "RULE_DOWNGRADED", EVERYONE),
    "warning made to block": (("severity: warning, ", ""), "RULE_ADDED", [LAKE]),
    "query changed inside a string": (("'x'", "'X'"), "RULE_CHANGED", EVERYONE),
    "query's threshold loosened": (("mustBeLessThan: 5", "mustBeLessThan: 6"), "RULE_LOOSENED", EVERYONE),
    "field made unique": (("name: tip", "name: tip, unique: true"), "RULE_ADDED", EVERYONE),
    "relationship added": (("name: tip", "name: tip, relationships: [{to: tips.id}]"), "RULE_ADDED", [LAKE]),
    "lateness tightened": (("maxLateness: 1d", "maxLateness: 23h"), "RULE_TIGHTENED", EVERYONE),
    "skew limited": (setting("maxClockSkew: 0s"), "RULE_ADDED", EVERYONE),
    "duplicates forgotten sooner": (setting("uniqueWithin: 1h"), "RULE_LOOSENED", EVERYONE),
    "ordering added": (setting("orderedBy: {key: [ride_id], field: ended_at}"), "RULE_ADDED", EVERYONE),
    "tombstones rejected": (setting("tombstones: reject"), "RULE_ADDED", EVERYONE),
    "unlisted fields rejected": (setting("unlistedFields: reject"), "RULE_ADDED", EVERYONE),
    "keys checked": (setting("keySubjects: [k]"), "RULE_ADDED", EVERYONE),
    "key changed": (("name: tip", "name: tip, primaryKey: true"), "KEY_CHANGED", EVERYONE),
    "grain changed": (("each ride.", "each leg."), "MEANING_CHANGED", EVERYONE),
    "definition changed": (("rider paid.", "driver got."), "MEANING_CHANGED", [FINANCE, LAKE]),
    "derivation changed": (("value: base + tip", "value: base - tip"), "MEANING_CHANGED", [FINANCE, LAKE]),
    "transformLogic changed": (("Logic: base + tip", "Logic: base"), "MEANING_CHANGED", [FINANCE, LAKE]),
    "unit changed": (("euros", "cents"), "MEANING_CHANGED", [FINANCE, LAKE]),
    "time zone changed": (("UTC", "Europe/Oslo"), "MEANING_CHANGED", [LAKE]),
    "event time changed": (("eventTime: ended_at", "eventTime: base"), "MEANING_CHANGED", EVERYONE),
    "deletes changed": (("deletes: none", "deletes: hard"), "MEANING_CHANGED", EVERYONE),
    "history changed": (("immutable", "rewritable"), "MEANING_CHANGED", EVERYONE),
    "latency weakened in other units": (("2, unit: h", "121, unit: m"), "GUARANTEE_WEAKENED", EVERYONE),
    "guarantee removed": ((BUSY, ""), "GUARANTEE_WEAKENED", EVERYONE),
    "guarantee made a warning": (("id: busy,", "id: busy, severity: info,"), "GUARANTEE_WEAKENED", EVERYONE),
    "band widened": (("band: 20%", "band: 0.3"), "GUARANTEE_WEAKENED", [FINANCE, LAKE]),
    "error rate above the default": (
        after(SLA, "  - {property: errorRate, value: 5%}\n"),
        "GUARANTEE_WEAKENED",
        EVERYONE,
    ),
    "retention shortened": (("7, unit: d", "167, unit: h"), "GUARANTEE_WEAKENED", EVERYONE),
    "unchecked promise weakened": (("99.9", "99"), "GUARANTEE_WEAKENED", EVERYONE),
    "error budget loosened": (("4w,", "4w, errorBudget: {objective: 9%},"), "GUARANTEE_WEAKENED", EVERYONE),
    "baseline moved": (("baseline: 14", "baseline: 1400"), "BASELINE_MOVED", [FINANCE, LAKE]),
    "golden rule removed": ((RIDES[RIDES.index("      - id: signed") :], ""), "GOLDEN_CHANGED", EVERYONE),
    "mode relaxed": (("mode: enforce", "mode: warn"), "MODE_RELAXED", EVERYONE),
    "topic changed": (setting("topic: trips"), "TOPIC_CHANGED", EVERYONE),
    "raw topic changed": (setting("rawTopic: inbound"), "TOPIC_CHANGED", EVERYONE),
    "format changed": (setting("format: avro"), "FORMAT_CHANGED", EVERYONE),
    "envelope added": (setting("envelope: debezium"), "FORMAT_CHANGED", EVERYONE),
    "stream removed": (
        (RIDES[RIDES.index("schema:\n") :], "", ", element: rides.ended_at", ""),
        "STREAM_REMOVED GUARANTEE_STRENGTHENED",
        EVERYONE,
    ),
    "support brought forward": (("2033-01-01", "2032-12-31"), "SUPPORT_SHORTENED", EVERYONE),
    "window shortened": (("4w", "27d"), "POLICY_WEAKENED", EVERYONE),
    "compatibility weakened": (
        ("compatibility: full", "compatibility: backward"),
        "POLICY_WEAKENED",
        EVERYONE,
    ),
    "consumer removed": (("      - {team: lake}\n", ""), "CONSUMER_REMOVED", [LAKE]),
    "reads narrowed": (("[ride_id, fare]", "[ride_id]"), "CONSUMER_REMOVED", [FINANCE]),
    "unchecked term changed": (("unit: percent", "unit: permille"), "UNCLASSIFIED", EVERYONE),
    "optional field added": (field("name: toll, logicalType: number"), "FIELD_ADDED", []),
    "optional object with required parts": (
        field("name: o, logicalType: object, properties: [{name: a, required: true}]"),
        "FIELD_ADDED",
        [],
    ),
    "open value added": (("car, van", "car, van, bike"), "OPEN_VALUE_ADDED", []),
    "warning added": (
        after(PAID, "      - {type: custom, engine: cel, severity: warning, implementation: tip < 9}\n"),
        "WARNING_CHANGED",
        [],
    ),
    "warning changed": (("wait < 9", "wait < 8"), "WARNING_CHANGED", []),
    "backfill announced": (setting(BACKFILL), "BACKFILL_ANNOUNCED", EVERYONE),
    "consumer added": (after("      - {team: lake}\n", "      - {team: tax}\n"), "CONSUMER_ADDED", []),
    "reads widened": (("stops.zone", "stops"), "CONSUMER_ADDED", []),
    "latency strengthened": (("2, unit: h", "119, unit: m"), "GUARANTEE_STRENGTHENED", []),
    "guarantee added": (
        after(BUSY, "      - {metric: rowCount, mustBeGreaterThan: 1}\n"),
        "GUARANTEE_STRENGTHENED",
        [],
    ),
    "support extended": (("2033", "2034"), "GUARANTEE_STRENGTHENED", []),
    "stream added": (after("key: [ride_id]}\n", "  - {name: drivers}\n"), "ADDED", []),
    "halting set": (setting("haltAbove: 50%"), "SETTING_CHANGED", []),
    "dead letters moved": (setting("deadLetterTopic: bad"), "SETTING_CHANGED", []),
    "field classified": (("name: tip", "name: tip, classification: secret"), "SETTING_CHANGED", []),
    "description": (("in the app", "at the door"), "DESCRIPTION_CHANGED", []),
    "tags": (("mobility, core", "mobility"), "DESCRIPTION_CHANGED", []),
    "owner's contact": (("#dispatch", "#rides"), "DESCRIPTION_CHANGED", []),
    "consumer's contact": (("#finance", "#money"), "DESCRIPTION_CHANGED", []),
    "rule renamed": (("id: paid", "id: charged"), "DESCRIPTION_CHANGED", []),
    "another tool's setting": (("name: tip", "name: tip, businessName: Tip"), "DESCRIPTION_CHANGED", []),
}
NO_CHANGES = {
    "hours as minutes": (
        "2, unit: h",
        "120, unit: m",
        "4w",
        "28 days",
        "maxLateness: 1d",
        "maxLateness: 24h",
    ),
    "numbers respelt": ("band: 20%", "band: 0.20", "maximum: 500", "maximum: 500.0", "99.9", "99.90"),
    "fields reordered": (TIP, "", "      - name: state\n", TIP + "      - name: state\n"),
    "rules reordered": (PAID, "", *after(BUSY, PAID)),
    "lists reordered": (
        "done, cancelled",
        "cancelled, done",
        "mobility, core",
        "core, mobility",
        "ride_id, fare]",
        "fare, ride_id]",
    ),
    "comments and line ends": ("status: active\n", "# Live.\r\n\r\nstatus: 'active' # Yes.\r\n"),
    "text wrapped": ("One record for each ride.", ">\n      One record\n      for each ride."),
    "expression reformatted": (
        'state != "done" || fare > 0',
        '(fare>0)||(state!="done")',
        "value: base + tip",
        "value: (base+tip)",
    ),
    "query reformatted": ("SELECT count(*) FROM", "select /* all */ COUNT( * )  from"),
    "zone respelt": ("UTC", "Etc/UTC"),
    "defaults written out": (
        *setting("topic: rides, tombstones: forward"),
        "name: tip",
        "name: tip, required: false",
    ),
    "required as a rule": (
        "        required: true\n",
        "        quality: [{metric: nullValues, mustBe: 0}]\n",
    ),
    "reads with the stream's name": ("ride_id, fare]", "ride_id, rides.fare]"),
}


@pytest.fixture
def change(compare):
    def run(*pairs, golden=GOLDEN, base=RIDES, flags=()):
        old = {"rides.odcs.yaml": base, "golden.csv": GOLDEN}
        return compare(old, {"rides.odcs.yaml": edit(base, *pairs), "golden.csv": golden}, *flags)

    return run


@pytest.mark.parametrize(("pairs", "rules", "hurt"), CHANGES.values(), ids=CHANGES)
def test_a_change_fails_under_its_rule_while_the_version_stays(change, pairs, rules, hurt):
    checked, expected = change(*pairs), [BY_NAME[name] for name in rules.split()]
    assert (
        checked.rules()
        == checked.rules("error")
        == {each.id for each in (*expected, BY_NAME["VERSION_RISES"])}
    )
    assert checked.status == 100
    assert checked.summary == {
        "classification": str(expected[0].level),
        "affected": [each.split()[0] for each in hurt],
    }
    first = next(each for each in checked.findings if each["type"] == expected[0].id)
    assert (first.get("affected", []), first["level"]) == (hurt, str(expected[0].level))


@pytest.mark.parametrize(
    ("pair", "rules"),
    [
        (("2031-04-01", "2031-05-01"), {"CONTRACT_BACKFILL_ANNOUNCED", "CONTRACT_VERSION_RISES"}),
        ((f", {BACKFILL}", ""), {"CONTRACT_BACKFILL_REMOVED", "CONTRACT_VERSION_RISES"}),
        (("from: 2030-05-01", "from: '2030-05-01T02:00:00+02:00'"), set()),
    ],
)
def test_a_backfill_is_compared_by_its_times(change, pair, rules):
    assert change(*pair, base=edit(RIDES, *setting(BACKFILL))).rules() == rules


TYPED = edit(RIDES, *setting("eventType: Ride, eventTypeFrom: 'header:t'"))
TIPPED = """\
  - name: tipped
    customProperties: [{property: stream, value: {topic: rides, eventType: Tip}}]
    properties: [{name: sum, logicalType: number}]
"""
TWO_TYPES = edit(TYPED, "schema:\n", f"schema:\n{TIPPED}")
EVENT_CHANGES = [
    (TYPED, ("schema:\n", f"schema:\n{TIPPED}"), "EVENT_TYPE_ADDED"),
    (TWO_TYPES, (TIPPED, ""), "EVENT_TYPE_REMOVED"),
    (TWO_TYPES, ("name: sum", "name: sum, required: true"), "REQUIRED_ADDED"),
    (TWO_TYPES, ("header:t", "header:type"), "FORMAT_CHANGED"),
    (TWO_TYPES, ("eventType: Tip", "eventType: Tip, otherEvents: forward"), "RULE_REMOVED"),
    (TWO_TYPES, ("eventType: Tip", "eventType: Tip, decimals: base64"), "FORMAT_CHANGED"),
    (TWO_TYPES, ("eventType: Tip", "eventType: Tip, times: jackson"), "SETTING_CHANGED"),
]


@pytest.mark.parametrize(("base", "pair", "rule"), EVENT_CHANGES, ids=[each[2] for each in EVENT_CHANGES])
def test_each_type_of_event_is_compared_with_itself(change, base, pair, rule):
    assert change(pair[0], pair[1], base=base).rules() == {
        BY_NAME[rule].id,
        BY_NAME["VERSION_RISES"].id,
    }


def test_every_kind_of_change_is_in_the_table():
    tested = {name for _, rules, _ in CHANGES.values() for name in rules.split()}
    tested |= {rule for *_, rule in EVENT_CHANGES} | {"BACKFILL_REMOVED"}  # It has a test of its own.
    assert tested == {name for name, rule in BY_NAME.items() if rule.level}


@pytest.mark.parametrize("pairs", NO_CHANGES.values(), ids=NO_CHANGES)
def test_another_spelling_is_no_change(change, pairs):
    checked = change(*pairs)
    assert (checked.status, checked.findings, checked.summary["classification"]) == (0, [], "none")


@pytest.mark.parametrize(
    ("name", "version", "passes"),
    [
        ("description", "1.2.4", True),
        ("description", "1.2.2", False),
        ("optional field added", "1.2.4", False),
        ("optional field added", "1.10.0", True),
        ("optional field added", "2.0.0", True),
        ("unit changed", "1.3.0", False),
        ("unit changed", "v2", True),
        ("unit changed", "0.9.0", False),
        ("unit changed", "next", False),
    ],
)
def test_the_version_must_rise_as_far_as_the_change(change, name, version, passes):
    start = RIDES.index("  - property: consumers")
    unread = RIDES[:start] + RIDES[RIDES.index("  - {property: changePolicy") :]
    unread = edit(
        unread, "deprecationWindow: 4w, ", "", '  - {property: endOfSupport, value: "2033-01-01"}\n', ""
    )
    checked = change(*CHANGES[name][0], "1.2.3", version, base=unread)
    assert checked.status == (0 if passes else 100)
    assert checked.summary["classification"] == str(BY_NAME[CHANGES[name][1]].level)


@pytest.mark.parametrize(
    ("name", "breaks"),
    [
        ("bound tightened", ["producers"]),
        ("expression added", ["producers"]),
        ("bound loosened", ["consumers"]),
        ("expression removed", ["consumers"]),
        ("rule downgraded", ["consumers"]),
        ("expression changed", ["producers", "consumers"]),
    ],
)
def test_a_rules_change_says_which_side_breaks(change, name, breaks):
    finding = change(*CHANGES[name][0]).only(f"CONTRACT_{CHANGES[name][1]}")
    assert finding["breaks"] == breaks
    assert finding["message"].endswith(" and ".join(breaks))


@pytest.mark.parametrize(
    ("golden", "level", "message"),
    [
        ("ride_id,fare\nr-1,12.00\nr-2,8\n", "major", "the golden fare for r-1 was edited"),
        ("ride_id,fare\nr-1,12.50\n", "major", "the golden example for r-2 was removed"),
        ("ride_id,tip\nr-1,1\nr-2,1\n", "major", "the golden fare for r-1 was removed"),
        (GOLDEN + "r-3,9\n", "minor", "signed has new values in 1 example"),
        ("\ufeffFare;Ride ID\r\n8,00;r-2\r\n\r\n12,5;r-1\r\n", "none", None),
    ],
)
def test_golden_values_are_compared_by_key(change, golden, level, message):
    checked = change(golden=golden)
    assert checked.summary == {"classification": level, "affected": ["finance", "lake"] * (level == "major")}
    assert message in [each["message"] for each in checked.findings] if message else not checked.findings


def test_a_classified_golden_value_is_not_quoted(change):
    secret = edit(RIDES, "name: fare\n", "name: fare\n        classification: secret\n")
    checked = change(golden=GOLDEN.replace("12.50", "77.70"), base=secret)
    assert checked.only("CONTRACT_GOLDEN_CHANGED")
    assert "12.5" not in str(checked.findings)
    assert "77.7" not in str(checked.findings)


@pytest.mark.parametrize(
    ("day", "rule"), [("2031-03-30", "SUPPORT_SHORTENED"), ("2031-03-31", "GUARANTEE_STRENGTHENED")]
)
def test_a_first_end_of_support_must_leave_the_deprecation_window(change, today, day, rule):
    endless = edit(RIDES, '  - {property: endOfSupport, value: "2033-01-01"}\n', "")
    checked = change(*after(SLA, f'  - {{property: endOfSupport, value: "{day}"}}\n'), base=endless)
    assert f"CONTRACT_{rule}" in checked.rules()


@pytest.mark.parametrize("mode", ["warn", "observe"])
def test_a_baseline_that_is_being_tuned_only_warns(change, mode):
    checked = change("euros", "cents", f"mode: {mode}", "mode: enforce", base=edit(RIDES, "enforce", mode))
    assert (checked.status, checked.summary["classification"]) == (0, "major")
    assert {"CONTRACT_MEANING_CHANGED", "CONTRACT_VERSION_RISES"} <= checked.rules("warning")


def test_one_stream_in_warn_mode_frees_only_itself(change):
    base = (
        RIDES
        + "  - {name: pings, customProperties: [{property: stream, value: {mode: warn, deletes: none}}]}\n"
    )
    assert change("warn, deletes: none", "warn, deletes: hard", base=base).status == 0
    assert change("euros", "cents", base=base).status == 100


def test_other_categories_leave_contracts_out(change):
    assert change("euros", "cents", flags=("--category", "STREAM")).findings == []
