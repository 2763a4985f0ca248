"""The console counts from an index of its own, which must agree with `gateway dlq` as the topics change."""

import re
import threading
import time
from random import Random
from urllib.parse import urlencode

from confluent_kafka import TopicPartition

from gateway.console import diagnosis, index
from gateway.console.health import monitor
from gateway.kafka.admin import Admin
from tests.console.harness import console, words
from tests.support.dead_letters import ID, Sales, amount, sale
from tests.support.streams import MINUTE, field
from tests.support.topics import Record, eventually

LINES = field("lines", "array", items={"logicalType": "integer", "logicalTypeOptions": {"minimum": 1}})


def counts(url, sales, **filters):
    """Gives the page's figures that are not zero."""
    text = words(f"{url}/streams/{sales.topic}?{urlencode({'since': 'all', **filters})}")
    figures = re.search(r"(\d+ (open|replayed|dismissed|foreign) ){2,}", text.partition("Filter")[2])
    pairs = re.findall(r"(\d+) (\w+)", figures[0] if figures else "")
    return {state: int(count) for count, state in pairs if int(count)}


def test_each_filter_counts_what_dlq_stats_does(cli, kafka, tmp_path):
    sales, random, now = Sales(kafka, tmp_path, partitions=2), Random(0), round(time.time() * 1000)
    sales.agree(ID, amount(100), LINES)
    sales.reject(
        sale(
            n % 40,
            random.choice([150, 500, "many"]),
            n % 2,
            now - random.choice([5, 90, 200]) * MINUTE,
            lines=random.choices([0, 1], k=3),
        )
        for n in range(120)
    )
    kafka.produce(sales.dlq, [Record(b"another tool's")])
    with console([sales.path], kafka.address) as url:
        assert counts(url, sales) == {"open": 120, "foreign": 1}
        sales.agree(ID, amount(200))
        assert sales.replay(cli, "--execute")["sent"]
        sales.json(cli, "dismiss", "--code", "type", "--reason", "Not numbers", "--execute")
        sales.reject([sale(200)])
        for filters in (
            {},
            {"since": "2h", "until": "1h"},
            {"rule": "amount.range"},
            {"code": "range", "field": "lines"},
            {"field": "lines[1]"},
            {"key": "s7"},
            {"state": "dismissed"},
        ):
            flags = [word for name, value in filters.items() for word in (f"--{name}", value)]
            summary = sales.json(cli, "stats", *flags)[-1]["summary"]
            expected = {n: summary[n] for n in ("open", "replayed", "dismissed", "foreign") if summary[n]}
            assert counts(url, sales, **filters) == expected != {}, filters


def test_letters_that_are_deleted_or_too_many_leave_the_count_and_the_page_says_so(
    kafka, tmp_path, monkeypatch
):
    sales = Sales(kafka, tmp_path)
    sales.reject(map(sale, range(10)))
    with console([sales.path], kafka.address) as url:
        page = f"{url}/streams/{sales.topic}"
        assert counts(url, sales) == {"open": 10}
        for deletion in kafka.admin.delete_records([TopicPartition(sales.dlq, 0, 4)]).values():
            deletion.result()
        assert counts(url, sales) == {"open": 6}
        assert "Older letters have left the topic" in words(page)
        kafka.replace(sales.dlq)
        sales.reject(map(sale, range(12)))
        assert counts(url, sales) == {"open": 12}
        monkeypatch.setattr(index, "MOST_OFFSETS", 5)
        assert counts(url, sales) == {"open": 5}
        assert "Older letters are not counted" in words(page)


def test_periods_with_the_same_letters_share_one_search_for_the_cause(kafka, tmp_path, monkeypatch):
    sales, now, searches, why = Sales(kafka, tmp_path), round(time.time() * 1000), [], diagnosis.why
    sales.reject(sale(n, timestamp=now - n * 50 * MINUTE) for n in (3, 2, 1))
    monkeypatch.setattr(diagnosis, "why", lambda *arguments: searches.append(1) or why(*arguments))
    with console([sales.path], kafka.address) as url:
        for since, letters, searched in (("24h", 3, 1), ("7d", 3, 1), ("2h", 2, 2)):
            assert f"From {letters} letters" in words(
                f"{url}/streams/{sales.topic}?rule=amount.range&since={since}"
            )
            assert len(searches) == searched


def test_a_count_or_a_lag_that_may_be_out_of_date_is_not_shown_as_current(kafka, tmp_path, monkeypatch):
    sales, answering, partitions = Sales(kafka, tmp_path), threading.Event(), Admin.partitions

    def slow_partitions(admin, topic):
        assert not topic.startswith(sales.topic) or answering.wait(90)
        return partitions(admin, topic)

    monkeypatch.setattr(Admin, "partitions", slow_partitions)
    monkeypatch.setattr(monitor, "_MAX_AGE_SECONDS", 0)
    answering.set()
    with console([sales.path], kafka.address, wait_seconds=2) as url:
        eventually(lambda: "lag 0 0 open checkout" in words(url))
        answering.clear()
        eventually(lambda: "Not known 0 open The newest letters are still being read" in words(url))
        answering.set()
