"""What the edge network is shown of each pixel: the picture, its label, and what other views say of it.

A pixel is I = αF + (1 − α)B. A view that is aligned on the background shows B wherever the person has moved off it.
One that is aligned on the person shows the same α and F over another B. The views are pooled, so there may be any
number of them, in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from stereoroto.core.base.compiled import compiled
from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.fields import halved, resized, sampled, size_of, spread

FEATURES = 32
"""How many there are. The first is the prior."""

_CODE_STEP = 24
"""A label's code is 128 + this × asinh(distance), so it is fine at the outline and still reaches far. 0 is unknown."""
_NOISE = 50.0
"""The squared difference of two colours, in levels, under which it says little."""
_CLEARNESS = np.append(0, np.exp(-np.arange(1, 256) / 8 + 16).clip(1e-3)).astype(np.float32)
"""By code, the weight of a view as a picture of the background: the farther from the person, the less of their hair."""


@dataclass(frozen=True)
class Alignment:
    """Where another view shows what this one does. Each field holds (dx, dy), as shares of the width and the height."""

    person: np.ndarray
    background: np.ndarray
    exposure: np.ndarray
    """The gains and the offsets, (2, 3), that give the other view's colours this one's exposure."""

    @cached_property
    def planes(self) -> Sequence[np.ndarray]:
        """The person's dx and dy, and the background's. OpenCV warps two planes four times as fast as one of pairs."""
        return cv2.split(np.dstack([self.person, self.background]))


@dataclass(frozen=True)
class Prior:
    """A rough matte at a low resolution, with the colours that it finds on each side of the edge."""

    alpha: np.ndarray
    person: np.ndarray
    background: np.ndarray

    @classmethod
    def of(cls, alpha: np.ndarray, picture: np.ndarray) -> Prior:
        size = halved(size_of(alpha))
        colours, share = resized(picture, size)[..., :3], resized(alpha, size)
        person, background = (spread(colours, (10 * side - 9).clip(0, 1)) for side in (share, 1 - share))
        return cls(alpha, *(np.rint(one).astype(np.uint8) for one in (person, background)))


def coded(distance: np.ndarray) -> np.ndarray:
    """Encode the signed distance from a label's outline as uint8."""
    return cv2.convertScaleAbs(np.arcsinh(distance), None, _CODE_STEP, 128)


