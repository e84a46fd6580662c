"""The heavy stages on one batch of `twins`, with no store and no reader of footage, so that few libraries are needed.

Left out are decoding, storing, linking and the poses.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from benchmarks.stand_ins import ToldDetector, ToldTracker
from stereoroto.core.backends.neural.backend import NeuralDetector, NeuralTracker
from stereoroto.core.backends.neural.matting import NeuralMatter
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.tracks import Track
from stereoroto.core.layers.transfer import right_eye_seeds
from stereoroto.core.matting.settings import MatteSettings
from stereoroto.core.matting.views import View
from stereoroto.core.models.runtime import Runtime
from stereoroto.core.models.weights import Weights
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.stereo.rig import estimate_rig
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings

_CLIP, _EYES = Path(__file__).parents[1] / "tests/clips/twins", ("left", "right")
_SOURCE = 1920, 1080


class BareShot:
    def __init__(self, models: Mapping[str, Weights], runtime: Runtime, frames: int, *, is_random: bool) -> None:
        cv2.setNumThreads(1)
        self.eyes = [dict(enumerate(_pictures(eye, frames))) for eye in _EYES]
        self.seconds: dict[str, float] = {}
        truth = {
            id(picture): cv2.imread(_CLIP / f"labels_{eye}/{frame:06}.png", cv2.IMREAD_UNCHANGED)
            for eye, pictures in zip(_EYES, self.eyes, strict=True)
            for frame, picture in pictures.items()
        }
        detector, tracker = (
            (models["detector"], runtime, DetectSettings()),
            (models["segmenter"], runtime, TrackSettings()),
        )
        self._detector = ToldDetector(*detector, truth) if is_random else NeuralDetector(*detector)
        self._tracker = ToldTracker(*tracker, truth) if is_random else NeuralTracker(*tracker)
        self._matter = NeuralMatter(models["edges"], runtime, MatteSettings())

    def track(self, footage: Footage) -> list[Track]:
        return self._tracker.track(footage, self._detector.detect(footage), self._detector.recognise)

    def run(self) -> None:
        """Matte both eyes, enlarged to 1080p. `seconds` then has each part's time."""
        from stereoroto.core.layers.labelling import CutSettings, label_window  # Only this needs PyMaxflow.

        right = Footage(self.eyes[1])
        with self._timed("disparity"):
            pairs = list(zip(*(eye.values() for eye in self.eyes), strict=True))
            rig = estimate_rig([pairs[at] for at in spaced(right.frames, max(len(pairs) // 4, 1))])
            left = Footage(self.eyes[0], {at: (rig, estimate_disparity(*one, rig)) for at, one in enumerate(pairs)})
        with self._timed("detect and track"):
            tracks = self.track(left)
        with self._timed("right"):
            found = self._detector.at_interval(24).detect(right)
            seeds = right_eye_seeds(tracks, found, left, right, spaced(left.frames, 24))
            self._tracker.track(right, seeds, self._detector.recognise)
        with self._timed("cut"):
            labels = label_window(dict(enumerate(tracks, 1)), left.frames, left, right, CutSettings()).labels
        with self._timed("matte"):
            views = {
                (at, eye): View.of(cv2.resize(pairs[at][eye], _SOURCE), labels[eye][at], at)
                for at in left.frames
                for eye in range(2)
            }
            for place, view in views.items():
                self._matter.matte(view, [views[one] for one in self._matter.other_views(*place, left.frames, 2)], [])

    @contextmanager
    def _timed(self, part: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[part] = time.perf_counter() - started


def _pictures(eye: str, count: int) -> list[np.ndarray]:
    movie = cv2.VideoCapture(_CLIP / f"{eye}.mp4")
    return [cv2.cvtColor(movie.read()[1], cv2.COLOR_BGR2RGB) for _ in range(count)]
