"""Phase retrieval in CuPy: plans, hand-written kernels and graphs."""

from __future__ import annotations

from functools import partial

import cupy as cp
from cupyx.scipy.fft import get_fft_plan

from ..work import (
    CTF_DISTANCES,
    EMPTY_BEAM,
    ITERATIONS,
    PIXEL_SIZE,
    REGULARIZATION,
    WAVELENGTH,
    Array,
    Work,
)
from .cuda_tools import Process, as_graphs, edge_source, for_each, graph_variants, in_a_loop, noise
from .cupy_propagate import plan_with_callback
from .variant import Variants

KERNELS = r"""
#define PADDED (PADDED_H * PADDED_W)

__device__ float2 times(float2 a, float2 b) {
  return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

extern "C" __global__ void take_moduli(const unsigned short *frame, float *moduli, float *squares) {
  float sum = 0;
  FOR_EACH(i, H * W) {
    float modulus = moduli[i] = sqrtf(frame[i] / EMPTY_BEAM);
    sum += (modulus - 1) * (modulus - 1);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2)
    sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0)
    atomicAdd(squares, sum);
}

// H is Hx * Hy, so no table of the frame's size is read.
extern "C" __global__ void times_h(float2 *spectrum, const float2 *__restrict__ hx,
                                   const float2 *__restrict__ hy) {
  float2 z[4];
  FOR_EACH(i, PADDED) z[k] = times(spectrum[i], times(hx[i % PADDED_W], hy[i / PADDED_W]));
  FOR_EACH(i, PADDED) spectrum[i] = z[k];
}

// Going back is going forwards between two conjugations, so that one H serves both ways.
extern "C" __global__ void impose_moduli(float2 *wave, const float *__restrict__ moduli) {
  float2 z[4];
  FOR_EACH(i, PADDED) {
    unsigned x = i % PADDED_W - LEFT, y = i / PADDED_W - TOP;
    bool has_data = x < W && y < H;
    float2 u = wave[i];
    float factor = moduli[has_data ? y * W + x : 0] * rsqrtf(u.x * u.x + u.y * u.y + 1e-30f);
    z[k] = has_data ? make_float2(u.x * factor, -u.y * factor) : make_float2(u.x, -u.y);
  }
  FOR_EACH(i, PADDED) wave[i] = z[k];
}

__device__ void pull(float2 &sum, float2 neighbor, float2 u, float weight) {
  sum.x += fminf(fmaxf((neighbor.x - u.x) / 8, -0.75f * weight), 0.75f * weight);
  sum.y += fminf(fmaxf((neighbor.y - u.y) / 8, -0.75f * weight), 0.75f * weight);
}

__device__ float2 estimate(float2 draft, float weight, float knee2) {
  float size2 = draft.x * draft.x + draft.y * draft.y;
  float kept = fmaxf(1 - __fdividef(weight * knee2, knee2 + size2) * rsqrtf(size2 + 1e-30f), 0);
  float2 u = make_float2(1 + draft.x * kept, draft.y * kept);
  float factor = rsqrtf(fmaxf(u.x * u.x + u.y * u.y, 1));
  return make_float2(u.x * factor, u.y * factor);
}

// What has come back makes way for the next trial.
extern "C" __global__ void constrain(float2 *wave, const float2 *__restrict__ last,
                                     float2 *__restrict__ drafts, const float *squares,
                                     float momentum) {
  float contrast = sqrtf(*squares / (H * W)), weight = HAS_PRIOR ? 0.1f * contrast : 0;
  float knee2 = 2.25f * contrast * contrast;
  float2 d[4], here[4];
  FOR_EACH(i, PADDED) {
    float2 back = wave[i];
    d[k] = make_float2(back.x - 1, -back.y);
    here[k] = last[i];
    pull(d[k], last[i % PADDED_W > 0 ? i - 1 : i], here[k], weight);
    pull(d[k], last[i % PADDED_W < PADDED_W - 1 ? i + 1 : i], here[k], weight);
    pull(d[k], last[i >= PADDED_W ? i - PADDED_W : i], here[k], weight);
    pull(d[k], last[i + PADDED_W < PADDED ? i + PADDED_W : i], here[k], weight);
  }
  FOR_EACH(i, PADDED) {
    float2 ahead = make_float2(d[k].x + momentum * (d[k].x - here[k].x),
                               d[k].y + momentum * (d[k].y - here[k].y));
    drafts[i] = d[k];
    wave[i] = estimate(ahead, weight, knee2);
  }
}

extern "C" __global__ void to_amplitude(const float2 *__restrict__ field, float *__restrict__ out) {
  FOR_EACH(i, H * W) {
    float2 u = field[place_in_padded(i)];
    out[i] = sqrtf(u.x * u.x + u.y * u.y);
  }
}

extern "C" __global__ void pad_contrast(const unsigned short *__restrict__ frames,
                                        float *__restrict__ out) {
  FOR_EACH(i, FRAMES * PADDED) out[i] = frames[place_in_frames(i)] / EMPTY_BEAM - 1;
}

extern "C" __global__ void combine(const float2 *__restrict__ halves,
                                   const float *__restrict__ filters, float2 *__restrict__ out) {
  const unsigned samples = PADDED_H * (PADDED_W / 2 + 1);
  FOR_EACH(i, samples) {
    float2 sum = make_float2(0, 0);
    for (unsigned j = i; j < FRAMES * samples; j += samples) {
      sum.x += halves[j].x * filters[j];
      sum.y += halves[j].y * filters[j];
    }
    out[i] = sum;
  }
}

extern "C" __global__ void cut_out(const float *__restrict__ padded, float *__restrict__ out) {
  FOR_EACH(i, H * W) out[i] = padded[place_in_padded(i)];
}
"""


