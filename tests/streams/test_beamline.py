"""What a beamline does to a source: late starts, restarts, silence and stops."""

import time

import numpy as np
import pytest
from wire import V2, Legacy, noise

both = pytest.mark.parametrize("wire", [V2, Legacy])


def test_starting_before_the_detector(sender, receive, port):
    frames = noise(1)
    run = receive("dectrissrc num-series=1")
    run.wait_for(f"Nothing answers at tcp://localhost:{port}")
    sender().send(V2.start(1), V2.image(0, frames[0]), V2.end())
    np.testing.assert_array_equal(run.finish().saved(), frames)


@both
def test_joining_in_mid_series(wire, sender, receive):
    """The second series brings the pixel size, which must not end the recording."""
    frames = noise(3)
    run = receive(f"{wire.source} num-series=2")
    first = [wire.end(0), wire.image(70, frames[0]), wire.image(72, frames[1]), wire.end()]
    sender().send(
        *first, wire.end(), wire.start(1, 2), wire.image(0, frames[2], series=2), wire.end(2)
    )
    assert run.finish().series == [(2, 1, 0, 0), (1, 0, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames)


@both
def test_sharing_the_detector_with_another_client(wire, sender, receive):
    """The other client is dealt every start and end."""
    run = receive(f"{wire.source} num-series=1")
    numbers = [(1, 1), (1, 3), (1, 5), (2, 1)]
    sender().send(*(wire.image(number, noise(1)[0], series=s) for s, number in numbers))
    assert run.finish(fails=True).series == [(3, 2, 0, 0)]


@both
def test_the_sender_restarts(wire, sender, receive):
    frames, detector = noise(3), sender()
    rest = "tee name=t ! stacksink location=out.npy t. ! fakesink silent=false async=false"
    run = receive(f"{wire.source} num-series=2 frames-per-buffer=8", rest, "-mv")
    detector.send(wire.start(10), wire.image(0, frames[0]), wire.image(1, frames[1]))
    detector.close()
    run.wait_for("offset_end: 2")
    sender().send(wire.start(1), wire.image(0, frames[2]), wire.end())
    assert run.finish(fails=True).series == [(2, 8, 0, 0), (1, 0, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames)
    assert any("broke off" in warning for warning in run.warnings)


def test_last_frames_do_not_wait_for_a_batch(sender, receive):
    run = receive("dectrissrc frames-per-buffer=8", "fakesink silent=false", "-mv")
    sender().send(*(V2.image(i, frame) for i, frame in enumerate(noise(3))), V2.end())
    run.wait_for("offset_end: 3")


def test_timeout(sender, receive):
    detector, frames = sender(), noise(2)
    run = receive("dectrissrc timeout=2 frames-per-buffer=8")
    detector.send(V2.start(5), V2.image(0, frames[0]), V2.image(1, frames[1]))
    assert run.finish(fails=True).series == [(2, 3, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames)


@pytest.mark.parametrize("options", ["-m", "-me"])
def test_an_interrupt_keeps_what_was_received(options, sender, receive):
    frames = noise(3)
    run = receive("dectrissrc frames-per-buffer=8", options=options)
    sender().send(V2.start(9), *(V2.image(i, frame) for i, frame in enumerate(frames)), [b"last"])
    run.wait_for("Skipped a malformed message")
    np.testing.assert_array_equal(run.interrupt().saved(), frames)
    if options == "-me":  # otherwise gst-launch-1.0 has stopped printing messages
        assert run.series == [(3, 0, 0, 1)]


@pytest.mark.parametrize("source", ["dectrissrc", "slssrc ports=2"])
@pytest.mark.parametrize("options", ["-m", "-me"])
def test_a_stop_while_waiting(source, options, receive):
    run = receive(source, "fakesink async=false", options)
    run.wait_for("New clock")
    start = time.monotonic()
    run.interrupt()
    assert time.monotonic() - start < 1


def test_a_failure_after_frames_keeps_the_results(sender, receive):
    frames = noise(1)
    run = receive("dectrissrc", "video/x-sciframe,width=40 ! stacksink location=out.npy")
    sender().send(V2.image(0, frames[0]), V2.image(1, noise(1, width=41)[0]))
    np.testing.assert_array_equal(run.finish(fails=True).saved(), frames)
    assert "but the next element takes" in run.errors[0]


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("dectrissrc host=tcp://localhost", "without tcp://"),
        ("dectrissrc protocol=legacy channel=threshold_1", "has no channels"),
        ("dectrissrc num-series=0", "num-series=0 is out of range"),
        ("slssrc timeout=-1", "timeout=-1 is out of range"),
        ("slssrc ports=0", "ports=0 is out of range"),
    ],
)
def test_bad_settings(source, advice, receive):
    assert advice in receive(source, "fakesink").finish(fails=True).output
