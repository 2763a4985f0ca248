"""Each alert in promtool: quiet, firing and recovered."""

import pytest

from gateway.alerts.health_rules import health_group
from gateway.alerts.rule_file import rule_file
from tests.support.prometheus import History, promtool, times, traffic
from tests.support.streams import NOON, check, contract_of, contract_text, field

HOURS, DAYS = 60, 24 * 60
FIELDS = (field("id", required=True), field("at", "timestamp"))
PAUSED = {("paused", ("cause", "broker")): 1}
HALTED = {("paused", ("cause", "halted")): 1}
SILENCE = {"property": "frequency", "value": 15, "unit": "m"}
FRESHNESS = {"property": "latency", "value": 10, "unit": "m", "element": "sales.at"}


def sales(**more):
    return contract_of(*FIELDS, **more)


def records(contract, good=100, bad=0, **more):
    return traffic(contract, [{"id": "a", "at": NOON}] * good + [{}] * bad, **more)


def lag(count):
    return {("consumer_lag_records", ("partition", "0")): count}


def test_a_burst_of_violations_pages_the_owner_and_clears_within_minutes(tmp_path):
    support = [{"channel": "#sales-oncall", "scope": "issues"}]
    contract = sales(team={"name": "tills"}, support=support)
    history = History(contract, step=1, runbook_url="https://wiki.example.com/alerts")
    history.run(1 * HOURS, records(contract, 99, 1)).run(10, records(contract, 25, 75)).never_fired()
    summary = "sales: far more records break the contract than the 1% it allows."
    history.run(1 * HOURS, records(contract, 25, 75)).notifies(
        "ContractViolationRate",
        {"contract": "sales", "topic": "sales", "mode": "enforce", "guarantee": "errorRate"}
        | {"owner": "tills", "contact": "#sales-oncall", "severity": "page"},
        {
            "summary": summary,
            "description": f"{summary} The share is 75%.",
            "runbook_url": "https://wiki.example.com/alerts#contractviolationrate",
        },
    )
    history.run(6, records(contract)).firing().verify(tmp_path)


def test_a_slow_burn_pages_only_once_there_are_six_hours_of_it(tmp_path):
    contract = sales()
    history = History(contract).run(5 * HOURS, records(contract, 92, 8)).never_fired()
    history.run(80, records(contract, 92, 8)).firing("ContractViolationRate")
    history.run(15, records(contract)).firing().verify(tmp_path)


def test_a_generous_error_rate_still_pages_when_most_records_fail(tmp_path):
    contract = sales(sla=[{"property": "errorRate", "value": 20, "unit": "percent"}])
    history = History(contract).run(2 * HOURS, records(contract, 55, 45)).never_fired()
    history.run(1 * HOURS, records(contract, 40, 60)).firing("ContractViolationRate").verify(tmp_path)


def test_a_handful_of_records_fires_nothing(tmp_path):
    quality = [
        check("share", check="share", field="id", value="b", between=["50%", "60%"]),
        check("clock", check="eventTime", field="at", minMedianLag="1s"),
    ]
    contract = sales(quality=quality, sla=[FRESHNESS])
    History(contract).run(3 * HOURS, records(contract, 3, 4, delay=3600)).never_fired().verify(tmp_path)


@pytest.mark.parametrize("replicas", [1, 3])
def test_replicas_that_each_see_too_little_add_up_to_one_verdict(tmp_path, replicas):
    contract = sales(quality=[check("least", check="volume", min=120)])
    share = 3 // replicas
    history = History(contract, replicas=replicas).run(2 * HOURS, records(contract, 4 * share)).never_fired()
    history.run(90, records(contract, 2 * share, share)).firing("ContractViolationRate", "ContractVolume")
    history.verify(tmp_path)


def test_late_records_page_once_they_are_over_one_in_a_hundred(tmp_path):
    contract = sales(sla=[FRESHNESS])
    history = History(contract).run(2 * HOURS, records(contract, delay=600)).never_fired()
    history.run(30, records(contract, delay=601)).firing("ContractStale")
    history.run(65, records(contract)).firing().verify(tmp_path)


def test_each_of_two_event_times_has_its_own_freshness(tmp_path):
    second = {"id": "paid_soon", "property": "latency", "value": 1, "unit": "h", "element": "sales.paid"}
    contract = contract_of(*FIELDS, field("paid", "timestamp"), sla=[FRESHNESS, second])
    fresh, stale = ([{"id": "a", "at": NOON, "paid": NOON - age * 60_000}] * 100 for age in (59, 61))
    history = History(contract).run(2 * HOURS, traffic(contract, fresh)).never_fired()
    history.run(30, traffic(contract, stale))
    history.gives("group by (guarantee) (ALERTS)", ({"guarantee": "paid_soon"}, 1)).verify(tmp_path)


