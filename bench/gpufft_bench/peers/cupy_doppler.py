"""Focus, a singular value filter and the power in a band, in CuPy.

The Gram matrix is in double, as ours is. CuPy's eigh waits for the device, so the fast variants
take NumPy's, while other streams keep the device busy.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import cycle

import cupy as cp
import cupyx
import numpy as np
from cupyx.scipy.fft import get_fft_plan

from ..work import REMOVED_COMPONENTS, Array, Work
from .cuda_tools import Field, Process, checked, chunk_sizes, in_a_loop, noise, wait
from .cupy_propagate import OVERLAPPED_STREAMS, plan_with_callback
from .variant import Variant, Variants

THREADS, GRAM_BLOCKS = 256, 512
# cuBLAS would need a copy of the fields in double, and a pass over the band's bins.
KERNELS = r"""
static_assert(FRAMES == 32, "64 threads take 4x4 entries each");
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// Adds Re + Im of the Gram matrix: the first is symmetric, and the second antisymmetric.
extern "C" __global__ void __launch_bounds__(256, 2) add_gram(const float2 *fields, double *gram) {
  __shared__ double2 tile[FRAMES][65];
  int lane = threadIdx.x % 64, group = threadIdx.x / 64;
  double sums[4][4] = {};
  for (int pixel = blockIdx.x * 64 + lane; pixel - lane < PIXELS; pixel += gridDim.x * 64) {
    float2 z[8] = {};
    if (pixel < PIXELS)
      EACH(i, 8) z[i] = fields[(size_t)(group * 8 + i) * PIXELS + pixel];
    EACH(i, 8) tile[group * 8 + i][lane] = make_double2(z[i].x, z[i].y);
    __syncthreads();
    for (int p = group * 16; p < group * 16 + 16; p++)
      EACH(j, 4) {
        double2 b = tile[j * 8 + lane % 8][p];
        EACH(i, 4) {
          double2 a = tile[i * 8 + lane / 8][p];
          sums[i][j] = fma(a.x, b.x - b.y, fma(a.y, b.x + b.y, sums[i][j]));
        }
      }
    __syncthreads();
  }
  double *of_groups = (double *)tile;
  EACH(i, 4) EACH(j, 4)
    of_groups[group * 1024 + (i * 8 + lane / 8) * FRAMES + j * 8 + lane % 8] = sums[i][j];
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += 256)
    atomicAdd(gram + i,
              of_groups[i] + of_groups[i + 1024] + of_groups[i + 2048] + of_groups[i + 3072]);
}

