"""Runs a peer in a process of its own, so that its crash or device fault costs only one figure."""

from __future__ import annotations

import gc
import importlib
import math
import multiprocessing
import os
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from ..agreement import Sample, difference, tolerance
from ..work import Work
from .variant import Missing, Variant, seconds_a_step

MODULES = {
    "CuPy": "with_cupy",
    "PyTorch": "with_torch",
    "HoToPy": "with_hotopy",
    "VkFFT": "with_vkfft",
    "VkFFT-OpenCL": "with_vkfft_opencl",
    "cuFFTDx": "with_cufftdx",
    "SciPy": "with_scipy",
    "ducc0": "with_ducc0",
    "scikit-image": "with_skimage",
    "pyFAI": "with_pyfai",
    "aare": "with_aare",
}
TIMEOUT_SECONDS = 90


class PeerError(Exception):
    pass


@dataclass
class Attempt:
    peer: str
    variant: str
    microseconds: float = math.nan
    difference: float = math.nan
    agrees: bool = False
    error: str = ""


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


class Contestant:
    """The peer's side of the connection: PeerProcess calls these methods by name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ready: list[tuple[Attempt, Variant]] = []
        self.attempts: list[Attempt] = []

    def load(self) -> Any:
        return importlib.import_module(f".{MODULES[self.name]}", __package__)

    def limits(self) -> object:
        return self.load().limits()

    def prepare(self, work: Work) -> None:
        self.ready, self.attempts = [], []
        gc.collect()
        for name, make in self.load().variants(work).items():
            attempt = Attempt(self.name, name)
            self.attempts.append(attempt)
            try:
                variant = make()
                variant.step(0)
                variant.wait()
                self.ready.append((attempt, variant))
            except Exception as error:
                attempt.error = describe(error)

    def time(self, work: Work) -> None:
        round_seconds = 0.03 if work.on_gpu else 0.2

        def time_one(attempt: Attempt, variant: Variant) -> None:
            seconds = seconds_a_step(variant.step, variant.wait, round_seconds)
            attempt.microseconds = seconds * 1e6 / variant.frames

        self.for_each(time_one)

    def check(self, work: Work, sample: Sample | None) -> list[Attempt]:
        if sample:
            frames, ours = sample.frames(work), sample.output(work)

            def check_one(attempt: Attempt, variant: Variant) -> None:
                attempt.difference = difference(work, ours, variant.compute(frames))
                attempt.agrees = attempt.difference <= (variant.tolerance or tolerance(work))

            self.for_each(check_one)
        return self.attempts

    def for_each(self, action: Callable[[Attempt, Variant], None]) -> None:
        for attempt, variant in self.ready:
            try:
                action(attempt, variant)
            except Exception as error:
                attempt.error = attempt.error or describe(error)


def serve(name: str, connection: Connection) -> None:
    # VkFFT prints the whole source of a kernel that does not compile.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    contestant = Contestant(name)
    while True:
        method, arguments = connection.recv()
        try:
            connection.send(getattr(contestant, method)(*arguments))
        except (Missing, ModuleNotFoundError) as error:
            connection.send(Missing(str(error)))
        except Exception as error:
            connection.send(PeerError(describe(error)))


class PeerProcess:
    """Started when first needed, and again after a failure."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of Contestant. Raises Missing or PeerError."""
        if self._running is None:
            context = multiprocessing.get_context("spawn")
            near, far = context.Pipe()
            process = context.Process(target=serve, args=(self.name, far), daemon=True)
            process.start()
            far.close()
            self._running = process, near
        connection = self._running[1]
        try:
            connection.send((method, arguments))
            answered = connection.poll(TIMEOUT_SECONDS)
            answer = connection.recv() if answered else PeerError(f"it hung in {method}")
        except (EOFError, OSError):
            answer = PeerError(f"it crashed in {method}")
        if isinstance(answer, PeerError):
            self.close()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        if self._running:
            process, connection = self._running
            process.kill()
            process.join()
            connection.close()
            self._running = None