def test_an_announced_backfill_raises_no_volume_and_ends_no_silence(tmp_path):
    contract = sales(sla=[SILENCE], quality=[check("hourly", check="volume", max=1500)])
    history = History(contract).run(2 * HOURS, records(contract) | {("backfill_records_total",): 0})
    history.run(2 * HOURS, records(contract, 1000) | {("backfill_records_total",): 900}).never_fired()
    history.run(30, records(contract) | {("backfill_records_total",): 100}).firing("ContractSilent")
    history.verify(tmp_path)


def test_silence_fires_even_if_no_record_ever_came_and_replays_do_not_end_it(tmp_path):
    contract = sales(sla=[SILENCE])
    history = History(contract).run(10, records(contract, 0)).never_fired()
    history.run(5, records(contract, 0)).firing("ContractSilent")
    history.run(20, records(contract) | {("replayed_records_total",): 100}).firing("ContractSilent")
    history.run(5, records(contract, 1)).firing().verify(tmp_path)


@pytest.mark.parametrize(
    ("trouble", "alert"),
    [(PAUSED, "GatewayPaused"), (lag(9000), "GatewayLagGrowing"), (None, "GatewayAbsent")],
)
def test_the_gateways_own_trouble_pages_the_platform_and_never_the_producer(tmp_path, trouble, alert):
    contract = sales(sla=[SILENCE, FRESHNESS], quality=[check("hourly", check="volume", min=1000, max=1500)])
    usual = records(contract)
    history = History(contract).run(2 * HOURS, usual).never_fired()
    history.run(90, times(0, usual), trouble) if trouble else history.down(90)
    history.firing(alert).gives("group by (owner) (ALERTS)", ({"owner": "platform"}, 1))
    history.run(5, times(0, usual), lag(1800)).run(5, records(contract, 1900, delay=3000))
    history.run(2 * HOURS, usual).firing()
    history.gives('max_over_time(ALERTS{owner!="platform"}[1d])')
    history.gives("max(contract_gateway:missed_hours)", ({}, 0))
    history.run(15, times(0, usual)).firing("ContractSilent").verify(tmp_path)


def test_lag_that_is_shrinking_or_small_for_the_traffic_is_quiet(tmp_path):
    contract = sales()
    history = History(contract).run(2 * HOURS, times(1000, records(contract)), lag(5000))
    for waiting in range(900_000, 0, -30_000):
        history.run(5, records(contract), lag(waiting))
    history.never_fired().verify(tmp_path)


def partitions(*pairs):
    """Each one's lag and committed offset."""
    names = "consumer_lag_records", "committed_offset"
    return {
        (name, ("partition", str(n))): value
        for n, pair in enumerate(pairs)
        for name, value in zip(names, pair, strict=True)
    }


def test_one_stuck_partition_pages_whether_or_not_a_pause_flaps_and_the_others_flow(tmp_path):
    contract = sales()
    history, usual = History(contract, step=1, replicas=2), records(contract)
    for minute in range(30):
        history.run(1, usual, partitions((3, minute), (0, 70)))
    history.never_fired()
    for minute in range(30, 45):
        history.run(1, usual, partitions((3, minute), (1, 70)) | (PAUSED if minute % 2 else {}))
    history.firing("GatewayStalled").gives(
        "group by (partition) (ALERTS{alertname='GatewayStalled'})", ({"partition": "1"}, 1)
    )
    history.run(15, usual, partitions((0, 45), (1, 70)) | PAUSED).firing("GatewayPaused")
    history.run(2, usual, partitions((0, 45), (0, 71))).firing().verify(tmp_path)


def test_a_contract_that_cannot_start_and_a_replaced_topic_are_told(tmp_path):
    contract = sales()
    history, usual = History(contract, step=1).run(10, records(contract)), records(contract)
    history.run(10, usual, {("start_failed", ("file", "new.yaml")): 1}).firing("GatewayStartFailed")
    replaced = {("topic_replaced_timestamp_seconds", ("role", "clean")): 20 * 60}
    history.run(10, usual, replaced).firing("GatewayTopicReplaced")
    history.run(55, usual, replaced).firing().verify(tmp_path)