extern "C" __global__ void band_power(const float2 *fields, const float2 *matrix, float *power) {
  __shared__ float2 weights[BINS * FRAMES];
  for (int i = threadIdx.x; i < BINS * FRAMES; i += 256)
    weights[i] = matrix[i];
  __syncthreads();
  int pixel = blockIdx.x * 256 + threadIdx.x;
  if (pixel >= PIXELS)
    return;
  float2 z[FRAMES];
  EACH(t, FRAMES) z[t] = fields[(size_t)t * PIXELS + pixel];
  float sum = 0;
  for (int bin = 0; bin < BINS; bin++) {
    float re = 0, im = 0;
    EACH(t, FRAMES) {
      float2 w = weights[bin * FRAMES + t];
      re = fmaf(w.x, z[t].x, fmaf(-w.y, z[t].y, re));
      im = fmaf(w.x, z[t].y, fmaf(w.y, z[t].x, im));
    }
    sum += re * re + im * im;
  }
  power[pixel] = sum;
}
"""


def plain(work: Work, h: Array) -> Process:
    bins = cp.asarray(work.band_bins)

    def process(frames: Array) -> Array:
        fields = cp.fft.ifft2(cp.fft.fft2(frames.astype(cp.complex64)) * h, norm="forward")
        rows = fields.reshape(work.batch, -1)
        wide = rows.astype(cp.complex128)
        v = cp.linalg.eigh(wide @ wide.conj().T)[1][:, -REMOVED_COMPONENTS:].astype(cp.complex64)
        spectrum = cp.fft.fft(rows - v @ (v.conj().T @ rows), axis=0)
        return (cp.abs(spectrum[bins]) ** 2).sum(axis=0).reshape(1, work.height, work.width)

    return process


class Lane:
    """A stream with one buffer in hand. The filter and the band's rows of the transform are one
    matrix, so after the focus the fields are only read, twice."""

    def __init__(self, work: Work, h: Array, chunk: int, callback: bool) -> None:
        self.work, self.h, self.callback = work, h, callback
        self.stream = cp.cuda.Stream(non_blocking=True)
        self.fields = cp.zeros((work.batch, work.height, work.width), cp.complex64)
        self.field = Field(work, chunk)
        self.plan = get_fft_plan(self.field.values, axes=(1, 2))
        self.forward = plan_with_callback(self.field.values, h) if callback else self.plan
        self.gram = cp.zeros((work.batch, work.batch), cp.float64)
        self.gram_on_host = cupyx.zeros_pinned(self.gram.shape, np.float64)
        self.band_of_dft = np.fft.fft(np.eye(work.batch))[work.band_bins]
        self.matrix = cp.empty(self.band_of_dft.shape, cp.complex64)
        self.matrix_on_host = cupyx.zeros_pinned(self.matrix.shape, np.complex64)
        self.power = cp.empty((1, work.height, work.width), cp.float32)
        sizes = f"enum {{ FRAMES = {work.batch}, PIXELS = {work.pixels}, "
        module = cp.RawModule(code=f"{sizes}BINS = {len(work.band_bins)} }};{KERNELS}")
        self.add_gram, self.band_power = map(module.get_function, ("add_gram", "band_power"))

    def focus(self, frames: Array) -> None:
        chunk = len(self.field.values)
        for first in range(0, len(frames), chunk):
            values = self.field.values = self.fields[first : first + chunk]
            self.field.load(frames[first : first + chunk])
            self.forward.fft(values, values, cp.cuda.cufft.CUFFT_FORWARD)
            if not self.callback:
                cp.multiply(values, self.h, out=values)
            self.plan.fft(values, values, cp.cuda.cufft.CUFFT_INVERSE)

    def focusing(self, frames: Array) -> Callable[[], object]:
        """What queues the focus of these frames: a graph, where there is no callback."""
        if self.callback:
            return partial(self.focus, frames)
        wait()
        with self.stream:
            self.focus(frames)  # compiles, which a capture cannot
            self.stream.synchronize()
            self.stream.begin_capture()
            try:
                self.focus(frames)
            finally:
                graph = self.stream.end_capture()
        return partial(graph.launch, self.stream)

    def start(self, focus: Callable[[], object]) -> None:
        with self.stream:
            focus()
            self.gram.fill(0)
            self.add_gram((GRAM_BLOCKS,), (THREADS,), (self.fields, self.gram))
            self.gram.get(out=self.gram_on_host, stream=self.stream, blocking=False)

    def finish(self) -> Array:
        self.stream.synchronize()
        both = self.gram_on_host
        v = np.linalg.eigh(both + both.T + 1j * (both - both.T))[1][:, -REMOVED_COMPONENTS:]
        self.matrix_on_host[...] = self.band_of_dft - self.band_of_dft @ v @ v.conj().T
        with self.stream:
            self.matrix.set(self.matrix_on_host, stream=self.stream)
            blocks = -(-self.work.pixels // THREADS)
            self.band_power((blocks,), (THREADS,), (self.fields, self.matrix, self.power))
        return self.power


def overlapped(work: Work, h: Array, inputs: Array, chunk: int, callback: bool) -> Variant:
    lanes = [Lane(work, h, chunk, callback) for _ in range(OVERLAPPED_STREAMS)]
    turns = [(lane, lane.focusing(frames)) for frames, lane in zip(inputs, cycle(lanes))]
    turns = turns[: len(turns) - len(turns) % len(lanes)] or turns
    wait()

    def step(i: int) -> None:
        """Ends the lane's last buffer, and starts its next."""
        lane, focus = turns[i % len(turns)]
        lane.finish()
        lane.start(focus)

    def one_buffer(_: int) -> Array:
        step(0)
        return lanes[0].finish()

    return Variant(step, work.batch, wait, checked(inputs, one_buffer, work.batch).compute)


def variants(work: Work) -> Variants:
    inputs, h = noise(work), work.transfer_function(cp, scaled=True)
    tuned = partial(overlapped, work, h, inputs)
    return {
        "plain": lambda: in_a_loop(inputs, plain(work, h)),
        **{f"kernels, graph of {n}s": partial(tuned, n, False) for n in chunk_sizes(work)},
        "kernels, callback": partial(tuned, work.batch, True),
    }
