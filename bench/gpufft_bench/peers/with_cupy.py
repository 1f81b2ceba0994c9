"""CuPy, and the hardware's limits as CuPy measures them."""

from __future__ import annotations

from collections.abc import Callable

import cupy as cp
import cupyx

from ..limits import Limits
from ..work import Work
from . import (
    cupy_clusters,
    cupy_doppler,
    cupy_fft,
    cupy_histogram,
    cupy_integrate,
    cupy_off_axis,
    cupy_paganin,
    cupy_picture,
    cupy_propagate,
    cupy_retrieve,
    cupy_stack,
    cupy_tracking,
    cupy_unwrap,
)
from .cuda_tools import forget_last_work, wait
from .variant import Variants, seconds_a_step


def variants(work: Work) -> Variants:
    forget_last_work()
    return {
        "propagate": cupy_propagate.variants,
        "picture": cupy_picture.variants,
        "stack": cupy_stack.variants,
        "paganin": cupy_paganin.variants,
        "fft": cupy_fft.bare_variants,
        "spectrum": cupy_fft.spectrum_variants,
        "off-axis": cupy_off_axis.variants,
        "integrate": cupy_integrate.variants,
        "doppler": cupy_doppler.variants,
        "retrieve": cupy_retrieve.variants,
        "ctf": cupy_retrieve.variants,
        "clusters": cupy_clusters.variants,
        "unwrap": cupy_unwrap.variants,
        "histogram": cupy_tracking.variants if work.tracked else cupy_histogram.variants,
    }[work.operation](work)


def limits() -> Limits:
    size, link_size = 1 << 30, 128 << 20
    a, b = cp.random.randint(0, 255, size, dtype=cp.uint8), cp.empty(size, cp.uint8)
    up, down = (cupyx.zeros_pinned(link_size, cp.uint8) for _ in range(2))
    one, two = (cp.cuda.Stream(non_blocking=True) for _ in range(2))

    def copy(_: int) -> None:
        b.data.copy_from_device_async(a.data, size)

    def upload(_: int) -> None:
        a[:link_size].set(up, stream=one)

    def download(_: int) -> None:
        b[:link_size].get(out=down, stream=two, blocking=False)

    def both(i: int) -> None:
        upload(i)
        download(i)

    def rate(moved: int, step: Callable[[int], None]) -> float:
        return moved / seconds_a_step(step, wait)

    return Limits(rate(2 * size, copy), *(rate(link_size, s) for s in (upload, download, both)))
