"""slssrc."""

import numpy as np
import pytest
from wire import SLS_END, noise, sls_ports


def send_series(detector, frames):
    for index, frame in enumerate(frames):
        detector.send_to_ports(sls_ports(1 + index, frame))
    detector.send_to_ports([SLS_END] * 2)


def test_ports_are_placed_by_their_headers(sender, receive):
    """An Eiger, with a new bit depth for each series, and its ports out of step and of order."""
    stacks = [noise(5, dtype=dtype) for dtype in ("uint8", "uint16", "uint32")]
    detector = sender(4, publishes=True)
    run = receive("slssrc ports=4 num-series=3 frames-per-buffer=2", "stacksink location=%d.npy")
    for port, tile in enumerate((2, 0, 3, 1)):
        for frames in stacks:
            tiles = [sls_ports(1 + i, f, (2, 2), [0])[tile] for i, f in enumerate(frames)]
            detector.send(*tiles, SLS_END, SLS_END, port=port)
    assert run.finish().series == [(5, 0, 0, 0)] * 3
    assert not run.warnings
    for index, frames in enumerate(stacks):
        np.testing.assert_array_equal(run.saved(f"{index}.npy"), frames, strict=True)


def test_joining_between_a_header_and_its_pixels(sender, receive):
    """From an older receiver, which sends the two as messages of their own."""
    frames, detector = noise(3, 1, 3840, "uint32"), sender(publishes=True)
    parts = [part for i, f in enumerate(frames) for part in sls_ports(50 + i, f, (1, 1))[0]]
    run = receive("slssrc num-series=1")
    detector.send(*([part] for part in parts[1:]), SLS_END)
    assert run.finish().series == [(2, 0, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames[1:])


@pytest.mark.parametrize("incomplete", ["drop", "keep"])
def test_incomplete_frames(incomplete, sender, receive):
    frames, detector = noise(6), sender(2, publishes=True)
    frames[4, 1:11] = 65535
    run = receive(f"slssrc ports=2 num-series=1 incomplete={incomplete}", options="-mv")
    messages = [sls_ports(1 + i, f, completeImage=int(i != 4)) for i, f in enumerate(frames)]
    messages[1][1] = messages[2][0] = messages[2][1] = messages[5][0] = None
    for ports in [*messages, [SLS_END] * 2]:
        detector.send_to_ports(ports)
    kept = [0, 1, 3, 4, 5] if incomplete == "keep" else [0, 3]
    assert run.finish().series == [(len(kept), 1, 3, 0)]
    frames[1, 12:] = frames[5, :12] = 65535
    frames[4, 12:] = 65535  # the receiver has padded only the other port
    np.testing.assert_array_equal(run.saved(), frames[kept])
    assert ("max-valid=(double)65534" in run.output) == (incomplete == "keep")


def test_a_port_falls_silent_and_comes_back(sender, receive):
    frames, detector = noise(7), sender(2, publishes=True)
    run = receive("slssrc ports=2 num-series=2")
    for index in range(4):
        detector.send_to_ports(sls_ports(1 + index, frames[index])[: 2 if index < 2 else 1])
    detector.send(SLS_END)
    run.wait_for("detector-series-end")
    send_series(detector, frames[4:])
    assert run.finish().series == [(2, 0, 2, 0), (3, 0, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames[[0, 1, 4, 5, 6]])


def test_frames_lost_at_either_end_are_missing(sender, receive):
    frames, detector = noise(7), sender(2, publishes=True)
    run = receive("slssrc ports=2 num-series=2")
    send_series(detector, frames[:1])
    for index in (2, 3, 4):
        progress = float(f"{100 * (index + 1) / 7:g}")
        detector.send_to_ports(
            sls_ports(2 + index, frames[index], frameIndex=index, progress=progress)
        )
    detector.send_to_ports([SLS_END] * 2)
    assert run.finish().series == [(1, 0, 0, 0), (3, 4, 0, 0)]


def test_the_receiver_restarts(sender, receive):
    frames, detector = noise(5), sender(2, publishes=True)
    run = receive("slssrc ports=2 num-series=2")
    for index in range(3):
        detector.send_to_ports(sls_ports(1 + index, frames[index]))
    detector.close()
    send_series(sender(2, publishes=True), frames[3:])
    assert run.finish(fails=True).series == [(3, 0, 0, 0), (2, 0, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames)


@pytest.mark.parametrize("singly", [False, True])
def test_malformed_messages_are_counted_and_skipped(singly, sender, receive):
    frames, detector = noise(2), sender(2, publishes=True)
    header, pixels = sls_ports(2, frames[1])[0]
    changes = [{"row": 2}, {"bitmode": 7}, {"shape": [1 << 40, 1]}, {"frameNumber": "2"}]
    bad = [[header[:-9], pixels], [header, pixels[:-1]], [b"[" * 100000], [b""], [header]]
    bad += [sls_ports(2, frames[1], **change)[0] for change in [*changes, {"detshape": [3, 3]}]]
    run = receive("slssrc ports=2 num-series=1")
    detector.send_to_ports(sls_ports(1, frames[0]))
    run.wait_for("detector-series-start")
    detector.send(*([[part] for parts in bad for part in parts] if singly else bad))
    detector.send_to_ports(sls_ports(2, frames[1]))
    detector.send_to_ports([SLS_END] * 2)
    assert run.finish().series == [(2, 0, 0, len(bad))]
    np.testing.assert_array_equal(run.saved(), frames)


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"grid": (1, 2)}, "ports=1, but the detector has 1x2. Set ports=2"),
        ({"grid": (1, 1), "bitmode": 4}, "bitmode 4"),
        ({"grid": (1, 1), "detType": 4}, "chip test board"),
    ],
)
def test_streams_that_are_refused(fields, advice, sender, receive):
    run = receive("slssrc", "fakesink")
    sender(publishes=True).send(sls_ports(1, noise(1)[0], **fields)[0])
    assert advice in run.finish(fails=True).output
