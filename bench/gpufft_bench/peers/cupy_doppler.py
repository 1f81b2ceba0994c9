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
from .cupy_propagate import OVERLAPPED_STREAMS, plan_with_callback, propagated
from .variant import Variant, Variants

THREADS, GRAM_BLOCKS = 256, 512
# cuBLAS would need a copy of the fields in double, and a pass over the band's bins.
KERNELS = r"""
static_assert(FRAMES == 32, "64 threads take 4x4 entries each");
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#if REAL_FRAMES
typedef unsigned short Input;
typedef double Wide;
#define WIDENED(z) z.x
#define ADD(a, b, sum) fma(a, b, sum)
#else
typedef float2 Input;
typedef double2 Wide;
#define WIDENED(z) make_double2(z.x, z.y)
#define ADD(a, b, sum) fma(a.x, b.x - b.y, fma(a.y, b.x + b.y, sum))
#endif

__device__ float2 load(const Input *frames, int t, unsigned pixel) {
  if (PADDED_W != W || PADDED_H != H)
    pixel = (pixel / W + TOP) * PADDED_W + pixel % W + LEFT;
  Input sample = frames[(size_t)t * PADDED_H * PADDED_W + pixel];
#if REAL_FRAMES
  return make_float2(sample, 0);
#else
  return sample;
#endif
}

// Adds Re + Im of the Gram matrix: the first is symmetric, and the second antisymmetric.
extern "C" __global__ void __launch_bounds__(256, 2) add_gram(const Input *fields, double *gram) {
  __shared__ Wide tile[FRAMES][REAL_FRAMES ? 129 : 65];
  int lane = threadIdx.x % 64, group = threadIdx.x / 64;
  double sums[4][4] = {};
  for (int pixel = blockIdx.x * 64 + lane; pixel - lane < PIXELS; pixel += gridDim.x * 64) {
    float2 z[8] = {};
    if (pixel < PIXELS)
      EACH(i, 8) z[i] = load(fields, group * 8 + i, pixel);
    EACH(i, 8) tile[group * 8 + i][lane] = WIDENED(z[i]);
    __syncthreads();
    for (int p = group * 16; p < group * 16 + 16; p++)
      EACH(j, 4) {
        Wide b = tile[j * 8 + lane % 8][p];
        EACH(i, 4) {
          Wide a = tile[i * 8 + lane / 8][p];
          sums[i][j] = ADD(a, b, sums[i][j]);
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

extern "C" __global__ void band_power(const Input *fields, const float2 *matrix, float *power) {
  __shared__ float2 weights[BINS * FRAMES];
  for (int i = threadIdx.x; i < BINS * FRAMES; i += 256)
    weights[i] = matrix[i];
  __syncthreads();
  int pixel = blockIdx.x * 256 + threadIdx.x;
  if (pixel >= PIXELS)
    return;
  float2 z[FRAMES];
  EACH(t, FRAMES) z[t] = load(fields, t, pixel);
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

// For a peer that focuses last: a real frame for each of the band's bins.
extern "C" __global__ void mix(const Input *frames, const float *matrix, float *bins) {
  __shared__ float weights[BINS * FRAMES];
  for (int i = threadIdx.x; i < BINS * FRAMES; i += 256)
    weights[i] = matrix[i];
  __syncthreads();
  int pixel = blockIdx.x * 256 + threadIdx.x;
  if (pixel >= PIXELS)
    return;
  float x[FRAMES];
  EACH(t, FRAMES) x[t] = load(frames, t, pixel).x;
  for (int bin = 0; bin < BINS; bin++) {
    float sum = 0;
    EACH(t, FRAMES) sum = fmaf(weights[bin * FRAMES + t], x[t], sum);
    bins[(size_t)bin * PIXELS + pixel] = sum;
  }
}

extern "C" __global__ void filter_halves(const float2 *halves, const float2 *h, float2 *spectra) {
  int pixel = blockIdx.x * 256 + threadIdx.x, x = pixel % W, y = pixel / W;
  if (pixel >= PIXELS)
    return;
  bool mirrored = x > W / 2;
  int place = mirrored ? (H - y) % H * (W / 2 + 1) + W - x : y * (W / 2 + 1) + x;
  float2 k = h[pixel], z[BINS];
  EACH(bin, BINS) z[bin] = halves[(size_t)bin * H * (W / 2 + 1) + place];
  EACH(bin, BINS) {
    float re = z[bin].x, im = mirrored ? -z[bin].y : z[bin].y;
    spectra[(size_t)bin * PIXELS + pixel] = make_float2(re * k.x - im * k.y, re * k.y + im * k.x);
  }
}

extern "C" __global__ void sum_power(const float2 *fields, float *power) {
  int pixel = blockIdx.x * 256 + threadIdx.x;
  if (pixel >= PIXELS)
    return;
  float sum = 0;
  EACH(bin, BINS) {
    float2 z = fields[(size_t)bin * PIXELS + pixel];
    sum += z.x * z.x + z.y * z.y;
  }
  power[pixel] = sum;
}
"""


def compiled(work: Work) -> Array:
    names = "FRAMES", "PIXELS", "BINS", "H", "W", "PADDED_H", "PADDED_W", "TOP", "LEFT"
    values = work.batch, work.pixels, len(work.band_bins), work.height, work.width
    sizes = zip(names, (*values, *work.transform_shape, *work.corner), strict=True)
    defines = "".join(f"#define {name} {value}\n" for name, value in sizes)
    return cp.RawModule(code=f"{defines}#define REAL_FRAMES {work.focuses_last:d}{KERNELS}")


