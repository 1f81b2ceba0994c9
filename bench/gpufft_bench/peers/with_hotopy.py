"""Phase retrieval in HoToPy, on PyTorch, as its manual has it done."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from hotopy.holo import AP, CTF, WaveConstraints

from ..work import (
    CTF_DISTANCES,
    DISTANCE,
    EMPTY_BEAM,
    ITERATIONS,
    NOISE_LEVELS,
    PIXEL_SIZE,
    REGULARIZATION,
    WAVELENGTH,
    Array,
    Work,
)
from .variant import Variant, Variants


def fresnel_numbers(*distances: float) -> list[float]:
    return [PIXEL_SIZE**2 / (WAVELENGTH * distance) for distance in distances]


def projections(work: Work) -> Callable[[Array], Array]:
    shape = work.height, work.width
    padding = np.divide(work.transform_shape, shape)
    solve = AP(shape, fresnel_numbers(DISTANCE), npad=padding, device="cuda")
    constraints = WaveConstraints(amp_max=1.0)
    return lambda holograms: solve(holograms, constraints, max_iter=ITERATIONS).abs()


def ctf(work: Work) -> Callable[[Array], Array]:
    # It doubles its alpha, and would itself pad with the empty beam.
    invert = CTF(
        work.transform_shape, fresnel_numbers(*CTF_DISTANCES), REGULARIZATION / 2, device="cuda"
    )
    _, (top, bottom), (left, right) = work.margins

    def process(holograms: Array) -> Array:
        padded = torch.nn.functional.pad(holograms, (left, right, top, bottom), mode="replicate")
        return invert(padded)[top : top + work.height, left : left + work.width]

    return process


def timed(work: Work, make: Callable[[Work], Callable[[Array], Array]], within: float) -> Variant:
    process = make(work)
    shape = (work.rotated_batches, work.batch, work.height, work.width)
    batches = list(torch.randint(1, NOISE_LEVELS, shape, dtype=torch.int16, device="cuda"))

    def step(i: int) -> Array:
        return process(batches[i % len(batches)] / EMPTY_BEAM)

    def compute(frames: Array) -> Array:
        holograms = torch.from_numpy(frames.astype(np.float32)).cuda() / EMPTY_BEAM
        return process(holograms)[None].cpu().numpy()

    return Variant(step, work.batch, torch.cuda.synchronize, compute, within)


def variants(work: Work) -> Variants:
    torch.cuda.empty_cache()
    if work.operation == "ctf":
        # It works out the filter's phases, of hundreds of radians, in single precision.
        return {"CTF": partial(timed, work, ctf, 1e-3)}
    # It has no momentum and no prior, so as many rounds give another picture.
    return {"AP": partial(timed, work, projections, math.inf)}
