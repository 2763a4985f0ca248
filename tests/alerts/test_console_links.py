"""The links that alerts carry, as Prometheus's own templates fill them in."""

from tests.support.prometheus import History, traffic
from tests.support.streams import check, contract_of, field

CONSOLE = "https://console.example.com"
STREAM = {"contract": "sales", "topic": "sales", "mode": "enforce", "severity": "page"}


def violations(rule, count, severity="error"):
    return {("violations_total", ("rule", rule), ("severity", severity)): count}


def notes(name, summary, reading, link):
    return {
        "summary": summary,
        "description": f"{summary} {reading}".strip(),
        "runbook_url": f"docs/alerts.md#{name.lower()}",
        "console_url": f"{CONSOLE}/streams/sales?{link}",
    }


def test_an_alert_on_violations_links_to_the_rule_that_breaks_most_now_from_an_hour_before(tmp_path):
    contract = contract_of(field("id", required=True), settings={"haltAbove": "90%"})
    bad = traffic(contract, [{"id": "a"}] * 25 + [{}] * 75)
    history = History(contract, step=1, console_url=CONSOLE)
    history.run(80, bad | violations("old", 70) | violations("a&b c", 5))
    history.run(10, bad | violations("old", 5) | violations("a&b c", 70) | violations("mild", 99, "warning"))
    name, summary = (
        "ContractViolationRate",
        "sales: far more records break the contract than the 1% it allows.",
    )
    labels = STREAM | {"owner": "unowned"}
    link = "since=1800&rule=a%26b+c"
    history.notifies(
        name, labels | {"guarantee": "errorRate"}, notes(name, summary, "The share is 75%.", link)
    )

    history.run(10, {}, {("paused", ("cause", "halted")): 1})
    name, summary = "ContractHalted", "sales: halted, as over 90% of its records had errors."
    history.notifies(name, labels, notes(name, summary, "", "since=2400&rule=old"))
    name, summary = (
        "GatewayHalted",
        "The gateway has halted a stream, because too many of its records had errors.",
    )
    labels = STREAM | {"owner": "platform"}
    history.notifies(name, labels, notes(name, summary, "The stream is sales.", "since=2400")).verify(
        tmp_path
    )


def test_an_alert_on_a_guarantee_links_to_that_guarantee(tmp_path):
    share = check("b", check="share", field="id", value="b", between=["10%", "20%"])
    share["name"] = odd = "{{ b }}&"
    del share["id"]
    contract = contract_of(field("id"), quality=[share])
    history = History(contract, console_url=CONSOLE).run(70, traffic(contract, [{"id": "a"}] * 100))
    summary = 'sales: over 1h, the share of records where id is "b" must be between 10% and 20%.'
    history.notifies(
        "ContractShareDrift",
        STREAM | {"owner": "unowned", "guarantee": odd, "measure": "matching"},
        notes("ContractShareDrift", summary, "It is 0%.", "since=600&guarantee=%7B%7B%20b%20%7D%7D%26"),
    ).verify(tmp_path)


def test_the_link_is_there_only_on_request_and_never_holds_a_password(cli):
    assert "console_url" not in cli("alerts", "--only-health").out
    assert f'"{CONSOLE}/{{{{' in cli("alerts", "--only-health", "--console-url", f"{CONSOLE}/").out
    for url, words in (("console:9480", "must look like"), ("http://me:hunter2@console", "leave out its")):
        finished = cli("alerts", "--only-health", "--console-url", url)
        assert (finished.status, words in finished.err, "hunter2" in finished.err) == (2, True, False)
