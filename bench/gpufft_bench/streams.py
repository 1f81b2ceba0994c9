"""The live sources on loopback, beside Python receivers."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from . import ours
from .contest import Outcome
from .peers.process import Attempt
from .rows import DETECTOR, Faster, Row, Size
from .timer import Findings, PipelineError, Timer
from .work import Work

EIGER2_16M = (4148, 4362)
# The second has a loop on each core, though no one process gets all the frames, or in order.
LOOP, LOOPS = "Python loop", "Python processes"
BARE = "bare ZeroMQ"
JUNGFRAU_RATE = 2200
PEDESTAL_FRAMES = 1000
SPECTRA = (
    f"gpucorrect encoding=jungfrau pedestal-frames={PEDESTAL_FRAMES} "
    "! pixelhist name=spectra bins=400 min=-100 max=1900"
)


def lacking(*modules: str) -> str:
    absent = [name for name in modules if not importlib.util.find_spec(name)]
    return f"no {', '.join(absent)}: pip install -r bench/requirements.txt" if absent else ""


@contextlib.contextmanager
def only_on(cores: list[int]) -> Iterator[None]:
    """For the processes that are started meanwhile."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def decoding_row(cores: int) -> Row:
    work = Work("read", *EIGER2_16M, backend="cpu", memory="pageable")
    return Row(f"dectrissrc, cores: {cores},", work, (Faster((LOOP,), 2), Faster((LOOPS,), 2)))


def decode(build: Path, message: bytes, cores: list[int], with_peers: bool) -> Outcome:
    from .peers import with_pyzmq as peer

    outcome = Outcome(decoding_row(len(cores)))
    with (
        peer.running(peer.push_for_ever, message) as detector,
        only_on(cores),
        contextlib.closing(Timer(build, "cpu")) as timer,
        tempfile.NamedTemporaryFile() as saved,
    ):
        port = detector.recv()
        source = f"dectrissrc name=source port={port}"
        try:
            timer.run(f"{source} num-buffers=1 ! {ours.SINK}", save_output=saved.name)
            pipeline = f"{source} ! {ours.SINK}"
            findings = timer.run(pipeline, first_buffers=32, rounds=5, round_seconds=0.2, map=True)
        except PipelineError as error:
            outcome.error = str(error)
            return outcome
        microseconds = findings.seconds_a_buffer * 1e6
        speed = f"{outcome.row.work.frame_bytes / microseconds / 1000:.1f} GB/s"
        outcome.figure = ours.Figure(microseconds, speed, pipeline)
        if with_peers:
            wrong = float(saved.read() != peer.decode_image(message).tobytes())
            counts = {LOOP: 1, LOOPS: len(cores)}
            rates = {n: peer.total_rate(n, peer.pull_and_decode, port) for n in {*counts.values()}}
            for name, count in counts.items():
                outcome.attempts.append(Attempt(name, "", 1e6 / rates[count], wrong, not wrong))
    return outcome


def dectris(timer: Timer, _: list[Size], with_peers: bool) -> Iterator[Outcome]:
    """A real EIGER2 16M image message, on 1, 2, 4, ... cores."""
    cores = sorted(os.sched_getaffinity(0))
    image = Path(os.environ.get("GST_GPUFFT_TEST_DATA", "")) / "dectris" / "image.cbor"
    obstacle = lacking("zmq", "cbor2", "dectris")
    if obstacle or not image.exists():
        reason = obstacle or "no dectris/image.cbor in GST_GPUFFT_TEST_DATA"
        yield Outcome(decoding_row(len(cores)), missing=dict.fromkeys([LOOP, LOOPS], reason))
        return
    for count in sorted({min(1 << i, len(cores)) for i in range(len(cores).bit_length() + 1)}):
        yield decode(timer.build, image.read_bytes(), cores[:count], with_peers)


@contextlib.contextmanager
def jungfrau(work: Work, rate: float = 0, count: int = 0) -> Iterator[tuple[int, Connection]]:
    from .peers import with_pyzmq as peer

    port = peer.free_ports()
    with peer.running(peer.publish, work, port, rate, count) as detector:
        detector.recv()
        yield port, detector


