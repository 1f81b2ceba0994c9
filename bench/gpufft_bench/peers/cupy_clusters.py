"""A tracked pedestal, and then a list of clusters in row order."""

from __future__ import annotations

from collections.abc import Callable

import cupy as cp
from cupyx.scipy import ndimage

from .. import photons
from ..work import PEDESTAL_FRAMES, TRACKED_SIGMAS, Array, Work
from .cuda_tools import wait
from .cupy_photons import FRAMES_A_WORD, Neighbors
from .variant import Variant, Variants

# An item is a pixel, through all the frames of a batch.
TRACK = cp.ElementwiseKernel(
    "raw uint16 samples, raw uint32 near, float64 reach, int32 frames",
    "float64 dark, raw float32 values",
    f"""
    long long pixels = _ind.size();
    double pedestal = dark;
    for (int first = 0; first < frames; first += {FRAMES_A_WORD}) {{
      unsigned skips = near[first / {FRAMES_A_WORD} * pixels + i];
      _Pragma("unroll 8")
      for (int f = 0; f < min({FRAMES_A_WORD}, frames - first); f++) {{
        long long at = (first + f) * pixels + i;
        double difference = __ldg(&samples[at]) - pedestal;
        if (fabs(difference) <= reach && !(skips >> f & 1))
          pedestal += difference / {PEDESTAL_FRAMES};
        values[at] = difference;
      }}
    }}
    dark = pedestal;""",
    "track_batch",
)
IS_SEED = cp.ElementwiseKernel(
    "raw float32 values, int32 width, int32 height",
    "bool seed",
    f"""
    float own = values[i];
    seed = own > {photons.THRESHOLD};
    if (seed) {{
      int x = i % width, y = i / width % height;
      for (int dy = -(y > 0); dy <= (y < height - 1); dy++)
        for (int dx = -(x > 0); dx <= (x < width - 1); dx++) {{
          float other = values[i + dy * width + dx];
          if (other > own || (other == own && dy * width + dx < 0)) seed = false;
        }}
    }}""",
    "is_seed",
)
GATHER = cp.ElementwiseKernel(
    "int64 seed, raw float32 values, int32 width, int32 height",
    "float32 sum, raw float32 samples",
    """
    int x = seed % width, y = seed / width % height;
    sum = 0;
    for (int j = 0; j < 9; j++) {
      int dy = j / 3 - 1, dx = j % 3 - 1;
      bool inside = x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height;
      float sample = inside ? values[seed + dy * width + dx] : 0;
      samples[9 * i + j] = sample;
      sum += sample;
    }""",
    "gather_clusters",
)


def by_filter(values: Array) -> Array:
    largest = ndimage.maximum_filter(values, (1, 3, 3), mode="nearest")
    return (values > photons.THRESHOLD) & (values == largest)


def by_kernel(values: Array) -> Array:
    return IS_SEED(values, values.shape[2], values.shape[1], cp.empty(values.shape, bool))


class Finder:
    def __init__(self, darks: Array, batch: int, mark_seeds: Callable[[Array], Array]) -> None:
        self.dark = darks.mean(axis=0, dtype=cp.float64)
        noise = darks.astype(cp.float64).std(axis=0)
        self.reach = TRACKED_SIGMAS * noise
        self.neighbors = Neighbors(noise.shape[0], noise.shape[1], batch)
        self.neighbors.start(noise)
        self.mark_seeds = mark_seeds

    def find(self, frames: Array) -> tuple[Array, Array, Array]:
        """The seeds' indices in the flattened frames, their sums and their samples."""
        count, height, width = frames.shape
        values = cp.empty(frames.shape, cp.float32)
        TRACK(frames, self.neighbors.find(frames), self.reach, count, self.dark, values)
        seeds = cp.flatnonzero(self.mark_seeds(values))
        sums, samples = cp.empty(len(seeds), cp.float32), cp.empty((len(seeds), 9), cp.float32)
        GATHER(seeds, values, width, height, sums, samples)
        return seeds, sums, samples


def variants(work: Work) -> Variants:
    inputs = cp.asarray(photons.run(work))
    batches = list(inputs.reshape(-1, work.batch, work.height, work.width))

    def variant(mark_seeds: Callable[[Array], Array]) -> Variant:
        def compute(frames: Array) -> Array:
            frames = cp.asarray(frames)
            fresh = Finder(frames[:PEDESTAL_FRAMES], len(frames), mark_seeds)
            seeds = fresh.find(frames[PEDESTAL_FRAMES:])[0]
            return seeds.get() + PEDESTAL_FRAMES * work.pixels

        finder = Finder(inputs[:PEDESTAL_FRAMES], work.batch, mark_seeds)
        return Variant(lambda i: finder.find(batches[i % len(batches)]), work.batch, wait, compute)

    return {"plain": lambda: variant(by_filter), "elementwise": lambda: variant(by_kernel)}
