"""A run with nothing to do, over 150 plates and over 1,500.

    python -m benchmarks.plates

The plates are tiny, and are first run with trivial stages. The timed runs are real, but cannot open a picture.
"""

import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import stereoroto
from stereoroto.core.pipeline.stages import STAGES
from tests.helpers.edits import Take, run
from tests.helpers.forms import write_sequence
from tests.helpers.stores import run_stages

COUNTS = 150, 1500


def _people(context: Any, batch: range, pending: Any) -> None:
    pending.tabulate({"person": np.array([1], np.int32)})


def idle_seconds(folder: Path, count: int) -> float:
    """Make a show and its store, and time the best of three runs that find nothing changed."""
    write_sequence(folder / "one", Take(1, 0, 4, size=(32, 18)).pictures())
    for number in range(count):
        shutil.copytree(folder / "one", folder / f"plates/ab{number:04}")
    trivial = {
        name: replace(one, compute=_people if name == "people" else lambda *_: None) for name, one in STAGES.items()
    }
    run(folder / "plates", folder / "store", compute=lambda store, shots: run_stages(store, trivial, shots))
    seconds = []
    with patch("stereoroto.core.media.readers.stills.oiio", None):  # So that no picture can be read.
        for _ in range(3):
            started = time.perf_counter()
            summary = stereoroto.run(folder / "plates", store=folder / "store")
            seconds.append(time.perf_counter() - started)
            assert [shot.state for shot in summary.shots] == ["done"] * count and not summary.computed
    return min(seconds)


def main() -> None:
    seconds = []
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            seconds.append(idle_seconds(Path(folder), count))
        print(f"{count:,} plates: {seconds[-1]:.2f} s", flush=True)
    print(f"Ten times the plates take {seconds[1] / seconds[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
