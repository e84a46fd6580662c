"""What is slow to start, and so is shared by the tests of the flows."""

import pytest
from playwright.sync_api import expect, sync_playwright

import stereoroto
from tests.helpers.farm import trusting
from tests.helpers.forms import write_movie
from tests.helpers.scenes import EYES, TWINS, pictures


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
    """The paths of both eyes of the first twelve frames of tests/clips/twins."""
    folder = tmp_path_factory.mktemp("footage") / "twins"
    folder.mkdir()
    for eye in EYES:
        write_movie(folder / f"{eye}.mp4", pictures(TWINS / f"{eye}.mp4", 12))
    return folder / "left.mp4", folder / "right.mp4"


@pytest.fixture(scope="session")
def twins_store(tmp_path_factory, scheduler, twins):
    """The path of a finished store of `twins`, at draft quality. Copy it before changing anything."""
    store = tmp_path_factory.mktemp("twins") / "store"
    summary = stereoroto.run(*twins, store=store, settings=stereoroto.Settings(quality="draft"), scheduler=scheduler)
    assert [shot.state for shot in summary.shots] == ["done"]
    return store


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
