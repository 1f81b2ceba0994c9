"""Fresnel in two passes on cuFFTDx, from the library that bench/build-cufftdx makes."""

from __future__ import annotations

import ctypes
import functools
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass

import cupy as cp

from ..work import Array, Work
from .cuda_tools import Process, chunk_sizes, forget_last_work, graph_variants, noise, wait
from .variant import Missing, Variants, built_library

# Every recipe is timed briefly. So many of the fastest on one stream, and on two, go on.
FINALISTS = 2
TRIALS = 3


class Pass(ctypes.Structure):
    """The start of the struct in cufftdx-peer.cu."""

    _fields_ = [
        (name, ctypes.c_int)
        for name in ("side", "is_first", "of_columns", "per_thread", "transforms", "lines")
    ]

    def __str__(self) -> str:
        pairs = "p" if self.lines > self.transforms else ""
        return f"{self.lines}{'c' if self.of_columns else 'r'}{self.per_thread}{pairs}"


@dataclass
class Recipe:
    """Its name has each pass's rows or columns a block, its samples a thread, and p for pairs."""

    first: Pass
    second: Pass
    streams_output: bool
    chunk: int

    def __str__(self) -> str:
        return f"{self.first} {self.second}{' streaming' * self.streams_output}, {self.chunk}s"


@functools.cache
def library() -> ctypes.CDLL:
    built = built_library("libcufftdx-peer.so", "bench/build-cufftdx")
    built.peer_pass.restype = ctypes.POINTER(Pass)
    built.peer_prepare.argtypes = [ctypes.POINTER(Pass)]
    built.peer_run.argtypes = [ctypes.POINTER(Pass), *[ctypes.c_int] * 2, *[ctypes.c_void_p] * 4]
    return built


def recipes(work: Work) -> Iterator[Recipe]:
    """Of the passes that this GPU can run."""
    found = itertools.takewhile(bool, map(library().peer_pass, itertools.count()))
    passes = [
        it.contents
        for it in found
        if it.contents.side == work.width == work.height and library().peer_prepare(it) == 0
    ]
    for first, second in itertools.product(passes, passes):
        if first.is_first and not second.is_first and first.of_columns != second.of_columns:
            for streams_output, chunk in itertools.product((False, True), chunk_sizes(work)):
                yield Recipe(first, second, streams_output, chunk)


def planned(recipe: Recipe, h: Array) -> Process:
    shape = (recipe.chunk, len(h), len(h))
    field, intensity = cp.empty(shape, cp.complex64), cp.empty(shape, cp.float32)

    def process(frames: Array) -> Array:
        stream = cp.cuda.get_current_stream().ptr
        for step, source, target in (
            (recipe.first, frames, field),
            (recipe.second, field, intensity),
        ):
            addresses = source.data.ptr, target.data.ptr, h.data.ptr, stream
            if error := library().peer_run(step, recipe.chunk, recipe.streams_output, *addresses):
                raise RuntimeError(f"CUDA cannot launch {step} (error {error})")
        return intensity

    return process


def trial_seconds(recipe: Recipe, h: Array, inputs: Array, streams: int) -> float:
    """The least of a few, since the other peers are preparing on the same GPU."""
    chunks = list(inputs.reshape(-1, recipe.chunk, *inputs.shape[2:]))
    lanes = [(cp.cuda.Stream(non_blocking=True), planned(recipe, h)) for _ in range(streams)]
    seconds = []
    wait()
    for _ in range(TRIALS):
        start = time.perf_counter()
        for frames, (stream, process) in zip(chunks, itertools.cycle(lanes)):
            with stream:
                process(frames)
        wait()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def variants(work: Work) -> Variants:
    every = list(recipes(work))
    if not every:
        raise Missing("bench/build-cufftdx has built no kernels for this size and this GPU")
    forget_last_work()
    inputs = noise(work)
    # H is the product of this along each axis.
    h = work.transfer_function(cp, scaled=False)[0] / work.width
    found: Variants = {}
    for streams in 1, 2:
        trial = functools.partial(trial_seconds, h=h, inputs=inputs, streams=streams)
        for recipe in sorted(every, key=trial)[:FINALISTS]:
            make = functools.partial(planned, recipe, h)
            found |= graph_variants(str(recipe), inputs, make, recipe.chunk)
    return found
