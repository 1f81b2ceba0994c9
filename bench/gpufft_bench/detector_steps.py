"""gpucorrect's common mode, gap pixels and tracking round photons, beside NumPy or CuPy."""

from __future__ import annotations

import importlib
import importlib.util
import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Literal

import numpy as np

from . import ours
from .contest import Outcome
from .peers.process import Attempt
from .peers.variant import seconds_a_step
from .rows import DETECTOR, Faster, Row, Size
from .timer import PipelineError, Timer
from .work import PEDESTAL_FRAMES, PHOTON_SIGMAS, TRACKED_SIGMAS, Array, Work

CHIP = 256
LEARNING = f"gpucorrect pedestal-frames={PEDESTAL_FRAMES}"
CHECKED_FRAMES = 2 * PEDESTAL_FRAMES
# In ADU. The peers' pedestal is rounded to float32, unless they track it.
TOLERANCE = 1e-3

# Corrects a batch of raw frames.
Process = Callable[[Array], Array]
# Makes that from NumPy or CuPy, and the darks.
Peer = Callable[[ModuleType, Array], Process]


def common_mode(axes: tuple[int, ...]) -> Peer:
    def make(xp: ModuleType, darks: Array) -> Process:
        dark = darks.mean(axis=0).astype("float32")

        def process(frames: Array) -> Array:
            values = (frames - dark).reshape(len(frames), -1, CHIP, dark.shape[1] // CHIP, CHIP)
            values -= xp.median(values, axis=axes, keepdims=True)
            return values

        return process

    return make


def gap_pixels(xp: ModuleType, darks: Array) -> Process:
    dark = darks.mean(axis=0).astype("float32")
    sides = []
    for length in dark.shape:
        places = np.ones(length, int)
        places[CHIP - 1 : -1 : CHIP] = places[CHIP::CHIP] = 2
        sides.append(np.repeat(np.arange(length), places))
    pixels = (sides[0][:, None] * dark.shape[1] + sides[1]).ravel()
    shares = xp.asarray(1 / np.bincount(pixels)[pixels], "float32")
    indices = xp.asarray(pixels)
    return lambda frames: (frames - dark).reshape(len(frames), -1).take(indices, axis=1) * shares


def tracking(xp: ModuleType, darks: Array) -> Process:
    dark, noise = darks.mean(axis=0), darks.std(axis=0)
    reach, rise = TRACKED_SIGMAS * noise, PHOTON_SIGMAS * noise
    last = xp.full(dark.shape, xp.nan)
    photons = xp.zeros(np.add(dark.shape, 2).tolist(), bool)

    def process(frames: Array) -> Array:
        values = xp.empty(frames.shape, "float32")
        for frame, value in zip(frames, values, strict=True):
            value[...] = difference = frame - dark
            photons[1:-1, 1:-1] = frame - last > rise
            last[...] = frame
            beside = photons[:-2] | photons[2:]
            rows = beside | photons[1:-1]
            is_near = rows[:, :-2] | beside[:, 1:-1] | rows[:, 2:]
            dark[...] += difference * ((xp.abs(difference) <= reach) & ~is_near) / PEDESTAL_FRAMES
        return values

    return process


STEPS: dict[str, Peer] = {
    "common-mode=row": common_mode((4,)),
    "common-mode=column": common_mode((2,)),
    "common-mode=block": common_mode((2, 4)),
    "geometry=jungfrau": gap_pixels,
    f"track={TRACKED_SIGMAS}": tracking,
}


def attempt(name: str, peer: Peer, work: Work, frames: Array, our_values: Array) -> Attempt:
    xp = importlib.import_module(name.lower())
    darks, batch = xp.asarray(frames[:PEDESTAL_FRAMES]), xp.asarray(frames[PEDESTAL_FRAMES:])
    process = peer(xp, darks)
    error = float(xp.abs(process(batch).ravel() - xp.asarray(our_values)).max())
    wait = xp.cuda.Device().synchronize if work.on_gpu else lambda: None
    batches = itertools.cycle(xp.split(batch, len(batch) // work.batch))
    seconds = seconds_a_step(lambda _: process(next(batches)), wait)
    return Attempt(name, "", seconds * 1e6 / work.batch, error, error <= TOLERANCE)


def run_row(timer: Timer, work: Work, settings: str, folder: Path, with_peers: bool) -> Outcome:
    name = "CuPy" if work.on_gpu else "NumPy"
    title = f"{'' if work.on_gpu else 'CPU '}{settings.split()[-1]}"
    outcome = Outcome(Row(title, work, (Faster((name,)),)))
    raw, saved = folder / "input", folder / "output"
    buffers = CHECKED_FRAMES // work.batch
    rest = f"{LEARNING} {settings} ! {ours.SINK}"
    pipeline = f"{ours.source(work, work.rotated_batches)} ! {rest}"
    try:
        timer.run(
            f"{ours.source(work, buffers, buffers)} ! {rest}", save_input=raw, save_output=saved
        )
        findings = timer.run(
            pipeline,
            first_buffers=work.rotated_batches,
            rounds=ours.ROUNDS,
            round_buffers=ours.round_buffers(work),
            round_seconds=0.1,
        )
    except PipelineError as error:
        outcome.error = str(error)
        return outcome
    microseconds = findings.seconds_a_buffer * 1e6 / work.batch
    outcome.figure = ours.Figure(microseconds, findings.path, pipeline)
    if not importlib.util.find_spec(name.lower()):
        outcome.missing[name] = "it is not installed"
    elif with_peers:
        frames = np.fromfile(raw, work.format).reshape(-1, work.height, work.width)
        values = np.fromfile(saved, "float32")
        outcome.attempts = [attempt(name, STEPS[settings], work, frames, values)]
    return outcome


def outcomes(
    backend: Literal["cuda", "cpu"], timer: Timer, _: list[Size], with_peers: bool
) -> Iterator[Outcome]:
    work = Work("read", *DETECTOR, 16, pattern="darks")
    if backend == "cpu":
        work = Work("read", *DETECTOR, 1, "cpu", "pageable", "darks")
    with tempfile.TemporaryDirectory() as folder:
        for settings in STEPS:
            yield run_row(timer, work, settings, Path(folder), with_peers)
