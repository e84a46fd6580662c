"""The outline that each part's shape should have on one frame. Places are complex, in square pixels of the source."""

from collections.abc import Iterator
from dataclasses import dataclass

import contourpy
import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.base.parts import PARTS, PartMap

SAMPLES = 128
"""The places along an outline."""
_BACK_TO_FRONT = "whole", "foot", "shin", "thigh", "torso", "upper_arm", "head", "hair", "face", "forearm", "hand"
LAYERS = np.array([next(k for k, end in enumerate(_BACK_TO_FRONT) if part.endswith(end)) for part in PARTS])
"""The usual order of the parts, where no depth tells."""
_MOST_PIXELS = 120_000
"""Of a person, as they are traced."""
_OVERLAP = 0.035
"""How far a part reaches under its neighbours and under people in front, over the root of the person's area."""
_SPECK = 0.0015
"""The share of a person's area under which a piece gets no outline."""
_SOFTEST, _SHARP = 12, 2.0
"""In traced pixels: how far each way an edge's softness is measured, and the width up to which an edge is hard."""


@dataclass(frozen=True)
class Trace:
    """One piece of a part on one frame."""

    part: int
    places: np.ndarray
    """Evenly spaced, and clockwise."""
    shown: np.ndarray
    """For each, whether it is on the person's own edge. The others lie under something, and need only be near."""
    softness: np.ndarray
    """The width of the edge at each."""
    area: float

    @property
    def centre(self) -> complex:
        return complex(self.places.mean())


def trace_parts(alpha: Patch, in_front: np.ndarray, found: PartMap, pixel_aspect: float) -> Iterator[Trace]:
    """Outline the pieces of a person's parts. `in_front` is the whole picture's coverage by whoever is nearer."""
    area = max(int(alpha.values.sum(dtype=np.int64)) / 255, 1)
    zoom = min((_MOST_PIXELS / area) ** 0.5, 1)
    overlap = max(round(_OVERLAP * area**0.5 * zoom), 2)
    box = alpha.box.grown((overlap + 3) / zoom)
    size = max(round(box.width * zoom), 2), max(round(box.height * zoom), 2)
    scale = np.divide([box.width, box.height], size)

    def cut_out(values: Patch, beyond: int) -> np.ndarray:
        return cv2.resize(values.over(box, beyond), size, interpolation=cv2.INTER_AREA) / np.float32(255)

    own = cut_out(alpha, 0)
    # Beyond the picture a shape is as free as it is behind someone.
    allowed = np.minimum(own + cut_out(Patch(Box.of(in_front), in_front), 255), 1)
    per_pixel = np.divide(found.parts.shape[::-1], [found.box.width, found.box.height])
    to_map = np.column_stack([np.diag(scale * per_pixel), (scale / 2 + box[:2] - found.box[:2]) * per_pixel - 0.5])
    parts = cv2.warpAffine(
        found.parts, to_map, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
    )
    labels, disc = (
        (parts + np.uint8(1)) * (own > 0.5),
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * overlap + 1,) * 2),
    )
    for label, extent in regions(labels).items():
        near = extent.grown(overlap + 3) & Box.of(own)
        region = (labels[near.slices] == label).view(np.uint8)
        # An arm across the chest does not cut the torso's shape in two.
        hull = cv2.fillConvexPoly(np.zeros_like(region), cv2.convexHull(cv2.findNonZero(region)), 1)
        covered = hull & (labels[near.slices] > 0) & (LAYERS[parts[near.slices]] > LAYERS[label - 1])
        reach = cv2.blur(cv2.dilate(region | covered, disc).astype(np.float32), (3, 3))
        field = np.pad(np.minimum(reach, allowed[near.slices]), 1)
        for line in contourpy.contour_generator(z=field, line_type="Separate").lines(0.5):
            places = np.asarray(line) @ [1, 1j]
            places = places[::-1] if (enclosed := _signed_area(places)) < 0 else places
            if enclosed > max(_SPECK * area * zoom**2, 6) and _has(places - (1 + 1j), region):
                places = _evenly(places) + complex(near.left - 1, near.top - 1)
                shown, softness = _edge(own, allowed, places)
                x, y = (places.real + 0.5) * scale[0] + box.left - 0.5, (places.imag + 0.5) * scale[1] + box.top - 0.5
                yield Trace(
                    label - 1,
                    (x * pixel_aspect + 1j * y).astype(np.complex64),
                    shown,
                    softness / zoom,
                    enclosed * scale.prod() * pixel_aspect,
                )


def _signed_area(places: np.ndarray) -> float:
    return float((places[:-1].conj() * places[1:]).imag.sum() / 2)


def _has(places: np.ndarray, region: np.ndarray) -> bool:
    """Tell whether an outline holds any of a region, and is not only a sliver of a limb across a narrow gap."""
    polygon = np.rint([places.real, places.imag]).T.astype(np.int32)
    return bool((cv2.fillPoly(np.zeros_like(region), [polygon], 1) & region).any())


def _evenly(closed: np.ndarray) -> np.ndarray:
    lengths = np.append(0, np.abs(np.diff(closed)).cumsum())
    return np.interp(np.linspace(0, lengths[-1], SAMPLES, endpoint=False), lengths, closed)


def _edge(own: np.ndarray, allowed: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tell which places are on the person's edge, and how wide that is. A ramp of width w strays w/4 from a step."""

    def sampled(picture: np.ndarray, at: np.ndarray) -> np.ndarray:
        return cv2.remap(
            picture, *np.array([at.real, at.imag], np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    normals = np.exp(1j * np.angle(-1j * (np.roll(places, -1) - np.roll(places, 1))))
    across = sampled(own, places[:, None] + normals[:, None] * np.arange(-_SOFTEST, _SOFTEST + 1))
    shown = (sampled(allowed, places[:, None])[:, 0] < 0.6) & (across[:, _SOFTEST] > 0.25)
    # Only the slope that the place is on counts, and not the far side of a thin limb.
    inner = np.maximum.accumulate(across[:, _SOFTEST - 1 :: -1], axis=1)
    outer = np.minimum.accumulate(across[:, _SOFTEST:], axis=1)
    width = 4 * ((inner[:, -1:] - inner).sum(axis=1) + (outer - outer[:, -1:]).sum(axis=1))
    return shown, (width * (shown & (width > 2 * _SHARP))).astype(np.float16)
