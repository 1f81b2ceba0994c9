"""How long the program gpufft takes over a job with next to no work in it."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import ours
from .contest import Outcome
from .rows import Row, Size
from .timer import Timer
from .work import DISTANCE, PIXEL_SIZE, WAVELENGTH, Work

SIDE = 64
TARGET_MICROSECONDS = 300_000


def outcomes(timer: Timer, sizes: list[Size], with_peers: bool) -> Iterator[Outcome]:
    work = Work("read", SIDE, SIDE, backend="cpu", memory="pageable")
    outcome = Outcome(
        Row("gpufft focus, start to exit", work, most_microseconds=TARGET_MICROSECONDS)
    )
    line = (
        f"focus hologram.npy wavelength={WAVELENGTH} pixel-size={PIXEL_SIZE} distance={-DISTANCE} "
        "backend=cpu -o sharp.png --overwrite"
    )
    command = [str(timer.program.parents[1] / "command" / "gpufft"), *line.split()]
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        hologram = np.random.default_rng(0).poisson(100, (SIDE, SIDE)).astype("u2")
        np.save(Path(folder) / "hologram.npy", hologram)
        try:
            # The first run may have to write GStreamer's registry.
            for _ in range(1 + ours.ROUNDS):
                start = time.perf_counter()
                subprocess.run(command, cwd=folder, capture_output=True, check=True)
                seconds.append(time.perf_counter() - start)
            outcome.figure = ours.Figure(statistics.median(seconds[1:]) * 1e6, "", line)
        except (OSError, subprocess.CalledProcessError) as error:
            outcome.error = str(error)
    yield outcome
