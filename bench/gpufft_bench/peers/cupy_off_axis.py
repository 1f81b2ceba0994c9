"""Off-axis holograms to focused phase in CuPy, from the plain loop to a skilled user's."""

from __future__ import annotations

from functools import partial

import cupy as cp
from cupyx.scipy.fft import get_fft_plan

from ..work import Array, Work
from .cuda_tools import Process, graphs_by_chunk, in_a_loop, noise
from .cupy_propagate import plan_with_callback
from .variant import Variants

FORWARD, INVERSE = cp.cuda.cufft.CUFFT_FORWARD, cp.cuda.cufft.CUFFT_INVERSE

# Moves the carrier to zero frequency, and multiplies the disc by `weights`. The rest of `spectra`
# stays zero from frame to frame, so only the disc's bounding box is visited.
CUT_DISC = r"""
extern "C" __global__ void cut_disc(const float2 *__restrict__ halves,
                                    const float2 *__restrict__ weights,
                                    float2 *__restrict__ spectra) {
  int dx = blockIdx.x * blockDim.x + threadIdx.x - REACH_X, dy = blockIdx.y - REACH_Y;
  if (dx > REACH_X)
    return;
  int kx = (KX + dx + W) % W, ky = (KY + dy + H) % H, at = (dy + H) % H * W + (dx + W) % W;
  bool mirrored = kx > W / 2;
  if (mirrored)
    kx = W - kx, ky = (H - ky) % H;
  float2 u = halves[(blockIdx.z * H + ky) * (W / 2 + 1) + kx], w = weights[at];
  u.y = mirrored ? -u.y : u.y;
  spectra[blockIdx.z * H * W + at] = make_float2(u.x * w.x - u.y * w.y, u.x * w.y + u.y * w.x);
}
"""
THREADS = 128

angle = cp.ElementwiseKernel("complex64 u", "float32 y", "y = atan2f(u.imag(), u.real())", "angle")


class Disc:
    """What gpusideband keeps of frametestsrc's off-axis pattern."""

    def __init__(self, work: Work) -> None:
        self.kx, self.ky = work.width // 4, work.height // 4
        radius = cp.hypot(self.kx / work.width, self.ky / work.height).item() / 3 * (1 + 1e-13)
        self.reach_x, self.reach_y = int(radius * work.width), int(radius * work.height)
        inside = cp.hypot(cp.fft.fftfreq(work.height)[:, None], cp.fft.fftfreq(work.width))
        self.weights = ((inside <= radius) / work.pixels).astype(cp.complex64)


def plain(disc: Disc, h: Array) -> Process:
    def process(frames: Array) -> Array:
        spectra = cp.roll(cp.fft.fft2(frames.astype(cp.complex64)), (-disc.ky, -disc.kx), (1, 2))
        field = cp.fft.ifft2(spectra * disc.weights, norm="forward")
        return angle(cp.fft.ifft2(cp.fft.fft2(field) * h, norm="forward"))

    return process


def planned(work: Work, disc: Disc, h: Array, chunk: int, callback: bool = False) -> Process:
    shape = (chunk, work.height, work.width)
    real, phase = cp.empty(shape, cp.float32), cp.empty(shape, cp.float32)
    halves = cp.empty((chunk, work.height, work.width // 2 + 1), cp.complex64)
    spectra, field = cp.zeros(shape, cp.complex64), cp.zeros(shape, cp.complex64)
    real_plan = get_fft_plan(real, axes=(1, 2), value_type="R2C")
    plan = get_fft_plan(field, axes=(1, 2))
    forward = plan_with_callback(field, h) if callback else plan
    weights = disc.weights * h * work.pixels if work.one_filter else disc.weights

    constants = {"W": work.width, "H": work.height, "KX": disc.kx, "KY": disc.ky}
    constants |= {"REACH_X": disc.reach_x, "REACH_Y": disc.reach_y}
    defines = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    cut_disc = cp.RawKernel(defines + CUT_DISC, "cut_disc")
    grid = (2 * disc.reach_x // THREADS + 1, 2 * disc.reach_y + 1, chunk)

    def process(frames: Array) -> Array:
        cp.copyto(real, frames)
        real_plan.fft(real, halves, FORWARD)
        cut_disc(grid, (THREADS,), (halves, weights, spectra))
        plan.fft(spectra, field, INVERSE)
        if not work.one_filter:
            forward.fft(field, field, FORWARD)
            if not callback:
                cp.multiply(field, h, out=field)
            plan.fft(field, field, INVERSE)
        return angle(field, phase)

    return process


def variants(work: Work) -> Variants:
    inputs, disc, h = noise(work), Disc(work), work.transfer_function(cp, scaled=True)
    graphs = graphs_by_chunk(work, inputs, partial(planned, work, disc, h))
    if work.one_filter:
        return graphs
    return {
        "plain": lambda: in_a_loop(inputs, plain(disc, h)),
        **graphs,
        "callback": lambda: in_a_loop(inputs, planned(work, disc, h, work.batch, callback=True)),
    }
