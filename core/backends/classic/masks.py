"""The shape prior ψ_p of section 3: a mean mask for each part and mixture, and one universal mask for a whole body."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from stereoroto.core.backends.classic.body import MIXTURES, PARTS, SEEN_MIXTURES, mixtures_of, offsets, parts_of
from stereoroto.core.backends.classic.samples import Sample
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.torso import Torso

_TORSO = 40
"""The canonical size, in the masks' pixels."""
_PART = Box(-18, -18, 19, 19)
_BODY = Box(-70, -60, 71, 131)
"""What each covers around its part, or around the neck."""
_UPPER_BODY = 1.1
"""Torsos below the neck, from where on only the universal mask knows the body."""


@dataclass(frozen=True)
class Masks:
    """The mean masks. Each value is how often that pixel was the person's."""

    centres: np.ndarray
    """The mixtures' usual offsets, as in the pose model."""
    parts: np.ndarray
    """(part, mixture, y, x)."""
    universal: np.ndarray

    @classmethod
    def learn(cls, samples: Iterable[Sample], centres: np.ndarray) -> Self:
        """Average people's masks around each part, and around the neck.

        What lies outside the picture, or on someone else who may be in front, is left out of the means.
        """
        parts = np.zeros((len(PARTS), MIXTURES, 2, _PART.height, _PART.width))
        body = np.zeros((2, _BODY.height, _BODY.width))
        for sample in (one for stored in samples for one in (stored, stored.mirrored())):
            labels = sample.labels()
            for example in (example for example in sample.examples if example.label):
                own = labels == example.label
                counts = np.dstack([own, own | (labels == 0)]).astype(np.float32)
                body += _sampled(counts, _BODY, example.torso.neck, example.torso.size)
                mixtures = mixtures_of(offsets(example.parts, example.torso), example.hidden, centres)
                for part in np.flatnonzero(mixtures >= 0):
                    parts[part, mixtures[part]] += _sampled(counts, _PART, example.parts[part], example.torso.size)
        return cls(centres, parts[:, :, 0] / (parts[:, :, 1] + 0.5), body[0] / (body[1] + 0.5))

    def universal_mask(self, torso: Torso, frame: Box) -> Patch:
        """Lay the mean mask of a whole body on a torso."""
        box = _reach(_BODY, torso.neck, torso.size) & frame
        return Patch(box, _laid(self.universal, _BODY, torso.neck, torso.size, box))

    def pose_mask(self, pose: np.ndarray, torso: Torso, frame: Box) -> Patch:
        """Lay the parts' masks on COCO's keypoints, and take their maximum. The legs are the universal mask's.

        Who hides whom is for the layers to say, so a hidden part has the mask that it would have in plain view.
        """
        places = parts_of(pose)[0]
        mixtures = mixtures_of(offsets(places, torso), np.zeros(len(PARTS), bool), self.centres[:, :SEEN_MIXTURES])
        reaches = {part: _reach(_PART, places[part], torso.size) for part in np.flatnonzero(mixtures >= 0)}
        legs = self.universal_mask(torso, frame)
        box = Box.hull([legs.box, *reaches.values()]) & frame
        mask = legs.over(box, 0) * (np.arange(box.top, box.bottom) > torso.y + _UPPER_BODY * torso.size)[:, None]
        for part, reach in reaches.items():
            if (reach := reach & box).area:
                region = mask[reach.within(box).slices]
                laid = _laid(self.parts[part, mixtures[part]], _PART, places[part], torso.size, reach)
                np.maximum(region, laid, out=region)
        return Patch(box, mask)


def _reach(cover: Box, place: np.ndarray, size: float) -> Box:
    return Box(*np.rint(np.tile(place, 2) + np.multiply(cover, size / _TORSO)).astype(int).tolist())


def _to_picture(cover: Box, place: np.ndarray, size: float) -> np.ndarray:
    step = size / _TORSO
    return np.column_stack([step * np.eye(2), place + step * np.array(cover[:2])])


def _sampled(picture: np.ndarray, cover: Box, place: np.ndarray, size: float) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sampled = cv2.warpAffine(picture, _to_picture(cover, place, size), (cover.width, cover.height), flags=flags)
    return sampled.transpose(2, 0, 1)


def _laid(mask: np.ndarray, cover: Box, place: np.ndarray, size: float, box: Box) -> np.ndarray:
    if not box.area:
        return np.zeros((box.height, box.width), np.float32)
    return cv2.warpAffine(mask.astype(np.float32), _to_picture(cover, place - box[:2], size), (box.width, box.height))
