"""VkFFT's plans, in the libraries that bench/build-vkfft makes."""

from __future__ import annotations

import ctypes
import enum
import functools
import weakref

from ..work import Work
from .variant import built_library

FORWARD, INVERSE = -1, 1


class Role(enum.IntEnum):
    TRANSFORM = 0
    CONVOLUTION = 1
    KERNEL_TRANSFORM = 2


@functools.cache
def library(backend: str) -> ctypes.CDLL:
    name = {"cuda": "libvkfft-peer.so", "opencl": "libvkfft-opencl-peer.so"}[backend]
    return built_library(name, "bench/build-vkfft")


class Plan:
    def __init__(self, work: Work, role: Role, chunk: int, coalesced_bytes: int) -> None:
        height, width = work.transform_shape
        self._library, self._handle = library(work.backend), ctypes.c_void_p()
        settings = (int(role), width, height, chunk, coalesced_bytes)
        if result := self._library.peer_plan(ctypes.byref(self._handle), *settings):
            raise RuntimeError(f"VkFFT cannot plan this (error {result})")
        weakref.finalize(self, self._library.peer_free, self._handle)

    def splits_an_axis(self) -> bool:
        return bool(self._library.peer_splits_an_axis(self._handle))

    def run(self, direction: int, values: int, kernel: int, stream: int) -> None:
        """Takes CUDA's addresses, or OpenCL's handles."""
        handles = map(ctypes.c_void_p, (values, kernel, stream))
        if result := self._library.peer_run(self._handle, direction, *handles):
            raise RuntimeError(f"VkFFT cannot run this (error {result})")


def plan_convolution(work: Work, chunk: int, coalesced_bytes: int) -> tuple[Plan, Plan | None]:
    plan = Plan(work, Role.CONVOLUTION, chunk, coalesced_bytes)
    if plan.splits_an_axis():
        return plan, Plan(work, Role.KERNEL_TRANSFORM, chunk, coalesced_bytes)
    return plan, None
