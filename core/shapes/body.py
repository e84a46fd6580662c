"""A body as rounded sticks on a pose, and how well each part explains each place. Places are complex, x + iy."""

from dataclasses import dataclass

import numpy as np

from stereoroto.core.base.parts import FACE, HAIR, HEAD, PARTS, TORSO

_NOSE, _EYES, _EARS, _SHOULDERS, _ELBOWS, _WRISTS, _HIPS, _KNEES, _ANKLES = 0, *([k, k + 1] for k in range(1, 17, 2))
_UPPER_ARM, _FOREARM, _HAND, _THIGH, _SHIN, _FOOT = range(PARTS.index("left_upper_arm"), len(PARTS), 2)

# Radii, in lengths of the torso.
_ARM_RADII, _LEG_RADII = (0.11, 0.085, 0.06, 0.08), (0.17, 0.11, 0.07, 0.09)
_TORSO_RADIUS, _HEAD_RADIUS, _NECK_RADIUS = 0.2, 0.2, 0.1
_BLUR = 0.03
"""How far a part is apt to lie beyond its stick, in the same unit."""
_IN_FRONT = {_UPPER_ARM: 1.0, _FOREARM: 1.2, _HAND: 1.2, HEAD: 1.5}
"""The log odds that a part, if the pose model sees it, hides the torso or a leg where they overlap."""
_BEHIND = -2.0
"""The same for one that it does not see."""
_NECK = 2.5
_TURNED_AWAY = -0.3


