"""How two cameras differ, apart from parallax. Film is converged, and never quite aligned or matched."""

import cv2
import numpy as np

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box


class Rig(Frozen):
    vertical: tuple[float, float, float, float]
    """y_right − y_left in pixels, as weights of 1, u, v and uv, where u and v run from −1 to 1 across the right
    picture: a shift, a roll, a difference in zoom, and the keystone of toed-in cameras."""
    gain: tuple[float, float, float]
    offset: tuple[float, float, float]
    """The right eye's R, G and B, times `gain` plus `offset`, are the left's."""
    disparities: tuple[int, int] = (0, 0)
    """The range to search, in pixels of x_left − x_right."""

    def drop(self, points: np.ndarray, frame: Box) -> np.ndarray:
        """Compute how far below its row in the left picture each (x, y) of the right picture lies."""
        u, v = 2 * points[..., 0] / frame.width - 1, 2 * points[..., 1] / frame.height - 1
        shift, roll, zoom, keystone = self.vertical
        return shift + roll * u + (zoom + keystone * u) * v

    def bias(self, points: np.ndarray, frame: Box) -> np.ndarray:
        """Compute the part of the disparity at each (x, y) that is not due to depth.

        A roll, a zoom or a keystone moves points sideways too, by amounts that follow from how it moves them down.
        Between toed-in cameras, a flat wall seems to bulge in the middle.
        """
        u, v = 2 * points[..., 0] / frame.width - 1, 2 * points[..., 1] / frame.height - 1
        _, roll, zoom, keystone = self.vertical
        aspect = frame.width / frame.height
        return roll * v / aspect - (zoom + keystone * u) * u * aspect

    def exposed(self, right: np.ndarray) -> np.ndarray:
        """Give the right picture the left's exposure."""
        return cv2.transform(right, np.column_stack([np.diag(self.gain), self.offset]))

    def aligned(self, right: np.ndarray) -> np.ndarray:
        """Give the right picture the left's rows and exposure."""
        source = Box.of(right).grid()
        source[..., 1] += self.drop(source, Box.of(right))
        return cv2.remap(self.exposed(right), source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
