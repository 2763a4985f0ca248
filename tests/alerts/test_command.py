import json
import re

import pytest
from ruamel.yaml import YAML

from tests.support.environment import ROOT
from tests.support.prometheus import promtool
from tests.support.streams import check, contract_text, field

EXAMPLES = ROOT / "contracts"


def load(text):
    reader = YAML(typ="safe", pure=True)
    reader.version = (1, 1)  # As Kubernetes reads it.
    return reader.load(text)


def alerts_in(text):
    return [rule for group in load(text)["groups"] for rule in group["rules"] if "alert" in rule]


@pytest.fixture
def every_term(tmp_path):
    path = tmp_path / "sales.odcs.yaml"
    sla = {"latency": "5m", "frequency": "5m", "retention": "7d", "endOfSupport": "2030-01-01"}
    text = contract_text(
        field("id", unique=True, quality=[{"metric": "nullValues", "mustBeLessThan": 5}]),
        field("amount", "number"),
        field("at", "timestamp"),
        settings={"eventTime": "at", "haltAbove": "50%"},
        quality=[
            check("a", check="volume", min=1, band="50%", days=["mon"], window="1d"),
            check("b", check="quantile", field="amount", q=0.5, baseline=1, band="5%"),
            check("c", check="share", field="id", value="x", between=[0, "5%"]),
            check("d", check="eventTime", minMedianLag="1s"),
            check("e", check="landedBy", time="05:30"),
        ],
        sla=[{"property": name, "value": value} for name, value in sla.items()],
        servers=[{"server": "local", "type": "kafka", "host": "127.0.0.1:9092", "format": "json"}],
        team={"name": "no"},
    )
    path.write_text(text)
    return path


def test_promtool_finds_no_fault_in_the_rules_for_the_examples(cli, tmp_path, every_term):
    (tmp_path / "rules.yml").write_text(cli("alerts", EXAMPLES, every_term, "--match", "cluster=eu-1").out)
    promtool(tmp_path, "check", "rules", "--lint-fatal", "rules.yml")


def test_each_alert_links_to_its_own_section_of_the_runbook(cli, every_term):
    sections = re.findall(r"^### (\w+)$", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE)
    links = {alert["annotations"]["runbook_url"] for alert in alerts_in(cli("alerts", every_term).out)}
    assert links == {f"docs/alerts.md#{section.lower()}" for section in sections}


def test_the_two_halves_go_to_different_teams_and_make_the_whole(cli, every_term):
    whole, contracts, health = (
        alerts_in(cli("alerts", every_term, "--platform-team", "streaming", *flags).out)
        for flags in ([], ["--only-contracts"], ["--only-health"])
    )
    assert contracts + health == whole
    assert {alert["labels"]["owner"] for alert in contracts} == {"no"}
    assert {alert["labels"]["owner"] for alert in health} == {"streaming"}
    assert len(alerts_in(cli("alerts", "--only-health").out)) == len(health)


def test_a_prometheus_rule_holds_the_same_groups(cli, every_term):
    resource = load(cli("alerts", every_term, "--kubernetes", "--name", "sales").out)
    assert (resource["kind"], resource["metadata"]) == ("PrometheusRule", {"name": "sales"})
    assert resource["spec"] == load(cli("alerts", every_term).out)


def test_the_dashboard_needs_no_contract_and_no_panel_covers_another(cli):
    panels = json.loads(cli("alerts", "--dashboard").out)["panels"]
    assert len({(panel["gridPos"]["x"], panel["gridPos"]["y"]) for panel in panels}) == len(panels) > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a contract"),
        (["--only-health", "--only-contracts"], "choose one"),
        (["--dashboard", "--kubernetes"], "leave one out"),
        (["--only-health", "--interval", "soon"], "is not a duration"),
        (["--only-health", "--interval", "10m"], "from 1s to 2m"),
        (["--only-health", "--match", "a}=b"], "like namespace=prod"),
        (["--only-health", "--match", "topic=b"], 'use "topic" themselves'),
        (["--only-health", "--name", "Sales"], "lower-case"),
    ],
)
def test_bad_usage_says_what_to_write_and_prints_no_rules(cli, arguments, message):
    refused = cli("alerts", *arguments)
    assert (refused.status, refused.out) == (2, "")
    assert message in refused.err
