from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.environment import tool


@pytest.fixture(scope="module")
def browser():
    program = tool("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test if the page asks another host for anything, or the browser has to block something."""
    with browser.new_context() as context:
        page, hosts, blocked = context.new_page(), set(), []
        page.set_default_timeout(90_000)
        expect.set_options(timeout=60_000)
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page.on(
            "console", lambda message: "Content Security" in message.text and blocked.append(message.text)
        )
        yield page
    assert (hosts, blocked) == ({"127.0.0.1"}, [])
