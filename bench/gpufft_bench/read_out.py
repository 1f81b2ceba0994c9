"""How long reading a large histogram holds up the frames that fill it."""

from __future__ import annotations

import statistics

from . import ours
from .timer import PipelineError, Timer
from .work import Work


def stall(signal: str, timer: Timer, work: Work) -> ours.Figure:
    """The longest wait between two buffers during a read-out, less the longest without one."""
    pipeline = f"{ours.source(work, work.rotated_batches)} ! {ours.elements(work)} ! {ours.SINK}"
    findings = timer.run(pipeline, first_buffers=work.rotated_batches, read_out=signal)
    if len(findings.read_outs) < 3:
        raise PipelineError(f"{signal} gave no counts")
    idle, first, *later = findings.read_outs
    if not idle.buffers:
        raise PipelineError("the frames are too slow to show a stall")
    stalls = [(read.longest_wait - idle.longest_wait) * 1e6 for read in (first, *later)]
    rate = statistics.median(read.buffers / read.seconds for read in later)
    note = (
        f"a read-out takes {later[-1].seconds:.2f} s, while frames go at "
        f"{rate * idle.seconds / idle.buffers:.0%} of their rate. The first, which allocates, "
        f"takes {first.seconds:.2f} s and stalls them for {stalls[0]:.0f} µs"
    )
    return ours.Figure(max(*stalls[1:], 1), findings.path, pipeline, {"stalls": stalls}, [note])
