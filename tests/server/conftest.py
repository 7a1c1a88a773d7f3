import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.serving import Line, serving

expect.set_options(timeout=20_000)


@pytest.fixture
def http(box):
    """A client with the token, on a `termdrive serve` of its own."""
    with serving(box) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def line(http):
    with Line(http.base_url.port) as line:
        yield line


@pytest.fixture
def tabs(browser, http, line):
    """`tabs(fragment)` opens one more, on a phone. None may fail, or reach for anything else."""
    faults = []

    def open_tab(fragment="session=api"):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said))
        page.on("request", lambda one: one.url.startswith(line.url) or faults.append(one.url))
        page.goto(f"{line.url}/#token={http.token}&{fragment}")
        return page

    size, may = {"width": 390, "height": 740}, ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=size, permissions=may) as context:
        context.set_default_timeout(20_000)
        yield open_tab
    assert faults == []


@pytest.fixture
def page(claude, tabs):
    return tabs()
