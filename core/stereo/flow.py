"""Optical flow, over the whole frame and around one person."""

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch

_SMALLEST = 32
"""DIS needs a few patches across its coarsest level."""
_ROOMY = 128
"""The shorter side from which rough flow is found at a quarter of the size, and not at half."""


def dense_flow(here: np.ndarray, there: np.ndarray, *, fine: bool) -> np.ndarray:
    """Find, for each pixel of one grey picture, the (dx, dy) to the same point in another."""
    height, width = here.shape
    below, beside = max(_SMALLEST - height, 0), max(_SMALLEST - width, 0)
    padded = [cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE) for grey in (here, there)]
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM if fine else cv2.DISOPTICAL_FLOW_PRESET_FAST)
    dis.setFinestScale(1 if fine or min(height, width) < _ROOMY else 2)
    dis.setPatchStride(4)
    dis.setGradientDescentIterations(12)
    dis.setVariationalRefinementIterations(2 if fine else 0)
    return dis.calc(*padded, None)[:height, :width]


def sources(here: np.ndarray, there: np.ndarray, box: Box, shift: np.ndarray, *, fine: bool = True) -> Patch:
    """Find, for each pixel in a box of one grey picture, the (x, y) of the same point in another.

    `shift` is about where the box lies in the other picture. Flow then only has to find the rest, which keeps hold of
    a person who is small or fast against the background.
    """
    return Patch(box, box.moved(*shift).grid() + _residual(here, there, box, shift, fine=fine))


def _residual(here: np.ndarray, there: np.ndarray, box: Box, shift: np.ndarray, *, fine: bool) -> np.ndarray:
    """Find the flow in a box that is left once the other picture has been shifted by whole pixels."""
    shifted = cv2.getRectSubPix(there, (box.width, box.height), tuple(box.moved(*shift).centre - 0.5))
    return dense_flow(here[box.slices], shifted, fine=fine)


def carry(mask: Patch, source: Patch) -> Patch:
    """Warp a mask of the other picture to this one, by the places that `sources` found.

    What lay beyond the mask's box is taken to be like its edge.
    """
    places = cv2.subtract(source.values, (*mask.box[:2], 0, 0))
    return Patch(source.box, cv2.remap(mask.values, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def travel(mask: Patch, here: np.ndarray, there: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Measure how far a person moves from this grey picture to another, as the median flow on their mask."""
    extent = mask.extent
    box = extent.grown(0.2 * max(extent.width, extent.height) + 8) & Box.of(here)
    flow = _residual(here, there, box, guess, fine=False)
    return np.rint(guess) + np.median(flow[mask.over(box) > 0][::5], axis=0)
