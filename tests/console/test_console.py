import re
import signal
import subprocess
import sys
import time
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from gateway.triage.letters import moment_of
from tests.console.harness import console, copied, get, words
from tests.support.broker import free_port
from tests.support.dead_letters import EMAIL, ID, Sales, amount, sale
from tests.support.environment import ROOT
from tests.support.streams import DAY, HOUR, contract_text
from tests.support.topics import Record, eventually, unique
from tests.validation.test_event_types import text_of, typed

MARKUP = "<img src=x onerror=alert(1)>"
SECRET = "ada@example.com"


@pytest.fixture(scope="module")
def sales(kafka, tmp_path_factory):
    sales = Sales(kafka, tmp_path_factory.mktemp("sales"))
    sales.agree(ID, amount(100), EMAIL, description={"purpose": MARKUP})
    now = round(time.time() * 1000)
    times = [now - 3 * DAY, now - 5 * HOUR, now - 5 * HOUR, now - HOUR]
    sales.reject([sale(number, timestamp=at, email=SECRET) for number, at in enumerate(times)])
    sales.reject([sale(4, MARKUP, headers=[(MARKUP, MARKUP.encode())])._replace(key=MARKUP.encode())])
    sales.reject([Record(f'{{"email": "{SECRET}'.encode())])
    return sales


@pytest.fixture(scope="module")
def quiet(kafka, tmp_path_factory):
    return Sales(kafka, tmp_path_factory.mktemp("quiet"))


@pytest.fixture(scope="module")
def url(kafka, sales, quiet):
    unborn = quiet.folder / "unborn.odcs.yaml"
    unborn.write_text(contract_text(ID, topic=unique("unborn"), id="unborn"))
    with console([sales.path, quiet.path, unborn], kafka.address) as url:
        yield url


def test_from_the_overview_down_to_one_record(page, url, sales):
    page.goto(url)
    card = page.locator(".stream", has_text=sales.topic)
    expect(card).to_contain_text("5 open")
    card.click()
    expect(page.locator(".reasons tbody tr")).to_have_count(3)
    expect(page.locator(".chart rect.c0")).to_have_count(2)
    page.locator(".chart rect.c0").first.click()
    expect(page.locator(".latest tbody tr")).to_have_count(2)
    page.get_by_role("link", name="0:1", exact=True).click()
    expect(page.locator(".marked")).to_have_text(re.compile(r'"amount": 500,.*amount\.range'))
    expect(page.locator(".code")).to_contain_text('"email": <classified>')


def test_the_replay_command_selects_what_the_page_shows(cli, page, url, sales):
    page.goto(f"{url}/streams/{sales.topic}")
    page.get_by_role("link", name="amount.range", exact=True).click()
    page.get_by_role("link", name="7 days").click()
    page.get_by_label("Key").fill("s0")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".latest tbody tr")).to_have_count(1)
    arguments = copied(page, "Replay")
    assert arguments[3:11:2] == ["--since", "--until", "--rule", "--key"]
    since, until = map(datetime.fromisoformat, arguments[4:7:2])
    assert until - since == timedelta(days=7)
    assert f"since={arguments[4]}&until={arguments[6]}" in page.url
    assert cli(*arguments, "--format", "json").json_lines[-1]["summary"]["letters"] == 1


def test_first_seen_looks_before_the_period_and_says_so(url, sales):
    first = moment_of(sales.kafka.read(sales.dlq)[0].timestamp)
    text = words(f"{url}/streams/{sales.topic}")
    assert f"{first:%Y-%m-%d %H:%M:%S} before this period" in text
    assert "add 1 older letter" in text
    assert "before this period" not in words(f"{url}/streams/{sales.topic}?since=7d")


