import pytest

from tests.breaking.contract.fixtures import RIDES, SMALL, edit

LINE = "/contracts/rides.notices.yaml @example/finance @example/fleet"
BOTH = "@example/finance @example/fleet"


@pytest.fixture
def check(project, cli):
    def run(text, location=".github/CODEOWNERS"):
        project.write({"contracts/rides.odcs.yaml": SMALL, location: text})
        done = cli("owners", "contracts", "--check", "--format", "json")
        assert done.status == (100 if any(each["severity"] == "error" for each in done.json_lines) else 0)
        return [(each["type"], each["start_line"]) for each in done.json_lines]

    return run


def test_the_lines_start_at_the_repositorys_root_and_name_only_the_notices(project, cli, monkeypatch):
    project.write({"contracts/rides.odcs.yaml": RIDES})
    monkeypatch.chdir("contracts")
    done = cli("owners", "rides.odcs.yaml")
    assert [line for line in done.out.splitlines() if not line.startswith("#")] == [LINE]
    assert "lake has no codeowner" in done.err


def test_the_printed_lines_pass_the_check_whatever_the_files_name(project, cli):
    project.write({"my contracts/#rides [eu].yaml": SMALL})
    project.write({"team.CODEOWNERS": "* @example/dispatch\n" + cli("owners", ".").out})
    done = cli("owners", ".", "--check", "team.CODEOWNERS")
    assert (done.status, done.out) == (0, "No findings.\n")


@pytest.mark.parametrize(
    "text",
    [
        f"* @example/dispatch\n{LINE} # Reviewers.",
        f"*.notices.yaml {BOTH.upper()} @someone",
        f"**/rides.notices.yam? {BOTH}",
        f"\ufeff{LINE}\r\n/*.yaml @x\r\ndocs/ @x\r\n/* @x\r\n/contracts/rides @x\r\n",
        f"[Consumers][2] {BOTH}\n*.notices.yaml\n[Producers]\n* @example/dispatch",
    ],
)
def test_a_file_that_gives_the_notices_to_the_consumers_passes(check, text):
    assert check(text) == []


@pytest.mark.parametrize(
    "later", ["* @x", "*.yaml @x", "contracts/ @x", "/contracts @x", "contracts/* @x", "/**/*.yaml"]
)
def test_the_last_match_wins(check, later):
    assert check(f"{LINE}\n\n{later}", "docs/CODEOWNERS") == [("OWNER_MISSING", 3)]


def test_a_consumer_that_is_left_out_fails(check):
    assert check(LINE.replace(" @example/fleet", " # @example/fleet")) == [("OWNER_MISSING", 1)]


def test_consumers_who_own_the_contract_too_get_a_warning(check):
    assert check(f"/contracts/ {BOTH}") == [("OWNER_OF_CONTRACT", 1)]


def test_no_codeowners_file_is_an_error(project, cli):
    project.write({"rides.yaml": SMALL})
    done = cli("owners", ".", "--check")
    assert (done.status, ".github/CODEOWNERS" in done.err) == (2, True)


def test_a_codeowner_cannot_add_lines_of_its_own(project, cli):
    project.write({"rides.yaml": edit(SMALL, "@example/fleet", "@example/fleet\\n* @intruder")})
    done = cli("owners", ".")
    assert (done.status, done.out) == (2, "")
    assert 'rides.yaml:11: the codeowner "*"' in done.err
