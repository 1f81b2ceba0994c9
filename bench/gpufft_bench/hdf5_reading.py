"""stacksrc beside h5py, on bitshuffle-LZ4 files and virtual datasets that are in the page cache."""

from __future__ import annotations

import importlib.util
import statistics
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from . import ours
from .contest import Outcome
from .peers.process import Attempt
from .rows import Faster, Row, Size, batch_for
from .timer import PipelineError, Timer
from .work import Work

# An EIGER2's 500K, 4M and 16M.
DETECTORS = [(1028, 512), (2068, 2162), (4148, 4362)]
# The second peer has all the cores too, though no one process gets all its frames.
COMPARISONS = (Faster(("h5py",), 2), Faster(("h5py processes",)))
# The frames are small, so that the time is that of the mappings.
VIRTUAL = Work("read", 32, 32, batch=500, backend="cpu", memory="pageable")
VIRTUAL_FRAMES = (1500, 15000)
WHOLE_READS = 5


def source(path: Path, work: Work) -> str:
    return f'stacksrc name=source location="{path}" frames-per-buffer={work.batch}'


def measure(timer: Timer, path: Path, work: Work) -> ours.Figure:
    pipeline = f"{source(path, work)} loop=true ! {ours.SINK}"
    findings = timer.run(pipeline, rounds=ours.ROUNDS, round_buffers=8, round_seconds=0.1, map=True)
    return ours.Figure(findings.seconds_a_buffer * 1e6 / work.batch, "", pipeline)


def lacks_h5py(outcome: Outcome) -> bool:
    if not (importlib.util.find_spec("h5py") and importlib.util.find_spec("hdf5plugin")):
        outcome.missing = dict.fromkeys(["h5py", "h5py processes"], "it needs hdf5plugin too")
    return bool(outcome.missing)


def run_row(timer: Timer, work: Work, folder: Path, with_peers: bool) -> Outcome:
    outcome = Outcome(Row("bitshuffle HDF5", work, COMPARISONS))
    if lacks_h5py(outcome):
        return outcome
    from .peers import with_h5py

    path, saved = folder / "frames.h5", folder / "output"
    ratio = with_h5py.write_frames(path, work)
    try:
        timer.run(f"{source(path, work)} ! {ours.SINK}", save_output=saved)
        outcome.figure = measure(timer, path, work)
    except PipelineError as error:
        outcome.error = str(error)
        return outcome
    outcome.figure.path = f"compressed {ratio:.1f} times"
    if with_peers:
        outcome.attempts = with_h5py.attempts(path, work, np.fromfile(saved, work.format))
    return outcome


def microseconds_a_frame(read_all: Callable[[], object], frames: int) -> float:
    return statistics.median(timeit.repeat(read_all, number=1, repeat=WHOLE_READS)) * 1e6 / frames


def run_virtual_row(
    timer: Timer, frames: int, has_many_files: bool, folder: Path, with_peers: bool
) -> Outcome:
    """Both sides open the file, read every frame and close it."""
    title = f"virtual HDF5, {frames} frames from {'many files' if has_many_files else 'one file'}"
    outcome = Outcome(Row(title, VIRTUAL, (Faster(("h5py",), 1),)))
    if lacks_h5py(outcome):
        return outcome
    from .peers import with_h5py

    path, saved = folder / "virtual.h5", folder / "output"
    with_h5py.write_virtual(path, VIRTUAL, frames, has_many_files)
    pipeline = f"{source(path, VIRTUAL)} ! {ours.SINK}"
    try:
        timer.run(pipeline, save_output=saved)
        time = microseconds_a_frame(lambda: timer.run(pipeline, map=True), frames)
    except PipelineError as error:
        outcome.error = str(error)
        return outcome
    outcome.figure = ours.Figure(time, "", pipeline)
    if with_peers:
        agrees = with_h5py.agrees(path, np.fromfile(saved, VIRTUAL.format))
        time = microseconds_a_frame(lambda: with_h5py.read_all(path), frames)
        outcome.attempts = [Attempt("h5py", "", time, float(not agrees), agrees)]
    return outcome


def outcomes(timer: Timer, sizes: list[Size], with_peers: bool) -> Iterator[Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes or DETECTORS:
            for batch in sorted({1, batch_for(size)}):
                work = Work("read", *size, batch, backend="cpu", memory="pageable")
                yield run_row(timer, work, Path(folder), with_peers)
        for has_many_files in [] if sizes else [False, True]:
            for frames in VIRTUAL_FRAMES:
                yield run_virtual_row(timer, frames, has_many_files, Path(folder), with_peers)
