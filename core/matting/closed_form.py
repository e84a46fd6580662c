"""Closed-form matting (Levin, Lischinski and Weiss 2008) on a band, held near a prior."""

import numpy as np

from stereoroto.core.base.compiled import compiled


def solve_alpha(picture: np.ndarray, prior: np.ndarray, pull: np.ndarray, noise: float, sweeps: int) -> np.ndarray:
    """The α between 0 and 1 that minimises αᵀLα + Σ pull · (α − prior)², where L is the matting Laplacian.

    Where `pull` is 0, α is the prior. `noise` is the paper's ε, in squared levels of the uint8 picture.
    """
    picture = np.pad(picture, ((2, 2), (2, 2), (0, 0)), mode="edge")
    alpha, pull = np.pad(prior.astype(np.float32), 2, mode="edge"), np.pad(pull, 2)
    y, x = np.nonzero(pull)
    row = np.full(pull.shape, -1, np.int32)
    row[y, x] = np.arange(len(x))
    _relax(alpha, y, x, _laplacian(picture, row, len(x), noise), pull[y, x], sweeps)
    return alpha[2:-2, 2:-2]


@compiled(cache=True, fastmath=True)
def _laplacian(picture: np.ndarray, row: np.ndarray, count: int, noise: float) -> np.ndarray:
    """Each unknown pixel's row of L, as a 5×5 stencil: the sum over the 3×3 windows that hold the pixel."""
    stencils = np.zeros((count, 5, 5), np.float32)
    colours, covariance, inverse = np.empty((9, 3)), np.empty((3, 3)), np.empty((3, 3))
    wanted = np.zeros(row.shape, np.bool_)
    for y, x in zip(*np.nonzero(row >= 0)):  # noqa: B905 - numba's zip takes no keywords
        wanted[y - 1 : y + 2, x - 1 : x + 2] = True
    for y, x in zip(*np.nonzero(wanted)):  # noqa: B905
        for channel in range(3):
            mean = 0.0
            for i in range(9):
                colours[i, channel] = picture[y + i // 3 - 1, x + i % 3 - 1, channel]
                mean += colours[i, channel] / 9
            for i in range(9):
                colours[i, channel] -= mean
        for a in range(3):
            for b in range(3):
                covariance[a, b] = 9 * noise if a == b else 0.0
                for i in range(9):
                    covariance[a, b] += colours[i, a] * colours[i, b]
        _invert(covariance, inverse)
        for i in range(9):
            own = row[y + i // 3 - 1, x + i % 3 - 1]
            if own < 0:
                continue
            red, green, blue = (
                _times(inverse, 0, colours, i),
                _times(inverse, 1, colours, i),
                _times(inverse, 2, colours, i),
            )
            for j in range(9):
                affinity = 1 / 9 + red * colours[j, 0] + green * colours[j, 1] + blue * colours[j, 2]
                stencils[own, 2 + j // 3 - i // 3, 2 + j % 3 - i % 3] += (i == j) - affinity
    return stencils


@compiled(inline="always")
def _times(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    return first[i, 0] * second[j, 0] + first[i, 1] * second[j, 1] + first[i, 2] * second[j, 2]


@compiled(inline="always")
def _invert(matrix: np.ndarray, inverse: np.ndarray) -> None:
    """A symmetric 3×3 matrix, by its cofactors."""
    for a in range(3):
        for b in range(3):
            p, q, r, s = (a + 1) % 3, (a + 2) % 3, (b + 1) % 3, (b + 2) % 3
            inverse[a, b] = matrix[p, r] * matrix[q, s] - matrix[p, s] * matrix[q, r]
    scale = 1 / _times(matrix, 0, inverse, 0)
    for a in range(3):
        for b in range(3):
            inverse[a, b] *= scale


@compiled(cache=True, fastmath=True)
def _relax(
    alpha: np.ndarray, y: np.ndarray, x: np.ndarray, stencils: np.ndarray, pull: np.ndarray, sweeps: int
) -> None:
    """Projected over-relaxation, forwards and backwards in turn so that no direction is favoured."""
    prior = np.array([alpha[y[k], x[k]] for k in range(len(x))], np.float32)
    for sweep in range(sweeps):
        for step in range(len(x)):
            k = len(x) - 1 - step if sweep % 2 else step
            gradient = pull[k] * (alpha[y[k], x[k]] - prior[k])
            for i in range(5):
                for j in range(5):
                    gradient += stencils[k, i, j] * alpha[y[k] + i - 2, x[k] + j - 2]
            alpha[y[k], x[k]] = min(max(alpha[y[k], x[k]] - 1.5 * gradient / (stencils[k, 2, 2] + pull[k]), 0), 1)
