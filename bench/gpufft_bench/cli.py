"""Times our pipelines beside their peers, checks that the outputs agree, and prints the table.

Figures are microseconds a frame, the median of five rounds. A peer's is that of its fastest
variant whose output agrees with ours. The exit status is 1 if a pipeline of ours fails, disagrees
with a peer or grows, and does not depend on the speed targets.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

from . import (
    bslz4_writing,
    contest,
    detector_steps,
    endurance,
    file_jobs,
    hdf5_reading,
    ours,
    report,
    starting,
    streams,
    unpacking,
)
from .agreement import Sample
from .limits import Limits
from .peers.process import MODULES, PeerError, PeerProcess
from .peers.variant import BUILD_VARIABLE, Missing
from .rows import CPU_GROUPS, GPU_GROUPS, OPENCL_GROUPS, Row, Size
from .timer import PipelineError, Timer
from .work import Work

TABLE_GROUPS = GPU_GROUPS | OPENCL_GROUPS | CPU_GROUPS
# These make their own input and run their own peers.
SOURCE_GROUPS: dict[str, Callable[[Timer, list[Size], bool], Iterator[contest.Outcome]]] = {
    "files": partial(file_jobs.outcomes, "cuda"),
    "cpu-files": partial(file_jobs.outcomes, "cpu"),
    "detector": partial(detector_steps.outcomes, "cuda"),
    "cpu-detector": partial(detector_steps.outcomes, "cpu"),
    "start": starting.outcomes,
    "bslz4": bslz4_writing.outcomes,
    "unpack": unpacking.outcomes,
    "hdf5": hdf5_reading.outcomes,
    "dectris": streams.dectris,
    "sls": streams.sls,
    "sls-minute": streams.sls_for_a_minute,
}
GPU_SOURCE_GROUPS = ["files", "detector", "unpack"]
MEMORY_GROUPS = ["memory", "long-run"]
ALIASES = {"gpu": list(GPU_GROUPS), "cpu": list(CPU_GROUPS)}
GROUP_NAMES = [*TABLE_GROUPS, *SOURCE_GROUPS, *ALIASES, *MEMORY_GROUPS]


def parse_groups(text: str) -> list[str]:
    for name in text.split(","):
        if name not in GROUP_NAMES:
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(GROUP_NAMES)}")
    return [group for name in text.split(",") for group in ALIASES.get(name, [name])]


def parse_sizes(text: str) -> list[Size]:
    sizes = []
    for size in text.split(","):
        match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", size)
        if not match:
            raise argparse.ArgumentTypeError(f"{size} is not WIDTHxHEIGHT")
        sizes.append((int(match[1]), int(match[2])))
    return sizes


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).parents[2] / "build", metavar="DIR")
    add(
        "--only",
        type=parse_groups,
        default="gpu,cpu",
        metavar="GROUP,...",
        help=f"of {', '.join(GROUP_NAMES)} (default: gpu,cpu)",
    )
    add(
        "--sizes",
        type=parse_sizes,
        default=[],
        metavar="WxH,...",
        help="in place of each group's own; histograms keep theirs",
    )
    add("--no-peers", action="store_true", help="time only ours, and check nothing")
    add("--skip-peer", action="append", default=[], choices=list(MODULES))
    add("--variants", action="store_true", help="print every variant of each peer")
    add("--frames", type=int, default=1_000_000, help="of the long run (default: a million)")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    arguments = parser.parse_args()
    arguments.build = arguments.build.resolve()
    if not Timer(arguments.build, "cpu").program.exists():
        parser.error(f"{arguments.build} holds no build: run scripts/build, or give --build")
    return arguments


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, cleanup: contextlib.ExitStack) -> None:
        self.arguments = arguments
        self.timers = {
            backend: Timer(arguments.build, backend) for backend in ("cuda", "opencl", "cpu")
        }
        names = [] if arguments.no_peers else [n for n in MODULES if n not in arguments.skip_peer]
        self.peers = {name: PeerProcess(name) for name in names}
        cleanup.callback(self.end_processes)
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.sample = Sample(folder / "input", folder / "output")
        self.limits: Limits | None = None
        self.machine: dict[str, object] = {"threads": len(os.sched_getaffinity(0))}
        self.records: list[dict[str, object]] = []
        self.missing: dict[str, str] = {}
        self.failed = False

    def end_processes(self) -> None:
        for timer in self.timers.values():
            timer.close()
        for peer in self.peers.values():
            peer.close()

    def find_device(self, backend: str, title: str) -> bool:
        try:
            name = self.machine[title.lower()] = ours.device_name(self.timers[backend])
        except PipelineError as error:
            print(f"No {title} rows: {error}")
            return False
        print(f"{title}: {name}")
        return True

    def measure_limits(self) -> None:
        try:
            limits: Limits = self.peers["CuPy"].call("limits")
        except (Missing, PeerError) as error:
            print(f"Limits: not measured, for want of CuPy ({error})")
            return
        self.limits, self.machine["limits"] = limits, asdict(limits)
        print(f"Limits: {limits}")

    def run_row(self, row: Row) -> None:
        start = time.perf_counter()
        outcome = contest.run(row, self.timers, self.peers, self.sample)
        self.show(outcome, start)

    def run_source_group(self, group: str) -> None:
        start = time.perf_counter()
        timer = self.timers["cuda" if group in GPU_SOURCE_GROUPS else "cpu"]
        for outcome in SOURCE_GROUPS[group](timer, self.arguments.sizes, bool(self.peers)):
            self.show(outcome, start)
            start = time.perf_counter()

    def show(self, outcome: contest.Outcome, start: float) -> None:
        self.missing |= outcome.missing
        outcome.missing |= dict.fromkeys(self.arguments.skip_peer, "skipped")
        lines = report.lines(outcome, self.limits, bool(self.peers))
        notes = list(report.notes(outcome))
        self.failed |= bool(outcome.error) or any(line.disagrees for line in lines)
        variants = [
            f"{attempt.peer} {attempt.variant}: {attempt.microseconds:.2f}"
            for attempt in outcome.attempts
            if self.arguments.variants and not attempt.error
        ]
        print(*lines, *(f"    {text}" for text in notes + variants), sep="\n", flush=True)
        self.record(
            work=asdict(outcome.row.work),
            lines=[asdict(line) for line in lines],
            ours=outcome.figure and asdict(outcome.figure),
            variants=[asdict(attempt) for attempt in outcome.attempts],
            notes=notes,
            seconds=time.perf_counter() - start,
        )

    def run_memory_group(self, group: str, on_gpu: bool) -> None:
        self.end_processes()  # the device's memory is measured as a whole
        template = Work("fft", 0, 0) if on_gpu else Work("fft", 0, 0, 1, "cpu", "pageable")
        timer = Timer(self.arguments.build, template.backend, cache_plans=False)
        with contextlib.closing(timer):
            for finding in (
                endurance.steady_memory(timer, template)
                if group == "memory"
                else endurance.long_run(timer, template, self.arguments.frames)
            ):
                print(finding, flush=True)
                self.failed |= finding.failed
                self.record(**asdict(finding))

    def record(self, **fields: object) -> None:
        """Writes the file anew each time, so that a run that is cut short leaves its figures."""
        self.records.append(fields)
        if self.arguments.json:
            text = json.dumps({"machine": self.machine, "rows": self.records}, indent=1)
            # A figure that was not measured is NaN, which JSON lacks.
            self.arguments.json.write_text(re.sub(r": NaN\b", ": null", text) + "\n")

    def run(self) -> None:
        groups = self.arguments.only
        wants_gpu = any(
            group in [*GPU_GROUPS, *MEMORY_GROUPS, *GPU_SOURCE_GROUPS] for group in groups
        )
        has_gpu = wants_gpu and self.find_device("cuda", "GPU")
        sources = [
            g for g in groups if g in SOURCE_GROUPS and (has_gpu or g not in GPU_SOURCE_GROUPS)
        ]
        has_opencl = "opencl" in groups and self.find_device("opencl", "OpenCL")
        rows = [
            row
            for group in groups
            if group in CPU_GROUPS
            or (group in GPU_GROUPS and has_gpu)
            or (group in OPENCL_GROUPS and has_opencl)
            for row in TABLE_GROUPS[group](self.arguments.sizes)
        ]
        if "CuPy" in self.peers and any(row.work.backend == "cuda" for row in rows):
            self.measure_limits()
        if rows or sources:
            print(f"CPU threads: {self.machine['threads']}\n{report.HEADER}", flush=True)
        for row in rows:
            self.run_row(row)
        for group in sources:
            self.run_source_group(group)
        for name, reason in self.missing.items():
            print(f"{name} is missing: {reason}")
        for group in groups:
            if group in MEMORY_GROUPS:
                self.run_memory_group(group, has_gpu)


def main() -> int:
    arguments = parse_arguments()
    os.environ[BUILD_VARIABLE] = str(arguments.build)
    with contextlib.ExitStack() as cleanup:
        benchmark = Benchmark(arguments, cleanup)
        benchmark.run()
    return int(benchmark.failed)
