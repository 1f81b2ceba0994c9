"""Bare cuFFT, and a centred log spectrum, in CuPy."""

from __future__ import annotations

import cupy as cp
from cupyx.scipy.fft import get_fft_plan

from ..work import Array, Work
from .cuda_tools import Process, graph_variants, in_a_loop, noise
from .variant import Variants

# A real frame's spectrum is symmetric, so its left half gives the whole picture.
centred_logarithm = cp.ElementwiseKernel(
    "raw complex64 half_spectrum, int32 width, int32 height",
    "float32 picture",
    """
    int at = i, row = at / width, columns = width / 2 + 1;
    int kx = at % width - width / 2, ky = row % height - height / 2;
    if (kx < 0) { kx = -kx; ky = -ky; }
    if (ky < 0) ky += height;
    picture = log1pf(abs(half_spectrum[(row - row % height + ky) * columns + kx]));
    """,
    "centred_logarithm",
)


def bare_variants(work: Work) -> Variants:
    inputs = noise(work)

    def planned() -> Process:
        spectra = cp.empty_like(inputs[0])
        plan = get_fft_plan(spectra, axes=(1, 2))

        def process(frames: Array) -> Array:
            plan.fft(frames, spectra, cp.cuda.cufft.CUFFT_FORWARD)
            return spectra

        return process

    return graph_variants("bare cuFFT", inputs, planned, work.batch)


def spectrum_variants(work: Work) -> Variants:
    """They stop at the logarithm; gpurender also finds the range and scales to 8 bits."""
    inputs = noise(work)

    def plain(frames: Array) -> Array:
        spectra = cp.fft.fft2(frames.astype(cp.float32))
        return cp.log1p(cp.abs(cp.fft.fftshift(spectra, axes=(1, 2))))

    def fused() -> Process:
        real, pictures = (cp.empty(inputs.shape[1:], cp.float32) for _ in range(2))
        half = cp.empty((work.batch, work.height, work.width // 2 + 1), cp.complex64)
        plan = get_fft_plan(real, axes=(1, 2), value_type="R2C")

        def process(frames: Array) -> Array:
            cp.copyto(real, frames)
            plan.fft(real, half, cp.cuda.cufft.CUFFT_FORWARD)
            centred_logarithm(half, work.width, work.height, pictures)
            return pictures

        return process

    return {
        "plain": lambda: in_a_loop(inputs, plain),
        **graph_variants("rfft2, graph", inputs, fused, work.batch),
    }
