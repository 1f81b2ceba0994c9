"""Rounds of phase retrieval with scipy.fft, and NumPy's steps shared among the threads."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import scipy.fft

from ..work import EMPTY_BEAM, ITERATIONS, Array, Work
from .variant import Variant, Variants

THREADS = len(os.sched_getaffinity(0))
# So few rows at a time keep NumPy's temporaries in the cache.
ROWS_A_BAND = 16
pool = ThreadPoolExecutor(THREADS)


def filtered(field: Array, h: Array) -> Array:
    spectrum = scipy.fft.fft2(field, overwrite_x=True, workers=THREADS)
    spectrum *= h
    return scipy.fft.ifft2(spectrum, norm="forward", overwrite_x=True, workers=THREADS)


def impose_moduli(wave: Array, moduli: Array, top: int) -> None:
    band = np.s_[top : top + ROWS_A_BAND]
    wave[band] *= moduli[band] / np.abs(wave[band])


def pull(difference: Array, weight: float) -> Array:
    limit = 0.75 * weight
    return np.clip(difference.view(np.float32) / 8, -limit, limit).view(np.complex64)


def smoothing(drafts: Array, top: int, weight: float) -> Array:
    """For a band, as docs/retrieval.md states the prior."""
    first = max(top - 1, 0)
    rows = drafts[first : top + ROWS_A_BAND + 1]
    across, down = pull(np.diff(rows, axis=1), weight), pull(np.diff(rows, axis=0), weight)
    steps = np.zeros_like(rows)
    steps[:, :-1] = across
    steps[:, 1:] -= across
    steps[:-1] += down
    steps[1:] -= down
    return steps[top - first : top - first + ROWS_A_BAND]


def shrunk(departure: Array, weight: float, knee: float) -> Array:
    size = np.abs(departure)
    return departure * np.maximum(1 - weight * knee**2 / ((knee**2 + size**2) * size + 1e-30), 0)


def retrieve(work: Work, h: Array, frame: Array) -> Array:
    top, left = work.corner
    inside = np.s_[top : top + work.height, left : left + work.width]
    moduli = np.sqrt(frame / np.float32(EMPTY_BEAM))
    contrast = float(np.sqrt(np.mean((moduli - 1) ** 2, dtype=float)))
    weight, knee = 0.1 * contrast, 1.5 * contrast
    trial = np.ones(h.shape, np.complex64)
    drafts = np.zeros((2, *h.shape), np.complex64)
    h_back = h.conj()

    def constrain(back: Array, turn: int, row: int) -> None:
        band = np.s_[row : row + ROWS_A_BAND]
        last, draft = drafts[1 - turn % 2], np.subtract(back[band], 1, out=drafts[turn % 2, band])
        if work.has_prior:
            draft += smoothing(last, row, weight)
        ahead = draft + (turn / (turn + 3) if turn + 1 < ITERATIONS else 0) * (draft - last[band])
        u = (shrunk(ahead, weight, knee) if work.has_prior else ahead) + 1
        np.multiply(u, 1 / np.maximum(np.abs(u), 1), out=back[band])

    for i in range(ITERATIONS):
        wave = filtered(trial, h)
        rows = range(0, work.height, ROWS_A_BAND)
        list(pool.map(partial(impose_moduli, wave[inside], moduli), rows))
        trial = filtered(wave, h_back)
        list(pool.map(partial(constrain, trial, i), range(0, len(trial), ROWS_A_BAND)))
    return np.abs(trial[inside])


def variants(work: Work) -> Variants:
    frame = np.random.default_rng().poisson(EMPTY_BEAM, (work.height, work.width)).astype("uint16")
    process = partial(retrieve, work, work.transfer_function(np, scaled=True))
    variant = Variant(
        lambda _: process(frame), 1, lambda: None, lambda frames: process(frames[-1])[None]
    )
    return {"in bands, threaded": lambda: variant}
