"""One way in which a peer can do the work, and how it is timed."""

from __future__ import annotations

import ctypes
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..work import Array

ROUNDS = 5
# A step that takes longer is a round by itself.
LONG_STEP_SECONDS = 1
# Names the build folder, for a peer that is built there.
BUILD_VARIABLE = "GPUFFT_BENCH_BUILD"


class Missing(Exception):
    """The peer is not installed."""


def built_library(name: str, script: str) -> ctypes.CDLL:
    path = Path(os.environ[BUILD_VARIABLE]) / "bench" / name
    if not path.exists():
        raise Missing(f"run {script}")
    return ctypes.CDLL(str(path))


@dataclass
class Variant:
    # Starts the ith piece of work, which has `frames` frames.
    step: Callable[[int], object]
    frames: int
    # Waits until all the steps are done.
    wait: Callable[[], object]
    # The same code's output for given frames, from and to NumPy. It may spoil the timed inputs.
    compute: Callable[[Array], Array]
    # In place of the operation's, for a peer whose method is not quite ours.
    tolerance: float | None = None


# By name, what sets each variant up; one may fail and leave the others.
Variants = dict[str, Callable[[], Variant]]


def seconds_a_step(
    step: Callable[[int], object], wait: Callable[[], object], round_seconds: float = 0.03
) -> float:
    """The median of several rounds, after a warm-up."""
    done = 0

    def timed(count: int) -> float:
        nonlocal done
        wait()
        start = time.perf_counter()
        for i in range(done, done + count):
            step(i)
        wait()
        done += count
        return (time.perf_counter() - start) / count

    timed(1)
    seconds = timed(1)
    count = 1 if seconds > LONG_STEP_SECONDS else max(2, int(round_seconds / timed(3)))
    return statistics.median(timed(count) for _ in range(ROUNDS))