@pytest.mark.parametrize(("removed", "alerts"), [(True, []), (False, ["GatewayAbsent"])])
def test_a_stream_whose_file_was_removed_is_not_absent(tmp_path, removed, alerts):
    other = {("contract_info", ("topic", "other")): 1}
    history = History(sales(), step=1).run(10, {}, other)
    history.run(10, {}, {("removed", ("topic", "other")): 1} if removed else {}).run(30, {})
    history.firing(*alerts).verify(
        tmp_path, rule_file([health_group([], history.settings)], history.settings)
    )


def test_a_day_without_records_by_the_deadline_fires_until_they_land(tmp_path):
    contract = sales(quality=[check("morning", check="landedBy", time="05:30 UTC")])

    def landed(minute):
        return records(contract, 0), {("last_landed_timestamp_seconds",): minute * 60}

    history = History(contract, step=15).run(29 * HOURS, *landed(0))
    history.run(1 * HOURS, *landed(29 * HOURS)).down(
        15
    )  # A restart forgets the time, and Prometheus does not.
    history.run(23 * HOURS, *landed(0)).never_fired()
    history.run(15, *landed(0)).firing("ContractNotLanded")
    history.run(15, *landed(history.minute)).firing().verify(tmp_path)


def test_a_minimum_volume_holds_only_on_its_days(tmp_path):
    contract = sales(quality=[check("weekdays", check="volume", min=300, days=["weekdays"])])
    usual, none = records(contract), records(contract, 0)
    history = History(contract, step=15).run(2 * DAYS, usual).run(2 * DAYS, none).run(3 * HOURS, usual)
    history.gives("max_over_time(ALERTS[5d])")
    history.run(2 * HOURS, none).firing("ContractVolume").run(1 * HOURS, usual).firing().verify(tmp_path)


def test_a_window_shorter_than_two_scrapes_is_judged_by_its_rate(tmp_path):
    contract = sales(quality=[check("minutely", check="volume", window="1m", min=15, max=25)])
    history = History(contract).run(1 * HOURS, records(contract)).never_fired()
    history.run(40, records(contract, 50)).firing("ContractVolume").verify(tmp_path)


def test_a_warning_makes_a_ticket_and_spends_no_budget(tmp_path):
    contract = sales(quality=[{"metric": "rowCount", "mustBeGreaterThan": 5000, "severity": "warning"}])
    history = History(contract).run(55, records(contract)).never_fired().run(10 * HOURS, records(contract))
    history.gives(
        "group by (alertname, severity) (ALERTS)", ({"alertname": "ContractVolume", "severity": "ticket"}, 1)
    )
    history.run(1 * HOURS, records(contract, 500)).firing().verify(tmp_path)


def test_missed_hours_spend_the_budget_as_a_ticket_until_they_leave_its_window(tmp_path):
    policy = {"property": "changePolicy", "value": {"errorBudget": {"objective": "90%", "window": "2d"}}}
    contract = sales(customProperties=[policy])
    history = History(contract, step=15).run(4 * HOURS, records(contract, 97, 3)).never_fired()
    history.run(1 * HOURS, records(contract, 97, 3)).gives("max(contract_gateway:missed_hours)", ({}, 5))
    ticket = {"alertname": "ContractErrorBudgetSpent", "severity": "ticket"}
    history.run(40 * HOURS, records(contract)).gives("group by (alertname, severity) (ALERTS)", (ticket, 1))
    history.run(5 * HOURS, records(contract)).firing().verify(tmp_path)


def test_a_short_silence_between_two_full_hours_misses_one(tmp_path):
    contract = sales(sla=[SILENCE])
    history = History(contract).run(70, records(contract)).run(20, records(contract, 0))
    history.run(3 * HOURS, records(contract)).gives("max(contract_gateway:missed_hours)", ({}, 1)).verify(
        tmp_path
    )


def test_the_end_of_support_is_announced_30_days_ahead(tmp_path):
    contract = sales(sla=[{"property": "endOfSupport", "value": "1970-01-31T01:00:00Z"}])
    history = History(contract).run(1 * HOURS, records(contract)).never_fired()
    history.run(5, records(contract)).firing("ContractEndOfSupport").verify(tmp_path)


