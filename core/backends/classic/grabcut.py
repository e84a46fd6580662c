"""A segmenter with no weights, so that a film made with the classic models can be corrected without a network."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.segmenter import (
    INSIDE,
    OUTSIDE,
    TOP_LEFT,
    Crop,
    Memory,
    Outline,
    Prompt,
    Query,
    Segmenter,
    View,
)

_PIXELS = 220**2
_QUALITY = 0.8
_REACHES = 0.45, 0.2, 0.08
"""How far around a click the thing may extend, as shares of the window: a person, a limb or a hand."""
_DRIFT = 0.06
"""How far an outline may move from one keyframe to the next, as a share of the window."""


class GrabCut(Segmenter):
    """Segments by OpenCV's GrabCut.

    A view's one feature is its picture. A memory is a mask, the corners of its window, and its colour models.
    """

    def encode(self, crops: Sequence[Crop]) -> list[View]:
        return [self._encode(crop.picture, crop.window) for crop in crops]

    def answer(self, prompts: Sequence[Prompt]) -> list[list[Outline]]:
        return [self._answer(*prompt) for prompt in prompts]

    def recall(self, queries: Sequence[Query]) -> list[list[Outline]]:
        return [[self._recall(view, place, memories[0], memories[1:])] for view, place, memories in queries]

    def memorise(self, outlines: Sequence[Outline], places: Sequence[np.ndarray]) -> list[Memory]:
        return list(map(self._memorise, outlines, places, strict=True))

    def _encode(self, picture: np.ndarray, window: Box) -> View:
        zoom = min(math.sqrt(_PIXELS / window.area), 1)
        size = [max(round(side * zoom), 4) for side in (window.width, window.height)]
        return View(window, [cv2.resize(picture[window.slices], size, interpolation=cv2.INTER_AREA)])

    def _recall(self, view: View, place: np.ndarray, anchor: Memory, recent: Sequence[Memory]) -> Outline:
        last, picture = (recent or [anchor])[0], view.features[0]
        low, high = _in_view(view, last.places + place)
        to_view = np.column_stack([np.diag((high - low) / last.tokens.shape[::-1]), low])
        before = cv2.warpAffine(last.tokens, to_view, picture.shape[1::-1]) > 0
        near = cv2.distanceTransform((~before).view(np.uint8), cv2.DIST_L2, 3) < _DRIFT * max(before.shape)
        labels = np.where(near, cv2.GC_PR_BGD, cv2.GC_BGD).astype(np.uint8)
        if anchor.pointer.any():
            cv2.grabCut(picture, labels, None, *anchor.pointer.copy(), 1, cv2.GC_EVAL_FREEZE_MODEL)
        return _outline(view, labels, before)

    def _memorise(self, outline: Outline, place: np.ndarray) -> Memory:
        inside, corners = outline.coarse > 0, np.reshape(outline.view.window, (2, 2))
        models = _fit(outline.view.features[0], np.where(inside, cv2.GC_FGD, cv2.GC_BGD).astype(np.uint8), 1)
        return Memory(inside.view(np.uint8), corners - place, models)

    def _answer(self, view: View, points: Sequence[Any], kinds: Sequence[int]) -> list[Outline]:
        picture, places, roles = view.features[0], _in_view(view, np.array(points)), np.array(kinds)
        grid = Box.of(picture).grid()
        to_inside, to_outside = (
            np.linalg.norm(grid[..., None, :] - places[roles == role], axis=-1).min(axis=-1, initial=np.inf)
            for role in (INSIDE, OUTSIDE)
        )
        if TOP_LEFT in kinds:
            seeds = [((places[0] <= grid) & (grid < places[1])).all(axis=-1)]
        else:
            seeds = [to_inside < reach * max(picture.shape) for reach in _REACHES]
        outlines = []
        for seed in seeds:
            cases = {cv2.GC_FGD: to_inside < 2, cv2.GC_BGD: to_outside < 3, cv2.GC_PR_FGD: seed}
            labels = np.select(list(cases.values()), list(cases), cv2.GC_BGD).astype(np.uint8)
            _fit(picture, labels, 4)
            outlines.append(_outline(view, labels, seed if TOP_LEFT in kinds else to_inside < 2))
        return outlines


def _in_view(view: View, points: np.ndarray) -> np.ndarray:
    """Convert points from the picture's pixels to the view's."""
    return (points - view.window[:2]) * view.features[0].shape[1::-1] / (view.window.width, view.window.height)


def _fit(picture: np.ndarray, labels: np.ndarray, rounds: int) -> np.ndarray:
    """Run GrabCut on its labels in place, and return the background's and the foreground's models, or zeros."""
    models = np.zeros((2, 1, 65))
    if 5 <= np.count_nonzero(labels & 1) <= labels.size - 5:
        cv2.setRNGSeed(0)
        cv2.grabCut(picture, labels, None, *models, rounds, cv2.GC_INIT_WITH_MASK)
    return models


def _outline(view: View, labels: np.ndarray, anchor: np.ndarray) -> Outline:
    """Make an outline of those connected regions of the foreground that touch the anchor."""
    regions = cv2.connectedComponents(labels & 1)[1]
    inside = np.isin(regions, regions[anchor]) & (regions > 0)
    logits = 8 * (2 * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.6) - 1)
    return Outline(view, logits, np.empty(0), _QUALITY, present=bool(inside.sum() > 0.25 * anchor.sum()))
