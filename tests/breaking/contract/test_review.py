"""Notices, sunsets, approvals and retirement, in a git repository."""

from datetime import date
from pathlib import Path

import pytest

from gateway.breaking.contract.notices import notices_name, parse_notices
from tests.breaking.contract.fixtures import FINANCE, GOLDEN, MAIN, RIDES, SMALL, edit, notice, second

V1, V2, NOTICES = "rides.odcs.yaml", "rides-v2.odcs.yaml", "rides.notices.yaml"
MOVED = second(topic="rides.v2")
STORED = Path(__file__).parents[2] / "stored/notices-1.yaml"
ONE_PAGE = """\
dataset: scans
consumers: [billing]
schema:
  - {name: weight, type: integer, note: In grams.}
change_policy: {breaking: 2 weeks}
"""


@pytest.fixture
def check(project, breaking, today):
    """The errors of a change to the baseline, which starts as version 1."""
    project.commit({V1: SMALL})

    def run(files, *flags, path="."):
        project.write(files)
        run.last = checked = breaking(path, MAIN, *flags)
        assert checked.status == (100 if checked.rules("error") else 0), checked.err
        return {rule.removeprefix("CONTRACT_") for rule in checked.rules("error")}

    return run


def test_the_printed_entry_lets_a_version_on_a_new_topic_pass(check):
    assert check({V2: MOVED}) == {"NOTICE_GIVEN"}
    where, entry = check.last.only("CONTRACT_NOTICE_GIVEN")["fix"].split("\n", 1)
    assert where == f"add to {NOTICES}:"
    assert "announced: 2031-03-03\n  sunset: 2031-03-31\n" in entry
    assert check({NOTICES: entry}) == set()
    assert check.last.summary == {"classification": "major", "affected": ["finance", "fleet"]}


def test_the_printed_entry_fits_a_file_that_has_a_format(check):
    earlier = "format: 1\nnotices:\n  " + notice(version="1.0.0")
    assert check({V2: MOVED, NOTICES: earlier}) == {"NOTICE_GIVEN"}
    assert (
        check({NOTICES: earlier + check.last.only("CONTRACT_NOTICE_GIVEN")["fix"].split("\n", 1)[1]}) == set()
    )


@pytest.mark.parametrize(
    ("entry", "errors"),
    [
        (notice(announced="2031-03-02"), {"NOTICE_DATES"}),
        (notice(sunset="2031-03-30"), {"NOTICE_DATES"}),
        (notice(sunset=None), {"NOTICE_DATES"}),
        (notice(version="3.0.0"), {"NOTICE_GIVEN"}),
        (notice(sunset="2031-03-31T00:00:00Z", version="2"), set()),
    ],
)
def test_a_notice_is_not_backdated_and_leaves_the_window(check, entry, errors):
    assert check({V2: MOVED, NOTICES: entry}) == errors


def test_the_window_is_the_old_versions(check):
    assert check({V2: edit(MOVED, "4w", "1d"), NOTICES: notice(sunset="2031-03-04")}) == {"NOTICE_DATES"}


def test_the_notice_may_lie_beside_the_new_version_which_may_be_checked_alone(check):
    assert check({V2: MOVED}, path=V2) == {"NOTICE_GIVEN"}
    assert check({"rides-v2.notices.yaml": notice()}, path=V2) == set()


def test_a_notice_alone_has_its_dates_checked(check):
    assert check({NOTICES: notice("2030-01-01", "2030-06-01")}) == {"NOTICE_DATES"}
    assert check({NOTICES: notice()}) == set()


def test_a_merged_sunset_can_be_put_off_and_not_brought_forward(project, check, today):
    project.commit({NOTICES: notice(sunset="2031-06-01")})
    today("2031-05-01")
    project.commit({})
    assert check({NOTICES: notice(sunset="2031-04-15")}) == {"NOTICE_DATES"}
    assert check({NOTICES: notice(sunset="2031-07-01")}) == set()
    today("2031-06-15")
    assert check({V1: second()}) == {"SUNSET_PASSED"}


def test_on_the_same_topic_the_change_waits_for_a_merged_notices_sunset(project, check, today):
    assert check({V1: second(), NOTICES: notice()}) == {"SUNSET_PASSED"}
    finding = check.last.only("CONTRACT_SUNSET_PASSED")
    assert "a new field or a new topic" in finding["message"]
    assert finding["affected"] == [FINANCE]
    today("2031-04-01")
    assert check({}) == {"SUNSET_PASSED"}, "nobody has seen a notice that was never merged"
    today("2031-03-03")
    project.commit({V1: SMALL})
    today("2031-03-30")
    assert check({V1: second()}) == {"SUNSET_PASSED"}
    today("2031-03-31")
    assert check({}) == set()


