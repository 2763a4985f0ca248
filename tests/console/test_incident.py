"""An incident followed in a browser beside a running gateway, from the alert's link to no open letters."""

import time

from playwright.sync_api import expect

from gateway.console.health.scraping import Scraper
from tests.console.harness import console, copied
from tests.support.dead_letters import ID, Sales, sale
from tests.support.gateway import Gateway
from tests.support.incidents import STATUS


def test_the_page_that_an_alert_links_to_leads_to_no_open_letters(cli, page, kafka, tmp_path, monkeypatch):
    sales = Sales(kafka, tmp_path)
    sales.agree(ID, STATUS)
    builds = [(b"7.0", "paid"), (b"7.0", "new"), (b"7.1", "payed")] * 100
    kafka.produce(
        sales.raw,
        [sale(n, status=status, headers=[("build", build)]) for n, (build, status) in enumerate(builds)],
    )
    monkeypatch.chdir(tmp_path)
    with Gateway(tmp_path, *sales.arguments, "--create-topics") as gateway:
        metrics = Scraper([f"http://{gateway.ready().await_event('listening')['address']}"])
        kafka.read(sales.dlq, 100)
        with console([sales.path], kafka.address, metrics=metrics) as url:
            page.goto(f"{url}/streams/{sales.topic}?since={round(time.time()) - 3600}&rule=status.enum")
            expect(page.locator(".health")).to_contain_text("Running")
            expect(page.locator(".figures")).to_contain_text("100 open")
            expect(page.locator(".finding")).to_contain_text(
                '100% of these have the header build = "7.1", against 0% of passing records'
            )
            expect(page.locator(".fix")).to_contain_text("status-paid repairs 100 letters")
            assert cli(*copied(page, "Write the fixes")).status == 0
            assert cli(*copied(page, "Replay with the fixes"), "--execute").status == 0
            page.reload()
            expect(page.locator(".figures")).to_contain_text("0 open 100 replayed")
            expect(page.locator(".fixes")).to_have_count(0)
        clean = kafka.read(sales.topic, 300)
    assert sum(each.header("__contract.fixed") == "status-paid" for each in clean) == 100
