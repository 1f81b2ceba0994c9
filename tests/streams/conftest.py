"""Senders on loopback, and pipelines that run beside them."""

import contextlib
import os
import random
import re
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

WAIT_SECONDS = 120
COUNTS = ("frames", "missing", "incomplete", "malformed")


class Process:
    def __init__(self, command, folder, log):
        self.folder, self.log = folder, log
        with log.open("w") as file:
            self.process = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, condition):
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            is_running = self.process.poll() is None
            if condition():
                return
            assert is_running and time.monotonic() < deadline, self.output
            time.sleep(0.02)

    def wait_for(self, text):
        self.wait_until(lambda: text in self.output)

    def finish(self, fails=False):
        self.wait_until(lambda: self.process.poll() is not None)
        assert self.process.returncode in ((1, 255) if fails else (0,)), self.output
        assert "CRITICAL" not in self.output, self.output
        return self

    def interrupt(self, fails=False):
        self.process.send_signal(signal.SIGINT)
        return self.finish(fails)

    def counts(self, message):
        """Frames, missing, incomplete and malformed, of each such message of the source."""
        lines = re.findall(rf'src0" \(element\): {message}, (.*)', self.output)
        return [tuple(int(re.search(rf"{n}=\S+?\)(\d+)", x)[1]) for n in COUNTS) for x in lines]

    @property
    def series(self):
        return self.counts("detector-series-end")

    @property
    def warnings(self):
        """But for the sink's, that .npy holds no mask or max-valid."""
        found = re.findall(r"^WARNING: from element \S+ (.*)", self.output, re.M)
        return [text for text in found if "This format cannot hold" not in text]

    @property
    def errors(self):
        return re.findall(r"^ERROR: from element \S+ (.*)", self.output, re.M)

    @property
    def buffers(self):
        """The first frame, the end and DISCONT, of each buffer at a fakesink silent=false."""
        found = re.findall(r"offset: (\d+), offset_end: (\d+), flags: (.*)", self.output)
        return [(int(first), int(end), "discont" in flags) for first, end, flags in found]

    def saved(self, name="out.npy"):
        return np.load(self.folder / name)


class Sender:
    """PUSH, or PUB that waits for its subscriber and drops nothing."""

    def __init__(self, zmq, port, ports, publishes, queued):
        self.context = zmq.Context()
        self.sockets = [
            self.context.socket(zmq.XPUB if publishes else zmq.PUSH) for _ in range(ports)
        ]
        for index, each in enumerate(self.sockets):
            each.sndtimeo = each.rcvtimeo = WAIT_SECONDS * 1000
            each.sndhwm = queued
            if publishes:
                each.xpub_nodrop = 1
            each.bind(f"tcp://127.0.0.1:{port + index}")
        self.unheard = list(self.sockets) if publishes else []

    def send(self, *messages, port=0):
        while self.unheard:
            self.unheard.pop().recv()
        for parts in messages:
            self.sockets[port].send_multipart(parts)

    def send_to_ports(self, messages):
        for port, parts in enumerate(messages):
            if parts is not None:
                self.send(parts, port=port)

    def close(self, linger=WAIT_SECONDS * 1000):
        self.context.destroy(linger)


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def port(cleanup):
    """The first of four ports on loopback, which are held so that no other server can have them."""
    while True:
        first = random.SystemRandom().randrange(12000, 29000)
        with contextlib.ExitStack() as held, contextlib.suppress(OSError):
            for number in range(first, first + 4):
                with socket.socket() as alone:  # fails if another test holds it
                    alone.bind(("127.0.0.1", number))
                holder = held.enter_context(socket.socket())
                holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                holder.bind(("127.0.0.1", number))
            cleanup.enter_context(held.pop_all())
            return first


@pytest.fixture
def sender(cleanup, port):
    def bind(ports=1, publishes=False, queued=1000):
        made = Sender(pytest.importorskip("zmq"), port, ports, publishes, queued)
        cleanup.callback(made.close, 0)
        return made

    return bind


@pytest.fixture
def background(cleanup, tmp_path, backend, monkeypatch):
    monkeypatch.setenv("GST_GPUFFT_BACKEND", backend)

    def start(command):
        log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
        started = Process(list(map(str, command)), tmp_path, log)
        cleanup.callback(started.process.wait)
        cleanup.callback(started.process.kill)
        return started

    return start


@pytest.fixture(scope="session")
def live_sources():
    if subprocess.run(
        ["gst-inspect-1.0", "dectrissrc"], capture_output=True, check=False
    ).returncode:
        pytest.skip("built without the live sources")


@pytest.fixture
def receive(background, port, live_sources):
    """Starts a source on the test's port."""

    def start(source, rest="stacksink location=out.npy", options="-m"):
        wrapper = shlex.split(os.environ.get("GST_GPUFFT_TEST_WRAP", ""))
        line = f"gst-launch-1.0 --no-fault {options} {source} port={port} ! {rest}"
        return background(wrapper + line.split())

    return start


@pytest.fixture
def simulator(live_sources):
    return Path(os.environ["GST_PLUGIN_PATH"]).parent / "examples" / "simulated-detector"
