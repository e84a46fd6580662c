"""The boundaries between shots that the product finds, beside those of PySceneDetect's adaptive detector.

    python -m benchmarks.shots MOVIE=30,76 MOVIE= ...

Each movie is followed by the frames on which its later shots start. Those of one shot are also joined in pairs by a
dissolve, a fade and a wipe. It needs the `scenedetect` package.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import print_table
from stereoroto.core.media.editorial.shots import find_shots, measure_changes
from tests.helpers.forms import write_movie
from tests.helpers.scenes import film_of, pictures

_LENGTH = 12
_JOINS: dict[str, Callable[[np.ndarray, np.ndarray, float], np.ndarray]] = {
    "dissolve": lambda one, other, share: cv2.addWeighted(one, 1 - share, other, share, 0),
    "fade": lambda one, other, share: cv2.convertScaleAbs(other if share > 0.5 else one, alpha=abs(1 - 2 * share)),
    "wipe": lambda one, other, share: np.where(np.arange(640)[:, None] < 640 * share, other, one),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("movies", nargs="+")
    typed = (one.rpartition("=") for one in parser.parse_args().movies)
    real = {movie: [int(start) for start in starts.split(",") if start] for movie, _, starts in typed}
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        whole = [movie for movie, starts in real.items() if not starts]
        pairs = list(zip(whole[::2], whole[1::2], strict=False))
        sets = {"cuts": (real, 1)}
        for kind in _JOINS:
            movies = (_joined(Path(scratch, f"{kind}{k}.mp4"), kind, pair) for k, pair in enumerate(pairs))
            sets[f"{kind}s"] = {movie: [3 * _LENGTH // 2] for movie in movies}, _LENGTH // 2
        finders = {"ours": _ours, "adaptive": _adaptive}
        print_table({f"{kind}, {name}": _scored(finders[name], *sets[kind]) for kind in sets for name in finders})


def _joined(path: Path, kind: str, movies: tuple[str, str]) -> str:
    first, second = ([cv2.resize(one, (640, 360)) for one in pictures(movie, 2 * _LENGTH)] for movie in movies)
    between = map(_JOINS[kind], first[_LENGTH:], second, np.linspace(0, 1, _LENGTH + 2)[1:-1].tolist(), strict=False)
    return write_movie(path, [*first[:_LENGTH], *between, *second[_LENGTH:]])


def _scored(finder: Callable[[str], list[int]], truth: dict[str, list[int]], slack: int) -> dict[str, float | str]:
    right = wrong = 0
    started = time.process_time()
    for movie, starts in truth.items():
        found = finder(movie)
        hits = sum(any(abs(one - start) <= slack for one in found) for start in starts)
        right, wrong = right + hits, wrong + len(found) - hits
    total = sum(map(len, truth.values()))
    return {"found": f"{right} of {total}", "false": str(wrong), "CPU s": time.process_time() - started}


def _ours(movie: str) -> list[int]:
    film = film_of(movie, packing="mono")
    return [shot.start for shot in find_shots(film, measure_changes(film, range(film.frame_count)))[1:]]


def _adaptive(movie: str) -> list[int]:
    scenedetect = import_module("scenedetect")
    detector, cuts = scenedetect.AdaptiveDetector(), []
    # Frames are counted here, since it would number those of a variable rate by their time.
    for frame, picture in enumerate(pictures(movie)):
        small = cv2.resize(picture[..., ::-1], (256, 256 * len(picture) // picture.shape[1]))
        cuts += detector.process_frame(scenedetect.FrameTimecode(frame, 24.0), small)
    return [cut.frame_num for cut in cuts]


if __name__ == "__main__":
    main()