def test_a_short_notice_that_was_merged_anyway_does_not_cut_the_window(project, check, today):
    project.commit({NOTICES: notice(sunset="2031-03-04")})
    today("2031-03-10")
    assert check({V1: second()}) == {"SUNSET_PASSED"}


def test_approval_must_cover_every_affected_team_and_needs_no_sunset(check):
    both = edit(second(), "- name: rides\n", "- name: rides\n    dataGranularityDescription: A leg.\n")
    assert check({V1: both}, "--approved-by", "finance,fleet") == {"NOTICE_GIVEN"}
    assert "sunset" not in check.last.only("CONTRACT_NOTICE_GIVEN")["fix"]
    assert check({NOTICES: notice(sunset=None)}, "--approved-by", "finance,tax") == {"SUNSET_PASSED"}
    assert "--approved-by fleet " in check.last.only("CONTRACT_SUNSET_PASSED")["fix"]
    assert check({}, "--approved-by", "Finance, fleet") == set()
    assert check({V1: second()}, "--approved-by", "finance") == set()


def test_approval_does_not_stand_in_for_the_version(check):
    assert "VERSION_RISES" in check({V1: edit(SMALL, "euros", "cents")}, "--approved-by", "finance")


def test_a_major_change_that_touches_no_consumer_needs_no_notice(check):
    assert (
        check({V1: edit(SMALL, "1.2.3", "2.0.0", "note, logicalType: string", "note, logicalType: date")})
        == set()
    )
    assert check.last.summary == {"classification": "major", "affected": []}


def test_dropping_a_consumer_in_the_same_change_does_not_silence_it(check):
    assert check({V1: edit(second(), "team: finance", "team: other")}) == {"NOTICE_GIVEN", "SUNSET_PASSED"}
    assert check.last.summary["affected"] == ["finance"]


def test_moving_to_a_new_topic_in_place_abandons_the_old_one(check):
    assert check({V1: MOVED, NOTICES: notice()}) == {"SUNSET_PASSED"}
    assert check({"rides-v1.odcs.yaml": SMALL}) == set()


def test_no_version_or_approval_lets_a_topic_change_its_encoding(check):
    files = {V1: edit(second(), "{topic", "{format: avro, topic"), NOTICES: notice()}
    assert check(files, "--approved-by", "finance,fleet") == {"SAME_ENCODING"}
    assert check({V1: SMALL, V2: edit(MOVED, "{topic", "{format: avro, topic")}) == set()


def test_two_versions_cannot_share_a_topic(check):
    assert check({V2: second(), NOTICES: notice()}) == {"SIDE_BY_SIDE"}


def test_a_version_is_paired_with_the_highest_lower_major(project, check):
    project.commit({V2: MOVED, NOTICES: notice()})
    third = edit(MOVED, "2.0.0", "3.0.0", "rides.v2", "rides.v3")
    assert check({"v3.yaml": third, NOTICES: notice() + notice(version="3.0.0")}) == set()
    assert check.last.rules() == {"CONTRACT_TOPIC_CHANGED"}


def test_a_moved_file_is_no_change(check):
    assert check({V1: None, "streams/taxi.yaml": SMALL}) == set()
    assert check.last.findings == []


@pytest.mark.parametrize("files", [{V1: None}, {V1: edit(SMALL, "id: rides", "id: trips")}])
def test_a_contract_cannot_just_be_deleted(check, files):
    assert check(files, "--approved-by", "finance,fleet") == {"NO_DELETE"}
    assert check.last.only("CONTRACT_NO_DELETE")["path"] is None
    assert check.last.summary == {"classification": "major", "affected": ["finance", "fleet"]}


def test_a_contract_is_deleted_after_its_end_of_support(project, check, today):
    project.commit({V1: SMALL + 'slaProperties: [{property: endOfSupport, value: "2031-06-01"}]\n'})
    assert check({V1: None}) == {"NO_DELETE"}
    today("2031-06-01")
    assert check({}) == set()


def test_a_contract_is_deleted_after_its_successors_sunset(project, check, today):
    assert check({V1: None, V2: MOVED, NOTICES: notice()}) == {"NO_DELETE"}
    project.commit({V1: SMALL})
    today("2031-03-30")
    assert check({V1: None}) == {"NO_DELETE"}
    assert "before 2031-03-31" in check.last.only("CONTRACT_NO_DELETE")["message"]
    today("2031-03-31")
    assert check({}) == set()
    assert check({V2: None}) == {"NO_DELETE"}


