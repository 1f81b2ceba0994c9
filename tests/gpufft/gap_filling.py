"""How the manual says that gaps are filled before a transform, in NumPy."""

import numpy as np
from scipy.ndimage import convolve


def filled(values):
    """Frames in which what is not finite marks a gap."""
    valid, window = np.isfinite(values), np.ones((1, 3, 3))
    data = np.where(valid, values, 0).astype(np.result_type(values, float))
    neighbours = convolve(valid * 1.0, window, mode="constant")
    with np.errstate(invalid="ignore", divide="ignore"):
        near = convolve(data, window, mode="constant") / neighbours
        mean = data.sum(axis=(1, 2), keepdims=True) / valid.sum(axis=(1, 2), keepdims=True)
    return np.where(valid, data, np.where(neighbours > 0, near, mean))
