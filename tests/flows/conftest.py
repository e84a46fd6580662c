import sys
from types import SimpleNamespace

import pytest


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