def test_a_contract_that_was_never_enforced_can_be_deleted(project, check):
    project.commit({V1: edit(SMALL, "{topic", "{mode: observe, topic")})
    assert check({V1: None}) == set()
    assert check.last.rules("warning") == {"CONTRACT_NO_DELETE"}


def test_a_baseline_that_does_not_load_can_be_repaired(project, check):
    project.commit({V1: SMALL + "id: twice\n", NOTICES: "[\n"})
    assert check({V1: SMALL, NOTICES: "# None yet.\n"}) == set()
    assert "does not load" in check.last.err


def test_golden_values_and_queries_come_from_the_baselines_commit(project, check):
    rule = "      - {type: custom, engine: gateway, implementation: {check: noRows, file: ../sql/late.sql}}\n"
    files = {"c/rides.yaml": RIDES + rule, "c/golden.csv": GOLDEN, "sql/late.sql": "SELECT 1 WHERE false"}
    project.commit({V1: None, **files})
    assert (check({}, path="c"), check.last.findings) == (set(), [])
    edited = {"c/golden.csv": GOLDEN.replace("8", "9"), "sql/late.sql": "SELECT 1"}
    assert check(edited, path="c") == {"GOLDEN_CHANGED", "RULE_CHANGED", "VERSION_RISES"}
    assert check.last.only("CONTRACT_GOLDEN_CHANGED")["start_line"] == 3


def test_without_a_version_only_major_changes_fail_and_a_suffix_is_the_major(project, check):
    project.commit({V1: None, "scans.yaml": ONE_PAGE})
    assert (
        check({"scans.yaml": edit(ONE_PAGE, "schema:\n", "schema:\n  - {name: size, type: int}\n")}) == set()
    )
    assert check.last.summary["classification"] == "minor"
    changed = edit(ONE_PAGE, "grams", "ounces")
    assert check({"scans.yaml": changed}) == {"MEANING_CHANGED", "VERSION_RISES"}
    assert "scans_v2" in check.last.only("CONTRACT_VERSION_RISES")["fix"]
    assert check({"scans.yaml": ONE_PAGE, "scans_v2.yaml": edit(changed, "scans", "scans_v2")}) == {
        "NOTICE_GIVEN"
    }
    assert check({"scans.notices.yaml": notice(sunset="2031-03-17")}) == set()


def test_two_files_can_be_compared_whatever_their_names(tmp_path, breaking):
    for name, text in {"old.yaml": SMALL, "new.yaml": edit(SMALL, "euros", "cents")}.items():
        (tmp_path / name).write_text(text)
    assert "CONTRACT_MEANING_CHANGED" in breaking(tmp_path / "new.yaml", tmp_path / "old.yaml").rules("error")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (notice(sunset="soon"), ':1: sunset is "soon", and must be a date'),
        (notice().replace("sunset", "sunst"), 'did you mean "sunset"'),
        ("- {version: 2.0.0, announced: 2031-03-03}", 'needs "reason"'),
        (notice(version="next"), "must be one like 2.0.0"),
        (notice() + notice(version="2.1.0"), ":2: line 1 already announces"),
        (notice()[2:], "start each with `- version:`"),
        ("format: 2\nnotices: []", "reads 1; upgrade"),
        ("Coming soon.", "must be a list"),
    ],
)
def test_a_bad_notices_file_is_refused_with_its_line(project, cli, text, complaint):
    project.commit({V1: SMALL})
    project.write({NOTICES: text})
    done = cli("breaking", "--against", MAIN)
    assert done.status == 2
    assert complaint in done.err


def test_the_first_format_of_notices_still_opens():
    found = [(each.major, each.announced, each.sunset) for each in parse_notices(STORED.read_text(), STORED)]
    assert found == [(2, date(2027, 3, 1), date(2027, 4, 26)), (3, date(2027, 9, 6), None)]


@pytest.mark.parametrize(
    "name", ["a/orders.odcs.yaml", "a/orders.yml", "a/orders.ODCS.YAML", "a/orders.json"]
)
def test_the_notices_file_is_named_after_the_contract(name):
    assert notices_name(name) == "a/orders.notices.yaml"


