"""Detectors on loopback, and the Python receivers of their streams. Each runs as a process."""

from __future__ import annotations

import contextlib
import itertools
import json
import multiprocessing
import socket
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import zmq

from ..work import DARK_NOISE, PEDESTAL, Array, Work

SLS_PORTS = 2
TIMED_SECONDS = 1.5
# A stream whose end was dropped is over after this long.
SILENCE_SECONDS = 5


@contextlib.contextmanager
def running(function: Callable[..., None], *arguments: object) -> Iterator[Connection]:
    """The function's first argument is the other end of the pipe."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=function, args=(theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()


def push_for_ever(report: Connection, message: bytes) -> None:
    """Reports its port. The message is image 0, and each copy gets the next number, since
    dectrissrc skips an image that comes twice."""
    head, key, tail = message.partition(b"image_id")
    detector = zmq.Context().socket(zmq.PUSH)
    detector.sndhwm = 16
    report.send(detector.bind_to_random_port("tcp://127.0.0.1"))
    for number in itertools.count():
        as_cbor = b"\x1a" + number.to_bytes(4)
        detector.send(b"".join([head, key, as_cbor, memoryview(tail)[1:]]), copy=False)


def compressed_image(message: Any) -> tuple[list[int], tuple[str, int, bytes]]:
    """The shape; and the algorithm, the size of a sample and the chunk."""
    import cbor2

    shape, samples = next(iter(cbor2.loads(message)["data"].values())).value
    return shape, samples.value.value


def decode_image(message: Any) -> Array:
    from dectris.compression import decompress

    shape, (algorithm, size, data) = compressed_image(message)
    return np.frombuffer(decompress(data, algorithm, elem_size=size), f"<u{size}").reshape(shape)


def rate_of(step: Callable[[], object], report: Connection) -> None:
    """Warms up until told to start, and reports the steps a second. It keeps going, so that it
    does not leave its core to the processes that are still being timed."""
    step()
    report.send("ready")
    while not report.poll():
        step()
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < TIMED_SECONDS:
        step()
        steps += 1
    report.send(steps / (time.perf_counter() - start))
    while True:
        step()


def total_rate(processes: int, function: Callable[..., None], *arguments: object) -> float:
    with contextlib.ExitStack() as stack:
        pipes = [stack.enter_context(running(function, *arguments)) for _ in range(processes)]
        for pipe in pipes:
            pipe.recv()
        for pipe in pipes:
            pipe.send("start")
        return float(sum(pipe.recv() for pipe in pipes))


def pull_and_decode(report: Connection, port: int) -> None:
    client = zmq.Context().socket(zmq.PULL)
    client.rcvhwm = 8
    client.connect(f"tcp://127.0.0.1:{port}")
    rate_of(lambda: decode_image(client.recv()), report)


def pull_and_write(report: Connection, port: int, path: Path) -> None:
    client = zmq.Context().socket(zmq.PULL)
    client.rcvhwm = 8
    client.connect(f"tcp://127.0.0.1:{port}")
    with path.open("wb") as file:
        rate_of(lambda: file.write(client.recv(copy=False).buffer), report)


def free_ports() -> int:
    """The first of SLS_PORTS."""
    while True:
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError, OverflowError):
            first: int = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[
                1
            ]
            for port in range(first + 1, first + SLS_PORTS):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def sls_header(work: Work, row: int, index: int) -> bytes:
    """With every field of slsReceiver's, since parsing them is part of the work."""
    unused = "fileIndex expLength detSpec1 modId column detSpec2 detSpec3 detSpec4 flipRows quad"
    fields = dict.fromkeys(unused.split(), 0) | {
        "jsonversion": 4,
        "bitmode": 16,
        "detshape": [1, SLS_PORTS],
        "shape": [work.width, work.height // SLS_PORTS],
        "size": work.frame_bytes // SLS_PORTS,
        "acqIndex": index + 1,
        "frameIndex": index,
        "progress": 0.0,
        "fname": "/data/run",
        "data": 1,
        "completeImage": 1,
        "frameNumber": index + 1,
        "packetNumber": 64,
        "timestamp": 4545 * index,
        "row": row,
        "detType": 3,
        "version": 2,
        "rx_roi": [-1] * 4,
    }
    return json.dumps(fields).encode()


def publish(report: Connection, work: Work, port: int, rate: float, count: int) -> None:
    """A Jungfrau module's darks. At a `rate` it drops what is not taken, as slsReceiver does, and
    reports the seconds that it took. At rate 0 it waits for its subscriber, and never ends."""
    context = zmq.Context(io_threads=SLS_PORTS)
    ports = [context.socket(zmq.XPUB) for _ in range(SLS_PORTS)]
    darks = np.random.default_rng(0).normal(PEDESTAL, DARK_NOISE, (61, work.pixels // SLS_PORTS))
    tiles = [zmq.Frame(tile.astype(np.uint16).tobytes()) for tile in darks]
    for row, each in enumerate(ports):
        each.xpub_nodrop = int(not rate)
        each.affinity = 1 << row
        each.bind(f"tcp://127.0.0.1:{port + row}")
    report.send("listening")
    for each in ports:
        each.recv()
    start = time.perf_counter()
    for index in range(count) if rate else itertools.count():
        if rate and (early := start + index / rate - time.perf_counter()) > 0:
            time.sleep(early)
        for row, each in enumerate(ports):
            each.send(sls_header(work, row, index), zmq.SNDMORE)
            each.send(tiles[(index + row) % len(tiles)], copy=False)
    report.send(time.perf_counter() - start)
    while True:
        for each in ports:
            each.send(b'{"data": 0}')
        time.sleep(0.1)


def subscribe(port: int) -> list[Any]:
    context = zmq.Context(io_threads=SLS_PORTS)
    ports = [context.socket(zmq.SUB) for _ in range(SLS_PORTS)]
    for row, each in enumerate(ports):
        each.affinity = 1 << row
        each.rcvtimeo = SILENCE_SECONDS * 1000
        each.subscribe(b"")
        each.connect(f"tcp://127.0.0.1:{port + row}")
    return ports


def receive_flat_out(report: Connection, port: int) -> None:
    """A bare receiver looks at nothing, and copies nothing."""
    ports = subscribe(port)
    rate_of(lambda: [each.recv_multipart(copy=False) for each in ports], report)


def receive_series(report: Connection, port: int) -> None:
    """Reports the frames of the port that got fewest."""
    frames = dict.fromkeys(subscribe(port), 0)
    live = list(frames)
    with contextlib.suppress(zmq.Again):
        while live:
            for each in list(live):
                if len(each.recv_multipart(copy=False)) == 1:
                    live.remove(each)
                else:
                    frames[each] += 1
    report.send(min(frames.values()))