def spectra(port: int) -> str:
    source = f"slssrc name=source port={port} ports=2 num-series=1 timeout=10"
    return f"{source} ! {SPECTRA} ! {ours.SINK}"


def describe_counts(findings: Findings, work: Work) -> str:
    """Fails unless the histogram has seen every sample that the source passed on."""
    source, histogram = findings.stats["source"], findings.stats["spectra"]
    samples = sum(int(histogram[name]) for name in ("counted", "under", "over", "nan"))
    frames = samples // work.pixels + PEDESTAL_FRAMES
    # The timer keeps back the buffer at which it stops.
    if samples % work.pixels or int(source["frames"]) - frames not in (0, 1):
        raise PipelineError(f"{source['frames']} frames gave {samples} samples")
    counts = ", ".join(f"{source[name]} {name}" for name in ("frames", "missing", "incomplete"))
    return f"{histogram['backend']}: {counts}"


def keep_up(timer: Timer, outcome: Outcome, seconds: int, with_peers: bool) -> None:
    """Times are the sender's seconds over the frames that arrived."""
    from .peers import with_pyzmq as peer

    work, count = outcome.row.work, seconds * JUNGFRAU_RATE
    with jungfrau(work, JUNGFRAU_RATE, count) as (port, detector):
        findings = timer.run(spectra(port), timeout=60 + 5 * seconds)
        microseconds = detector.recv() * 1e6 / int(findings.stats["source"]["frames"])
    path = f"{describe_counts(findings, work)}, of {count}"
    outcome.figure = ours.Figure(microseconds, path, spectra(port))
    if with_peers:
        with (
            jungfrau(work, JUNGFRAU_RATE, count) as (port, detector),
            peer.running(peer.receive_series, port) as receiver,
        ):
            frames = receiver.recv()
            microseconds = detector.recv() * 1e6 / frames
        outcome.attempts = [Attempt(BARE, f"({count - frames} lost)", microseconds, agrees=True)]


def go_flat_out(timer: Timer, outcome: Outcome, with_peers: bool) -> None:
    from .peers import with_pyzmq as peer

    work = outcome.row.work
    with jungfrau(work) as (port, _):
        findings = timer.run(
            spectra(port), first_buffers=2 * PEDESTAL_FRAMES, rounds=5, round_seconds=0.3
        )
    microseconds = findings.seconds_a_buffer * 1e6
    outcome.figure = ours.Figure(microseconds, describe_counts(findings, work), spectra(port))
    if with_peers:
        with jungfrau(work) as (port, _):
            rate = peer.total_rate(1, peer.receive_flat_out, port)
        outcome.attempts = [Attempt(BARE, "", 1e6 / rate, agrees=True)]


def sls_row(build: Path, seconds: int, with_peers: bool) -> Outcome:
    """On the GPU, if there is one. 0 seconds: flat out."""
    title = f"slssrc to spectra, {f'2.2 kHz for {seconds} s' if seconds else 'flat out'},"
    work = Work("read", *DETECTOR, backend="cpu", memory="pinned")
    outcome = Outcome(Row(title, work, (Faster((BARE,), 0.9 if seconds else None),)))
    if obstacle := lacking("zmq"):
        outcome.missing[BARE] = obstacle
        return outcome
    try:
        with contextlib.closing(Timer(build, "auto")) as timer:
            if seconds:
                keep_up(timer, outcome, seconds, with_peers)
            else:
                go_flat_out(timer, outcome, with_peers)
    except PipelineError as error:
        outcome.error = str(error)
    return outcome


def sls(timer: Timer, _: list[Size], with_peers: bool) -> Iterator[Outcome]:
    yield sls_row(timer.build, 0, with_peers)
    yield sls_row(timer.build, 3, with_peers)


def sls_for_a_minute(timer: Timer, _: list[Size], with_peers: bool) -> Iterator[Outcome]:
    yield sls_row(timer.build, 60, with_peers)