@dataclass(frozen=True)
class Body:
    joints: np.ndarray
    """COCO's 17."""
    seen: np.ndarray
    """How sure it is that each can be seen."""
    size: float
    """The length of the torso, as it would be if it faced the camera."""

    def scaled(self, corner: complex, zoom: float) -> Body:
        return Body((self.joints - corner) * zoom, self.seen, self.size * zoom)

    def directions(self) -> np.ndarray:
        """Give the unit vector along each of `PARTS`, away from the middle of the body. A thing's is 1."""
        along, at = np.ones(len(PARTS), complex), self.joints
        along[TORSO], along[[HEAD, FACE, HAIR]] = at[_HIPS].mean() - at[_SHOULDERS].mean(), self._up
        chains = (_UPPER_ARM, _SHOULDERS, _ELBOWS, _WRISTS), (_THIGH, _HIPS, _KNEES, _ANKLES)
        for first, root, middle, end in chains:
            along[first : first + 6] = np.r_[at[middle] - at[root], np.tile(at[end] - at[middle], 2)]
        return _unit(along)

    def scores(self, places: np.ndarray) -> np.ndarray:
        """Rate each of `PARTS` at each place, as a log probability. A head's score is in `face` and `hair` if seen."""
        scores, at, size = np.full((len(PARTS), len(places)), -np.inf, np.float32), self.joints, self.size
        places, along = places.astype(np.complex64), self.directions()

        def beyond(start: complex, end: complex, *radii: float) -> np.ndarray:
            return _beyond(places, start, end, radii[0] * size, radii[-1] * size) / np.float32(_BLUR * size)

        def enter(parts: list[int], distances: list[np.ndarray], leads: list[float]) -> None:
            """Score a chain of sticks as one against other chains. Within it the nearest wins, so joints cut clean."""
            nearest = np.min(distances, axis=0)
            for part, distance, lead in zip(parts, distances, leads, strict=True):
                scores[part] = lead - np.logaddexp(0, 1.5 * nearest) - 0.05 * nearest - 3 * (distance - nearest)

        neck, pelvis, down = at[_SHOULDERS].mean(), at[_HIPS].mean(), along[TORSO] * size
        sides = zip(0.55 * (at[_SHOULDERS] - neck), 0.6 * (at[_HIPS] - pelvis), strict=True)
        flanks = [beyond(neck + top + 0.08 * down, pelvis + low - 0.1 * down, _TORSO_RADIUS) for top, low in sides]
        trunk = np.min([*flanks, beyond(neck - 0.15 * down, pelvis + 0.05 * down, 0.1)], axis=0)
        enter([TORSO], [trunk], [0])
        skull, up = at[_EARS].mean(), self._up * size
        crown, throat = beyond(skull - 0.03 * up, skull + 0.05 * up, _HEAD_RADIUS), beyond(neck, skull, _NECK_RADIUS)
        # A neck has the face's colour, and so needs a stronger lead than the rest of the torso.
        scores[TORSO] = np.maximum(scores[TORSO], _NECK - np.logaddexp(0, 1.5 * np.maximum(throat, -crown)))
        for side in (0, 1):
            for first, joints, radii, reach in (
                (_UPPER_ARM, (_SHOULDERS, _ELBOWS, _WRISTS), _ARM_RADII, (0.03, 0.25)),
                (_THIGH, (_HIPS, _KNEES, _ANKLES), _LEG_RADII, (0.15, 0.15)),
            ):
                parts, ends = [first + side + 2 * k for k in range(3)], [joint[side] for joint in joints]
                line = [*at[ends], at[ends[2]] + reach[1] * size * along[parts[2]]]
                line[0] += reach[0] * size * along[parts[0]]
                sticks = [beyond(line[k], line[k + 1], radii[k], radii[k + 1]) for k in range(3)]
                seen = np.array(
                    [(self.seen[ends[0]] + self.seen[ends[1]]) / 2, self.seen[ends[1:]].mean(), self.seen[ends[2]]]
                )
                front = np.array([_IN_FRONT.get(part - side, 0) for part in parts])
                enter(parts, sticks, (_BEHIND + seen * (front - _BEHIND)).tolist())

        enter([HEAD], [crown], [_IN_FRONT[HEAD]])
        if self._shows_face:
            middle = (at[_EYES].mean() + at[_NOSE] + skull) / 3
            outside = beyond(middle + 0.02 * up, middle - 0.08 * up, 0.14)
            scores[FACE], scores[HAIR] = (scores[HEAD] - np.logaddexp(0, sign * outside) for sign in (1, -1))
            # Long hair falls far beyond the skull, where only its colour can tell.
            scores[HAIR] = np.maximum(scores[HAIR], -2.5 - 0.12 * np.abs(outside))
            scores[HEAD] = -np.inf
        return scores

    @property
    def _up(self) -> complex:
        return complex(_unit(self.joints[_EARS].mean() - self.joints[_SHOULDERS].mean()))

    @property
    def _shows_face(self) -> bool:
        """Tell by the ears: from the front the left one is on the picture's right, and in profile they coincide."""
        across = (self.joints[_EARS[0]] - self.joints[_EARS[1]]) * np.conj(self._up)
        return bool(self.seen[: _EARS[0]].max() > 0 and across.imag > _TURNED_AWAY * 2 * _HEAD_RADIUS * self.size)


def body_sizes(joints: np.ndarray) -> np.ndarray:
    """Estimate `Body.size` from each of some poses, by the torso or the shoulders: the less foreshortened."""
    torso = np.abs(joints[:, _SHOULDERS].mean(axis=1) - joints[:, _HIPS].mean(axis=1))
    return np.maximum(torso, 1.3 * np.abs(joints[:, _SHOULDERS[0]] - joints[:, _SHOULDERS[1]])).clip(4)


def _beyond(places: np.ndarray, start: complex, end: complex, first: float, last: float) -> np.ndarray:
    """Measure how far places lie outside a stick whose radius goes from `first` to `last`."""
    stick, offsets = np.complex64(end - start + 1e-3), places - np.complex64(start)
    share = (offsets * (1 / stick)).real.clip(0, 1)
    return np.abs(offsets - share * stick) - (np.float32(first) + np.float32(last - first) * share)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.angle(vectors))
