"""Running the commands of any checkout, so that two can be timed in one run.

One that has a `.venv` runs in that. Commit bcd5f43 needs one, with Python 3.11 and its own constraints.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any


class Checkout:
    def __init__(self, folder: Path, scratch: Path) -> None:
        """Link the parts of the package into one folder in `scratch`, which comes before what is installed.

        Commands run there, so give them whole paths.
        """
        (package := scratch / "stereoroto").mkdir(parents=True)
        for part in ("core", "tasks", "flows", "stereoroto/__init__.py"):
            (package / Path(part).name).symlink_to(folder.resolve() / part)
        self._scratch = scratch
        self._python = own if (own := folder.resolve() / ".venv/bin/python").exists() else sys.executable
        self._environment = os.environ | {"PYTHONPATH": str(scratch), "PYTHONUNBUFFERED": "1"}
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen:
        command = [self._python, "-c", "from stereoroto.flows.cli import main; main()", *map(str, arguments)]
        return subprocess.Popen(command, env=self._environment, cwd=self._scratch, **options)

    def run(self, *arguments: object) -> str:
        """Run a command to its end, and give what it printed."""
        printed, _ = (process := self.start(*arguments, stdout=subprocess.PIPE, text=True)).communicate()
        if process.returncode:
            raise RuntimeError(f"{arguments[0]} ended with {process.returncode}: {printed}")
        return printed
