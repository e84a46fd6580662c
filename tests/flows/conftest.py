import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser(program):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@pytest.fixture
def new_page(browser):
    """Opens windows, in which no script may fail and nothing may be asked of another machine."""
    pages, troubles = [], []

    def opened(width=1400, height=850):
        pages.append(page := browser.new_page(viewport={"width": width, "height": height}))
        page.on("pageerror", troubles.append)
        own = ("file:", "http://127.0.0.1:")
        page.route(lambda url: not url.startswith(own), lambda route: troubles.append(route.abort()))
        return page

    yield opened
    for page in pages:
        page.close()
    assert troubles == []


@pytest.fixture
def page(new_page):
    return new_page()
