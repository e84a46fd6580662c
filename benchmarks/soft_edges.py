"""Soft edges alone, from labels that are made from the true alpha: what each other view adds, and clean colour.

    python -m benchmarks.soft_edges [SEED...] [--stills FOLDER] [--picture FILE]

It renders hair that has depth and its own motion, at 1920×1080. `--stills` scores photographs instead, from a folder
with image/NAME.png and alpha/NAME.png. `--picture` draws a before and after.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import print_table
from stereoroto.core.backends.choice import choose_methods, pin_models
from stereoroto.core.backends.protocols import Matter
from stereoroto.core.evaluate.alpha import frame_errors
from stereoroto.core.matting.foreground import premultiplied
from stereoroto.core.matting.views import View
from stereoroto.core.pipeline.settings import load_settings
from tests.helpers.hair import Hair, helmet, over

SIZE, SHOT, FRAME = (1920, 1080), range(7), 3
GREEN = np.array([0.15, 0.6, 0.2], np.float32)
SHOTS = {"moving": {}, "locked off": {"pan": 0, "pace": 0.001}, "all still": {"pan": 0, "pace": 0, "wind": 0}}
METHODS = {
    "classic": {"models": {"matte": "classic"}},
    "one picture": {"matte": {"other_eye": False, "other_frames": 0}},
    "other eye": {"matte": {"other_frames": 0}},
    "other frames": {"matte": {"other_eye": False}},
    "both": {},
}


@cache
def matter_of(method: str) -> Matter:
    return choose_methods(pin_models(load_settings(None, METHODS[method]))).matter


@cache
def rendered(hair: Hair, frame: int, eye: int) -> tuple[View, np.ndarray]:
    return hair.view(frame, eye)


def alpha_of(method: str, hair: Hair) -> np.ndarray:
    matter = matter_of(method)
    others = [rendered(hair, *place)[0] for place in matter.other_views(FRAME, 0, SHOT, 2)]
    return matter.matte(rendered(hair, FRAME, 0)[0], others, [1]).alpha(1) / np.float32(255)


def comp(plate: np.ndarray, alpha: np.ndarray, *, is_clean: bool) -> np.ndarray:
    plate = plate / np.float32(255)
    return over(np.dstack([premultiplied(plate, alpha) if is_clean else plate * alpha[..., None], alpha]), GREEN)


def hair_figures(seed: int) -> Iterator[tuple[str, str, float]]:
    for shot, motion in SHOTS.items():
        hair = Hair(seed, SIZE, backdrop=("coffee", "rocket")[seed % 2], **motion)
        view, front = rendered(hair, FRAME, 0)
        for method in METHODS:
            alpha = alpha_of(method, hair)
            yield from (
                (method, f"{shot}: {name}", error) for name, error in frame_errors(front[..., 3], alpha).items()
            )
            is_soft = (front[..., 3] > 0.02) & (front[..., 3] < 0.98)
            for name, is_clean in (("plate × alpha", False), ("foreground", True)):
                misses = comp(view.picture.source, alpha, is_clean=is_clean) - over(front, GREEN)
                yield method, f"comp, {name}", 255 * float(np.abs(misses[is_soft]).mean())
        rendered.cache_clear()


def still_figures(folder: Path) -> Iterator[tuple[str, str, float]]:
    for path in sorted((folder / "image").glob("*.png")):
        true = cv2.imread(str(folder / "alpha" / path.name), cv2.IMREAD_GRAYSCALE) / np.float32(255)
        view = View.of(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), helmet(true))
        for method in ("classic", "one picture"):
            found = matter_of(method).matte(view, [], [1]).alpha(1) / np.float32(255)
            yield from ((method, name, error) for name, error in frame_errors(true, found).items())


def draw(path: Path, seed: int) -> None:
    """Draw the plate, the classic matte times the plate, and the edge network's foreground, side by side."""
    hair = Hair(seed, SIZE)
    plate = rendered(hair, FRAME, 0)[0].picture.source
    comps = [255 * comp(plate, alpha_of(method, hair), is_clean=method == "both") for method in ("classic", "both")]
    cv2.imwrite(
        str(path), np.hstack([one[120:720, 520:960, ::-1] for one in (plate, *comps)]).clip(0, 255).astype(np.uint8)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seeds", nargs="*", type=int, default=[1])
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--picture", type=Path)
    asked = parser.parse_args()
    if asked.picture:
        draw(asked.picture, asked.seeds[0])
        return
    rows = still_figures(asked.stills) if asked.stills else (row for seed in asked.seeds for row in hair_figures(seed))
    found = defaultdict[str, defaultdict[str, list[float]]](lambda: defaultdict(list))
    for method, name, value in rows:
        found[method][name].append(value)
    for summary in (np.mean, np.max):
        print(summary.__name__)
        print_table({method: {name: summary(values) for name, values in own.items()} for method, own in found.items()})


if __name__ == "__main__":
    main()
