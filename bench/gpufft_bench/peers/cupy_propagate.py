"""Real frames to propagated intensity in CuPy, from the plain loop to a skilled user's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import cupy as cp
import cupyx
from cupyx.scipy.fft import get_fft_plan

from ..work import Array, Work
from .cuda_tools import Field, Process, graphs_by_chunk, in_a_loop, noise, wait
from .variant import Variant, Variants

STORE_CALLBACK = r"""
__device__ void times_h(void *out, unsigned long long i, float2 v, void *h, void *) {
  float2 k = ((float2 *)h)[(unsigned)i % PIXELS];
  ((float2 *)out)[i] = make_float2(v.x * k.x - v.y * k.y, v.x * k.y + v.y * k.x);
}"""
OVERLAPPED_STREAMS = 3

intensity = cp.ElementwiseKernel("complex64 u", "float32 y", "y = norm(u)", "intensity")
double_intensity = cp.ElementwiseKernel("complex128 u", "float64 y", "y = norm(u)", "in_double")


def propagated(work: Work, h: Array, frames: Array) -> Array:
    top, left = work.corner
    if work.padded:
        frames = cp.pad(frames, work.margins, mode="edge")
    field = cp.fft.ifft2(cp.fft.fft2(frames.astype(h.dtype)) * h, norm="forward")
    return field[:, top : top + work.height, left : left + work.width]


def plain(work: Work, h: Array) -> Process:
    square = double_intensity if work.in_double else intensity
    return lambda frames: square(propagated(work, h, frames))


def plan_with_callbacks(values: Array, **callbacks: object) -> Array:
    with cp.fft.config.set_cufft_callbacks(**callbacks, cb_ver="jit"):
        cp.fft.fft2(values)
        # CuPy makes such a plan only for its cache, where the newest comes first.
        return next(iter(cp.fft.config.get_plan_cache()))[1].plan


def plan_with_callback(values: Array, h: Array) -> Array:
    source = STORE_CALLBACK.replace("PIXELS", f"{h.size}u")
    if h.dtype == cp.complex128:
        source = source.replace("float2", "double2")
    return plan_with_callbacks(
        values, cb_store=source, cb_store_name="times_h", cb_store_data=h.data
    )


def filtering(values: Array, h: Array, callback: bool) -> Callable[[], None]:
    """Plans the transform of `values` in place, their product with H, and the way back."""
    plan = get_fft_plan(values, axes=(1, 2))
    forward = plan_with_callback(values, h) if callback else plan

    def run() -> None:
        forward.fft(values, values, cp.cuda.cufft.CUFFT_FORWARD)
        if not callback:
            cp.multiply(values, h, out=values)
        plan.fft(values, values, cp.cuda.cufft.CUFFT_INVERSE)

    return run


def planned(work: Work, h: Array, chunk: int, callback: bool = False) -> Process:
    field = Field(work, chunk)
    propagate = filtering(field.values, h, callback)

    def process(frames: Array) -> Array:
        field.load(frames)
        propagate()
        return field.squared()

    return process


def host_to_host(work: Work, h: Array, host: Array, streams: int, staged: bool) -> Variant:
    """Frames take turns on several streams, so that transfers and kernels overlap."""
    shape = host.shape[1:]
    lanes = [
        (
            cp.cuda.Stream(non_blocking=True),
            planned(work, h, work.batch),
            cp.empty(shape, cp.uint16),
            cupyx.empty_pinned(shape, cp.float32),
        )
        for _ in range(streams)
    ]
    wait()

    def step(i: int) -> Array:
        stream, process, frames, result = lanes[i % streams]
        stream.synchronize()  # a user would now read the lane's last result
        with stream:
            if staged:
                frames = cp.asarray(host[i % len(host)])  # through CuPy's pool of pinned memory
            else:
                frames.set(host[i % len(host)], stream=stream)
            process(frames).get(out=result, stream=stream, blocking=False)
        return result

    def compute(frames: Array) -> Array:
        host[0] = frames
        result = step(0)
        wait()
        return result

    return Variant(step, work.batch, wait, compute)


def variants(work: Work) -> Variants:
    inputs, h = noise(work), work.transfer_function(cp, scaled=True)
    if work.host_to_host:
        pinned = work.memory == "pinned"
        host = inputs.get(out=cupyx.empty_pinned(inputs.shape, cp.uint16) if pinned else None)
        transfer = partial(host_to_host, work, h, host)
        return {
            "one stream": partial(transfer, 1, staged=False),
            "overlapped": partial(transfer, OVERLAPPED_STREAMS, staged=False),
            "overlapped, asarray": partial(transfer, OVERLAPPED_STREAMS, staged=True),
        }
    return {
        "plain": lambda: in_a_loop(inputs, plain(work, h)),
        **graphs_by_chunk(work, inputs, partial(planned, work, h)),
        "callback": lambda: in_a_loop(inputs, planned(work, h, work.batch, callback=True)),
    }