def captured(stream: Array, queue: Callable[[], object]) -> Callable[[], object]:
    """What launches that work on the stream, as a graph."""
    wait()
    with stream:
        queue()  # compiles, which a capture cannot
        stream.synchronize()
        stream.begin_capture()
        try:
            queue()
        finally:
            graph = stream.end_capture()
    return partial(graph.launch, stream)


def plain(work: Work, h: Array) -> Process:
    bins = cp.asarray(work.band_bins)

    def process(frames: Array) -> Array:
        rows = propagated(work, h, frames).reshape(work.batch, -1)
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
        self.fields = cp.zeros((work.batch, *work.transform_shape), cp.complex64)
        self.field = Field(work, chunk)
        self.plan = get_fft_plan(self.field.values, axes=(1, 2))
        self.forward = plan_with_callback(self.field.values, h) if callback else self.plan
        self.gram = cp.zeros((work.batch, work.batch), cp.float64)
        self.gram_on_host = cupyx.zeros_pinned(self.gram.shape, np.float64)
        self.band_of_dft = np.fft.fft(np.eye(work.batch))[work.band_bins]
        self.matrix = cp.empty(self.band_of_dft.shape, cp.complex64)
        self.matrix_on_host = cupyx.zeros_pinned(self.matrix.shape, np.complex64)
        self.power = cp.empty((1, work.height, work.width), cp.float32)
        module = compiled(work)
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
        focus = partial(self.focus, frames)
        return focus if self.callback else captured(self.stream, focus)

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


class LateLane:
    """Propagation is unitary, so the filter and the band can come before it, as they do in ours.
    Hartley's transform gives real frames, whose fields have the same power as those of the bins."""

    def __init__(self, work: Work, h: Array) -> None:
        self.work, self.h, self.module = work, h, compiled(work)
        self.stream = cp.cuda.Stream(non_blocking=True)
        shape = len(work.band_bins), work.height, work.width
        self.bins, self.fields = cp.zeros(shape, cp.float32), cp.zeros(shape, cp.complex64)
        self.halves = cp.zeros((*shape[:2], work.width // 2 + 1), cp.complex64)
        self.forward = get_fft_plan(self.bins, axes=(1, 2), value_type="R2C")
        self.inverse = get_fft_plan(self.fields, axes=(1, 2))
        self.gram = cp.zeros((work.batch, work.batch), cp.float64)
        self.gram_on_host = cupyx.zeros_pinned(self.gram.shape, np.float64)
        band_of_dft = np.fft.fft(np.eye(work.batch))[work.band_bins]
        self.hartley = band_of_dft.real - band_of_dft.imag
        self.matrix = cp.zeros(self.hartley.shape, cp.float32)
        self.matrix_on_host = cupyx.zeros_pinned(self.matrix.shape, np.float32)
        self.power = cp.empty((1, work.height, work.width), cp.float32)
        self.rest: Callable[[], object] = wait

    def copy(self, to: int, source: int, size: int) -> None:
        runtime = cp.cuda.runtime
        runtime.memcpyAsync(to, source, size, runtime.memcpyDefault, self.stream.ptr)

    def form_gram(self, frames: Array) -> None:
        self.gram.fill(0)
        self.module.get_function("add_gram")((GRAM_BLOCKS,), (THREADS,), (frames, self.gram))
        self.copy(self.gram_on_host.ctypes.data, self.gram.data.ptr, self.gram.nbytes)

    def map_band(self, frames: Array) -> None:
        def launch(kernel: str, *arrays: Array) -> None:
            blocks = -(-self.work.pixels // THREADS)
            self.module.get_function(kernel)((blocks,), (THREADS,), arrays)

        self.copy(self.matrix.data.ptr, self.matrix_on_host.ctypes.data, self.matrix.nbytes)
        launch("mix", frames, self.matrix, self.bins)
        self.forward.fft(self.bins, self.halves, cp.cuda.cufft.CUFFT_FORWARD)
        launch("filter_halves", self.halves, self.h, self.fields)
        self.inverse.fft(self.fields, self.fields, cp.cuda.cufft.CUFFT_INVERSE)
        launch("sum_power", self.fields, self.power)

    def focusing(self, frames: Array) -> Callable[[], object]:
        first, rest = (
            captured(self.stream, partial(half, frames)) for half in (self.form_gram, self.map_band)
        )

        def begin() -> None:
            first()
            self.rest = rest

        return begin

    def start(self, begin: Callable[[], object]) -> None:
        begin()

    def finish(self) -> Array:
        self.stream.synchronize()
        v = np.linalg.eigh(self.gram_on_host)[1][:, -REMOVED_COMPONENTS:]
        self.matrix_on_host[...] = self.hartley - self.hartley @ v @ v.T
        self.rest()
        return self.power


def overlapped(work: Work, inputs: Array, make: Callable[[], Lane | LateLane]) -> Variant:
    lanes = [make() for _ in range(OVERLAPPED_STREAMS)]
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
    if work.focuses_last:
        return {"kernels, graphs": partial(overlapped, work, inputs, partial(LateLane, work, h))}

    def tuned(chunk: int, callback: bool) -> Variant:
        return overlapped(work, inputs, partial(Lane, work, h, chunk, callback))

    return {
        "plain": lambda: in_a_loop(inputs, plain(work, h)),
        **{f"kernels, graph of {n}s": partial(tuned, n, False) for n in chunk_sizes(work)},
        "kernels, callback": partial(tuned, work.batch, True),
    }
