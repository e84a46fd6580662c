"""Refitting the programme's poses to their silhouettes, each with the help of the frames on both sides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from stereoroto.core.backends.exemplar.annealing import BUILD, JOINTS, LEAN, NECK, PELVIS, anneal, sticks_of
from stereoroto.core.backends.exemplar.proposal import Proposal
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.skeleton import face_around
from stereoroto.core.base.torso import FACE, HIPS, SHOULDERS
from stereoroto.core.models.cardboard import HALF_LIMBS, Exemplar
from stereoroto.core.stereo.flow import sources

_AREA = 1200
"""The pixels of a silhouette, as it is fitted."""
_STEPS = 2500
_ANSWER, _SHOWN, _BESIDE = 0.002, (0.005, 0.6), (0.004, 2.0)
"""How hard the joints and the size are drawn: to the programme's, the exemplar's own, and a neighbour's."""
_EXPLAINED, _SHARPNESS = 0.4, 6
"""The programme's pose draws harder if its misfit is under this, by that power of the ratio."""
_ENDS = [end for _, end in HALF_LIMBS.values()]


@dataclass(frozen=True)
class Evidence:
    """One frame's silhouette and colours, on a small grid."""

    corner: complex
    zoom: float
    pixels: np.ndarray
    """(2, pixel): x and y within the silhouette."""
    costs: np.ndarray
    """(card, y, x): how much worse each card's colours fit than the best's, from 0 to 1."""
    outside: np.ndarray
    """0 within the silhouette, and rising beyond it."""
    size: float
    """The torso's length in the picture, as the silhouette's area suggests."""

    @classmethod
    def of(cls, proposal: Proposal, mask: Patch) -> Self:
        matcher = proposal.matcher
        size, frame = (mask.area / matcher.exemplar.area) ** 0.5, Box.of(matcher.scene.picture)
        box, zoom = mask.extent.grown(0.4 * size + 2), min((_AREA / mask.area) ** 0.5, 1)
        shape = max(round(box.width * zoom), 1), max(round(box.height * zoom), 1)

        def small(values: Patch, fill: float) -> np.ndarray:
            return cv2.resize(values.over(box, fill).astype(np.float32), shape, interpolation=cv2.INTER_AREA)

        within, cards = box & frame, np.concatenate(matcher.palette.cards)
        chances = np.array([small(Patch(within, matcher.scene.chance(card, within)), 0.4) for card in cards])
        inside = small(Patch(mask.box, mask.values > 0), 0)
        away = cv2.distanceTransform((inside < 0.5).view(np.uint8), cv2.DIST_L2, 3) / (size * zoom)
        # What the frame cuts off may be anywhere.
        outside = ((1 - inside) * 0.6 + 2 * away) * small(Patch(within, np.ones((within.height, within.width))), 0.2)
        pixels = np.array(np.nonzero(inside >= inside.max() / 2)[::-1], np.float32)
        corner = complex(box.left, box.top) + (0.5 + 0.5j) * (1 / zoom - 1)
        return cls(corner, zoom, pixels, 1 - chances / (chances.max(axis=0) + 0.02), outside.astype(np.float32), size)

    @property
    def middle(self) -> complex:
        return self.corner + complex(*self.pixels.mean(axis=1)) / self.zoom

    def flow_to(self, other: Self, here: np.ndarray, there: np.ndarray) -> Patch:
        """Find the (x, y) in another frame of each place around this silhouette."""
        size, shift = np.divide(self.outside.shape[::-1], self.zoom), other.middle - self.middle
        box = Box(0, 0, *np.rint(size).astype(int).tolist()).moved(self.corner.real, self.corner.imag) & Box.of(here)
        return sources(here, there, box, np.array([shift.real, shift.imag]))


class Fit(NamedTuple):
    stance: np.ndarray
    energy: float
    misfit: float
    """How badly it explains the silhouette: about the share that lies under no card of its colour."""
    leap: float = 0
    """How far its joints lie from where flow brings its neighbours', on average and in torsos."""


