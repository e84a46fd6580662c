"""The suite's own rules, from tests/conftest.py, on small suites in another process."""

import os
import subprocess
import sys

import pytest

from tests.helpers.farm import REPOSITORY

_INTERRUPTED = """
import signal, subprocess, sys

def test_child():
    child = "import signal; signal.raise_signal(signal.SIGINT)"
    assert subprocess.run([sys.executable, "-c", child]).returncode == -signal.SIGINT
"""


def run_suite(folder, text, *, ci, script='"$@"'):
    (folder / "test_it.py").write_text(text)
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "pytest", "-p", "tests.conftest"]
    environment = os.environ | {"CI": ci, "PYTHONPATH": str(REPOSITORY), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "text",
    ["def test_it(program): program('no-such-program')", "import pytest; pytest.importorskip('no_such_package')"],
    ids=["program", "module"],
)
def test_what_is_skipped_elsewhere_fails_in_ci(tmp_path, text):
    assert "1 skipped" in run_suite(tmp_path, text, ci="").stdout
    in_ci = run_suite(tmp_path, text, ci="true")
    assert in_ci.returncode != 0 and "No test may skip in CI" in in_ci.stdout


def test_a_tests_child_can_be_interrupted_when_the_suite_is_a_scripts_background_job(tmp_path):
    assert "1 passed" in run_suite(tmp_path, _INTERRUPTED, ci="", script='"$@" & wait').stdout
