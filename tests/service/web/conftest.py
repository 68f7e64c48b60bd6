"""Headless Chromium, and a page on which any error or stray request fails the test."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import find_program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, so it must not outlast its module."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=find_program("chromium"), args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def errors():
    """What the page has logged or thrown. A test that expects a refusal takes it out."""
    return []


@pytest.fixture
def requested():
    return []


@pytest.fixture
def tab(browser, errors, requested):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.on("request", lambda request: requested.append(request.url))
        context.on("weberror", lambda event: errors.append(str(event.error)))
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield context.new_page()
    assert errors == []


@pytest.fixture
def page(service, tab, requested):
    """Signed in to a service that holds sweep 1."""
    tab.goto(f"{service.url}/?token={service.token}")
    yield tab
    ours = (f"{service.url}/", f"blob:{service.url}/", "data:")
    assert [url for url in requested if not url.startswith(ours)] == []
