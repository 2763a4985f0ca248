"""Finding one's way through many letters in a browser: periods, pages, Back, a phone and the keyboard."""

import re
import time

import pytest
from playwright.sync_api import expect

from gateway.triage.letters import moment_of
from tests.console.harness import console
from tests.support.dead_letters import Sales, sale
from tests.support.streams import HOUR, MINUTE

LETTERS = 60
START = round(time.time()) // 60 * MINUTE - 2 * HOUR


@pytest.fixture(scope="module")
def stream(kafka, tmp_path_factory):
    """Gives the address of a stream with a letter each minute, on three partitions."""
    sales = Sales(kafka, tmp_path_factory.mktemp("sales"), partitions=3)
    sales.reject([sale(n, partition=n % 3, timestamp=START + n * MINUTE) for n in range(LETTERS)])
    with console([sales.path], kafka.address) as url:
        yield f"{url}/streams/{sales.topic}"


def keys(page):
    return page.locator(".latest .key").all_inner_texts()


def test_paging_reaches_every_letter_once(page, stream):
    page.goto(stream)
    seen = keys(page)
    for shown in ("26 to 50 of 60", "51 to 60 of 60"):
        page.get_by_role("link", name="Older", exact=True).click()
        expect(page.locator("#letters h2")).to_contain_text(shown)
        seen += keys(page)
    assert seen == [f"s{n}" for n in reversed(range(LETTERS))]
    expect(page.get_by_role("link", name="Older", exact=True)).to_have_count(0)


def test_a_typed_period_survives_a_reload_a_letter_and_back(page, stream):
    since, until = (f"{moment_of(START + n * MINUTE):%Y-%m-%d %H:%M}" for n in (10, 40))
    page.goto(stream)
    page.get_by_label("From (UTC)").fill(since)
    page.get_by_label("To (UTC)").fill(until)
    page.get_by_label("State").select_option("open")
    page.get_by_label("Field").fill("amount ")
    page.keyboard.press("Enter")
    page.get_by_text("1 to 25 of 30").wait_for()
    page.get_by_role("link", name="Older", exact=True).click()

    def expect_the_same():
        expect(page.locator(".latest .key")).to_have_text([f"s{n}" for n in range(14, 9, -1)])
        for label, value in (("From (UTC)", f"{since}:00"), ("Field", "amount"), ("State", "open")):
            expect(page.get_by_label(label)).to_have_value(value)

    expect_the_same()
    page.reload()
    expect_the_same()
    for way_back in (page.go_back, page.get_by_role("link", name="Back to the letters").click):
        page.locator(".latest a").first.click()
        expect(page.locator(".code")).to_contain_text('"s14"')
        way_back()
        expect_the_same()
    page.get_by_role("link", name="Contract", exact=True).click()
    page.get_by_role("link", name="Dead letters").click()
    expect_the_same()


def test_a_mistyped_time_is_kept_for_correcting(page, stream):
    page.goto(f"{stream}?since=last+tuesday&key=s7")
    expect(page.get_by_role("alert")).to_contain_text('From is "last tuesday"')
    page.get_by_label("From (UTC)").fill("3h")
    page.keyboard.press("Enter")
    expect(page.locator(".latest .key")).to_have_text(["s7"])


def test_no_page_is_wider_than_a_small_phone(page, stream):
    page.set_viewport_size({"width": 320, "height": 640})
    overview = stream.partition("/streams")[0]
    for url in (overview, f"{stream}/contract", f"{stream}/letters/0/0", f"{stream}?rule=amount.range"):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, url
    targets = page.locator("input, select, button, .periods a, .pager a, .latest a")
    assert min(targets.evaluate_all("all => all.map(each => each.getBoundingClientRect().height)")) >= 32


def test_the_keyboard_skips_the_streams_and_the_bars_and_reaches_commands_and_letters(page, stream):
    page.goto(stream)
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the page")).to_be_in_viewport()
    page.keyboard.press("Enter")
    stops = []
    while len(stops) < 30 and "Older" not in stops:
        page.keyboard.press("Tab")
        stops.append(page.evaluate("(e => e.ariaLabel || e.name || e.innerText)(document.activeElement)"))
    assert stops[0] == "Dead letters"
    assert {"since", "until", "Filter", "amount.range", "Replay", "Older"} <= set(stops)
    page.keyboard.press("Enter")
    page.get_by_text("26 to 50 of 60").wait_for()
    for _ in range(5):  # The focus goes on from the list, past its four links to other pages.
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/letters/1/11"))
