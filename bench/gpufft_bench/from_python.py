"""Our pipeline driven from Python, in the ways that an application would write its loop."""

from __future__ import annotations

import functools
import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from . import ours
from .timer import PipelineError, Timer
from .work import Work


@dataclass(frozen=True)
class Usage:
    behind: int = 0  # pushes by which the pulls lag
    own_stream: bool = False  # rather than the default one
    lends_stream: bool = False
    stack: int = 1  # frames in one push
    calls_function: bool = False  # rather than push and pull


USAGES = {
    "pull one behind": Usage(behind=1),
    "pull one behind, own stream": Usage(behind=1, own_stream=True),
    "pull at once": Usage(),
    "pull at once, lent stream": Usage(own_stream=True, lends_stream=True),
    "pull at once, stacks of 16": Usage(stack=16),
    "propagate()": Usage(calls_function=True),
    "propagate(), own stream": Usage(own_stream=True, calls_function=True),
}


@functools.cache
def _time_all(build: Path, work: Work) -> dict[str, Any]:
    """In a process of its own, like every peer."""
    folders = [build / "python", Path(__file__).parents[1], *sys.path]
    done = subprocess.run(
        [sys.executable, "-m", "gpufft_bench.python_loop", json.dumps(asdict(work))],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "GST_GPUFFT_BACKEND": work.backend},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise PipelineError(done.stderr[-1000:])
    figures: dict[str, Any] = json.loads(done.stdout)
    return figures


def throughput(usage: str, timer: Timer, work: Work) -> ours.Figure:
    return ours.Figure(**_time_all(timer.program.parents[1], work)[usage])
