"""VkFFT's convolution between a conversion and a squaring kernel, replayed as a CUDA graph."""

from __future__ import annotations

import ctypes
import enum
import functools
import os
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cupy as cp

from ..work import Array, Work
from .cuda_tools import Field, Process, chunk_sizes, forget_last_work, graph_variants, noise, wait
from .variant import BUILD_VARIABLE, Missing, Variants

FORWARD, INVERSE = -1, 1


class Role(enum.IntEnum):
    TRANSFORM = 0
    CONVOLUTION = 1
    KERNEL_TRANSFORM = 2


@functools.cache
def library() -> ctypes.CDLL:
    path = Path(os.environ[BUILD_VARIABLE]) / "bench" / "libvkfft-peer.so"
    if not path.exists():
        raise Missing("run bench/build-vkfft")
    return ctypes.CDLL(str(path))


class Plan:
    def __init__(self, work: Work, role: Role, chunk: int, coalesced_bytes: int) -> None:
        height, width = work.transform_shape
        self._handle = ctypes.c_void_p()
        settings = (int(role), width, height, chunk, coalesced_bytes)
        if result := library().peer_plan(ctypes.byref(self._handle), *settings):
            raise RuntimeError(f"VkFFT cannot plan this (error {result})")
        weakref.finalize(self, library().peer_free, self._handle)

    def splits_an_axis(self) -> bool:
        return bool(library().peer_splits_an_axis(self._handle))

    def run(self, direction: int, values: Array, kernel: Array = None) -> None:
        addresses = (
            values.data.ptr,
            0 if kernel is None else kernel.data.ptr,
            cp.cuda.get_current_stream().ptr,
        )
        if result := library().peer_run(self._handle, direction, *map(ctypes.c_void_p, addresses)):
            raise RuntimeError(f"VkFFT cannot run this (error {result})")


def plan_convolution(work: Work, chunk: int, coalesced_bytes: int) -> tuple[Plan, Plan | None]:
    plan = Plan(work, Role.CONVOLUTION, chunk, coalesced_bytes)
    if plan.splits_an_axis():
        return plan, Plan(work, Role.KERNEL_TRANSFORM, chunk, coalesced_bytes)
    return plan, None


def variants(work: Work) -> Variants:
    library()
    forget_last_work()
    inputs, h = noise(work), work.transfer_function(cp, scaled=False)

    def fused(planning: Future[tuple[Plan, Plan | None]], chunk: int) -> Process:
        plan, kernel_plan = planning.result()
        field = Field(work, chunk)
        # VkFFT reads a kernel for each frame of a batch.
        kernel = cp.empty_like(field.values)
        if kernel_plan:
            kernel[...] = cp.fft.ifft2(h.astype(cp.complex128)).astype(cp.complex64)
            kernel_plan.run(FORWARD, kernel)
            wait()
        else:
            kernel[...] = h

        def process(frames: Array) -> Array:
            field.load(frames)
            plan.run(FORWARD, field.values, kernel)
            return field.squared()

        return process

    def unfused(planning: Future[Plan]) -> Process:
        plan, field = planning.result(), Field(work, work.batch)

        def process(frames: Array) -> Array:
            field.load(frames)
            plan.run(FORWARD, field.values)
            cp.multiply(field.values, h, out=field.values)
            plan.run(INVERSE, field.values)
            return field.squared()

        return process

    # Each plan compiles kernels for a second or more, so all are made at once. The fused code
    # does not compile at every size.
    found: Variants = {}
    with ThreadPoolExecutor() as pool:
        for coalesced in (32, 64, 128):
            for chunk in chunk_sizes(work):
                convolution = pool.submit(plan_convolution, work, chunk, coalesced)
                make = functools.partial(fused, convolution, chunk)
                found |= graph_variants(f"fused {chunk}s, {coalesced} B", inputs, make, chunk)
        for coalesced in (32, 64):
            transform = pool.submit(Plan, work, Role.TRANSFORM, work.batch, coalesced)
            make = functools.partial(unfused, transform)
            found |= graph_variants(f"unfused, {coalesced} B", inputs, make, work.batch)
    return found
