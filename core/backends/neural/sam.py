"""SAM 2 as a segmenter."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.models.network import Network
from stereoroto.core.tracking.segmenter import Memory, Outline, Segmenter, View

TOKEN = 16
"""The side of one of SAM's tokens, in its input's pixels."""
_SIDES = 128, 1024
_MOST_ZOOM = 2.0


class Sam(Segmenter):
    def __init__(self, networks: Mapping[str, Network]) -> None:
        self._networks = networks

    def view(self, picture: np.ndarray, window: Box, *, pixels: int) -> View:
        zoom = min(math.sqrt(pixels / window.area), _MOST_ZOOM)
        size = [int(np.clip(round(side * zoom / 32) * 32, *_SIDES)) for side in (window.width, window.height)]
        crop = cv2.resize(picture[window.slices], size, interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_CUBIC)
        return View(window, self._networks["encode"](crop[None]))

    def _answers(self, view: View, points: Sequence[Any], kinds: Sequence[int]) -> list[Outline]:
        prompts = np.column_stack([view.in_tokens(np.array(points)), kinds])
        masks, quality, pointers, _ = self._networks["prompt"](*view.features, prompts)
        return [Outline(view, *answer, present=True) for answer in zip(masks, pointers, quality, strict=True)]

    def recall(self, view: View, place: np.ndarray, anchor: Memory, recent: Sequence[Memory]) -> Outline:
        memories = [anchor, *recent]
        places = [
            np.column_stack([view.in_tokens(memory.places + place), np.full(len(memory.places), age)])
            for age, memory in enumerate(memories)
        ]
        masks, quality, pointers, presence = self._networks["recall"](
            *view.features,
            np.concatenate([memory.tokens for memory in memories]),
            np.concatenate(places),
            np.stack([memory.pointer for memory in memories]),
            np.array([len(memories), *range(1, len(memories))]),
        )
        best = 1 + int(quality[1:].argmax())
        return Outline(view, masks[best], pointers[best], float(quality[best]), present=bool(presence[0] > 0))

    def memorise(self, outline: Outline, place: np.ndarray) -> Memory:
        view = outline.view
        (tokens,) = self._networks["memorise"](view.features[-1], outline.coarse[None, None])
        centres = (Box.of(tokens).grid() + 0.5) * view.token_size + view.window[:2]
        return Memory(tokens.reshape(-1, tokens.shape[-1]), centres.reshape(-1, 2) - place, outline.pointer)
