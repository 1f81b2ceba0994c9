"""Talks to the pipeline-timer program (bench/timer), which runs and times real pipelines."""

from __future__ import annotations

import itertools
import os
import shlex
import statistics
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path


class PipelineError(Exception):
    pass


@dataclass(frozen=True)
class Mark:
    buffers: int
    seconds: float
    host_bytes: int
    device_bytes: int

    def seconds_a_buffer_since(self, earlier: Mark) -> float:
        return (self.seconds - earlier.seconds) / (self.buffers - earlier.buffers)


@dataclass(frozen=True)
class ReadOut:
    seconds: float
    buffers: float
    longest_wait: float


@dataclass
class Findings:
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    latencies: list[float] = field(default_factory=list)
    read_outs: list[ReadOut] = field(default_factory=list)
    changes: int = 0
    # By element, from the sink back to the source.
    stats: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return " ! ".join(s["path"] for s in reversed(self.stats.values()) if s.get("path"))

    @property
    def seconds_a_buffer(self) -> float:
        """The median of the rounds."""
        rounds = itertools.pairwise(self.marks["round"])
        return statistics.median(b.seconds_a_buffer_since(a) for a, b in rounds)

    def add(self, kind: str, text: str) -> None:
        if kind == "mark":
            name, buffers, seconds, host, device = text.split()
            mark = Mark(int(buffers), float(seconds), int(host), int(device))
            self.marks.setdefault(name, []).append(mark)
        elif kind == "latency":
            self.latencies.append(float(text))
        elif kind == "read-out":
            self.read_outs.append(ReadOut(*map(float, text.split())))
        elif kind == "changes":
            self.changes = int(text)
        elif kind == "stat":
            element, name, value = text.split(" ", 2)
            self.stats.setdefault(element, {})[name] = value


class Timer:
    """One process on one back end, started when first needed and again after a failure."""

    def __init__(self, build: Path, backend: str, cache_plans: bool = True) -> None:
        self.build = build
        self.backend = backend
        self.program = build / "bench" / "pipeline-timer"
        self._environment = os.environ | {
            "GST_PLUGIN_PATH": str(build / "plugins"),
            "GST_GPUFFT_BACKEND": backend,
        }
        if not cache_plans:
            self._environment["GST_GPUFFT_PLAN_CACHE_SIZE"] = "0"
        self._process: subprocess.Popen[str] | None = None

    def run(self, pipeline: str, timeout: float = 60, **options: object) -> Findings:
        """`options` are the fields of Request in bench/timer/run.h."""
        words = [f"--pipeline={pipeline}"]
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            if value is not False and value is not None:
                words.append(flag if value is True else f"{flag}={value}")
        if self._process is None:
            self._process = subprocess.Popen(
                [self.program],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                text=True,
            )
        watchdog = threading.Timer(timeout, self._process.kill)
        watchdog.start()
        try:
            return self._ask(self._process, shlex.join(words))
        except PipelineError:
            # A device fault would spoil every later pipeline of that process.
            self.close()
            raise
        finally:
            watchdog.cancel()

    @staticmethod
    def _ask(process: subprocess.Popen[str], request: str) -> Findings:
        assert process.stdin and process.stdout
        print(request, file=process.stdin, flush=True)
        findings = Findings()
        for line in process.stdout:
            kind, _, text = line.rstrip("\n").partition(" ")
            if kind == "done":
                return findings
            if kind == "failed":
                raise PipelineError(text)
            findings.add(kind, text)
        raise PipelineError(f"the timer crashed, or hung and was killed (status {process.wait()})")

    def close(self) -> None:
        if self._process:
            self._process.communicate()
            self._process = None
