"""What is slow to start, and so is shared by the tests of the flows."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.farm import trusting
from tests.helpers.films import peopled
from tests.helpers.scenes import twins_excerpt


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory):
    """The address of a Dask cluster of two workers. This process and its children use it, and one Prefect server."""
    from prefect.settings import get_current_settings

    from stereoroto.flows.cluster import local_cluster
    from stereoroto.flows.engine import private_server

    folder = tmp_path_factory.mktemp("cluster")
    with private_server() as server, local_cluster(2) as cluster, pytest.MonkeyPatch.context() as patch:
        server.wait_until_ready()
        api = get_current_settings().api
        patch.setenv("PREFECT_API_URL", api.url)
        patch.setenv("PREFECT_API_AUTH_STRING", api.auth_string.get_secret_value())
        with trusting(cluster, folder) as variables:
            for name, value in variables.items():
                patch.setenv(name, value)
            yield cluster.scheduler_address


@pytest.fixture(scope="session")
def twins(tmp_path_factory):
    """A clip folder of the first five frames of tests/clips/twins."""
    return twins_excerpt(tmp_path_factory.mktemp("twins"), range(5))


@pytest.fixture(scope="session")
def finished(tmp_path_factory, scheduler):
    """Some footage of two people, and the path of its finished store, which is not to be changed."""
    folder = tmp_path_factory.mktemp("finished")
    footage = peopled(folder, one=8)
    assert footage.run(folder / "store", scheduler).succeeded
    return footage, folder / "store"


@pytest.fixture
def footage(finished):
    return finished[0]


@pytest.fixture
def store(finished, tmp_path):
    """A copy of the finished store."""
    return shutil.copytree(finished[1], tmp_path / "store")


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
