"""Sends the simulated detector's frames, on loopback, into correction, a histogram, clusters,
profiles, propagation, a view and a recording. Fails unless memory stays flat and every branch has
every frame right."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import soak_checks as checks
from . import soak_clusters, soak_profiles
from .endurance import MIB, Finding
from .timer import Findings, PipelineError, Timer

SOURCES = {"sls": "slssrc ports=2", "v2": "dectrissrc", "legacy": "dectrissrc protocol=legacy"}
MEMORY_MARKS = 20
QUEUED_BUFFERS = 4
QUEUE = f"queue max-size-buffers={QUEUED_BUFFERS} max-size-bytes=0 max-size-time=0"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--seconds", type=float, default=300, help="how long the detector sends")
    add("--rate", type=float, default=100, help="frames a second")
    add("--width", type=int, default=1024, help="of a frame")
    add("--height", type=int, default=512, help="of a frame")
    add("--frames-per-buffer", type=int, default=1, help="of the source")
    add("--protocol", choices=SOURCES, default="sls", help="sls drops what is not taken in time")
    add("--backend", choices=["auto", "cuda", "cpu"], default="auto", help="of the elements")
    add("--format", choices=["h5", "npy", "tif"], default="h5", help="of the recording")
    add("--disk", type=float, default=4, help="GiB for the recording, which keeps rows that fit")
    add("--folder", type=Path, default=tempfile.gettempdir(), help="for files, until the end")
    add("--build", type=Path, default=Path(__file__).parents[2] / "build", help="what to run")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.simulator = options.build / "examples" / "simulated-detector"
    for name in ("seconds", "rate", "width", "height", "frames_per_buffer", "disk"):
        if not 0 < getattr(options, name) < float("inf"):
            parser.error(f"--{name.replace('_', '-')} must be more than 0")
    options.frames = round(options.seconds * options.rate)
    options.mark_buffers = options.frames // options.frames_per_buffer // (MEMORY_MARKS + 1)
    row_bytes = options.frames * options.width * np.dtype(np.float32).itemsize
    if options.mark_buffers < 1:
        parser.error(f"--seconds and --rate must give over {MEMORY_MARKS} buffers")
    options.rows = min(options.height, int(options.disk * 2**30 / row_bytes))
    if options.rows < 1:
        parser.error(f"one row of every frame needs --disk {row_bytes / 2**30:.2g}")
    if not options.folder.is_dir():
        parser.error(f"--folder {options.folder} is not a folder")
    if shutil.disk_usage(options.folder).free < options.rows * row_bytes:
        parser.error(f"{options.folder} has no room: lower --disk, or give another --folder")
    if not options.simulator.exists():
        parser.error(f"{options.simulator} is missing: run scripts/build, or give --build")
    options.recording = f"recording.{options.format}"
    return options


def free_port_pair() -> int:
    while True:
        with socket.socket() as first, socket.socket() as second:
            first.bind(("127.0.0.1", 0))
            port: int = first.getsockname()[1]
            with contextlib.suppress(OSError, OverflowError):
                second.bind(("127.0.0.1", port + 1))
                return port


@contextlib.contextmanager
def detector(options: argparse.Namespace) -> Iterator[int]:
    """Gives its port, once it listens."""
    port = free_port_pair()
    command = [options.simulator, f"--protocol={options.protocol}", f"--port={port}", "stack.npy"]
    command += [f"--rate={options.rate}", f"--frames={options.frames}"]
    command += ["--ports=2"] if options.protocol == "sls" else []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise PipelineError("the simulated detector did not start")
            yield port
        finally:
            process.kill()


def source_queue_bytes(options: argparse.Namespace) -> int:
    """A second of frames, so that a slow start loses none."""
    return int(np.clip(options.rate * options.width * options.height * 2, MIB, 4096 * MIB))


def queue_room_bytes(options: argparse.Namespace) -> int:
    """What a stall may add to memory, once: the source's queue, and five of float frames."""
    buffer_bytes: int = options.frames_per_buffer * options.width * options.height * 4
    return 2 * source_queue_bytes(options) + 5 * (QUEUED_BUFFERS + 2) * buffer_bytes