class Refitter:
    def __init__(self, exemplar: Exemplar) -> None:
        self._exemplar = exemplar
        cards = np.array([(k, *card) for k, part in enumerate(exemplar.parts) for card in part.shape])
        spans = np.array([exemplar.shoulders, -exemplar.shoulders, exemplar.hips, -exemplar.hips])
        self._body = cards, np.array([part.length for part in exemplar.parts]), spans

    def refit(
        self, seen: Mapping[int, Evidence], poses: Mapping[int, np.ndarray], greys: Mapping[int, np.ndarray]
    ) -> dict[int, Fit]:
        """Fit the frames going forwards and then back. Flow brings each the fits of its neighbours."""
        answers = {frame: self._stance(poses[frame]) for frame in seen}
        misfits = {frame: self._annealed(seen[frame], one, 0, [(one, _SHOWN)]).misfit for frame, one in answers.items()}
        flows = {
            (at, frame): seen[at].flow_to(seen[frame], greys[at], greys[frame])
            for frame in seen
            for at in (frame - 1, frame + 1)
            if at in seen
        }
        fits: dict[int, Fit] = {}
        for frame in [*seen, *sorted(seen, reverse=True)] if flows else list(seen):
            own, answer, shown = seen[frame], answers[frame], self._shown(seen[frame])
            near = [_carried(fits[at].stance, flows[at, frame]) for at in (frame - 1, frame + 1) if at in fits]
            starts = [(one, 0.4) for one in near]
            starts += [(fits[frame].stance, 0.3)] if frame in fits else [(answer, 0.7), *((one, 1) for one in shown)]
            likest = sorted(shown, key=lambda one: np.abs(one - starts[0][0])[:JOINTS].sum())[:1]
            trust = _ANSWER * min(_EXPLAINED / misfits[frame], 2) ** _SHARPNESS
            pulls = [(answer, (trust, 0.0)), *((one, _SHOWN) for one in likest), *((one, _BESIDE) for one in near)]
            best = min((self._annealed(own, *start, pulls) for start in starts), key=lambda one: one.energy)
            leaps = [np.abs(one - best.stance)[:JOINTS].mean() / best.stance[BUILD].real for one in near]
            fits[frame] = best._replace(leap=float(np.mean(leaps or 0)))
        return fits

    def pose(self, stance: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Convert a stance to COCO's keypoints."""
        sticks, places = sticks_of(stance, self._body[2]), np.zeros(17, complex)
        for stick, ends in zip(sticks[1:], HALF_LIMBS.values(), strict=True):
            places[list(ends)] = stick
        down = stance[BUILD].real * np.exp(1j * np.angle(stance[PELVIS] - stance[NECK]))
        head = stance[NECK] + down * (self._body[0][0, 1:3].mean() + stance[LEAN])
        pose = np.column_stack([places.real, places.imag, weights]).astype(np.float32)
        middle, downwards = np.array([[head], [down]]).view(float)
        pose[FACE, :2] = face_around(middle, downwards, np.sign(self._exemplar.shoulders))
        return pose

    def _stance(self, pose: np.ndarray) -> np.ndarray:
        places = pose[:, 0] + 1j * pose[:, 1].astype(float)
        neck, pelvis = places[SHOULDERS].mean(), places[HIPS].mean()
        size = max(abs(pelvis - neck), 1e-3)
        turn = np.clip(abs(places[5] - places[6]) / size / abs(2 * self._exemplar.shoulders), 0.15, 1.1)
        return np.array([neck, pelvis, *places[_ENDS], 0, size + 1j * turn])

    def _shown(self, seen: Evidence) -> list[np.ndarray]:
        """Lay the poses of the exemplar's own pictures on a silhouette."""
        stances = (self._stance(np.array(pose)) for pose in self._exemplar.poses)
        return [_scaled(one, 0, seen.size, seen.middle) for one in stances]

    def _annealed(
        self, seen: Evidence, start: np.ndarray, heat: float, pulls: list[tuple[np.ndarray, tuple[float, float]]]
    ) -> Fit:
        x, y = seen.pixels.astype(int)
        costs = np.ascontiguousarray(seen.costs[:, y, x])
        arrays = seen.pixels, costs, seen.costs, seen.outside, (seen.size * seen.zoom) ** -2
        others = (
            np.array([_scaled(one, seen.corner, seen.zoom, 0) for one, _ in pulls]),
            np.array([w for _, w in pulls]),
        )
        begun, steps = _scaled(start, seen.corner, seen.zoom, 0), _STEPS if heat else 0
        stance, *measures = anneal(begun, self._body, arrays, others, steps, heat)
        return Fit(_scaled(stance, 0, 1 / seen.zoom, seen.corner), *measures)


def _carried(stance: np.ndarray, flow: Patch) -> np.ndarray:
    """Move each joint of a stance along the flow."""
    places = np.rint(stance[:JOINTS, None].view(float) - flow.box[:2]).astype(int)
    x, y = places.clip(0, (flow.box.width - 1, flow.box.height - 1)).T
    moves = flow.values[y, x] - np.column_stack([x, y]) - flow.box[:2]
    return stance + np.append(moves @ [1, 1j], [0, 0])


def _scaled(stance: np.ndarray, origin: complex, zoom: float, to: complex) -> np.ndarray:
    """Scale a stance about an origin, and move that to another place."""
    build = complex(stance[BUILD].real * zoom, stance[BUILD].imag)
    return np.array([*(stance[:JOINTS] - origin) * zoom + to, stance[LEAN], build])