def with_code(picture: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Give an RGB picture its label's code as a fourth channel, so that one warp moves both."""
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
    cv2.insertChannel(resized(code, size_of(picture)), pixels, 3)
    return pixels


def describe(own: np.ndarray, others: Sequence[tuple[np.ndarray, Alignment]], prior: Prior, box: Box) -> np.ndarray:
    """Compute the features of a box, as float32 (y, x, feature). The pictures are as `with_code` makes them."""
    size, (x, y) = size_of(own), cv2.split(box.grid())
    warped = np.zeros((len(others), 3, box.height, box.width, 4), np.uint8)
    for (pixels, alignment), (on_person, on_background, behind) in zip(others, warped, strict=True):
        shares = (sampled(plane, size, box) for plane in alignment.planes)
        across, down, far_across, far_down = (share * side for share, side in zip(shares, size * 2, strict=True))
        across += x
        down += y
        cv2.remap(pixels, across, down, cv2.INTER_LINEAR, on_person)
        cv2.remap(pixels, far_across + x, far_down + y, cv2.INTER_LINEAR, on_background)
        # The background that the other view has behind this point of the person, as this view shows it.
        cv2.remap(own, across - far_across, down - far_down, cv2.INTER_LINEAR, behind)
    exposures = np.array([alignment.exposure for _, alignment in others], np.float32).reshape(-1, 2, 3)
    here, alpha, front, back = (sampled(one, size, box) for one in (own, prior.alpha, prior.person, prior.background))
    return _features(here, alpha, front, back, warped, exposures, _CLEARNESS)


Colour = tuple[np.float32, np.float32, np.float32]
_BLACK, _GREY = (np.float32(0),) * 3, (np.float32(110),) * 3
_ONE, _TINY = np.float32(1), np.float32(1e-9)
_kernel = compiled(forceinline=True, fastmath=True, error_model="numpy")


@_kernel
def _colour(pixels: np.ndarray, at: tuple[int, ...]) -> Colour:
    return np.float32(pixels[(*at, 0)]), np.float32(pixels[(*at, 1)]), np.float32(pixels[(*at, 2)])


@_kernel
def _exposed(colour: Colour, exposures: np.ndarray, view: int) -> Colour:
    return (
        colour[0] * exposures[view, 0, 0] + exposures[view, 1, 0],
        colour[1] * exposures[view, 0, 1] + exposures[view, 1, 1],
        colour[2] * exposures[view, 0, 2] + exposures[view, 1, 2],
    )


@_kernel
def _plus(first: Colour, weight: np.float32, second: Colour) -> Colour:
    return first[0] + weight * second[0], first[1] + weight * second[1], first[2] + weight * second[2]


@_kernel
def _less(first: Colour, second: Colour) -> Colour:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


@_kernel
def _dot(first: Colour, second: Colour) -> np.float32:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@_kernel
def _felt(squared: np.float32) -> np.float32:
    """Compress a squared difference of colours to between 0 and 2, with most of the range for slight ones."""
    length = np.sqrt(squared)
    return (length + length) / (length + np.float32(20))


@_kernel
def _share(along: np.float32, squared: np.float32) -> np.float32:
    """Divide, as for the least-squares share of one colour difference in another. Where that is slight, it is 0."""
    return min(max(along / (squared + np.float32(_NOISE)), np.float32(-0.5)), np.float32(1.5))


@_kernel
def _signed(code: np.float32) -> np.float32:
    return (code - np.float32(128)) * np.float32(1 / 64)


@_kernel
def _put(features: np.ndarray, y: int, x: int, first: int, colour: Colour, scale: float) -> None:
    for channel in range(3):
        features[y, x, first + channel] = colour[channel] * np.float32(scale)


@compiled(cache=True, fastmath=True, error_model="numpy")
def _features(
    own: np.ndarray,
    alpha: np.ndarray,
    person: np.ndarray,
    background: np.ndarray,
    warped: np.ndarray,
    exposures: np.ndarray,
    clearness: np.ndarray,
) -> np.ndarray:
    features = np.zeros((*alpha.shape, FEATURES), np.float32)
    for y in range(alpha.shape[0]):
        for x in range(alpha.shape[1]):
            here, code = _colour(own, (y, x)), np.float32(own[y, x, 3])
            front, back = _colour(person, (y, x)), _colour(background, (y, x))
            off_front, off_back, contrast = _less(here, front), _less(here, back), _less(front, back)
            features[y, x, 0], features[y, x, 1] = alpha[y, x], _signed(code)
            _put(features, y, x, 2, _less(here, _GREY), 1 / 80)
            _put(features, y, x, 5, off_front, 1 / 50)
            _put(features, y, x, 8, off_back, 1 / 50)
            features[y, x, 11] = _share(_dot(off_back, contrast), _dot(contrast, contrast))
            features[y, x, 12] = _felt(_dot(off_front, off_front))
            features[y, x, 13] = _felt(_dot(off_back, off_back))
            features[y, x, 14] = _felt(_dot(contrast, contrast))

            # Aligned on the background: the clean plate, and how much the pixel changes.
            off_plate, weights, plate_code, count = _BLACK, _TINY, np.float32(0), np.float32(0)
            least, total = np.float32(1e6), np.float32(0)
            for view in range(len(warped)):
                theirs = warped[view, 1, y, x, 3]
                if theirs:
                    change = _less(here, _exposed(_colour(warped, (view, 1, y, x)), exposures, view))
                    weight, squared = clearness[theirs], _dot(change, change)
                    off_plate, weights = _plus(off_plate, weight, change), weights + weight
                    plate_code, count = plate_code + weight * np.float32(theirs), count + _ONE
                    least, total = min(least, squared), total + squared
            if not count:
                continue
            off_plate = _plus(_BLACK, _ONE / weights, off_plate)
            plate = _less(here, off_plate)
            contrast = _less(front, plate)
            _put(features, y, x, 15, off_plate, 1 / 40)
            features[y, x, 18] = _signed(plate_code / weights) - np.float32(2)
            features[y, x, 19] = _share(_dot(off_plate, contrast), _dot(contrast, contrast))
            features[y, x, 20] = _felt(_dot(off_plate, off_plate))
            features[y, x, 21], features[y, x, 22] = _felt(least), _felt(total / count)

            # Aligned on the person: how much the pixel changes, and what share that is of the change behind it,
            # which is 1 − α (Smith and Blinn 1996).
            changes, votes, count = _BLACK, np.float32(0), np.float32(0)
            least, total = np.float32(1e6), np.float32(0)
            along, across, weights, behind_code = np.float32(0), np.float32(0), _TINY, np.float32(0)
            for view in range(len(warped)):
                theirs = warped[view, 0, y, x, 3]
                if theirs:
                    change = _less(here, _exposed(_colour(warped, (view, 0, y, x)), exposures, view))
                    squared = _dot(change, change)
                    changes, votes, count = _plus(changes, _ONE, change), votes + np.float32(theirs), count + _ONE
                    least, total = min(least, squared), total + squared
                    behind, weight = _less(plate, _colour(warped, (view, 2, y, x))), clearness[warped[view, 2, y, x, 3]]
                    along, across = along + weight * _dot(change, behind), across + weight * _dot(behind, behind)
                    weights, behind_code = weights + weight, behind_code + weight * np.float32(warped[view, 2, y, x, 3])
            if not count:
                continue
            _put(features, y, x, 23, _plus(_BLACK, _ONE / count, changes), 1 / 25)
            features[y, x, 26], features[y, x, 27] = _felt(least), _felt(total / count)
            features[y, x, 28] = _signed(votes / count) - _signed(code)
            features[y, x, 29] = _share(along / weights, across / weights)
            features[y, x, 30], features[y, x, 31] = _felt(across / weights), _signed(behind_code / weights)
    return features
