"""Fitting the whole cardboard body to a silhouette and its colours, by simulated annealing. Places are complex.

The programme asks each card to lie on its colours. Here each pixel also asks for a card of its colour, so a head or a
foot that is left bare draws the body to it.

A stance has the neck, the pelvis, the middle and the end of each limb, the head's lean, and size + i × turn.
"""

import numpy as np

from stereoroto.core.base.compiled import compiled

NECK, PELVIS, LEAN, BUILD = 0, 1, 10, 11
JOINTS = 10
_BARE, _OFF_COLOUR, _OUTSIDE = 1.0, 0.35, 1.2
"""The weights of a pixel with no card of its colour, of a card on another colour, and of one beyond the silhouette."""
_REACH = 0.2
"""In torsos: the distance from a card that is as bad as the wrong colour."""
_LONGER, _SHORTER, _TORSO_SHORTER, _LEANING = 1.0, 0.04, 0.6, 0.3
_HOT, _COLD = 0.02, 0.0005


@compiled(cache=True, fastmath=True)
def sticks_of(stance: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Lay out the torso and the half limbs as (part, end). `spans` say how far each limb starts from the spine."""
    sticks, spine = np.empty((9, 2), np.complex128), stance[PELVIS] - stance[NECK]
    across = -1j * spine / (abs(spine) + 1e-9) * stance[BUILD].real * stance[BUILD].imag
    sticks[0, 0], sticks[0, 1] = stance[NECK], stance[PELVIS]
    for limb in range(4):
        middle, end = stance[2 + 2 * limb], stance[3 + 2 * limb]
        sticks[1 + 2 * limb, 0], sticks[1 + 2 * limb, 1] = stance[limb // 2] + spans[limb] * across, middle
        sticks[2 + 2 * limb, 0], sticks[2 + 2 * limb, 1] = middle, end
    return sticks


@compiled(cache=True, fastmath=True)
def anneal(
    stance: np.ndarray,
    body: tuple[np.ndarray, np.ndarray, np.ndarray],
    seen: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float],
    pulls: tuple[np.ndarray, np.ndarray],
    steps: int,
    heat: float,
) -> tuple[np.ndarray, float, float]:
    """Improve a stance. Give it with its energy, and with how badly it explains a pixel on average.

    `body` is each card's part, start, stop and width; each part's length; and the spans. `seen` is as `Evidence` has
    it. `pulls` are other stances, and how hard each draws the joints and the size.
    """
    np.random.seed(0)
    sticks, count = sticks_of(stance, body[2]), seen[0].shape[1]
    bare, own = np.empty((9, count), np.float32), np.empty(9)
    for part in range(9):
        own[part] = _lay(part, sticks[part], stance, body, seen, bare[part])
    energy = _total(bare, own, seen[4]) + _drawn(stance, pulls)
    tried_bare = bare.copy()
    for step in range(steps):
        cooled = step / steps
        tried = _moved(stance, sticks, body[1], heat * (0.25 - 0.22 * cooled))
        tried_sticks, tried_own = sticks_of(tried, body[2]), own.copy()
        changed = (tried_sticks[:, 0] != sticks[:, 0]) | (tried_sticks[:, 1] != sticks[:, 1])
        changed[0] |= tried[LEAN] != stance[LEAN]
        changed |= tried[BUILD].real != stance[BUILD].real
        for part in range(9):
            if changed[part]:
                tried_own[part] = _lay(part, tried_sticks[part], tried, body, seen, tried_bare[part])
        total = _total(tried_bare, tried_own, seen[4]) + _drawn(tried, pulls)
        kept, dropped = tried_bare, bare
        if total < energy - heat * _HOT * (_COLD / _HOT) ** cooled * np.log(np.random.random()):
            stance, sticks, own, energy = tried, tried_sticks, tried_own, total
        else:
            kept, dropped = bare, tried_bare
        for moved in np.flatnonzero(changed):
            dropped[moved] = kept[moved]
    return stance, energy, _total(bare, own, seen[4]) / (count * seen[4])


@compiled(cache=True, fastmath=True)
def _lay(
    part: int,
    stick: np.ndarray,
    stance: np.ndarray,
    body: tuple[np.ndarray, np.ndarray, np.ndarray],
    seen: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float],
    bare: np.ndarray,
) -> float:
    """Write how badly a part explains each pixel into `bare`, and give what the part costs by itself."""
    (cards, lengths, _), (pixels, pixel_costs, costs, outside, pixel_area) = body, seen
    size, length = stance[BUILD].real, abs(stick[1] - stick[0]) + 1e-6
    along, stretch = (stick[1] - stick[0]) / length, length / (lengths[part] * size)
    cost = _LONGER * (stretch - 1) ** 2 if stretch > 1 else (_SHORTER if part else _TORSO_SHORTER) * (1 - stretch) ** 2
    cost += 0 if part else _LEANING * abs(stance[LEAN]) ** 2
    bare[:] = 2
    for card in np.flatnonzero(cards[:, 0] == part):
        # Whatever reaches beyond the stick is a head, a hand or a foot, and keeps its size when the stick looks short.
        full = lengths[part] * size
        start, stop = [min(max(at, 0), 1) * length + (at - min(max(at, 0), 1)) * full for at in cards[card, 1:3]]
        middle = stick[0] + along * (start + stop) / 2 + (stance[LEAN] * size * along if card == 0 else 0)
        half_length, half_width = np.float32((stop - start) / 2), np.float32(cards[card, 3] * size / 2)
        x, y, cos, sin = (
            np.float32(middle.real),
            np.float32(middle.imag),
            np.float32(along.real),
            np.float32(along.imag),
        )
        slope, zero = np.float32(pixel_area**0.5 / _REACH), np.float32(0)
        for k in range(len(bare)):
            dx, dy = pixels[0, k] - x, pixels[1, k] - y
            away = max(abs(dx * cos + dy * sin) - half_length, zero) + max(abs(dy * cos - dx * sin) - half_width, zero)
            bare[k] = min(bare[k], pixel_costs[card, k] + slope * away)
        share = (cards[card, 2] - cards[card, 1]) * lengths[part] * cards[card, 3] / 9
        for row in (-0.7, 0.0, 0.7):
            for column in (-0.75, 0.0, 0.75):
                at = middle + along * (row * half_length + 1j * column * half_width)
                u, v = min(max(round(at.real), 0), outside.shape[1] - 1), min(max(round(at.imag), 0), len(outside) - 1)
                cost += share * (_OUTSIDE * outside[v, u] + _OFF_COLOUR * costs[card, v, u])
    return cost


@compiled(cache=True, fastmath=True)
def _total(bare: np.ndarray, own: np.ndarray, pixel_area: float) -> float:
    least = bare[0].copy()
    for part in range(1, len(bare)):
        for k in range(len(least)):
            least[k] = min(least[k], bare[part, k])
    return _BARE * pixel_area * least.sum() + own.sum()


@compiled(cache=True, fastmath=True)
def _drawn(stance: np.ndarray, pulls: tuple[np.ndarray, np.ndarray]) -> float:
    """Sum up how far a stance lies from others. A joint that is far off pays little more for going further."""
    cost = 0.0
    for other, (joints, build) in zip(*pulls):  # noqa: B905 - numba takes no strict
        for joint in range(JOINTS):
            cost += joints * np.log1p(abs(stance[joint] - other[joint]) / (0.15 * other[BUILD].real))
        cost += build * np.log(stance[BUILD].real / other[BUILD].real) ** 2
        cost += 2 * joints * abs(stance[BUILD].imag - other[BUILD].imag)
    return cost


@compiled(cache=True, fastmath=True)
def _moved(stance: np.ndarray, sticks: np.ndarray, lengths: np.ndarray, reach: float) -> np.ndarray:
    """Propose another stance: with one joint nudged, a limb laid anew, or the whole shifted, scaled or turned."""
    draws, tried, size = np.random.random(7), stance.copy(), stance[BUILD].real
    kind, limb, nudge = draws[0], int(4 * draws[1]), reach * -np.log(draws[2] + 1e-9) * np.exp(2j * np.pi * draws[3])
    middle, end, twin = 2 + 2 * limb, 3 + 2 * limb, 2 + 2 * (limb ^ 1)
    if kind < 0.4:
        tried[middle + int(2 * draws[4])] += nudge * size
    elif kind < 0.5:
        tried[middle : end + 1] += nudge * size
    elif kind < 0.75:
        upper = np.exp(2j * np.pi * draws[3]) * lengths[middle - 1] * size * (1 - 0.6 * draws[4] ** 2)
        tried[middle] = sticks[middle - 1, 0] + upper if kind < 0.65 else stance[middle]
        bend = np.exp(1j * (np.angle(tried[middle] - sticks[middle - 1, 0]) + 2.6 * (draws[5] - draws[6])))
        tried[end] = tried[middle] + bend * lengths[middle] * size * (1 - 0.5 * draws[2] ** 2)
    elif kind < 0.78:
        tried[middle : end + 1], tried[twin : twin + 2] = stance[twin : twin + 2], stance[middle : end + 1]
    elif kind < 0.88:
        tried[limb // 2] += 0.6 * nudge * size
    elif kind < 0.91:
        tried[:2] += 0.6 * nudge * size
    elif kind < 0.94:
        tried[LEAN] += 0.5 * nudge
    elif kind < 0.97:
        tried[BUILD] = size + 1j * min(max(stance[BUILD].imag + 2 * nudge.real, 0.15), 1.1)
    else:
        tried[BUILD] = size * np.exp(0.4 * nudge.real) + 1j * stance[BUILD].imag
    return tried