def pipeline(options: argparse.Namespace, port: int) -> str:
    return (
        f"{SOURCES[options.protocol]} name=source host=127.0.0.1 port={port} num-series=1 "
        f"timeout=60 frames-per-buffer={options.frames_per_buffer} "
        f"queue-size={source_queue_bytes(options) // MIB} "
        "! gpucorrect name=correction dark=dark.npy gain=gain.npy ! tee name=corrected "
        f"corrected. ! {QUEUE} ! {soak_profiles.BRANCH} "
        f"corrected. ! {QUEUE} ! pixelhist name=histogram {checks.BINNING} "
        "! stacksink location=histogram.npy "
        f"corrected. ! {QUEUE} ! {soak_clusters.branch(options.width, options.height)} "
        f"corrected. ! gpufresnel name=propagation {checks.OPTICS} ! tee name=propagated "
        f"propagated. ! {QUEUE} ! gpurender name=view max-rate=25 colormap=viridis "
        "! video/x-raw,format=RGBx ! fakesink name=sink sync=false async=false "
        f"propagated. ! {QUEUE} ! gpuconvert name=cropping roi=0,0,{options.width},{options.rows} "
        f"! stacksink location={options.recording}"
    )


def run_series(timer: Timer, options: argparse.Namespace, shows_line: bool) -> Findings:
    with detector(options) as port:
        if shows_line:
            print(pipeline(options, port), flush=True)
        return timer.run(
            pipeline(options, port),
            timeout=120 + 2 * options.seconds,
            rounds=2**31 - 1,  # the series ends the run
            round_buffers=options.mark_buffers,
            round_seconds=0,
            map=True,
            memory=True,
        )


def play(options: argparse.Namespace) -> Findings:
    """A short series goes first, since compiling kernels takes longer than the queue lasts."""
    short = vars(options) | {"frames": QUEUED_BUFFERS * options.frames_per_buffer}
    inputs = set(Path().iterdir())
    with contextlib.closing(Timer(options.build, options.backend)) as timer:
        run_series(timer, argparse.Namespace(**short), shows_line=False)
        for output in set(Path().iterdir()) - inputs:
            output.unlink()
        return run_series(timer, options, shows_line=True)


def soak(options: argparse.Namespace) -> Iterator[Finding]:
    scene = checks.Scene.make(options.width, options.height)
    for name in ("stack", "dark", "gain"):
        np.save(f"{name}.npy", getattr(scene, name))
    soak_profiles.write_geometry(options.width, options.height)
    found = play(options)
    yield from checks.counts(found.stats, options.frames)
    yield soak_profiles.finding(np.load(soak_profiles.FILE, mmap_mode="r"), scene, options.frames)
    yield checks.pace(found.marks["round"], options.frames_per_buffer)
    yield from checks.memory(found.marks["round"], queue_room_bytes(options))
    yield checks.histogram(np.load("histogram.npy"), scene, options.frames)
    first_frame = 1 if options.protocol == "sls" else 0
    yield from soak_clusters.findings(found.stats["clusters"], scene, options.frames, first_frame)
    reading = ["gst-launch-1.0", "-q", "stacksrc", f"location={options.recording}", "!", "fdsink"]
    with subprocess.Popen([*reading, "sync=false"], stdout=subprocess.PIPE) as reader:
        assert reader.stdout
        yield checks.recording(reader.stdout, scene.propagated(options.rows), options.frames)
    if reader.returncode:
        raise PipelineError("the recording cannot be read to its end")


def main() -> int:
    options = parse_arguments()
    os.environ["GST_PLUGIN_PATH"] = str(options.build / "plugins")
    print(
        f"{options.frames} frames of {options.width}x{options.height} at {options.rate:g} Hz; "
        f"{options.rows} rows of each are recorded"
    )
    failed = False
    with tempfile.TemporaryDirectory(prefix="soak-", dir=options.folder.resolve()) as folder:
        os.chdir(folder)  # so that no path has to be quoted in the pipeline
        try:
            for finding in soak(options):
                verdict = "FAILED" if finding.failed else "ok"
                print(f"{verdict:<7}{finding.subject:<15}{finding.text}", flush=True)
                failed |= finding.failed
        except PipelineError as error:
            print(f"FAILED {error}", file=sys.stderr)
            failed = True
    return int(failed)
