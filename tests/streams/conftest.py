"""Senders on loopback, and pipelines that run beside them."""

import contextlib
import os
import random
import shlex
import socket
import subprocess
from pathlib import Path

import pytest
from process import WAIT_SECONDS, Process
from viewing import View


class Sender:
    """PUSH, or PUB that waits for its subscriber and drops nothing."""

    def __init__(self, zmq, host, port, ports, publishes, queued):
        self.context = zmq.Context()
        self.sockets = [
            self.context.socket(zmq.XPUB if publishes else zmq.PUSH) for _ in range(ports)
        ]
        for index, each in enumerate(self.sockets):
            each.sndtimeo = each.rcvtimeo = WAIT_SECONDS * 1000
            each.sndhwm = queued
            if publishes:
                each.xpub_nodrop = 1
            each.bind(f"tcp://{host}:{port + index}")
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
    def bind(ports=1, publishes=False, queued=1000, host="127.0.0.1", first=0):
        made = Sender(pytest.importorskip("zmq"), host, port + first, ports, publishes, queued)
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


@pytest.fixture
def gpufft_with_view(gpufft_program, monkeypatch):
    # libsoup 3.2 leaks an object for each connection, by a stack that no suppression can match.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")
    if subprocess.run([gpufft_program[-1], "help", "view"], capture_output=True).returncode == 2:
        pytest.skip("built without gpufft view")
    return [*gpufft_program, "view"]


@pytest.fixture
def view(background, gpufft_with_view):
    """Starts gpufft view, on a port of its own choice."""
    return lambda *arguments: View(background([*gpufft_with_view, *arguments]))