def kernels(work: Work, *names: str) -> list[Array]:
    defines = f"#define EMPTY_BEAM {EMPTY_BEAM}.0f\n#define HAS_PRIOR {int(work.has_prior)}\n"
    module = cp.RawModule(code=defines + edge_source(work, work.batch) + KERNELS)
    return [module.get_function(name) for name in names]


def rounds(work: Work, callback: bool = False) -> Process:
    h = work.transfer_function(cp, scaled=True)
    hx, hy = h[0].copy(), h[:, 0] / h[0, 0]
    wave, drafts = cp.ones_like(h), [cp.empty_like(h) for _ in range(2)]
    moduli, amplitude = (cp.empty((1, work.height, work.width), cp.float32) for _ in range(2))
    squares, plan = cp.empty(1, cp.float32), get_fft_plan(wave, axes=(0, 1))
    forward = plan_with_callback(wave, h) if callback else plan
    take, times_h, impose, constrain, finish = kernels(
        work, "take_moduli", "times_h", "impose_moduli", "constrain", "to_amplitude"
    )

    # The callback has a bare pointer to `h`.
    def propagate(_kept: Array = h) -> None:
        forward.fft(wave, wave, cp.cuda.cufft.CUFFT_FORWARD)
        if not callback:
            for_each(times_h, wave.size, wave, hx, hy)
        plan.fft(wave, wave, cp.cuda.cufft.CUFFT_INVERSE)

    def process(frame: Array) -> Array:
        squares.fill(0)
        drafts[0].fill(0)
        wave.fill(1)
        for_each(take, moduli.size, frame, moduli, squares)
        for i in range(ITERATIONS):
            propagate()
            for_each(impose, wave.size, wave, moduli)
            propagate()
            momentum = cp.float32(i / (i + 3) if i + 1 < ITERATIONS else 0)
            for_each(
                constrain, wave.size, wave, drafts[i % 2], drafts[1 - i % 2], squares, momentum
            )
        for_each(finish, amplitude.size, wave, amplitude)
        return amplitude

    return process


def ctf(work: Work) -> Process:
    height, width = work.transform_shape
    f2 = cp.fft.fftfreq(height, PIXEL_SIZE)[:, None] ** 2 + cp.fft.rfftfreq(width, PIXEL_SIZE) ** 2
    a = 2 * cp.sin(cp.pi * WAVELENGTH * cp.asarray(CTF_DISTANCES)[:, None, None] * f2)
    filters = (a / ((a**2).sum(axis=0) + REGULARIZATION) / (width * height)).astype(cp.float32)
    contrasts = cp.empty((work.batch, height, width), cp.float32)
    halves, combined = cp.empty(a.shape, cp.complex64), cp.empty((1, *f2.shape), cp.complex64)
    phase = cp.empty((1, work.height, work.width), cp.float32)
    forward = get_fft_plan(contrasts, axes=(1, 2), value_type="R2C")
    inverse = get_fft_plan(combined, (height, width), axes=(1, 2), value_type="C2R")
    pad, combine, cut_out = kernels(work, "pad_contrast", "combine", "cut_out")

    def process(frames: Array) -> Array:
        for_each(pad, contrasts.size, frames, contrasts)
        forward.fft(contrasts, halves, cp.cuda.cufft.CUFFT_FORWARD)
        for_each(combine, combined.size, halves, filters, combined)
        inverse.fft(combined, contrasts[:1], cp.cuda.cufft.CUFFT_INVERSE)
        for_each(cut_out, phase.size, contrasts, phase)
        return phase

    return process


def variants(work: Work) -> Variants:
    inputs = noise(work)
    if work.operation == "ctf":
        return graph_variants("graph", inputs, partial(ctf, work), work.batch)
    return {
        **graph_variants("graph", inputs, partial(rounds, work), work.batch),
        "graph, 3 streams": partial(as_graphs, inputs, partial(rounds, work), work.batch, 3),
        "callback": lambda: in_a_loop(inputs, rounds(work, callback=True)),
    }
