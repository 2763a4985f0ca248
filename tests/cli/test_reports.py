import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gateway.cli.reports import print_report
from gateway.errors import Place
from gateway.findings import Finding, Party
from gateway.reports.formats import ReportFormat
from gateway.reports.report import Report
from gateway.violations import Severity

ERROR = Finding(
    "SAME_TYPE",
    "the type changed",
    Place(Path("proto/a.proto"), 2, 3),
    end=(2, 8),
    old="int64",
    new="int32",
    breaks=(Party.STORED_DATA,),
    fix="add:\nreserved 1;",
)
DELETED = Finding("NO_DELETE", "it is gone", None, Severity.WARNING)
HOSTILE = "\x1b[2J\x00\n::error::<b>[x](y)</b> @all 100%"


@pytest.fixture
def printed(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("proto").mkdir()
    Path("proto/a.proto").write_text("message A {\n  int32 a = 1;\n}\n")

    def run(form, *findings):
        print_report(Report(findings, "gateway breaking", [Path("proto")], {"classification": "major"}), form)
        return capsys.readouterr().out

    return run


def test_text_marks_the_source_and_gives_the_fix(printed):
    assert printed(ReportFormat.TEXT, ERROR, DELETED).splitlines() == [
        "proto/a.proto:2:3: error: the type changed [SAME_TYPE]",
        "     2 |   int32 a = 1;",
        "       |   ^^^^^",
        "  old:     int64",
        "  new:     int32",
        "  breaks:  stored data",
        "  fix:     add:",
        "           reserved 1;",
        "",
        "warning: it is gone [NO_DELETE]",
        "",
        "1 error, 1 warning. Classification: major.",
    ]


def test_json_paths_are_from_the_checked_folder_and_null_for_a_deleted_file(printed):
    first, second, last = map(json.loads, printed(ReportFormat.JSON, ERROR, DELETED).splitlines())
    assert (first["path"], first["start_line"], first["end_column"]) == ("a.proto", 2, 8)
    assert (second["path"], second["start_line"], second["severity"]) == (None, 1, "warning")
    assert last == {"summary": {"classification": "major"}}


def test_github_paths_are_from_the_working_folder_and_a_finding_is_one_command(printed):
    [line] = printed(ReportFormat.GITHUB_ACTIONS, replace(ERROR, message=HOSTILE)).splitlines()
    assert line.startswith("::error file=proto/a.proto,line=2,col=3,endLine=2,endColumn=8,title=SAME_TYPE::")
    assert "100%25%0Aold: int64" in line


def test_junit_fails_only_errors_and_is_well_formed_whatever_the_text(printed):
    suites = ElementTree.fromstring(printed(ReportFormat.JUNIT, replace(ERROR, message=HOSTILE), DELETED))
    assert [case.find("failure") is not None for case in suites.iter("testcase")] == [True, False]
    assert ElementTree.fromstring(printed(ReportFormat.JUNIT)).get("tests") == "1"


def test_gitlab_fingerprints_differ_and_outlast_a_move(printed):
    def fingerprints(*findings):
        return [
            each["fingerprint"] for each in json.loads(printed(ReportFormat.GITLAB_CODE_QUALITY, *findings))
        ]

    assert len(set(fingerprints(ERROR, ERROR, DELETED))) == 3
    assert fingerprints(ERROR) == fingerprints(replace(ERROR, place=replace(ERROR.place, line=9)))


def test_markdown_keeps_text_as_text(printed):
    page = printed(ReportFormat.MARKDOWN, replace(ERROR, message=HOSTILE, old="a`b"))
    assert r"\<b\>\[x\](y)\</b\> @&#8203;all" in page
    assert "  - Old: `` a`b ``\n" in page
    assert "    ```\n    reserved 1;\n    ```\n" in page


@pytest.mark.parametrize("form", ReportFormat)
def test_no_format_prints_a_control_character(printed, form):
    Path("proto/a.proto").write_text("\n\x1b[2J")
    assert (
        printed(form, replace(ERROR, message=HOSTILE, old=HOSTILE, fix=HOSTILE))
        .replace("\n", "")
        .isprintable()
    )
