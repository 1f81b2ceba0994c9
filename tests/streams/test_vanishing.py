"""The sender is killed in mid-series. What the source has taken is kept, and then it fails."""

import numpy as np
import pytest
from wire import noise

SOURCES = {"v2": "dectrissrc", "legacy": "dectrissrc protocol=legacy", "sls": "slssrc ports=2"}
FRAMES = noise(7, 128, 256)
BRANCHES = (
    "tee name=t ! queue ! stacksink location=out.npy "
    "t. ! queue ! pixelhist bins=4 min=0 max=65536 ! stacksink location=counts.npy"
)


@pytest.fixture(params=SOURCES)
def protocol(request):
    return request.param


@pytest.fixture
def detector(background, simulator, protocol, port, tmp_path):
    np.save(tmp_path / "in.npy", FRAMES)
    command = [simulator, f"--protocol={protocol}", f"--port={port}", "--rate=0", "in.npy"]
    return lambda *more: background([*command, f"--ports={1 + (protocol == 'sls')}", *more])


def kill_in_mid_series(detector, run):
    """It sends flat out, and so mostly dies within a message."""
    sending, path = detector("--frames=1000000"), run.folder / "out.npy"
    run.wait_until(lambda: path.exists() and path.stat().st_size > 3 * FRAMES.nbytes)
    sending.process.kill()
    sending.process.wait()


def assert_kept(run, frames):
    np.testing.assert_array_equal(run.saved(), frames)
    counts = [(frames >> 14 == index).sum(axis=0) for index in range(4)]
    np.testing.assert_array_equal(run.saved("counts.npy"), np.stack(counts, axis=-1))


def test_it_comes_back(detector, protocol, receive):
    run = receive(f"{SOURCES[protocol]} num-series=2 frames-per-buffer=4", BRANCHES)
    kill_in_mid_series(detector, run)
    run.wait_for("has gone. Trying to connect again")
    detector()
    (kept, missing, incomplete, malformed), second = run.finish(fails=True).series
    assert (malformed, second) == (0, (len(FRAMES), 0, 0, 0))
    assert kept + missing + incomplete == 1000000
    assert_kept(run, np.concatenate([FRAMES[np.arange(kept) % len(FRAMES)], FRAMES]))


def test_it_stays_away(detector, protocol, receive):
    run = receive(f"{SOURCES[protocol]} frames-per-buffer=4", BRANCHES, "-me")
    kill_in_mid_series(detector, run)
    run.wait_for("has gone")
    ((kept, missing, incomplete, malformed),) = run.interrupt(fails=True).series
    assert (kept + missing + incomplete, malformed) == (1000000, 0)
    assert_kept(run, FRAMES[np.arange(kept) % len(FRAMES)])


def test_a_sender_that_ends_and_leaves_loses_nothing_to_a_slow_consumer(
    detector, protocol, receive
):
    detector("--frames=100")
    source = f"{SOURCES[protocol]} num-series=1 queue-size=1"
    run = receive(source, f"identity sleep-time=10000 ! {BRANCHES}")
    assert run.finish().series == [(100, 0, 0, 0)]
    assert_kept(run, FRAMES[np.arange(100) % len(FRAMES)])
