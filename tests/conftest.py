"""The rules of the whole suite, and what is slow to start and so is started once for all the tests."""

import os
import signal
import sys
from types import SimpleNamespace

import pytest

import stereoroto
from tests.helpers.farm import find_program, trusting
from tests.helpers.forms import write_movie
from tests.helpers.scenes import EYES, SHARED, TWINS, pictures


def pytest_configure():
    # A script's background job inherits SIGINT as ignored, and would hand that on to the commands that tests
    # interrupt. A handler that does nothing has the same effect here, and is not inherited.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, fail a test that skips, unless it is marked as needing ../shared and that folder is absent."""
    report = yield
    lacks_shared = item.get_closest_marker("skipif") and not SHARED.is_dir()
    return report if lacks_shared else _failed_if_skipped_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """In CI, fail a module that skips as a whole."""
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {report.longrepr[2]}"
    return report


@pytest.fixture
def command(capsys, monkeypatch):
    """The command line's entry point, in this process."""
    from stereoroto.flows.cli import main

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["stereoroto", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "200")
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return SimpleNamespace(status=1 if isinstance(code, str) else code or 0, out=out, err=err, message=code)

    return call


@pytest.fixture(scope="session")
def program():
    """Find a program that `make test` installs. Without it the test is skipped, or in CI fails."""

    def find(name):
        path = find_program(name)
        return path or pytest.skip(f"{name} is not installed; `make programs` gets it, given root, apt and micromamba")

    return find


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
