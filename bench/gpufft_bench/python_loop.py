"""Times each usage in from_python.py, with CuPy's arrays in and out, and prints the figures."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict

import cupy as cp

import gstgpufft

from . import ours
from .from_python import USAGES, Usage
from .peers.variant import seconds_a_step
from .work import DISTANCE, NOISE_LEVELS, PIXEL_SIZE, WAVELENGTH, Array, Work


def check(work: Work, frames: Array, intensity: Array) -> None:
    transfer = work.transfer_function(cp, scaled=False)
    expected = abs(cp.fft.ifft2(cp.fft.fft2(frames[-1]) * transfer)) ** 2
    error = float(cp.linalg.norm(intensity[-1] - expected) / cp.linalg.norm(expected))
    if not error < 2e-6:
        sys.exit(f"the output differs from CuPy's by {error}")


def time_usage(work: Work, usage: Usage) -> ours.Figure:
    count = max(2, work.rotated_batches // usage.stack)
    shape = (count, usage.stack * work.batch, work.height, work.width)
    inputs = list(cp.random.randint(0, NOISE_LEVELS, shape, dtype=cp.uint16))
    lent = cp.cuda.get_current_stream() if usage.lends_stream else None
    with gstgpufft.Pipeline(ours.elements(work), stream=lent) as pipeline:

        def step(i: int) -> Array:
            pipeline.push(inputs[i % count])
            return cp.from_dlpack(pipeline.pull())

        for i in range(usage.behind):
            pipeline.push(inputs[i])
        for i in range(16):  # until the pool of outputs has grown
            step(i)
        seconds = seconds_a_step(step, cp.cuda.Device().synchronize, round_seconds=0.1)
        outputs = [step(0) for _ in range(usage.behind + 1)]
        check(work, inputs[0], outputs[-1])
    stats = pipeline["gpufresnel"].stats
    if stats["uploads"] or stats["downloads"]:
        sys.exit(f"there were transfers: {stats}")
    return ours.Figure(seconds * 1e6 / shape[1], stats["path"], ours.elements(work))


def time_function(work: Work) -> ours.Figure:
    count = max(2, work.rotated_batches)
    frame = (work.height, work.width)
    shape = (count, *frame) if work.batch == 1 else (count, work.batch, *frame)
    inputs = list(cp.random.randint(0, NOISE_LEVELS, shape, dtype=cp.uint16))

    def step(i: int) -> Array:
        return gstgpufft.propagate(
            inputs[i % count],
            wavelength=WAVELENGTH,
            pixel_size=PIXEL_SIZE,
            distance=DISTANCE,
            output="intensity",
            padding="none",
        )

    for i in range(16):  # until the pool of outputs has grown
        step(i)
    seconds = seconds_a_step(step, cp.cuda.Device().synchronize, round_seconds=0.1)
    check(work, inputs[0].reshape(-1, *frame), step(0).reshape(-1, *frame))
    return ours.Figure(seconds * 1e6 / work.batch, "", ours.elements(work))


def main() -> None:
    work, figures = Work(**json.loads(sys.argv[1])), {}
    for name, usage in USAGES.items():
        with cp.cuda.Stream(non_blocking=True) if usage.own_stream else cp.cuda.Stream.null:
            figure = time_function(work) if usage.calls_function else time_usage(work, usage)
            figures[name] = asdict(figure)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
