"""A stream's health on the console, from a real gateway's group and metrics, and from Prometheus."""

import re

import pytest

from gateway.console.health.prometheus import Prometheus
from gateway.console.health.scraping import Scraper
from tests.alerts.test_live import sales, sales_contract, scraping
from tests.console.harness import console, words
from tests.support.broker import free_port
from tests.support.dead_letters import ID, Sales, sale
from tests.support.gateway import Gateway
from tests.support.registries import prefix
from tests.support.topics import Record, eventually, unique


def shows(url, pattern):
    """Waits until the page's text has the pattern. A failure gives the last text."""
    seen = [""]

    def found():
        seen[0] = words(url)
        return re.search(pattern, seen[0])

    try:
        return eventually(found, pattern, timeout=45)
    except AssertionError as error:
        raise AssertionError(f"{error} in: {seen[0]}") from None


def test_without_a_gateway_the_page_says_so_and_gives_the_lag(kafka, tmp_path):
    stream = Sales(kafka, tmp_path, partitions=2)
    kafka.produce(stream.raw, [sale(n, partition=n % 2) for n in range(10)])
    nowhere = f"http://127.0.0.1:{free_port()}"
    with console([stream.path], kafka.address, metrics=Scraper([nowhere])) as url:
        page = f"{url}/streams/{stream.topic}"
        shows(page, f"No gateway 0 members in gateway.{stream.topic} 10 lag: the group has read nothing yet")
        assert "The metrics cannot be read" in words(page)
        kafka.commit(f"gateway.{stream.topic}", stream.raw, {0: 5, 1: 2})
        assert "3 lag, in records" in words(page)
        assert "No gateway · lag 3" in words(url)


def test_rates_and_guarantees_show_from_a_scrape_and_from_prometheus(cli, kafka, tmp_path):
    topic, contract = unique("sales"), tmp_path / "sales.odcs.yaml"
    contract.write_text(sales_contract(topic))
    kafka.create(f"{topic}.raw")
    rules = cli("alerts", contract, "--interval", "1s").out
    with Gateway(tmp_path, contract, "-b", kafka.address, "--create-topics") as gateway:
        address = gateway.ready().await_event("listening")["address"]
        with (
            scraping(tmp_path, address, rules) as prometheus,
            console([contract], kafka.address, metrics=Scraper([f"http://{address}"])) as scraped,
            console(
                [contract],
                kafka.address,
                metrics=Prometheus(f"http://{prometheus.address}", {"job": "gateway"}),
            ) as queried,
        ):
            for url in (scraped, queried):
                shows(f"{url}/streams/{topic}", "Running 1 member in .* 0 records a second")
            kafka.produce(
                f"{topic}.raw", sales("EU", 48, 150) + sales("US", 4800, 150) + sales("EU", -1, 100)
            )
            for url in (scraped, queried):
                page = f"{url}/streams/{topic}"
                shows(
                    page,
                    r"0 lag, in records [1-9][\d.]* records a second, last \w+ 25% with errors.* enforce",
                )
                shows(page, r"median US the share of [^%]* above 60 100% [^%]* at most 50% broken")
                shows(page, r"the share of records with errors 25% [^%]* at most [\d.]+% broken")
                shows(url, "Broken: .*median")


def test_a_paused_gateway_shows_its_cause(kafka, registry, tmp_path):
    stream = Sales(kafka, tmp_path, registry)
    stream.agree(ID, settings={"subjects": [f"{stream.raw}-value"]})
    schema = registry.register(f"{stream.raw}-value", {"type": "object"}, "json")
    with Gateway(tmp_path, *stream.arguments, "--create-topics") as gateway:
        metrics = Scraper([f"http://{gateway.ready().await_event('listening')['address']}/metrics"])
        registry.fault = "down"
        kafka.produce(stream.raw, [Record(prefix(schema + 1) + b"{}")])
        with console([stream.path], kafka.address, metrics=metrics) as url:
            shows(f"{url}/streams/{stream.topic}", "Paused registry 1 lag.* The registry cannot say")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metrics", "http://127.0.0.1:1", "--prometheus", "http://127.0.0.1:1"], "choose one"),
        (["--match", "job=gateway"], "needs --prometheus"),
        (["--metrics", "127.0.0.1:9464"], "http://gateway:9464/metrics"),
    ],
)
def test_flags_that_cannot_work_are_refused(cli, flags, message):
    finished = cli("console", "contracts", "-b", "127.0.0.1:1", *flags)
    assert (finished.status, message in finished.err) == (2, True), finished.err
