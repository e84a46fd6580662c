"""Semi-global matching along rows."""

import cv2
import numpy as np


def match_rows(left: np.ndarray, right: np.ndarray, search: tuple[int, int], *, smallest_region: int) -> np.ndarray:
    """Find x_left − x_right for each pixel of the left picture, or NaN where the eyes do not agree on a match."""
    lowest, count, block = search[0], (search[1] - search[0]) // 16 * 16 + 16, 3
    matcher = cv2.StereoSGBM_create(
        minDisparity=lowest,
        numDisparities=count,
        blockSize=block,
        P1=24 * block**2,
        P2=96 * block**2,
        disp12MaxDiff=1,
        uniquenessRatio=5,
        speckleWindowSize=smallest_region,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    # OpenCV skips every column whose search would leave the picture, so the picture is widened.
    before, after = max(lowest + count, 0), max(-lowest, 0)
    wide = [cv2.copyMakeBorder(picture, 0, 0, before, after, cv2.BORDER_REPLICATE) for picture in (left, right)]
    sixteenths = matcher.compute(*wide)[:, before : before + left.shape[1]]
    return np.where(sixteenths < 16 * lowest, np.float32("nan"), sixteenths / np.float32(16))
