"""Bitshuffle-LZ4 frames on their way to the GPU, with two cores on the host."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np

from . import ours
from .contest import Outcome
from .peers.process import Attempt
from .rows import Faster, Row, Size
from .streams import EIGER2_16M, lacking, only_on
from .timer import PipelineError, Timer
from .work import Array, Work

ON_HOST, LINK = "decoded on the host", "plain frames over the link"
NEVER_ON_GPU = {"GST_GPUFFT_TUNING": f"unpack-least-bytes={2**31 - 1}"}
TARGET_BYTES_A_SECOND = 60e9
DATASET = "entry/data/data"
FRAMES_IN_FILE = 8
# Photons a pixel: a background that gives LZ4 the most sequences, and one that hardly shrinks.
MEAN_COUNTS = (0.1, 100)
# It brings the frames to the device, and does nothing else.
INTAKE = "framebatch frames=1"


def timed(timer: Timer, source: str, frame: Array, repeat: bool = False) -> tuple[float, bool]:
    """Microseconds a frame, and whether the device got the right one."""
    rest = f"{INTAKE} ! {ours.SINK}"
    with tempfile.NamedTemporaryFile() as saved:
        timer.run(f"{source} num-buffers=1 ! {rest}", save_output=saved.name)
        agrees = saved.read() == frame.tobytes()
    findings = timer.run(
        f"{source} ! {rest}", first_buffers=4, repeat=repeat, rounds=ours.ROUNDS, round_seconds=0.2
    )
    return findings.seconds_a_buffer * 1e6, agrees


def run_row(timer: Timer, row: Row, source: str, frame: Array, with_peers: bool) -> Outcome:
    outcome = Outcome(row)
    with only_on(sorted(os.sched_getaffinity(0))[:2]), contextlib.ExitStack() as stack:
        on_gpu = stack.enter_context(contextlib.closing(Timer(timer.build, timer.backend)))
        with mock.patch.dict(os.environ, NEVER_ON_GPU):
            on_host = stack.enter_context(contextlib.closing(Timer(timer.build, timer.backend)))
        try:
            microseconds, agrees = timed(on_gpu, source, frame)
            if not agrees:
                raise PipelineError("the device's frame is not hdf5plugin's")
            speed = f"{frame.nbytes / microseconds / 1000:.1f} GB/s"
            outcome.figure = ours.Figure(microseconds, speed, f"{source} ! {INTAKE}")
            # Sent over and over, the host's frames cost only their upload.
            for peer in (ON_HOST, LINK) if with_peers else ():
                microseconds, agrees = timed(on_host, source, frame, repeat=peer == LINK)
                outcome.attempts.append(Attempt(peer, "", microseconds, float(not agrees), agrees))
        except PipelineError as error:
            outcome.error = str(error)
    return outcome


def row_for(title: str, size: Size, has_target: bool = False) -> Row:
    work = Work("read", *size, memory="pinned")
    most = round(1e6 * work.frame_bytes / TARGET_BYTES_A_SECOND) if has_target else None
    return Row(title, work, (Faster((ON_HOST,)), Faster((LINK,))), most_microseconds=most)


def write_file(path: Path, size: Size, content: Array | bytes) -> tuple[str, Array]:
    """Of a frame or its chunk. Returns the source, and the frame as hdf5plugin reads it."""
    import h5py
    import hdf5plugin

    with h5py.File(path, "w") as file:
        shape = (FRAMES_IN_FILE, *size[::-1])
        frames = file.create_dataset(
            DATASET, shape, "uint16", chunks=(1, *shape[1:]), **hdf5plugin.Bitshuffle()
        )
        for i in range(FRAMES_IN_FILE):
            if isinstance(content, bytes):
                frames.id.write_direct_chunk((i, 0, 0), content)
            else:
                frames[i] = content
    with h5py.File(path) as file:
        return f'stacksrc name=source location="{path}" loop=true', file[DATASET][0]


def real_rows(timer: Timer, path: Path, with_peers: bool) -> Iterator[Outcome]:
    rows = [
        row_for(f"{name}, a real frame,", EIGER2_16M, True) for name in ("stacksrc", "dectrissrc")
    ]
    image = Path(os.environ.get("GST_GPUFFT_TEST_DATA", "")) / "dectris" / "image.cbor"
    if lacking("zmq", "cbor2") or not image.exists():
        reason = lacking("zmq", "cbor2") or "no dectris/image.cbor in GST_GPUFFT_TEST_DATA"
        yield Outcome(rows[0], missing=dict.fromkeys([ON_HOST, LINK], reason))
        return
    from .peers import with_pyzmq as peer

    message = image.read_bytes()
    source, frame = write_file(path, EIGER2_16M, peer.compressed_image(message)[1][2])
    yield run_row(timer, rows[0], source, frame, with_peers)
    with peer.running(peer.push_for_ever, message) as detector:
        source = f"dectrissrc name=source port={detector.recv()}"
        yield run_row(timer, rows[1], source, frame, with_peers)


def outcomes(timer: Timer, sizes: list[Size], with_peers: bool) -> Iterator[Outcome]:
    if obstacle := lacking("h5py", "hdf5plugin"):
        yield Outcome(
            row_for("stacksrc", EIGER2_16M), missing=dict.fromkeys([ON_HOST, LINK], obstacle)
        )
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "frames.h5"
        if not sizes:
            yield from real_rows(timer, path, with_peers)
        for size in sizes or [EIGER2_16M]:
            for mean in MEAN_COUNTS:
                counts = np.random.default_rng(0).poisson(mean, size[::-1]).astype("uint16")
                row = row_for(f"stacksrc, {mean:g} photons a pixel,", size)
                yield run_row(timer, row, *write_file(path, size, counts), with_peers)
