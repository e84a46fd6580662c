"""How cost and memory grow with the length of a shot, the picture, the crowd and the workers.

    python -m benchmarks.scale [length] [picture] [crowd] [workers]

All the footage is made from tests/clips/twins. Each row has a new worker, so that its peak memory is its own.
"""

import sys
from collections.abc import Callable, Iterable
from itertools import cycle, islice

import cv2
import numpy as np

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


def crowd(frames: list[np.ndarray]) -> Iterable[np.ndarray]:
    """Fifteen copies of the pair, each from another moment."""
    moments = list(to_and_fro(len(frames) + 15)(frames))
    for start in range(len(frames)):
        tiles = [moments[start + k][:, 96:864] for k in range(15)]
        wall = np.vstack([np.hstack(tiles[row : row + 5]) for row in (0, 5, 10)])
        yield cv2.resize(wall, (1920, 810), interpolation=cv2.INTER_AREA)


TRIALS: dict[str, dict[str, tuple[Make, int]]] = {
    "length": {"48 frames": (to_and_fro(48), 1), "480 frames": (to_and_fro(480), 1)},
    "picture": {"1080p": (enlarged((1920, 1080)), 1), "4K": (enlarged((4096, 2304)), 1)},
    "crowd": {"crowd": (crowd, 1)},
    "workers": {"one worker": (to_and_fro(156), 1), "two workers": (to_and_fro(156), 2)},
}
_SHOT = 26
"""Frames in each shot of the trial of workers. The other trials are of one shot."""


def measure(make: Make, count: int, *, in_shots: bool) -> dict[str, float | str]:
    with farm(count) as workers:
        eyes = [write_movie(workers.scratch / f"{eye}.mp4", make(pictures(TWINS / f"{eye}.mp4"))) for eye in EYES]
        (cuts := workers.scratch / "cuts.csv").write_text("start\n" + "\n".join(map(str, range(0, 6 * _SHOT, _SHOT))))
        workers.warm_up(Settings())
        # Telling the eyes apart takes some seconds for each reel, however long it is.
        settings = Settings(media=MediaSettings(swap_eyes=False))
        found = workers.run(eyes, workers.scratch / "store", settings, cuts=cuts if in_shots else None)
    facts = {"frames": str(found.frames), "people": str(found.people), "CPU s a pair": found.cpu}
    return facts | {"in no stage": f"{found.overhead:.1%}", "wall s": f"{found.wall:.0f}", "peak GB": found.peak}


if __name__ == "__main__":
    for trial in sys.argv[1:] or TRIALS:
        print_table({name: measure(*how, in_shots=trial == "workers") for name, how in TRIALS[trial].items()})
