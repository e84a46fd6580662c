"""How cost and memory grow with the length of a shot, their number, the picture, the crowd and the workers.

    python -m benchmarks.scale [length] [shots] [picture] [crowd] [workers]

All the footage is made from tests/clips/twins. Each row has a new worker, so that its peak memory is its own.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import cv2
import numpy as np

import stereoroto
from benchmarks.harness import farm, print_table
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline.settings import Settings
from tests.helpers.forms import write_movie
from tests.helpers.scenes import EYES, TWINS, pictures

Make = Callable[[list[np.ndarray]], Iterable[np.ndarray]]
"""From one eye of `twins` to one eye of the footage."""
_APART = slice(0, 14)
"""The frames before the twins meet."""


def to_and_fro(count: int) -> Make:
    return lambda frames: islice(cycle(frames[_APART] + frames[_APART][-2:0:-1]), count)


def enlarged(size: tuple[int, int]) -> Make:
    return lambda frames: (cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in frames)


def crowd(columns: int, rows: int, size: tuple[int, int]) -> Make:
    """Tile the picture with copies of the pair, each from another moment."""

    def make(frames: list[np.ndarray]) -> Iterable[np.ndarray]:
        tile, count = (size[0] // columns, size[1] // rows), columns * rows
        small = [cv2.resize(frame[:, 96:864], tile, interpolation=cv2.INTER_AREA) for frame in frames]
        moments = list(to_and_fro(len(frames) + count)(small))
        for start in range(len(frames)):
            yield np.vstack([np.hstack(moments[at : at + columns]) for at in range(start, start + count, columns)])

    return make


class Trial(NamedTuple):
    make: Make
    starts: Sequence[int] = (0,)
    """Of its shots."""
    workers: int = 1
    exports: tuple[str, ...] = ()
    """Formats in which two frames are then exported. That counts only in the last peak."""


_EXPORTS = "exr", "cryptomatte", "png", "prores"
TRIALS: dict[str, dict[str, Trial]] = {
    "length": {"48 frames": Trial(to_and_fro(48)), "480 frames": Trial(to_and_fro(480))},
    "shots": {"2 shots": Trial(to_and_fro(24), (0, 12)), "20 shots": Trial(to_and_fro(240), range(0, 240, 12))},
    "picture": {
        "1080p": Trial(enlarged((1920, 1080)), exports=_EXPORTS),
        "4K": Trial(enlarged((4096, 2304)), exports=_EXPORTS),
    },
    "crowd": {"108 people in 4K": Trial(crowd(9, 6, (4104, 2160)), exports=_EXPORTS)},
    "workers": {f"{count} at work": Trial(to_and_fro(104), range(0, 104, 26), count) for count in (1, 2)},
}


def measure(trial: Trial) -> dict[str, float | str]:
    with farm(trial.workers) as workers:
        made = {workers.scratch / f"{eye}.mp4": trial.make(pictures(TWINS / f"{eye}.mp4")) for eye in EYES}
        eyes, store = [write_movie(*one) for one in made.items()], workers.scratch / "store"
        (cuts := workers.scratch / "cuts.csv").write_text("\n".join(map(str, ["start", *trial.starts])))
        workers.warm_up(Settings())
        # Telling the eyes apart takes some seconds for each reel, however long it is.
        found = workers.run(eyes, store, Settings(media=MediaSettings(swap_eyes=False)), cuts=cuts)
        for format in trial.exports:
            output = workers.scratch / format
            stereoroto.export(store, format=format, output=output, frames="0-1", scheduler=workers.address)
        peak = workers.peak()
    facts = {"frames": str(found.frames), "people": str(found.people), "CPU s a pair": found.cpu}
    return (
        facts
        | {"in no stage": f"{found.overhead:.1%}", "wall s": f"{found.wall:.0f}", "peak GB": found.peak}
        | ({"with exports": peak} if trial.exports else {})
    )


if __name__ == "__main__":
    for group in sys.argv[1:] or TRIALS:
        print_table({name: measure(trial) for name, trial in TRIALS[group].items()})
