"""A frame to a stack of intensities in CuPy, from the plain loop to a skilled user's. Every variant
shares the forward transform, and has its transfer functions ready."""

from __future__ import annotations

from functools import partial

import cupy as cp
from cupyx.scipy.fft import get_fft_plan

from ..work import DISTANCE, PIXEL_SIZE, PLANES, STEP, WAVELENGTH, Array, Work
from .cuda_tools import Field, Process, edge_source, for_each, graph_variants, in_a_loop, noise
from .cupy_propagate import intensity, plan_with_callbacks
from .variant import Variants

FORWARD, INVERSE = cp.cuda.cufft.CUFFT_FORWARD, cp.cuda.cufft.CUFFT_INVERSE

# `factors` holds Hx and then Hy for each plane.
FILTERED = r"""
__device__ float2 times(float2 a, float2 b) {
  return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
__device__ float2 filtered(const float2 *spectrum, const float2 *factors, unsigned i) {
  const unsigned w = PADDED_W, h = PADDED_H;
  factors += i / (w * h) * (w + h);
  return times(spectrum[i % (w * h)], times(factors[i % w], factors[w + i / w % h]));
}"""
FILTER_KERNEL = r"""
extern "C" __global__ void filter(const float2 *__restrict__ spectrum,
                                  const float2 *__restrict__ factors, float2 *__restrict__ out) {
  FOR_EACH(i, FRAMES * PADDED_H * PADDED_W) out[i] = filtered(spectrum, factors, i);
}"""
LOAD_CALLBACK = r"""
__device__ float2 load_filtered(void *, unsigned long long i, void *data, void *) {
  return filtered((float2 *)data, (float2 *)data + PADDED_W * PADDED_H, (unsigned)i);
}"""


def all_factors(work: Work) -> Array:
    z = DISTANCE + STEP * cp.arange(PLANES)[:, None]
    along = [
        cp.exp(-1j * cp.pi * WAVELENGTH * z * cp.fft.fftfreq(side, PIXEL_SIZE) ** 2) / side
        for side in reversed(work.transform_shape)
    ]
    return cp.concatenate(along, axis=1).astype(cp.complex64)


def plain(work: Work, factors: Array, out: Array) -> Process:
    (top, left), (_, width) = work.corner, work.transform_shape
    h = factors[:, width:, None] * factors[:, None, :width]

    def process(frames: Array) -> Array:
        if work.padded:
            frames = cp.pad(frames, work.margins, mode="edge")
        spectrum = cp.fft.fft2(frames.astype(cp.complex64))
        fields = cp.fft.ifft2(spectrum * h, norm="forward")
        return intensity(fields[:, top : top + work.height, left : left + work.width], out)

    return process


def planned(work: Work, factors: Array, out: Array, chunk: int) -> Process:
    frame, planes = Field(work, 1), Field(work, chunk)
    forward, inverse = (get_fft_plan(field.values, axes=(1, 2)) for field in (frame, planes))
    kernel = cp.RawKernel(edge_source(work, chunk) + FILTERED + FILTER_KERNEL, "filter")

    def process(frames: Array) -> Array:
        frame.load(frames)
        forward.fft(frame.values, frame.values, FORWARD)
        for first in range(0, PLANES, chunk):
            for_each(kernel, planes.values.size, frame.values, factors[first:], planes.values)
            inverse.fft(planes.values, planes.values, INVERSE)
            planes.squared(out[first : first + chunk])
        return out

    return process


def with_callback(work: Work, factors: Array, out: Array) -> Process:
    """One inverse transform of all the planes, which filters on loading. With CUDA 13.0, cuFFT
    cannot plan for a store callback as well."""
    frame, planes = Field(work, 1), Field(work, PLANES)
    data = cp.concatenate([frame.values.ravel(), factors.ravel()])
    forward = get_fft_plan(frame.values, axes=(1, 2))
    height, width = work.transform_shape
    sides = f"#define PADDED_W {width}u\n#define PADDED_H {height}u\n"
    inverse = plan_with_callbacks(
        planes.values,
        cb_load=sides + FILTERED + LOAD_CALLBACK,
        cb_load_name="load_filtered",
        cb_load_data=data.data,
    )

    def process(frames: Array) -> Array:
        frame.load(frames)
        forward.fft(frame.values, data, FORWARD)
        inverse.fft(planes.values, planes.values, INVERSE)
        planes.squared(out)
        return out

    return process


def variants(work: Work) -> Variants:
    # A stack flushes every cache, so two inputs are enough.
    inputs, factors = noise(work)[:2], all_factors(work)

    def new_stack() -> Array:
        return cp.empty((PLANES, work.height, work.width), cp.float32)

    def in_chunks(chunk: int) -> Process:
        return planned(work, factors, new_stack(), chunk)

    graphs: Variants = {}
    for chunk in (1, 2, 8, PLANES):
        graphs |= graph_variants(f"graph of {chunk}s", inputs, partial(in_chunks, chunk), 1)
    return {
        "plain": lambda: in_a_loop(inputs, plain(work, factors, new_stack())),
        **graphs,
        "callback": lambda: in_a_loop(inputs, with_callback(work, factors, new_stack())),
    }
