"""The manual's walk-through, run from its own text on the days that its headings name."""

import re
import shlex
import subprocess
from datetime import datetime
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/changing-contracts.md"
STEP = re.compile(r"^### (?P<day>[^:\n]+):|^```(?P<kind>sh|console)\n(?P<block>.*?)^```", re.M | re.S)


def test_the_walk_through_goes_from_red_to_retired_as_printed(project, cli, today, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Checkout")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "checkout@example.com")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.folder / ".git/no-config"))
    statuses = []

    def run(command):
        if not command.startswith("gateway "):
            return subprocess.check_output(["sh", "-ec", command], text=True)
        command, _, target = command.partition(" > ")
        done = cli(*shlex.split(command)[1:])
        statuses.append(done.status)
        if target:
            Path(target).write_text(done.out)
        return done.err if target else done.out + done.err

    for step in STEP.finditer(
        PAGE.read_text("utf-8").partition("\n## From a red build")[2].partition("\n## Versions")[0]
    ):
        if step["day"]:
            today(datetime.strptime(step["day"], "%d %B %Y").isoformat())
        elif step["kind"] == "sh":
            run(step["block"])
        else:
            for entry in re.split(r"^\$ ", step["block"], flags=re.M)[1:]:
                command, _, printed = entry.partition("\n")
                assert run(command) == printed, command

    assert statuses == [0, 100, 100, 0, 0, 100, 0]
    project.git("checkout", "main", "--", "contracts")
    assert cli("lint", "contracts").status == 0, "both versions can run in one gateway"
    assert cli("owners", "contracts", "--check").status == 0
