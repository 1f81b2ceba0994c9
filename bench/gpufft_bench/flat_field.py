"""A camera's dark and flat, as gpucorrect and the peers take them."""

from __future__ import annotations

import functools
import tempfile
from pathlib import Path

import numpy as np

from . import scenes
from .work import Array


def maps(width: int, height: int, dead_share: float) -> tuple[Array, Array]:
    """A dead pixel's flat is its dark."""
    random, shape = np.random.default_rng(0), (height, width)
    dark, flat = random.uniform(0, 100, shape), random.uniform(3000, 4000, shape)
    flat = np.where(random.random(shape) < dead_share, dark, flat)
    return dark.astype("float32"), flat.astype("float32")


@functools.cache
def settings(width: int, height: int, dead_share: float) -> str:
    folder = Path(tempfile.mkdtemp(dir=scenes.folder().name))
    for name, values in zip(("dark.npy", "flat.npy"), maps(width, height, dead_share), strict=True):
        np.save(folder / name, values)
    return f'dark="{folder}/dark.npy" flat="{folder}/flat.npy"'
