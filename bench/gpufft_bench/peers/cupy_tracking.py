"""A tracked pedestal and a histogram for every pixel, with the same arithmetic as ours."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import cupy as cp
import numpy as np

from ..agreement import SAVED_BYTES
from ..work import PEDESTAL_FRAMES, TRACKED_BIN_WIDTH, TRACKED_SIGMAS, Array, Work
from .cuda_tools import Process, as_a_graph, in_a_loop
from .cupy_histogram import simulate
from .cupy_photons import FRAMES_A_WORD, Neighbors
from .variant import Variant, Variants

# One sample's steps, which leave its `bin`.
STEPS = f"""
  double difference = x - dark;
  if (fabs(difference) <= reach && !(skips >> bit & 1)) dark += difference / {PEDESTAL_FRAMES};
  int bin = (int)floorf((float)difference / {TRACKED_BIN_WIDTH}) - first_bin;
"""
# Not CuPy's own operations, but CUDA C that it launches: the steps after the search for photons
# in one pass over a batch, and the 128 bins round the noise peak in shared memory, as in aare's
# PixelHistogramCUDA.
WINDOW = f"""
extern "C" __global__ void window(const unsigned short *__restrict__ samples, double *darks,
                                  const double *reaches, const unsigned *__restrict__ words,
                                  unsigned *counts, int pixels, int frames, int bins,
                                  int first_bin) {{
  __shared__ unsigned short near[128][128];
  int t = threadIdx.x, p = blockIdx.x * 128 + t;
  if (p >= pixels) return;
  double dark = darks[p], reach = reaches[p];
  counts += (size_t)p * bins;
  for (int i = 0; i < 128; i++) near[i][t] = 0;
  for (int first = 0; first < frames; first += {FRAMES_A_WORD}) {{
    unsigned skips = words[(size_t)(first / {FRAMES_A_WORD}) * pixels + p];
    #pragma unroll 8
    for (int bit = 0; bit < min({FRAMES_A_WORD}, frames - first); bit++) {{
      unsigned short x = samples[(size_t)(first + bit) * pixels + p];
      {STEPS}
      if (bin < 0 || bin >= bins) continue;
      if (bin < 128) near[bin][t]++; else atomicAdd(counts + bin, 1u);
    }}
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
        self.neighbors = Neighbors(work.height, work.width, work.batch)
        self.learn(darks)
        self._elementwise = cp.ElementwiseKernel(
            "uint16 x, float64 reach, uint32 skips, int32 bit, int32 bins, int32 first_bin",
            "float64 dark, raw uint32 counts",
            STEPS + "if (bin >= 0 && bin < bins) atomicAdd(&counts[i * bins + bin], 1u);",
            "track_and_count",
        )
        self._window = cp.RawKernel(WINDOW, "window")

    def learn(self, darks: Array) -> None:
        self.counts.fill(0)
        self.dark[:] = darks.mean(axis=0, dtype=cp.float64)
        noise = darks.astype(cp.float64).std(axis=0)
        self.reach[:] = TRACKED_SIGMAS * noise
        self.neighbors.start(noise)

    def with_skips(self, frames: Array) -> Iterator[tuple[Array, Array, int]]:
        """Each frame, with the words that say where it is left out, and its bit in those."""
        words = self.neighbors.find(frames)
        for index, frame in enumerate(frames):
            yield frame, words[index // FRAMES_A_WORD], index % FRAMES_A_WORD

    def by_arrays(self, frames: Array) -> None:
        for frame, skips, bit in self.with_skips(frames):
            difference = frame - self.dark
            is_dark = (cp.abs(difference) <= self.reach) & (skips & np.uint32(1 << bit) == 0)
            self.dark += cp.where(is_dark, difference / PEDESTAL_FRAMES, 0)
            bins = cp.floor(difference.astype(cp.float32) / TRACKED_BIN_WIDTH).astype(cp.int32)
            bins -= self.first_bin
            inside = (bins >= 0) & (bins < self.work.bins)
            cp.add.at(self.counts, self.starts + bins * inside, inside.astype(cp.uint32))

    def elementwise(self, frames: Array) -> None:
        axis = (self.work.bins, self.first_bin)
        for frame, skips, bit in self.with_skips(frames):
            self._elementwise(frame, self.reach, skips, bit, *axis, self.dark, self.counts)

    def by_window(self, frames: Array) -> None:
        sizes = map(np.int32, (self.work.pixels, len(frames), self.work.bins, self.first_bin))
        arguments = (
            frames,
            self.dark,
            self.reach,
            self.neighbors.find(frames),
            self.counts,
            *sizes,
        )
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
        "elementwise": variant(
            tracker.elementwise, lambda process: as_a_graph(inputs, process, FRAMES_A_WORD)
        ),
        "CUDA C window": variant(tracker.by_window, lambda process: in_a_loop(inputs, process)),
    }
