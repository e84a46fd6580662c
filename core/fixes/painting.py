"""Setting a matte that an artist has painted into a frame's mattes, unchanged."""

import numpy as np

from stereoroto.core.base.matte import Matte


def with_painting(matte: Matte, person: int, alpha: np.ndarray) -> Matte:
    """Replace one person's coverage in a matte with a painted one.

    What the person leaves of a pixel goes to whichever of its two holders had most nearly that much.
    """
    touched = (alpha > 0) | (matte.owner == person) | (matte.other == person)
    share = matte.share.astype(np.int16)
    owner_fits = np.abs(alpha - share) <= np.abs(255 - share - alpha)
    keeps_owner = (matte.owner != person) & (owner_fits | (matte.other == person) | (share == 0))
    rest = np.where(keeps_owner, matte.owner, matte.other)
    mostly, left = alpha > 127, np.minimum(alpha, 255 - alpha)
    painted = np.where(mostly, person, rest), np.where(mostly, rest, person) * (left > 0), left
    old = matte.owner, matte.other, matte.share
    return Matte(*(np.where(touched, new, was).astype(was.dtype) for new, was in zip(painted, old, strict=True)))
