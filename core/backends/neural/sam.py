"""SAM 2 as a segmenter."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from stereoroto.core.backends.neural.pictures import lifted
from stereoroto.core.base.geometry import Box
from stereoroto.core.models.network import Network
from stereoroto.core.tracking.segmenter import Crop, Memory, Outline, Prompt, Query, Segmenter, View
from stereoroto.core.tracking.views import LONGEST_SIDE, MOST_ZOOM

_SHORTEST_SIDE = 96
_STEP = 32
"""The encoder's input has sides that are multiples of this."""
_WHOLE_FIRST = 1, 0, 2, 3
"""SAM's masks, in the order in which they are given. Of its answers to an ambiguous prompt, the first is the whole."""


class Sam(Segmenter):
    def __init__(self, networks: Mapping[str, Network]) -> None:
        self._networks = networks

    def encode(self, crops: Sequence[Crop]) -> list[View]:
        encoded = self._networks["encode"].batch([(_scaled(crop)[None],) for crop in crops])
        return [View(crop.window, features) for crop, features in zip(crops, encoded, strict=True)]

    def narrowed(self, view: View, window: Box) -> View:
        grid, size, corner = _grid(view), _token_size(view), view.corners[0]
        low = np.floor((window[:2] - corner) / size + 0.5).clip(0, grid - 2).astype(int)
        high = np.floor((window[2:] - corner) / size + 0.5).clip(low + 2, grid).astype(int)
        features = []
        for level in view.features:
            (left, top), (right, bottom) = (end * (level.shape[-1] // grid[0]) for end in (low, high))
            features.append(level[:, :, top:bottom, left:right])
        exact = np.ravel([corner + low * size, corner + high * size])
        return View(Box(*np.rint(exact).astype(int).tolist()), features, tuple(exact))

    def answer(self, prompts: Sequence[Prompt]) -> list[list[Outline]]:
        calls = [
            (*view.features, np.column_stack([_in_tokens(view, np.array(points)), kinds])[None])
            for view, points, kinds in prompts
        ]
        answers = zip(prompts, self._networks["prompt"].batch(calls), strict=True)
        return [_outlines(prompt.view, answer, _WHOLE_FIRST, present=True) for prompt, answer in answers]

    def recall(self, queries: Sequence[Query]) -> list[list[Outline]]:
        answers = zip(queries, self._networks["recall"].batch(list(map(_recall_inputs, queries))), strict=True)
        return [_outlines(query.view, answer, (1, 2, 3), present=answer[3].item() > 0) for query, answer in answers]

    def memorise(self, outlines: Sequence[Outline], places: Sequence[np.ndarray]) -> list[Memory]:
        encoded = self._networks["memorise"].batch(
            [(one.view.features[-1], one.coarse[None, None]) for one in outlines]
        )
        memories = []
        for outline, place, (tokens,) in zip(outlines, places, encoded, strict=True):
            view = outline.view
            centres = (Box(0, 0, *_grid(view)).grid() + 0.5) * _token_size(view) + view.corners[0]
            memories.append(
                Memory(tokens.reshape(1, -1, tokens.shape[-1]), centres.reshape(-1, 2) - place, outline.pointer)
            )
        return memories


def _scaled(crop: Crop) -> np.ndarray:
    picture, window, pixels = crop
    zoom = min(math.sqrt(pixels / window.area), MOST_ZOOM)
    sides = np.rint(np.array([window.width, window.height]) * zoom / _STEP) * _STEP
    size = sides.clip(_SHORTEST_SIDE, LONGEST_SIDE).astype(int).tolist()
    return lifted(
        cv2.resize(picture[window.slices], size, interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_CUBIC)
    )


def _outlines(view: View, answer: Sequence[np.ndarray], order: Sequence[int], *, present: bool) -> list[Outline]:
    """Read a decoder's answer. In a batch, its masks are padded to the largest view's size."""
    (masks,), (quality,), (pointers,), _ = answer
    height, width = view.features[0].shape[2:]
    return [Outline(view, masks[k, :height, :width], pointers[k], float(quality[k]), present) for k in order]


def _recall_inputs(query: Query) -> tuple[object, ...]:
    view, place, memories = query
    places = [
        np.column_stack([_in_tokens(view, memory.places + place), np.full(len(memory.places), age)])
        for age, memory in enumerate(memories)
    ]
    pointers, ages = (
        np.stack([memory.pointer for memory in memories]),
        np.array([len(memories), *range(1, len(memories))]),
    )
    return (
        *view.features,
        [memory.tokens for memory in memories],
        np.concatenate(places)[None],
        pointers[None],
        ages[None],
    )


def _grid(view: View) -> np.ndarray:
    """Count a view's tokens across and down."""
    return np.array(tuple(view.features[-1].shape[:1:-1]))


def _token_size(view: View) -> np.ndarray:
    """Measure a token's width and height in the picture's pixels."""
    return np.ptp(view.corners, axis=0) / _grid(view)


def _in_tokens(view: View, points: np.ndarray) -> np.ndarray:
    return (points - view.corners.mean(axis=0)) / _token_size(view)
