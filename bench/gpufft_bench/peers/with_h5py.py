"""h5py with hdf5plugin's bitshuffle filter, which also writes the files."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.synchronize import Barrier
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

from ..work import Array, Work
from .process import Attempt
from .variant import seconds_a_step

DATASET = "entry/data/data"
# Photons a pixel, as in a diffraction image's background.
MEAN_COUNT = 0.5
DISTINCT_FRAMES = 3
PROCESS_SECONDS = 0.7
FRAMES_A_MAPPING = 5

# Reads the ith batch of the file.
Reader = Callable[[int], Array]


def write_frames(path: Path, work: Work) -> float:
    """A chunk for each frame, as a detector writes them. Returns the compression ratio."""
    shape = (work.height, work.width)
    distinct = np.random.default_rng(0).poisson(MEAN_COUNT, (DISTINCT_FRAMES, *shape))
    count = work.rotated_batches * work.batch
    with h5py.File(path, "w") as file:
        frames = file.create_dataset(
            DATASET, (count, *shape), work.format, chunks=(1, *shape), **hdf5plugin.Bitshuffle()
        )
        for i in range(count):
            frames[i] = distinct[i % DISTINCT_FRAMES].astype(work.format)
    return count * work.frame_bytes / path.stat().st_size


def write_virtual(path: Path, work: Work, count: int, has_many_files: bool) -> None:
    """A mapping for every few frames, each from a file of its own or all from one."""
    shape = (count, work.height, work.width)
    frames = np.random.default_rng(0).poisson(MEAN_COUNT, shape).astype(work.format)
    layout = h5py.VirtualLayout(shape, work.format)
    in_a_file = FRAMES_A_MAPPING if has_many_files else count
    for first in range(0, count, in_a_file):
        with h5py.File(path.with_name(f"source_{first}.h5"), "w") as file:
            stored = file.create_dataset(DATASET, data=frames[first : first + in_a_file])
            source = h5py.VirtualSource(stored)
        for at in range(0, in_a_file, FRAMES_A_MAPPING):
            end = at + FRAMES_A_MAPPING
            layout[first + at : first + end] = source[at:end]
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset(DATASET, layout)


def read_all(path: Path) -> Array:
    with h5py.File(path) as file:
        return file[DATASET][...]


def agrees(path: Path, our_samples: Array) -> bool:
    return bool(np.array_equal(read_all(path).ravel(), our_samples))


def new_reader(path: Path, work: Work, variant: str) -> Reader:
    cache = {"rdcc_nbytes": 0} if variant.endswith("no cache") else {}
    frames = h5py.File(path, **cache)[DATASET]
    kept = np.empty((work.batch, work.height, work.width), work.format)

    def read(i: int) -> Array:
        first = i % work.rotated_batches * work.batch
        batch = np.s_[first : first + work.batch]
        if variant.startswith("slice"):
            return frames[batch]
        frames.read_direct(kept, batch)
        return kept

    return read


def read_in_process(
    path: Path, work: Work, variant: str, barrier: Barrier, rates: multiprocessing.Queue[float]
) -> None:
    read = new_reader(path, work, variant)
    read(0)
    barrier.wait()
    start = time.perf_counter()
    for done in itertools.count(1):
        read(os.getpid() + done)
        if (seconds := time.perf_counter() - start) > PROCESS_SECONDS:
            rates.put(done / seconds)
            return


def seconds_on_all_cores(path: Path, work: Work, variant: str) -> float:
    context, cores = multiprocessing.get_context("spawn"), len(os.sched_getaffinity(0))
    barrier, rates = context.Barrier(cores), context.Queue()
    arguments = (path, work, variant, barrier, rates)
    processes = [context.Process(target=read_in_process, args=arguments) for _ in range(cores)]
    for process in processes:
        process.start()
    total: float = sum(rates.get(timeout=120) for _ in processes)
    for process in processes:
        process.join()
    return 1 / total


def attempts(path: Path, work: Work, our_samples: Array) -> list[Attempt]:
    is_same = agrees(path, our_samples)

    def attempt(peer: str, variant: str, seconds: float) -> Attempt:
        return Attempt(peer, variant, seconds * 1e6 / work.batch, float(not is_same), is_same)

    alone = [
        attempt("h5py", variant, seconds_a_step(new_reader(path, work, variant), lambda: None))
        for variant in ("slice", "direct", "direct, no cache")
    ]
    best = min(alone, key=lambda timed: timed.microseconds).variant
    return [*alone, attempt("h5py processes", "", seconds_on_all_cores(path, work, best))]
