import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright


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


@pytest.fixture(scope="module")
def browser(program):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)