@pytest.mark.parametrize(
    ("well", "ill", "alerts"),
    [
        ({}, HALTED, ["GatewayHalted", "ContractHalted"]),
        ({("reload_failed",): 0}, {("reload_failed",): 1}, ["GatewayReloadFailed"]),
        ({("key_spread",): 0}, {("key_spread",): 1}, ["ContractKeySpread"]),
        (
            {("topic_retention_seconds",): 604_800},
            {("topic_retention_seconds",): 86_400},
            ["ContractRetentionShort"],
        ),
    ],
)
def test_a_gauge_that_shows_trouble_fires_until_it_is_mended(tmp_path, well, ill, alerts):
    contract = contract_of(
        field("id", unique=True),
        settings={"haltAbove": "50%"},
        sla=[{"property": "retention", "value": 7, "unit": "d"}],
        servers=[{"server": "local", "type": "kafka", "host": "127.0.0.1:9092", "format": "json"}],
    )
    idle = records(contract, 0)
    history = History(contract).run(1 * HOURS, idle, well).never_fired()
    history.run(30, idle, ill).firing(*alerts).run(5, idle, well).firing().verify(tmp_path)


def test_evicted_keys_make_a_ticket_until_the_evictions_stop(tmp_path):
    contract, held = sales(), {("state_window_seconds",): 7200}
    calm, evicting = (records(contract) | {("state_evicted_keys_total",): count} for count in (0, 1024))
    history = History(contract, step=1).run(10, calm, held).never_fired()
    history.run(2, evicting, held).firing("GatewayStateCapReached").run(61, calm, held).firing().verify(
        tmp_path
    )


def test_health_rules_without_contracts_notice_a_gateway_that_never_came_or_has_gone(tmp_path):
    contract = sales()
    history = History(contract).down(30).firing("GatewayAbsent").run(30, records(contract)).firing()
    history.down(30).gives("group by (topic) (ALERTS)", ({"topic": "sales"}, 1))
    history.verify(tmp_path, rule_file([health_group([], history.settings)], history.settings))


@pytest.mark.parametrize(("namespace", "alert"), [("prod", "ContractSilent"), ("test", "GatewayAbsent")])
def test_rules_with_a_match_read_only_that_environment(tmp_path, namespace, alert):
    contract = sales(sla=[SILENCE])
    history = History(contract, match={"namespace": "prod"}).run(1 * HOURS, records(contract, 0))
    history.gives("group by (alertname, namespace) (ALERTS)", ({"alertname": alert, "namespace": "prod"}, 1))
    history.verify(tmp_path, target=[("namespace", namespace)])


def test_a_version_on_trial_and_the_enforced_one_are_each_judged_by_their_own_series(cli, tmp_path):
    enforced, trial = tmp_path / "enforced.yaml", tmp_path / "trial.yaml"
    enforced.write_text(contract_text(*FIELDS, quality=[check("least", check="volume", min=2000)]))
    trial.write_text(
        contract_text(*FIELDS, settings={"mode": "observe"}, quality=[check("most", check="volume", max=5)])
    )
    contract = sales()
    history = History(contract, step=1).run(70, records(contract, 10))
    history.gives(
        "group by (alertname, mode, guarantee) (ALERTS)",
        ({"alertname": "ContractVolume", "mode": "enforce", "guarantee": "least"}, 1),
        ({"alertname": "GatewayAbsent", "mode": "observe"}, 1),
    ).verify(tmp_path, cli("alerts", enforced, trial).out)
    promtool(tmp_path, "check", "rules", "--lint-fatal", "rules.yml")


def test_a_contracts_text_stays_text_in_queries_and_templates(tmp_path):
    odd = 'a"} or (x\\ {{{ $value }} `é` .*|'
    quality = [
        check(odd, check="share", field="id", value="{{ .Labels }}", between=["10%", "20%"], window="30m")
    ]
    quality[0]["name"] = quality[0].pop("id")
    contract = sales(team={"name": odd}, support=[{"channel": odd}], quality=quality)
    summary = 'sales: over 30m, the share of records where id is "{{ .Labels }}" must be between 10% and 20%.'
    history = History(contract).run(1 * HOURS, records(contract))
    history.notifies(
        "ContractShareDrift",
        dict.fromkeys(("guarantee", "owner", "contact"), odd)
        | {
            "contract": "sales",
            "topic": "sales",
            "mode": "enforce",
            "measure": "matching",
            "severity": "page",
        },
        {
            "summary": summary,
            "description": f"{summary} It is 0%.",
            "runbook_url": "docs/alerts.md#contractsharedrift",
        },
    )
    history.gives("max(contract_gateway:hour_missed)", ({}, 1)).verify(tmp_path)
