"""gateway.yaml, and our lines in buf.yaml."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.breaking.schemas import field, obj, proto, record
from tests.support.environment import ROOT

MAIN = ".git#branch=main"
OLD = {
    "p/a.proto": proto("int64 a = 1; int64 b = 2;"),
    "v/a.avsc": record(field("a", "int"), field("b", "int")),
    "j/a.json": obj(a={"type": "integer"}, b={"type": "integer"}),
}
NEW = {
    "p/a.proto": proto("string a = 1; int64 b = 2;"),
    "v/a.avsc": record(field("a"), field("b", "int")),
    "j/a.json": obj(a={"type": "string"}, b={"type": "integer"}),
}
PROTO, AVRO, JSON = "FIELD_WIRE_JSON_COMPATIBLE_TYPE", "AVRO_TYPE_COMPATIBLE", "JSON_TYPE_COMPATIBLE"


def waiving(more="", element="Order.a"):
    entry = f"{{rule: {AVRO}, path: v/a.avsc, element: {element}, reason: Nobody reads it.{more}}}"
    return {"gateway.yaml": f"breaking:\n  except: [{PROTO}, {JSON}]\n  waivers:\n    - {entry}\n"}


@pytest.mark.parametrize("home", ["gateway.yaml", "buf.yaml"])
@pytest.mark.parametrize(
    ("line", "left"),
    [
        (f"except: [{AVRO}, {PROTO}]", {JSON}),
        ("except: [RESOLUTION]", {PROTO}),
        ("ignore: [p, ./j/a.json]", {AVRO}),
        ('ignore: ["**/*.avsc"]', {PROTO, JSON}),
        (f"ignore_only: {{{JSON}: [j/], {AVRO}: [j], WIRE_JSON: [p/a.proto]}}", {AVRO}),
    ],
)
def test_rules_and_paths_can_be_left_out_for_every_format(compare, home, line, left):
    head = "version: v2\nbreaking:\n  use: [WIRE_JSON]\n  except: [FIELD_SAME_NAME]\n  # gateway-breaking: "
    assert (
        compare(OLD, NEW | {home: (head if home == "buf.yaml" else "breaking:\n  ") + line}).rules() == left
    )


def test_bufs_own_lines_hold_for_protobuf_alone(compare):
    config = "version: v2\nbreaking:\n  ignore: [p, v]\n  except:\n    - FIELD_SAME_NAME\n"
    assert compare(OLD, NEW | {"buf.yaml": f"{config}    # gateway-breaking: - {JSON}\n"}).rules() == {AVRO}


def test_an_ignored_path_is_not_parsed_and_may_go(compare):
    junk = {f"junk/{name}": "kind: DataContract\n{" for name in ("a.proto", "a.avsc", "a.yaml", "buf.yaml")}
    settings = {"gateway.yaml": "breaking: {ignore: [junk]}"}
    checked = compare(OLD | {"junk/b.avsc": record()}, OLD | junk | settings)
    assert (checked.findings, checked.counts["checked"], checked.counts["skipped"]) == ([], 3, 3)


def test_settings_count_from_above_the_path_and_only_for_their_own_folder(project, breaking):
    project.commit(OLD)
    project.write(NEW | {"j/gateway.yaml": "breaking: {except: [RESOLUTION]}"})
    assert breaking(".", MAIN).rules() == {PROTO, AVRO}
    project.write({"gateway.yaml": "breaking: {ignore_only: {RESOLUTION: [v]}}"})
    assert [breaking(path, MAIN).status for path in ("v", "v/a.avsc", "p")] == [0, 0, 100]


@pytest.mark.parametrize("path", [".", "v"])
@pytest.mark.parametrize("change", [NEW, dict.fromkeys(OLD)], ids=["retyped", "deleted"])
def test_the_waivers_that_the_fixes_show_can_be_pasted(project, breaking, path, change):
    project.commit(OLD | {"v/kept.avsc": record(name="Kept")})
    project.write(change)
    text, count = "", len(breaking(path, MAIN).findings)
    for _ in range(count):
        finding = next(each for each in breaking(path, MAIN).findings if each["severity"] == "error")
        where, _, pasted = finding["fix"].partition("if it is deliberate, ")[2].partition(":\n")
        project.write({where.split()[-1]: (text := f"{text}{pasted}\n")})
    checked = breaking(path, MAIN)
    assert (checked.status, checked.counts["waived"]) == (0, 3 if path == "." else 1)
    assert checked.summary["classification"] == "major"


def test_a_waived_finding_stays_visible_and_covers_no_other_break(project, breaking, cli):
    project.commit(OLD)
    project.write(NEW | waiving())
    assert breaking(".", MAIN).only(AVRO)["waived"] == "Nobody reads it."
    for form in ("text", "github-actions", "junit", "gitlab-code-quality", "markdown"):
        done = cli("breaking", "--against", MAIN, "--format", form)
        assert (done.status, "Nobody reads it." in done.out) == (0, True)
    project.write({"v/a.avsc": record(field("a"), field("b"))})
    assert [each["element"] for each in breaking(".", MAIN).findings if "waived" not in each] == ["Order.b"]


@pytest.mark.parametrize(("days", "status", "warnings"), [(1, 0, set()), (-1, 100, {"WAIVER_EXPIRED"})])
def test_an_expired_waiver_stops_counting(compare, days, status, warnings):
    checked = compare(OLD, NEW | waiving(f", until: {datetime.now(UTC).date() + timedelta(days)}"))
    assert (checked.status, checked.rules("warning")) == (status, warnings)


def test_an_unused_waiver_warns_where_its_file_is_checked(project, breaking):
    project.commit(OLD)
    project.commit(NEW | waiving())
    checked = breaking(".", MAIN)
    assert (checked.status, checked.only("WAIVER_UNUSED")["start_line"]) == (0, 4)
    assert breaking("p", MAIN).findings == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"gateway.yaml": "braking: {}"}, ':1: gateway.yaml has no key "braking"; did you mean "breaking"'),
        ({"gateway.yaml": "breaking:\n  ignore-only: {}"}, 'did you mean "ignore_only"'),
        ({"gateway.yaml": "except: [STREAM]"}, "belongs under `breaking:`"),
        ({"gateway.yaml": "breaking:\n  except: [AVRO_TYPE_COMPATIBEL]"}, f'did you mean "{AVRO}"'),
        ({"gateway.yaml": "breaking:\n  ignore_only:\n    STRAEM: [a]"}, 'did you mean "STREAM"'),
        ({"gateway.yaml": "breaking:\n  waivers: [{rule: STREAM, path: a, reason: b}]"}, "is not a rule"),
        ({"gateway.yaml": f"waivers: [{{rule: {AVRO}, path: a}}]"}, 'needs "reason"'),
        ({"gateway.yaml": "breaking: ["}, "gateway.yaml:"),
        (waiving(", untill: 2031-01-01"), 'did you mean "until"'),
        (waiving(", until: 01/02/2031"), "must be a date like"),
        ({"buf.yaml": "version: v2\nbreaking:\n  # gateway-breaking: except: [AVRO_X]"}, "buf.yaml:3"),
        ({"buf.yaml": "version: v2\nbreaking:\n  # gateway-breaking: exept: []"}, 'mean "except"'),
    ],
)
def test_a_mistake_in_the_settings_is_an_error_that_suggests_the_nearest(compare, files, words):
    checked = compare({"a.avsc": record()}, {"a.avsc": record()} | files, "--warn")
    assert checked.status == 2
    assert words in checked.err


@pytest.mark.parametrize(
    "text", ["apiVersion: networking.istio.io/v1\nkind: Gateway\nspec: {{ x }}", "server:\n  port: 80", ""]
)
def test_another_programs_gateway_yaml_is_left_alone(compare, text):
    assert compare(OLD, OLD | {"gateway.yaml": text, "k8s/gateway.yaml": text}).status == 0


def test_excepting_bufs_rule_on_deleted_files_lets_one_go(compare):
    config = {
        "buf.yaml": "version: v2\nbreaking: {except: [FILE_NO_DELETE]}",
        "b.proto": 'syntax = "proto3";',
    }
    assert compare(config | {"a.proto": proto("")}, config).findings == []


def test_the_manuals_examples_load(compare):
    section = (ROOT / "docs/breaking.md").read_text("utf-8").partition("\n## Exceptions and waivers")[2]
    blocks = re.findall(r"```yaml\n(.*?)```", section, re.DOTALL)
    files = dict(zip(("gateway.yaml", "buf.yaml"), blocks, strict=True))
    checked = compare(OLD | {"a/src/test/b.avsc": record()}, OLD | files)
    assert (checked.status, len(checked.findings)) == (0, 1)
