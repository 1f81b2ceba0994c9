"""A run that breaks off, loses too much or gives nothing is saved whole, and then fails."""

import numpy as np
import pytest
from wire import SLS_END, V2, Legacy, noise, sls_ports

FRAMES = noise(39)
# The queues are full when the source ends, and the histogram is sent only then.
SLOW_BRANCHES = (
    "tee name=t ! queue ! identity sleep-time=70000 ! stacksink location=out.npy "
    "t. ! queue ! identity sleep-time=80000 ! pixelhist bins=4 min=0 max=65536 "
    "! queue ! stacksink location=counts.npy"
)


class Sls:
    source = "slssrc"

    def __init__(self, total):
        self.total = total

    def start(self, count):
        return SLS_END

    def image(self, number, frame):
        progress = float(f"{100 * (number + 1) / self.total:g}")
        return sls_ports(1 + number, frame, (1, 1), progress=progress)[0]

    def end(self):
        return SLS_END


@pytest.fixture(params=["v2", "legacy", "sls"])
def play(request, sender, receive):
    """Sends those of a series of `total` frames that are in `numbers`."""

    def run(settings, numbers, total, ends, rest="stacksink location=out.npy", options="-m"):
        wire = {"v2": V2, "legacy": Legacy, "sls": Sls(total)}[request.param]
        detector = sender(publishes=request.param == "sls")
        source = receive(f"{wire.source} {settings}", rest, options)
        images = [wire.image(number, FRAMES[number]) for number in numbers]
        detector.send(wire.start(total), *images, *[wire.end()] * ends)
        return source

    return run


def test_a_sender_that_dies(play):
    run = play("timeout=2", range(39), 100, ends=False, rest=SLOW_BRANCHES).finish(fails=True)
    assert run.counts("gpufft-stats") == [(39, 61, 0, 0)]
    (error,) = run.errors
    assert "broke off" in error and "39 frames were passed on, 61 are missing" in error
    np.testing.assert_array_equal(run.saved(), FRAMES)
    counts = [(index == FRAMES >> 14).sum(axis=0) for index in range(4)]
    np.testing.assert_array_equal(run.saved("counts.npy"), np.stack(counts, axis=-1))
    assert f"counted=(guint64){FRAMES.size}" in run.output


def test_branches_that_join_again(play):
    rest = "tee name=t ! queue ! funnel name=f ! stacksink location=out.npy t. ! queue ! f."
    run = play("timeout=2", range(5), 9, ends=False, rest=rest).finish(fails=True)
    assert run.saved().sum() == 2 * FRAMES[:5].sum()


def test_a_whole_series_needs_no_end_message(play):
    assert play("timeout=2", range(3), 3, ends=False).finish().series == [(3, 0, 0, 0)]


def test_fewer_series_than_were_asked_for(play):
    run = play("timeout=2 num-series=2", range(3), 3, ends=True).finish(fails=True)
    assert "after 1 of num-series=2" in run.errors[0]
    np.testing.assert_array_equal(run.saved(), FRAMES[:3])


@pytest.mark.parametrize(
    ("settings", "fails"),
    [("num-series=1", False), ("num-series=1 max-missing=2", False), ("max-missing=1", True)],
)
def test_max_missing(play, settings, fails):
    run = play(settings, [0, 3, 4], 5, ends=True).finish(fails)
    assert run.series == [(3, 2, 0, 0)]
    assert any("more than max-missing=1" in error for error in run.errors) == fails
    np.testing.assert_array_equal(run.saved(), FRAMES[[0, 3, 4]])


@pytest.mark.parametrize(("limit", "fails"), [(-1, False), (0, True)])
def test_num_buffers_fails_only_by_max_missing(play, limit, fails):
    run = play(f"num-buffers=2 max-missing={limit}", [0, 2, 3], 9, ends=False).finish(fails)
    np.testing.assert_array_equal(run.saved(), FRAMES[[0, 2]])


def test_an_interrupt_in_mid_series_is_no_failure(play):
    rest = "fakesink silent=false"
    run = play("max-missing=0", range(3), 9, ends=False, rest=rest, options="-mev")
    run.wait_until(lambda: len(run.buffers) == 3)
    assert run.interrupt().series == [(3, 0, 0, 0)]


@pytest.mark.parametrize("source", ["dectrissrc", "slssrc"])
def test_silence(source, receive):
    run = receive(f"{source} timeout=0.1", SLOW_BRANCHES).finish(fails=True)
    (error,) = run.errors
    assert "The run gave no frame" in error


def test_nothing_but_incomplete_frames(sender, receive):
    run = receive("slssrc num-series=1")
    sender(publishes=True).send(*sls_ports(1, FRAMES[0], (1, 1), completeImage=0), SLS_END)
    assert "Set incomplete=keep" in run.finish(fails=True).errors[0]


def test_an_image_after_its_end_is_no_break(sender, receive):
    run = receive("dectrissrc timeout=2")
    sender().send(V2.start(2), V2.image(0, FRAMES[0]), V2.end(), V2.image(1, FRAMES[1]))
    np.testing.assert_array_equal(run.finish().saved(), FRAMES[:2])


@pytest.mark.parametrize("total", [99_999, 123_457, 1_000_000])
def test_the_total_of_a_long_sls_run_is_exact(total, sender, receive):
    run = receive("slssrc num-series=1")
    images = [Sls(total).image(number, frame) for number, frame in enumerate(FRAMES)]
    sender(publishes=True).send(*images, SLS_END)
    assert run.finish().series == [(39, total - 39, 0, 0)]


def test_python_gets_every_frame_and_then_the_error(sender, port, live_sources):
    pytest.importorskip("gstgpufft._native")  # a build without it still has the package's folder
    gstgpufft = pytest.importorskip("gstgpufft")
    detector, got = sender(), []
    with (
        pytest.warns(gstgpufft.PipelineWarning, match="broke off"),
        pytest.raises(gstgpufft.Error, match="4 are missing"),
        gstgpufft.Pipeline(f"dectrissrc port={port} timeout=2 ! queue", output="host") as pipeline,
    ):
        detector.send(V2.start(9), *(V2.image(i, FRAMES[i]) for i in range(5)))
        for output in pipeline:
            got.append(np.from_dlpack(output).copy())
    np.testing.assert_array_equal(np.concatenate(got), FRAMES[:5])
