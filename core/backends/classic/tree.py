"""Exact inference for parts that hang on springs, with distance transforms (Felzenszwalb and Huttenlocher 2012).

Scores are maximised. Places are (x, y) in cells. A spring is four weights, of dx², dy², dx and dy, where (dx, dy) is
how far a part lies from its anchor; it takes their weighted sum from the score. The first two are positive.
"""

from dataclasses import dataclass

import numpy as np

from stereoroto.core.base.compiled import compiled

NEVER = -1e4
"""The score of what is ruled out."""


def stretch(offset: np.ndarray) -> np.ndarray:
    """Compute the dx², dy², dx and dy that a spring's weights multiply, for offsets (..., 2)."""
    return np.concatenate([np.square(offset), offset], axis=-1)


@compiled(cache=True, fastmath=True)
def distance_transform(scores: np.ndarray, spring: np.ndarray, anchor: np.ndarray, stride: int = 1) -> np.ndarray:
    """Compute the best score of a part that is anchored at `anchor` from its parent, at every `stride`th place."""
    across = _along_rows(scores, spring[0], spring[2], anchor[0], stride)
    return _along_rows(across, spring[1], spring[3], anchor[1], stride)


@compiled(cache=True, fastmath=True)
def _along_rows(scores: np.ndarray, square: float, linear: float, anchor: float, stride: int) -> np.ndarray:
    """Take the upper envelope of one parabola for each place, in linear time. The result is transposed."""
    rows, length = scores.shape
    result = np.empty(((length + stride - 1) // stride, rows), np.float32)
    peaks, heights, starts = np.empty(length, np.int64), np.empty(length), np.empty(length + 1)
    for row in range(rows):
        top = -1
        for q in range(length):
            height, start = np.float64(scores[row, q]) - (square * q + np.float64(linear)) * q, -1e30
            while top >= 0:
                start = (heights[top] - height) / (2 * square * (q - peaks[top]))
                if start > starts[top]:
                    break
                top -= 1
            top += 1
            peaks[top], heights[top], starts[top] = q, height, start
        starts[top + 1], top = 1e30, 0
        for p in range(len(result)):
            while starts[top + 1] < p * stride + anchor:
                top += 1
            offset = peaks[top] - p * stride - anchor
            result[p, row] = scores[row, peaks[top]] - (square * offset + linear) * offset
    return result


@compiled(cache=True, fastmath=True)
def best_place(scores: np.ndarray, spring: np.ndarray, anchor: np.ndarray) -> tuple[float, int, int]:
    """Find the best score, x and y of a part whose anchor is at this place."""
    best = -1e30, 0, 0
    for y in range(scores.shape[0]):
        down = (spring[1] * (y - anchor[1]) + spring[3]) * (y - anchor[1])
        for x in range(scores.shape[1]):
            score = scores[y, x] - down - (spring[0] * (x - anchor[0]) + spring[2]) * (x - anchor[0])
            if score > best[0]:
                best = score, x, y
    return best


@dataclass(frozen=True)
class Tree:
    """Yang and Ramanan's (2011) mixtures of parts. Part 0 is the root, and a parent comes before its children."""

    parents: np.ndarray
    anchors: np.ndarray
    """(part, mixture, 2): where it rests, from its parent."""
    springs: np.ndarray
    """(part, mixture, 4)."""
    affinity: np.ndarray
    """(part, mixture, the parent's mixture): the score of that pair."""

    def best(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Find the best layout for the parts' own (part, mixture, y, x) scores.

        Return its total score, and each part's mixture, x and y.
        """
        beliefs = scores.astype(np.float32)
        for part in range(len(beliefs) - 1, 0, -1):
            _pass_up(
                beliefs[part], beliefs[self.parents[part]], self.springs[part], self.anchors[part], self.affinity[part]
            )
        mixture, y, x = np.unravel_index(beliefs[0].argmax(), beliefs[0].shape)
        layout = [(int(mixture), int(x), int(y))]
        for part in range(1, len(beliefs)):
            above, *place = layout[self.parents[part]]
            options = list(map(best_place, beliefs[part], self.springs[part], self.anchors[part] + place, strict=True))
            own = int(np.argmax([option[0] for option in options] + self.affinity[part, :, above]))
            layout.append((own, options[own][1], options[own][2]))
        return float(beliefs[0].max()), np.array(layout)


@compiled(cache=True, fastmath=True)
def _pass_up(
    child: np.ndarray, parent: np.ndarray, springs: np.ndarray, anchors: np.ndarray, affinity: np.ndarray
) -> None:
    """Add to a parent's scores the best that its child can score from each place and mixture."""
    message = np.full((len(parent), parent[0].size), -1e30, np.float32)
    for own in range(len(child)):
        reach = distance_transform(child[own], springs[own], anchors[own], 1).ravel()
        for above in range(len(parent)):
            bonus = np.float32(affinity[own, above])
            for place in range(len(reach)):
                message[above, place] = max(message[above, place], reach[place] + bonus)
    parent += message.reshape(parent.shape)
