"""A histogram for every pixel, by kernels launched from CuPy."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import cupy as cp
import cupyx
import numpy as np

from ..agreement import SAVED_BYTES
from ..work import DARK_NOISE, NOISE_LEVELS, PEDESTAL, PEDESTAL_SPREAD, Array, Work
from .cuda_tools import wait
from .variant import Variant, Variants

KERNELS = r"""
extern "C" __global__ void atomics(const unsigned short *x, unsigned *counts, const float *peak,
                                   int pixels, int frames, int bins, float low, float scale) {
  int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p >= pixels) return;
  float bin = (x[(size_t)blockIdx.y * pixels + p] - low) * scale;
  if (bin >= 0 && bin < bins) atomicAdd(counts + (size_t)p * bins + (int)bin, 1u);
}

// The method of aare's PixelHistogramCUDA: a thread owns a pixel, and counts the 128 bins round
// its noise peak in shared memory. aare finds the peak as it goes; here it is given for free.
extern "C" __global__ void window(const unsigned short *__restrict__ x, unsigned *counts,
                                  const float *peak, int pixels, int frames, int bins, float low,
                                  float scale) {
  __shared__ unsigned short near[128][128];
  int t = threadIdx.x, p = blockIdx.x * 128 + t;
  if (p >= pixels) return;
  int origin = max(0, min(bins - 128, (int)((peak[p] - low) * scale) - 64));
  counts += (size_t)p * bins;
  for (int i = 0; i < 128; i++) near[i][t] = 0;
  #pragma unroll 8
  for (int f = 0; f < frames; f++) {
    float bin = (x[(size_t)f * pixels + p] - low) * scale;
    if (bin < 0 || bin >= bins) continue;
    unsigned i = (int)bin - origin;
    if (i < 128) near[i][t]++; else atomicAdd(counts + (int)bin, 1u);
  }
  for (int i = 0; i < 128; i++)
    if (near[i][t]) atomicAdd(counts + origin + i, near[i][t]);
}"""
# Frames that come from the host one by one are gathered for a fill.
GATHERED_FRAMES = 256


def simulate(work: Work, count: int) -> Array:
    shape = (count, work.pixels)
    if work.pattern == "noise":
        return cp.random.randint(0, NOISE_LEVELS, shape, dtype=cp.uint16)
    pedestal = cp.random.normal(PEDESTAL, PEDESTAL_SPREAD, work.pixels, dtype=cp.float32)
    return (pedestal + cp.random.normal(0, DARK_NOISE, shape, dtype=cp.float32)).astype(cp.uint16)


def variants(work: Work) -> Variants:
    on_device = work.memory == "device"
    inputs = simulate(work, work.batch if on_device else GATHERED_FRAMES)
    peak = inputs[:64].astype(cp.float32).mean(axis=0)
    counts = cp.zeros((work.pixels, work.bins), cp.uint32)
    low, high = work.histogram_range
    axis = (np.int32(work.bins), np.float32(low), np.float32(work.bins / (high - low)))
    kernels = {name: cp.RawKernel(KERNELS, name) for name in ("atomics", "window")}

    def fill(method: str, frames: Array) -> None:
        threads, rows = (256, len(frames)) if method == "atomics" else (128, 1)
        sizes = (np.int32(work.pixels), np.int32(len(frames)))
        grid = (-(-work.pixels // threads), rows)
        kernels[method](grid, (threads,), (frames, counts, peak, *sizes, *axis))

    def compute(method: str, frames: Array) -> Array:
        counts.fill(0)
        fill(method, cp.asarray(frames))
        return counts.ravel()[: SAVED_BYTES // counts.itemsize].get()

    def variant(method: str, step: Callable[[int], None]) -> Variant:
        return Variant(step, len(inputs), wait, partial(compute, method))

    def from_the_host() -> Variant:
        host = inputs.get(out=cupyx.empty_pinned(inputs.shape, cp.uint16))
        pairs = list(zip(inputs, host, strict=True))

        def step(_: int) -> None:
            for slot, frame in pairs:
                slot.set(frame, stream=cp.cuda.Stream.null)
            fill("window", inputs)

        return variant("window", step)

    if not on_device:
        return {"window": from_the_host}
    return {
        "window": lambda: variant("window", lambda _: fill("window", inputs)),
        "atomics": lambda: variant("atomics", lambda _: fill("atomics", inputs)),
    }
