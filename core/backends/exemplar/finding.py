"""Where in each frame the performer is, if they are in it at all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from stereoroto.core.backends.exemplar.candidates import Matcher
from stereoroto.core.backends.exemplar.colours import Palette, Scene
from stereoroto.core.backends.exemplar.proposal import Proposal
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth
from stereoroto.core.models.cardboard import Exemplar, corners, filled
from stereoroto.core.stereo.motion import Motion, clearly_moving

_PLACES, _COST_MARGIN = 4, 0.3
"""How many places for the torso are tried with their limbs, and by how much a place may cost more than the best."""
_FEW_CANDIDATES = ExemplarSettings(torsos=4, limbs=2)
_REACH = 2.2
"""How far the body may reach from the hips, in torsos."""
_ABSENT = 0.38
"""A likeness that scenery and other people reach."""
_STEP, _LEAP = 0.2, 0.3
"""The merit that a path loses when a torso's ends move by its length from one frame to the next, and at the most."""
_SAME, _PATCH = 0.9, 24
"""The correlation at which two pictures of a torso's place show the same thing, and its length in them, in pixels."""
_MOVING = 1.5
"""The log odds that what moves against its surroundings is the performer's."""


class Place(NamedTuple):
    """Somewhere that the torso may be."""

    stick: np.ndarray
    merit: float


@dataclass(frozen=True)
class PerformerFinder:
    exemplar: Exemplar
    palette: Palette
    settings: ExemplarSettings

    def proposals(self, footage: Footage) -> Iterator[tuple[int, Proposal]]:
        """Find candidates in each frame that has the performer, around the best path of places through them all."""
        places: dict[int, list[Place]] = {}
        for frame in footage.frames:
            if found := self._places(footage, frame, places.get(frame - 1, [])):
                places[frame] = found
        for frame, stick in best_path(without_scenery(places, footage.greys)).items():
            matcher = self._focused(Scene.of(footage.pictures[frame]), stick, footage, frame, Motion.of(footage, frame))
            yield frame, Proposal.at(matcher, stick, self.settings)

    def _places(self, footage: Footage, frame: int, before: Sequence[Place]) -> list[Place]:
        """List the likeliest places anywhere, and the one nearest to the best of the frame before."""
        matcher = Matcher(self.exemplar, self.palette, scene := Scene.of(footage.pictures[frame]))
        found = matcher.places(_PLACES)
        sticks = list(found.sticks[found.costs <= found.costs.min(initial=np.inf) + _COST_MARGIN, 0])
        if before:
            stayed = matcher.settled(max(before, key=lambda one: one.merit).stick)
            sticks += [stayed] if all(_apart(stayed, one) > 0.15 for one in sticks) else []
        rough = (Proposal.at(self._focused(scene, stick, footage, frame), stick, _FEW_CANDIDATES) for stick in sticks)
        return [Place(one.place, one.merit) for one in rough if one.likeness > _ABSENT]

    def _focused(
        self, scene: Scene, stick: np.ndarray, footage: Footage, frame: int, motion: Motion | None = None
    ) -> Matcher:
        """Make a matcher that judges colours, and depth or motion, against what lies around one torso."""
        size = float(np.linalg.norm(stick[1] - stick[0]))
        window = Box(0, 0, 1, 1).moved(*stick[1]).grown(_REACH * size) & footage.box
        torso, odds = corners(stick, self.exemplar.parts[0].shape, size), None
        if (nearness := footage.nearness(frame, window)) is not None:
            own = filled(nearness.shape, torso - window[:2]) & (scene.chance(self.palette.whole, window) > 0.5)
            if depth := Depth.measure(nearness, Patch(window, np.where(own, 2, -2))):
                # An arm reaches further than the trunk is deep.
                odds = replace(depth, spread=1.5 * depth.spread).odds(depth.middle).clip(max=1)
        elif motion and window.area:
            odds = _MOVING * clearly_moving(motion.apart(window))
        return Matcher(self.exemplar, self.palette, scene.focused(window, torso, odds))


def without_scenery(places: Mapping[int, Sequence[Place]], greys: Mapping[int, np.ndarray]) -> dict[int, list[Place]]:
    """Leave out the places that show a part of the set, such as a chair in the performer's colours.

    The frame that shows the performer best is the witness: whatever it also shows somewhere else is not them.
    """
    best = {frame: max(own, key=lambda one: one.merit) for frame, own in places.items()}
    witness = max(best, key=lambda frame: best[frame].merit, default=0)

    def is_scenery(frame: int, stick: np.ndarray) -> bool:
        size, middle = float(np.linalg.norm(stick[1] - stick[0])), stick.mean(axis=0)
        zoom = min(_PATCH / size, 1)
        here, there = (
            cv2.resize(greys[at], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) for at in (frame, witness)
        )
        box = Box(0, 0, 1, 1).moved(*middle * zoom).grown(0.7 * size * zoom) & Box.of(here)
        if not box.area:
            return False
        _, likeness, _, corner = cv2.minMaxLoc(cv2.matchTemplate(there, here[box.slices], cv2.TM_CCOEFF_NORMED))
        found, performer = middle + np.subtract(corner, box[:2]) / zoom, best[witness].stick
        return likeness > _SAME and bool(
            np.linalg.norm(found - performer.mean(axis=0)) > np.ptp(performer, axis=0).max()
        )

    kept = {at: [one for one in own if at == witness or not is_scenery(at, one.stick)] for at, own in places.items()}
    return {frame: own for frame, own in kept.items() if own}


def best_path(places: Mapping[int, Sequence[Place]]) -> dict[int, np.ndarray]:
    """Choose one place in each frame by dynamic programming: the most merit, for the least movement."""
    totals, choices, last = np.zeros(1), list[np.ndarray](), None
    for own in places.values():
        moves = np.array([[_apart(one.stick, other.stick) for other in last] if last else [0] for one in own])
        reached = totals - np.minimum(_STEP * moves, _LEAP)
        choices.append(reached.argmax(axis=1))
        totals, last = reached.max(axis=1) + [one.merit for one in own], own
    path, chosen = {}, int(totals.argmax())
    for frame, choice in zip(reversed(list(places)), reversed(choices), strict=True):
        path[frame], chosen = places[frame][chosen].stick, choice[chosen]
    return dict(reversed(path.items()))


def _apart(one: np.ndarray, other: np.ndarray) -> float:
    """Measure the mean distance between two sticks' ends, in their length."""
    return float(
        np.linalg.norm(one - other, axis=1).sum() / np.linalg.norm(np.diff([one, other], axis=1), axis=2).sum()
    )
