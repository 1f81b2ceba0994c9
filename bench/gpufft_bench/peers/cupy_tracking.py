"""A tracked pedestal and a histogram for every pixel, with the same arithmetic as ours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import cupy as cp
import numpy as np

from ..agreement import SAVED_BYTES
from ..work import PEDESTAL_FRAMES, TRACKED_BIN_WIDTH, TRACKED_SIGMAS, Array, Work
from .cuda_tools import Process, as_a_graph, in_a_loop
from .cupy_histogram import simulate
from .variant import Variant, Variants

# One sample's steps, which leave its `bin`.
STEPS = f"""
  double difference = x - dark;
  if (fabs(difference) <= reach) dark += difference / {PEDESTAL_FRAMES};
  int bin = (int)floorf((float)difference / {TRACKED_BIN_WIDTH}) - first_bin;
"""
# Not CuPy's own operations, but CUDA C that it launches: all the steps in one pass over a batch,
# and the 128 bins round the noise peak in shared memory, as in aare's PixelHistogramCUDA.
WINDOW = f"""
extern "C" __global__ void window(const unsigned short *__restrict__ samples, double *darks,
                                  const double *reaches, unsigned *counts, int pixels, int frames,
                                  int bins, int first_bin) {{
  __shared__ unsigned short near[128][128];
  int t = threadIdx.x, p = blockIdx.x * 128 + t;
  if (p >= pixels) return;
  double dark = darks[p], reach = reaches[p];
  counts += (size_t)p * bins;
  for (int i = 0; i < 128; i++) near[i][t] = 0;
  #pragma unroll 8
  for (int f = 0; f < frames; f++) {{
    unsigned short x = samples[(size_t)f * pixels + p];
    {STEPS}
    if (bin < 0 || bin >= bins) continue;
    if (bin < 128) near[bin][t]++; else atomicAdd(counts + bin, 1u);
  }}
  darks[p] = dark;
  for (int i = 0; i < 128; i++)
    if (near[i][t]) atomicAdd(counts + i, near[i][t]);
}}"""


class Tracker:
    """Each way takes frames as (frames, pixels)."""

    def __init__(self, work: Work, darks: Array) -> None:
        self.work = work
        self.first_bin = work.histogram_range[0] // TRACKED_BIN_WIDTH
        self.counts = cp.zeros(work.pixels * work.bins, cp.uint32)
        self.starts = cp.arange(work.pixels) * work.bins
        self.dark, self.reach = cp.empty(work.pixels), cp.empty(work.pixels)
        self.learn(darks)
        self._elementwise = cp.ElementwiseKernel(
            "uint16 x, float64 reach, int32 bins, int32 first_bin",
            "float64 dark, raw uint32 counts",
            STEPS + "if (bin >= 0 && bin < bins) atomicAdd(&counts[i * bins + bin], 1u);",
            "track_and_count",
        )
        self._window = cp.RawKernel(WINDOW, "window")

    def learn(self, darks: Array) -> None:
        self.counts.fill(0)
        self.dark[:] = darks.mean(axis=0, dtype=cp.float64)
        self.reach[:] = TRACKED_SIGMAS * darks.astype(cp.float64).std(axis=0)

    def by_arrays(self, frames: Array) -> None:
        for frame in frames:
            difference = frame - self.dark
            self.dark += cp.where(cp.abs(difference) <= self.reach, difference / PEDESTAL_FRAMES, 0)
            bins = cp.floor(difference.astype(cp.float32) / TRACKED_BIN_WIDTH).astype(cp.int32)
            bins -= self.first_bin
            inside = (bins >= 0) & (bins < self.work.bins)
            cp.add.at(self.counts, self.starts + bins * inside, inside.astype(cp.uint32))

    def elementwise(self, frames: Array) -> None:
        for frame in frames:
            self._elementwise(
                frame, self.reach, self.work.bins, self.first_bin, self.dark, self.counts
            )

    def by_window(self, frames: Array) -> None:
        sizes = map(np.int32, (self.work.pixels, len(frames), self.work.bins, self.first_bin))
        arguments = (frames, self.dark, self.reach, self.counts, *sizes)
        self._window((-(-self.work.pixels // 128),), (128,), arguments)

    def compute(self, process: Process, frames: Array) -> Array:
        frames = cp.asarray(frames).reshape(len(frames), -1)
        self.learn(frames[:PEDESTAL_FRAMES])
        process(frames[PEDESTAL_FRAMES:])
        return self.counts[: SAVED_BYTES // self.counts.itemsize].get()


def variants(work: Work) -> Variants:
    inputs = simulate(work, work.batch)[None]
    tracker = Tracker(work, inputs[0, :PEDESTAL_FRAMES])

    def variant(process: Process, timed: Callable[[Process], Variant]) -> Callable[[], Variant]:
        return lambda: replace(timed(process), compute=lambda x: tracker.compute(process, x))

    return {
        "plain": variant(tracker.by_arrays, lambda process: in_a_loop(inputs[:, :32], process)),
        "elementwise": variant(tracker.elementwise, lambda process: as_a_graph(inputs, process, 1)),
        "CUDA C window": variant(tracker.by_window, lambda process: in_a_loop(inputs, process)),
    }
