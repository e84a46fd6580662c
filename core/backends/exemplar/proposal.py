"""The candidates and superpixels around one place: as a programme, and what an answer to that means in the picture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy import sparse
from skimage.segmentation import felzenszwalb

from stereoroto.core.backends.exemplar.blocks import lay_blocks
from stereoroto.core.backends.exemplar.candidates import LARGER, PLAN, SIZES, Candidates, Matcher
from stereoroto.core.backends.exemplar.programme import Body, Problem
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.skeleton import face_around
from stereoroto.core.base.torso import FACE
from stereoroto.core.models.cardboard import HALF_LIMBS, LIMBS, corners, filled

_TORSO = 90
"""The torso's length in pixels at the size where superpixels are found."""
# Equation 3's weights, for lengths in torsos, and beside a part's cost (α1 = 1).
_SYMMETRY, _AGREEMENT, _COLOUR, _PERIMETER, _AREA = 0.3, 5.0, 17.0, 0.05, 0.5
_TORSO_WEIGHT = 3.0


@dataclass(frozen=True)
class Proposal:
    """The candidates around one place for the torso."""

    matcher: Matcher
    place: np.ndarray
    """The torso's stick."""
    parts: list[Candidates]
    """The torso, then each limb."""
    joints: np.ndarray

    @classmethod
    def at(cls, matcher: Matcher, place: np.ndarray, settings: ExemplarSettings) -> Self:
        """Find candidates for the torso near a place, and for each limb."""
        size = float(np.linalg.norm(place[1] - place[0]))
        torsos, joints = matcher.torsos(place, settings.torsos)
        limbs = [matcher.limbs(limb, joints, size, settings.limbs) for limb in range(LIMBS)]
        return cls(matcher, place, [torsos, *limbs], joints)

    def with_candidates(self, settings: ExemplarSettings) -> Self:
        """Propose again at the same place, with other numbers of candidates."""
        return self.at(self.matcher, self.place, settings)

    @cached_property
    def size(self) -> float:
        return float(np.linalg.norm(self.place[1] - self.place[0]))

    @cached_property
    def likeness(self) -> float:
        """How well the likeliest candidates have their colours, from 0 to 1. The torso counts as much as the limbs."""
        torso, *limbs = (float(part.fits[0].mean()) for part in self.parts)
        return (torso + float(np.mean(limbs))) / 2

    @property
    def merit(self) -> float:
        """The score by which one place is chosen over another: its likeness, with a bonus for size."""
        return self.likeness * (1 + LARGER * np.log(self.size / len(self.matcher.scene.picture) / SIZES[0]))

    @cached_property
    def window(self) -> Box:
        ends = np.concatenate([part.sticks.reshape(-1, 2) for part in self.parts])
        head = self.cards(0, 0)[0]
        low, high = (extreme(np.vstack([ends, head]), axis=0).astype(int).tolist() for extreme in (np.min, np.max))
        return Box(*low, *high).grown(0.25 * self.size) & Box.of(self.matcher.scene.picture)

    @cached_property
    def chance(self) -> np.ndarray:
        """The chance that each pixel of the window is the performer's, by its colour."""
        return self.matcher.scene.chance(self.matcher.palette.whole, self.window)

    @cached_property
    def superpixels(self) -> np.ndarray:
        """The superpixels' labels over the window, at a size of their own."""
        zoom, crop = min(_TORSO / self.size, 1), self.matcher.scene.picture[self.window.slices]
        small = cv2.resize(crop, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        # The chance takes the place of some brightness, so that a limb parts from a wall that is nearly its colour.
        planes = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb) * np.array([0.5, 2, 2]) / 255
        planes[..., 0] += 0.4 * cv2.resize(self.chance, small.shape[1::-1], interpolation=cv2.INTER_AREA)
        return felzenszwalb(planes, scale=50, sigma=0.5, min_size=max(small[..., 0].size // 1500, 4))

    @property
    def body(self) -> Body:
        neck = self.parts[0].sticks[0, 0, 0]
        costs = [_TORSO_WEIGHT * self.parts[0].costs, *(limb.costs for limb in self.parts[1:])]
        starts = [(limb.sticks[:, 0, 0] - neck) / self.size for limb in self.parts[1:]]
        return Body(costs, starts, (self.joints - neck) / self.size, PLAN)

    @cached_property
    def problem(self) -> Problem:
        labels, window = self.superpixels, self.window
        count, pixel = labels.max() + 1, np.sqrt(window.area / labels.size) / self.size
        areas = np.bincount(labels.ravel()) * pixel**2
        chance = cv2.resize(self.chance, labels.shape[::-1], interpolation=cv2.INTER_AREA)
        colours = _COLOUR * np.bincount(labels.ravel(), 1 - 2 * chance.ravel()) * pixel**2
        rim = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=count)
        pairs = np.sort([np.append(labels[1:], labels[:, 1:]), np.append(labels[:-1], labels[:, :-1])], axis=0)
        neighbours, lengths = np.unique(pairs[:, pairs[0] != pairs[1]].T, axis=0, return_counts=True)

        middles, shares = lay_blocks(self.chance > 0.5)
        owners = labels[tuple((middles[:, ::-1] * labels.shape).astype(int).T)]
        blocks = middles * (window.width, window.height) + window[:2] - 0.5
        return Problem(
            **vars(self.body),
            covers=[self._covers(part, blocks) for part in range(len(self.parts))],
            symmetry=_SYMMETRY,
            owners=owners,
            agreement=_AGREEMENT * shares * window.area / self.size**2,
            colours=colours + _PERIMETER * pixel * rim,
            neighbours=neighbours,
            borders=_PERIMETER * pixel * lengths,
            areas=_AREA * areas,
            area=_AREA * self.matcher.exemplar.area,
        )

    def pose(self, choice: list[int]) -> np.ndarray:
        """Convert a choice to COCO's keypoints. A joint's weight falls with the fit of the half limb before it."""
        torso, *limbs = (part[[one]] for part, one in zip(self.parts, choice, strict=True))
        pose, ends = np.zeros((17, 3), np.float32), list(HALF_LIMBS.values())
        for limb, (first, middle), (_, last) in zip(limbs, ends[::2], ends[1::2], strict=True):
            (upper, lower), (near, far) = limb.sticks[0], limb.fits[0]
            pose[[first, middle, last], :2] = upper[0], (upper[1] + lower[0]) / 2, lower[1]
            pose[[first, middle, last], 2] = torso.fits.item(), (near + far) / 2, far
        neck, hips = torso.sticks[0, 0]
        head = self.cards(0, choice[0])[0].mean(axis=0)
        pose[FACE, :2] = face_around(head, hips - neck, np.sign(self.matcher.exemplar.shoulders))
        pose[FACE, 2] = torso.fits.item()
        pose[:, 2] = (0.3 + 1.2 * pose[:, 2]).clip(max=1)
        return pose

    def cover(self, choice: list[int]) -> Patch:
        """Draw the chosen cards on the window, as booleans."""
        cards = np.concatenate([self.cards(part, one) for part, one in enumerate(choice)])
        return Patch(self.window, filled(self.chance.shape, cards - self.window[:2]))

    def silhouette(self, foreground: np.ndarray) -> Patch:
        """Draw the foreground's superpixels on the window, as 1 on 0."""
        size = self.window.width, self.window.height
        return Patch(self.window, cv2.resize(foreground[self.superpixels].astype(np.float32), size))

    def cards(self, part: int, candidate: int) -> np.ndarray:
        """Compute the (card, 4, 2) corners of one candidate's cards."""
        halves = zip(self.parts[part].sticks[candidate], self._shapes(part), strict=True)
        return np.concatenate([corners(stick, shape, self.size) for stick, shape in halves])

    def _shapes(self, part: int) -> list[np.ndarray]:
        return [one.shape for one in self.matcher.exemplar.parts[max(2 * part - 1, 0) : 2 * part + 1]]

    def _covers(self, part: int, blocks: np.ndarray) -> sparse.csr_array:
        """Mark the blocks that each of a part's candidates covers."""
        covered = np.zeros((len(self.parts[part].costs), len(blocks)), bool)
        for sticks, shape in zip(self.parts[part].sticks.swapaxes(0, 1), self._shapes(part), strict=True):
            axes = sticks[:, 1] - sticks[:, 0]
            lengths, normals = np.linalg.norm(axes, axis=1, keepdims=True), axes[:, ::-1] * [1, -1]
            along, across = (
                one @ blocks.T - (one * sticks[:, 0]).sum(axis=1, keepdims=True) for one in (axes, normals)
            )
            along, across = along / lengths**2, np.abs(across) / lengths / self.size
            for start, stop, width in shape:
                covered |= (start <= along) & (along <= stop) & (across <= width / 2)
        return sparse.csr_array(covered, dtype=float)
