"""The rules of the whole suite, the command line, and the programs that tests drive."""

import os
import signal
import sys
from types import SimpleNamespace

import pytest

from tests.helpers.farm import find_program
from tests.helpers.scenes import SHARED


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