def test_markdown_is_a_comment_and_a_changelog_in_which_text_stays_text(project, cli, today):
    project.commit({V1: SMALL})
    project.write({V2: MOVED + "      - {name: '<b>@all*', logicalType: string}\n"})
    comment = cli("breaking", "--against", MAIN, "--format", "markdown").out
    order = ["Affected: finance, fleet", "CONTRACT_NOTICE_GIVEN", "    - version: 2.0.0", "### rides 2.0.0"]
    order += [
        "#### Major changes",
        "- the unit of fare changed",
        "Hurts: finance (\\#finance)\n",
        "#### Minor",
    ]
    positions = [comment.index(text) for text in order]
    assert positions == sorted(positions)
    assert "the optional field \\<b\\>@&#8203;all\\* was added" in comment


UNLISTED = (
    SMALL[: SMALL.index("  - property: consumers")] + SMALL[SMALL.index("  - {property: changePolicy") :]
)
SUPPORTED = 'slaProperties: [{property: endOfSupport, value: "2031-06-01"}]\n'


def test_a_major_version_waits_for_the_window_where_no_consumer_is_listed(project, check, today):
    project.commit({V1: UNLISTED})
    assert check({V1: second(UNLISTED)}) == {"SUNSET_PASSED"}
    assert "sunset: 2031-03-31" in check.last.only("CONTRACT_SUNSET_PASSED")["fix"]
    assert check({V1: UNLISTED, V2: second(UNLISTED, "rides.v2")}) == set()
    project.commit({V2: None, NOTICES: notice()})
    today("2031-03-30")
    assert check({V1: second(UNLISTED)}) == {"SUNSET_PASSED"}
    today("2031-03-31")
    assert check({}) == set()


@pytest.mark.parametrize("text", [UNLISTED, SMALL], ids=["unlisted", "listed"])
def test_a_major_version_waits_for_the_end_of_support_even_after_a_sunset(project, check, today, text):
    project.commit({V1: text + SUPPORTED, NOTICES: notice()})
    today("2031-05-31")
    assert check({V1: second(text) + SUPPORTED}) == {"SUNSET_PASSED"}
    assert "endOfSupport is 2031-06-01" in check.last.only("CONTRACT_SUNSET_PASSED")["message"]
    today("2031-06-01")
    assert check({}) == set()


def test_a_copy_of_the_same_version_must_say_the_same_of_its_topic(check):
    assert check({"eu/rides.yaml": SMALL}) == set()
    assert check({"eu/rides.yaml": edit(SMALL, "euros", "cents")}) == {"MEANING_CHANGED", "VERSION_RISES"}


def test_another_id_cannot_take_a_topic_unless_the_baseline_has_that_already(project, check):
    other = edit(SMALL, "id: rides", "id: trips", "euros", "cents")
    assert check({"trips.yaml": other}) == {"SIDE_BY_SIDE"}
    assert check({"trips.yaml": edit(other, "topic: rides", "topic: trips")}) == set()
    project.commit({"trips.yaml": other, V2: second()})
    assert (check({}), check.last.counts["inherited"]) == (set(), 1)


@pytest.mark.parametrize("golden", ["signed.csv", "[signed.csv]", "{file: signed.csv, key: [id]}"])
def test_a_one_page_contracts_golden_examples_are_checked_and_guarded(project, check, cli, golden):
    text = edit(
        ONE_PAGE, "schema:\n", f"golden: {golden}\nschema:\n  - {{name: id, type: string, unique: true}}\n"
    )
    project.commit({V1: None, "scans.yaml": text, "signed.csv": "id,weight\na,5\n"})
    for weight, status in ((5, 0), (6, 100)):
        project.write({"r.jsonl": f'{{"id": "a", "weight": {weight}}}'})
        assert cli("validate", "scans.yaml", "r.jsonl", "--golden").status == status
    assert check({"signed.csv": "id,weight\na,5\nb,7\n"}) == set()
    assert check({"signed.csv": "id,weight\na,6\n"}) == {"GOLDEN_CHANGED", "VERSION_RISES"}
    assert cli("init", "--from", "scans.yaml", "-o", "odcs/scans.yaml").status == 0
    assert cli("validate", "odcs/scans.yaml", "r.jsonl", "--golden").status == 0


def test_a_waived_change_asks_for_no_version_and_leaves_the_others_to(check):
    waiver = f"{{rule: CONTRACT_MEANING_CHANGED, path: {V1}, element: fare, reason: It always was.}}"
    cents = edit(SMALL, "euros", "cents")
    assert check({V1: cents, "gateway.yaml": f"breaking: {{waivers: [{waiver}]}}"}) == set()
    assert check({V1: edit(cents, ", required: true", "")}) == {"REQUIRED_LOOSENED", "VERSION_RISES"}
