"""Ways to divide a range of frames."""

import math

import numpy as np


def spaced(frames: range, every: int) -> list[int]:
    """Pick one frame in every so many, always with the first and the last."""
    return sorted({*frames[::every], frames[-1]})


def batches(frames: range, most: int) -> list[range]:
    """Divide frames into even batches of at most `most`, so that a shot just over that does not end in a tiny one."""
    size = math.ceil(len(frames) / math.ceil(len(frames) / most))
    return [frames[start : start + size] for start in range(0, len(frames), size)]


def runs(frames: np.ndarray) -> list[slice]:
    """Find the stretches of consecutive numbers in a sorted array, as slices of it."""
    ends = [0, *(np.flatnonzero(np.diff(frames) > 1) + 1).tolist(), len(frames)]
    return [slice(*ends[k : k + 2]) for k in range(len(ends) - 1) if len(frames)]
