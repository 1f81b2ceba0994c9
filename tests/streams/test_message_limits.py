"""A message that claims too much is skipped by name, in under a second and 1 GiB, and the next
frame still comes. The second is one of processor time, which a busy machine does not stretch."""

import json
import os
import resource
import socket
import struct
from pathlib import Path

import numpy as np
import pytest
from wire import SLS_END, V2, Legacy, as_json, bare_lz4, cbor2, noise, sls_ports

FRAME = noise(1)[0]
LARGEST = (16384, 16384)


class Sls:
    source = "slssrc"

    @staticmethod
    def image(number, frame, **more):
        return sls_ports(1 + number, frame, (1, 1), **more)[0]

    @staticmethod
    def end():
        return SLS_END


each_protocol = pytest.mark.parametrize("wire", [V2, Legacy, Sls])


def processor_seconds(run):
    fields = Path(f"/proc/{run.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.fixture
def capped(receive):
    def start(wire):
        run = receive(f"{wire.source} num-series=1")
        run.wait_for("New clock")
        resource.prlimit(run.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        return run

    return start


@pytest.fixture
def skips(capped, sender):
    def check(wire, message, cause):
        detector, run = sender(publishes=wire is Sls), capped(wire)
        before = processor_seconds(run)
        detector.send(message)
        run.wait_for("Skipped a malformed message")
        assert processor_seconds(run) - before < 1
        assert cause in run.warnings[0]
        detector.send(wire.image(0, FRAME), wire.end())
        assert run.finish().series == [(1, 0, 0, 1)]
        np.testing.assert_array_equal(run.saved(), [FRAME])

    return check


def claiming(wire, shape, payload=None):
    """An image of uint32 in bitshuffle-LZ4, or for slsDetector as it is."""
    payload = payload or struct.pack(">QI", 4 * shape[0] * shape[1] % 2**64, 8192) + bytes(40)
    if wire is Sls:
        return Sls.image(0, FRAME, shape=shape[::-1], bitmode=32)
    if wire is V2:
        samples = cbor2.CBORTag(70, cbor2.CBORTag(56500, ["bslz4", 4, payload]))
        return V2.image(0, FRAME, data={"threshold_1": cbor2.CBORTag(40, [shape, samples])})
    first, _, _, last = Legacy.image(0, FRAME)
    layout = {"shape": shape[::-1], "type": "uint32", "encoding": "bs32-lz4<"}
    return [first, as_json(htype="dimage_d-1.0", **layout), payload, last]


@each_protocol
@pytest.mark.parametrize("shape", [(1, 65537), (65537, 1), (16385, 16384), (2**32, 2**32)], ids=str)
def test_a_frame_over_the_limits(skips, wire, shape):
    skips(wire, claiming(wire, shape), f"{shape[1]}x{shape[0]} pixels is outside the limits")


@each_protocol
def test_a_frame_that_is_only_claimed(skips, wire):
    skips(wire, claiming(wire, LARGEST), str(1 << 30))


@pytest.mark.parametrize("wire", [V2, Legacy])
def test_a_frame_within_the_limits_that_memory_cannot_hold(capped, sender, wire):
    block = bare_lz4(bytes(1 << 20))
    payload = struct.pack(">QI", 1 << 30, 1 << 20) + (struct.pack(">I", len(block)) + block) * 1024
    run = capped(wire)
    sender().send(claiming(wire, LARGEST, payload))
    error = run.finish(fails=True).output
    assert f"{1 << 30} bytes" in error and "are needed" in error and "are free" in error


def nested(wire, levels):
    """A sound image, whose first part has so many levels."""
    lists = json.loads("[" * (levels - 1) + "0" + "]" * (levels - 1))
    first, *rest = wire.image(0, FRAME)
    if wire is V2:
        fields = cbor2.loads(first[3:])  # without the tag in front, which would be a level
        return [cbor2.dumps(fields | {"nested": lists})]
    return [json.dumps(json.loads(first) | {"nested": lists}).encode(), *rest]


@each_protocol
def test_32_levels_are_read(capped, sender, wire):
    run = capped(wire)
    sender(publishes=wire is Sls).send(nested(wire, 32), wire.end())
    assert run.finish().series == [(1, 0, 0, 0)]


@each_protocol
def test_33_levels_are_not(skips, wire):
    skips(wire, nested(wire, 33), "32 levels")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"\x81" * 10**6, "32 levels"),
        (b"\xc0" * 10**6, "32 levels"),
        (b"\x9f" + bytes(10**7), "items"),
        (b"\x9b" + b"\xff" * 8, "cut short"),
        (b"\xbb" + b"\xff" * 8, "cut short"),
        (b"\x5b" + b"\xff" * 8, "cut short"),
    ],
    ids=["arrays", "tags", "items", "array length", "map length", "string length"],
)
def test_cbor_without_end(skips, message, cause):
    skips(V2, [message], cause)


@pytest.mark.parametrize("wire", [V2, Sls])
@pytest.mark.parametrize("size", [(1 << 30) - 1, (1 << 30) + 2, 1 << 62])
def test_a_message_over_1_gib_or_the_memory(capped, sender, port, wire, size):
    """ZeroMQ's first wire format, in which a message is its length, a flag and its bytes."""
    run = capped(wire)
    with socket.create_server(("127.0.0.1", port)) as server:
        server.settimeout(60)
        with server.accept()[0] as client:
            client.sendall(b"\x01\x00" + b"\xff" + size.to_bytes(8, "big") + b"\x00")
            run.wait_for("sent a message over 1 GiB or the free memory")
    sender(publishes=wire is Sls).send(wire.image(0, FRAME), wire.end())
    assert run.finish().series == [(1, 0, 0, 1)]


def test_names_of_metadata_cannot_pile_up(sender, receive):
    """GStreamer never frees one."""
    run = receive("dectrissrc num-series=60", "fakesink async=false")
    starts = (V2.start(0, **{f"made_up_{i}_{j}": 1 for j in range(20)}) for i in range(60))
    sender().send(*starts, V2.end())
    assert 900 < run.finish(fails=True).output.count("made_up_") <= 1000
    assert run.output.count("number_of_images") == 60
