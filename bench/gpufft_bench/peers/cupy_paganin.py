"""Paganin's phase retrieval in CuPy, by real transforms."""

from __future__ import annotations

from functools import partial

import cupy as cp
from cupyx.scipy.fft import get_fft_plan

from ..work import DELTA_BETA, PIXEL_SIZE, X_RAY_DISTANCE, X_RAY_WAVELENGTH, Array, Work
from .cuda_tools import Process, edge_source, for_each, graphs_by_chunk, in_a_loop, noise
from .variant import Variants

KERNELS = r"""
extern "C" __global__ void pad(const unsigned short *__restrict__ frames, float *__restrict__ out) {
  FOR_EACH(i, FRAMES * PADDED_H * PADDED_W) out[i] = frames[place_in_frames(i)];
}

extern "C" __global__ void filter(float2 *__restrict__ halves, const float *__restrict__ h) {
  const unsigned samples = PADDED_H * (PADDED_W / 2 + 1);
  FOR_EACH(i, FRAMES * samples) {
    float2 u = halves[i];
    halves[i] = make_float2(u.x * h[i % samples], u.y * h[i % samples]);
  }
}

extern "C" __global__ void to_phase(const float *__restrict__ padded, float *__restrict__ out) {
  FOR_EACH(i, FRAMES * H * W) out[i] = SCALE * logf(fmaxf(padded[place_in_padded(i)], 1e-6f));
}
"""


def half_filter(work: Work) -> Array:
    height, width = work.transform_shape
    f2 = cp.fft.fftfreq(height, PIXEL_SIZE)[:, None] ** 2 + cp.fft.rfftfreq(width, PIXEL_SIZE) ** 2
    h = 1 / (1 + cp.pi * X_RAY_WAVELENGTH * X_RAY_DISTANCE * DELTA_BETA * f2)
    return (h / (width * height)).astype(cp.float32)


def plain(work: Work, h: Array) -> Process:
    top, left = work.corner

    def process(frames: Array) -> Array:
        padded = cp.pad(frames, work.margins, mode="edge") if work.padded else frames
        halves = cp.fft.rfft2(padded.astype(cp.float32)) * h
        smooth = cp.fft.irfft2(halves, work.transform_shape, norm="forward")
        inside = smooth[:, top : top + work.height, left : left + work.width]
        return DELTA_BETA / 2 * cp.log(cp.maximum(inside, 1e-6))

    return process


def planned(work: Work, h: Array, chunk: int) -> Process:
    padded = cp.empty((chunk, *work.transform_shape), cp.float32)
    halves = cp.empty((chunk, *h.shape), cp.complex64)
    phase = cp.empty((chunk, work.height, work.width), cp.float32)
    forward = get_fft_plan(padded, axes=(1, 2), value_type="R2C")
    inverse = get_fft_plan(halves, work.transform_shape, axes=(1, 2), value_type="C2R")
    scale = f"#define SCALE {DELTA_BETA / 2}f\n"
    module = cp.RawModule(code=scale + edge_source(work, chunk) + KERNELS)
    pad, multiply, to_phase = map(module.get_function, ("pad", "filter", "to_phase"))

    def process(frames: Array) -> Array:
        for_each(pad, padded.size, frames, padded)
        forward.fft(padded, halves, cp.cuda.cufft.CUFFT_FORWARD)
        for_each(multiply, halves.size, halves, h)
        inverse.fft(halves, padded, cp.cuda.cufft.CUFFT_INVERSE)
        for_each(to_phase, phase.size, padded, phase)
        return phase

    return process


def variants(work: Work) -> Variants:
    inputs, h = noise(work), half_filter(work)
    return {
        "plain": lambda: in_a_loop(inputs, plain(work, h)),
        **graphs_by_chunk(work, inputs, partial(planned, work, h)),
    }