def test_a_letter_names_its_type_of_event(kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    placed = typed("Placed", ID, amount(100), topic=sales.topic, eventTypeFrom="field:type")
    sales.path.write_text(text_of(placed, typed("Refunded", ID, amount(0), topic=sales.topic)))
    sales.reject([sale(0, type="shop.Placed"), sale(1, type="shop.Refunded")])
    with console([sales.path], kafka.address) as url:
        stream = f"{url}/streams/{sales.topic}"
        assert re.search(r"0:1 \S+ \S+ open shop.Refunded .* 0:0 \S+ \S+ open shop.Placed ", words(stream))
        assert "Event type shop.Refunded" in words(f"{stream}/letters/0/1")
        assert "Why shop.Placed/amount.range fails amount is " in words(
            f"{stream}?rule=shop.Placed/amount.range"
        )


def test_markup_stays_text_and_secrets_stay_out(page, url, sales):
    stream = f"/streams/{sales.topic}"
    for path in ("/", stream, f"{stream}?code={MARKUP}", f"{stream}/contract", f"{stream}/letters/0/4"):
        page.goto(url + path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("img, script").count() == 0
    for path in (f"{stream}?reveal=1", f"{stream}/letters/0/0", f"{stream}/letters/0/5"):
        status, html, _ = get(url + path)
        assert (status, "ada@" in html, "61 64 61" in html) == (200, False, False)


def test_bytes_that_do_not_decode_show_their_failing_byte(page, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.reject([Record(b'{"amount": ]')])
    with console([sales.path], kafka.address) as url:
        page.goto(f"{url}/streams/{sales.topic}/letters/0/0")
        expect(page.locator("mark")).to_have_text(b"]".hex())


def test_empty_pages_say_why(url, sales, quiet):
    unborn = re.search(r"/streams/unborn-\w+", get(url)[1])[0]
    for path, status, text in [
        (f"/streams/{quiet.topic}", 200, "No dead letters in this period"),
        (f"/streams/{quiet.topic}?since=all", 200, f"{quiet.dlq} is empty"),
        (f"/streams/{sales.topic}?key=nobody", 200, "No dead letters match"),
        (f"/streams/{sales.topic}?since=soon", 400, "such as 2h"),
        (f"/streams/{sales.topic}?state=lost", 400, "the states are"),
        (f"/streams/{sales.topic}/letters/0/99", 404, "no such letter"),
        (f"/streams/{sales.topic}/letters/0/{10**30}", 404, "no such letter"),
        (f"/streams/{sales.topic}/letters/0/{'9' * 5000}", 404, "no such letter"),
        (f"/streams/{sales.topic}/letters/{'9' * 19}/{'9' * 19}", 404, "no such letter"),
        (f"/streams/{sales.topic}/letters/0/{'9' * 19}", 404, "no such letter"),
        (f"/streams/{sales.topic}?page={'9' * 5000}", 400, "over 2,000 characters"),
        (f"/streams/{sales.topic}?page=0", 400, "a number from 1"),
        (f"/streams/{sales.topic}?page=99", 200, "1 to 5 of 5"),
        (f"/streams/{sales.topic}?since=1h&until=2h", 400, "must be earlier than To"),
        (f"/streams/{sales.topic}?since={'9' * 1000}d", 400, "such as 2h"),
        (f"/streams/{sales.topic}?since=0001-01-01&until=9999-12-31", 200, "1 to 6 of 6"),
        (unborn, 404, "does not exist yet"),
        ("/streams/nothing", 404, "no such stream"),
        ("/metrics", 404, "no such page"),
    ]:
        answer = get(url + path)
        assert (answer[0], text in answer[1]) == (status, True), path


def test_without_kafka_pages_do_not_wait_for_the_client_and_contracts_still_show():
    with console([ROOT / "contracts"], f"127.0.0.1:{free_port()}", wait_seconds=0.1) as url:
        status, html, _ = get(url)
        assert (status, "cannot reach Kafka" in html, "parcel-scans" in html) == (200, True, True)
        status, html, _ = get(f"{url}/streams/orders")
        assert (status, "Kafka does not answer" in html, "no answer in 0.25 s" in html) == (503, True, True)
        assert get(f"{url}/streams/orders/letters/0/0")[0] == 503
        html = get(f"{url}/streams/orders/contract")[1]
    for text in (
        "#checkout-oncall",
        "One record for each status",
        "discount_needs_coupon",
        "revenue-report",
    ):
        assert text in html


def test_only_known_host_names_are_answered_and_nothing_is_written(url):
    hosts = {"localhost:1": 200, "[::1]:1": 200, "Console.Example.com": 200, "example.com": 400, "": 400}
    hosts |= {"localhost.example.com": 400, "127.0.0.1:1@example.com": 400}
    assert {host: get(f"{url}/console.css", Host=host)[0] for host in hosts} == hosts
    status, _, headers = get(url, "POST")
    assert (status, headers["Content-Security-Policy"].split(";")[0]) == (405, "default-src 'none'")


def test_the_command_serves_until_it_is_stopped(sales):
    command = [
        sys.executable,
        "-m",
        "gateway",
        "console",
        *sales.arguments,
        "--listen",
        "127.0.0.1:0",
        "--reveal",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            eventually(lambda: SECRET in get(f"{url}/streams/{sales.topic}/letters/0/0")[1])
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_the_metrics_port_a_taken_port_and_a_missing_extra_are_refused(cli, url, sales, monkeypatch):
    def refusal(listen):
        finished = cli("console", *sales.arguments, "--listen", listen)
        assert finished.status == 2
        return finished.err

    assert "metrics port" in refusal("127.0.0.1:9464")
    assert "choose another with --listen" in refusal(urlsplit(url).netloc)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "-m pip install 'jinja2" in refusal("127.0.0.1:0")
