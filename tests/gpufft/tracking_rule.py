"""gpucorrect's tracking in NumPy."""

import numpy as np
from scipy.ndimage import binary_dilation

EIGHT = np.array([[[1, 1, 1], [1, 0, 1], [1, 1, 1]]])


def tracked(raw, count, sigmas, valid=True, skips_neighbors=True):
    """The differences from a pedestal that is learned and then followed."""
    raw = raw.astype(float)
    frames = np.where(valid, raw, np.nan)
    dark, noise = np.nanmean(frames[:count], axis=0), np.nanstd(frames[:count], axis=0)
    photons = np.diff(raw[count:], axis=0, prepend=np.nan) > 5 * noise
    differences = []
    for frame, is_near in zip(frames[count:], binary_dilation(photons, EIGHT), strict=True):
        differences.append(frame - dark)
        is_dark = (np.abs(differences[-1]) <= sigmas * noise) & ~(is_near & skips_neighbors)
        dark = np.where(is_dark, dark + differences[-1] / count, dark)
    return np.array(differences)
