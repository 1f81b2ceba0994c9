"""The Python package, on NumPy's arrays."""

import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from expected import FRESNEL, HISTOGRAM, assert_close, counted, propagated

gstgpufft = pytest.importorskip("gstgpufft")
pytestmark = pytest.mark.filterwarnings("error::gstgpufft.PipelineWarning")


def test_host_input_gives_host_output_that_outlives_the_pipeline(frames):
    with gstgpufft.Pipeline(FRESNEL) as pipeline:
        pipeline.push(frames)
        pipeline.push(frames[0])
        stack, single = np.from_dlpack(pipeline.pull()), pipeline.pull()
    assert pipeline["gpufresnel"].stats["frames"] == 7
    del pipeline
    gc.collect()
    assert stack.flags.writeable
    assert_close(stack, propagated(frames))
    assert (single.shape, single.dtype, single.first_frame) == ((1, 24, 40), "complex64", 6)
    assert single.caps["pixel-size-x"] == 3e-6
    assert_close(np.from_dlpack(single), propagated(frames[:1]))


@pytest.mark.parametrize(
    "dtype", "uint8 uint16 uint32 int16 int32 float32 float64 complex64 complex128".split()
)
def test_every_format_passes_through(frames, dtype):
    given = frames.astype(dtype)
    given.flags.writeable = False
    np.testing.assert_array_equal(gstgpufft.run("framebatch frames=4", given), given, strict=True)


def test_run_counts_one_array_or_several(frames):
    for given in (frames, iter(frames), [frames[:1], frames[1:5], frames[5:]]):
        counts = np.from_dlpack(gstgpufft.run(HISTOGRAM, given))
        assert counts.dtype == np.uint32
        np.testing.assert_array_equal(counts, counted(frames))
    each = gstgpufft.run(f"{HISTOGRAM} interval=3 cumulative=false", frames)
    np.testing.assert_array_equal(each, [counted(frames[:3]), counted(frames[3:])])


def test_run_refuses_to_join_unlike_outputs(frames):
    with pytest.raises(gstgpufft.Error, match="do not make one array"):
        gstgpufft.run("gpufft", [frames, frames[:, :5].copy()])


def test_files_whose_names_look_like_a_pipeline(frames, tmp_path):
    path = tmp_path / 'a ! "b" c=d.npy'
    assert gstgpufft.run("stacksink", frames, {"stacksink": {"location": path}}) is None
    np.testing.assert_array_equal(np.load(path), frames)
    spectra = gstgpufft.run("stacksrc ! gpufft", properties={"stacksrc": {"location": bytes(path)}})
    assert_close(np.from_dlpack(spectra), np.fft.fft2(frames))


def test_caps_at_either_end_and_pictures_with_padded_rows(frames):
    line = "video/x-sciframe,pixel-size-x=3e-6 ! gpufresnel wavelength=532e-9 distance=2e-4"
    assert_close(gstgpufft.run(f"{line} padding=none", frames), propagated(frames))
    narrow = frames[:2, :, :37].copy()
    for name, expected in (("GRAY8", narrow), ("RGB", np.stack([narrow] * 3, axis=-1))):
        line = f"gpurender min=0 max=255 stretch=linear ! video/x-raw,format={name}"
        pictures, own = gstgpufft.run(line, narrow), np.empty(expected.shape, np.uint8)
        pictures.copy_to(own)
        np.testing.assert_array_equal(np.from_dlpack(pictures), expected)
        np.testing.assert_array_equal(own, expected)
    assert bytes(np.from_dlpack(gstgpufft.run("gpurender ! pngenc", frames[0]))[1:4]) == b"PNG"


class Legacy:
    """An array of a library from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def test_both_kinds_of_capsule(frames):
    output = gstgpufft.run("gpufft", Legacy(frames))
    assert '"dltensor"' in repr(output.__dlpack__())
    assert '"dltensor_versioned"' in repr(output.__dlpack__(max_version=(1, 1)))
    assert_close(np.from_dlpack(Legacy(output)), np.fft.fft2(frames))
    assert np.shares_memory(np.from_dlpack(output), np.from_dlpack(output))
    assert not np.shares_memory(np.from_dlpack(output), np.from_dlpack(output, copy=True))
    with pytest.raises(BufferError):
        output.__dlpack__(dl_device=(4, 0))


def test_an_output_feeds_another_pipeline_where_it_is(frames, backend):
    spectra = gstgpufft.run("gpufft", frames, output="device")
    assert spectra.__dlpack_device__() == (2 if backend == "cuda" else 1, 0)
    with gstgpufft.Pipeline("gpuifft") as pipeline:
        pipeline.push(spectra)
        restored = pipeline.pull()
    assert restored.__dlpack_device__() == spectra.__dlpack_device__()
    assert pipeline["gpuifft"].stats["uploads"] == 0
    assert_close(np.from_dlpack(restored, device="cpu"), frames)
    joined = gstgpufft.run("queue ! gpuifft", [spectra, spectra])
    assert joined.__dlpack_device__() == spectra.__dlpack_device__()
    assert_close(joined, np.concatenate([frames, frames]))


@pytest.mark.parametrize("pins", [False, True])
@pytest.mark.parametrize(
    "line",
    [
        "gpuconvert",
        "queue ! identity sleep-time=5000 ! gpuconvert",
        "identity",
        "framebatch frames=1",
        "framebatch frames=4",
    ],
)
def test_an_array_may_be_rewritten_once_it_is_pushed(frames, line, pins):
    slot = np.empty_like(frames[0])
    with gstgpufft.pinned(slot if pins else np.empty(1)), gstgpufft.Pipeline(line) as pipeline:
        for frame in frames:
            slot[...] = frame
            pipeline.push(slot)
        slot[...] = 0
        pipeline.finish()
        np.testing.assert_array_equal(np.concatenate(list(map(np.asarray, pipeline))), frames)
        assert pipeline.pull() is None


def test_arrays_are_let_go(frames):
    with gstgpufft.Pipeline("gpufft") as pipeline:
        pushed, refused, ring = frames.copy(), frames.astype(np.int64), frames.copy()
        references = [weakref.ref(array) for array in (pushed, refused, ring)]
        pipeline.push(pushed)
        with pytest.raises(TypeError):
            pipeline.push(refused)
        with gstgpufft.pinned(ring):
            pipeline.push(ring[1])
        del pushed, refused, ring
        gc.collect()
        assert [reference() for reference in references] == [None] * 3


def test_output_goes_into_own_pinned_memory(frames):
    with gstgpufft.pinned(np.zeros((2, *frames.shape), np.complex64)) as ring:
        output = gstgpufft.run("gpufft", frames)
        output.copy_to(ring[1])
        with pytest.raises(gstgpufft.ArrayError, match="does not fit"):
            output.copy_to(ring)
    assert_close(ring[1], np.fft.fft2(frames))


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (np.zeros((4, 4), np.int64), "dtype is int64"),
        (np.zeros((4, 4), np.float16), "dtype is float16"),
        (np.zeros((4, 4), bool), "dtype is bool"),
        (np.zeros((4, 4), ">u2"), "dtype >u2"),
        (np.zeros(4, np.uint8), r"shape is \(4\)"),
        (np.zeros((1, 2, 3, 4), np.uint8), r"shape is \(1, 2, 3, 4\)"),
        (np.zeros((0, 3, 4), np.uint8), r"shape is \(0, 3, 4\)"),
        (np.zeros((3, 0), np.uint8), "shape"),
        (np.zeros((4, 6), np.uint8).T, "not C-contiguous"),
        (np.zeros((4, 6), np.uint8)[::-1], "not C-contiguous"),
        ([[1, 2]], "this is a list"),
    ],
)
def test_a_wrong_array_is_named_and_does_no_harm(frames, wrong, named):
    with gstgpufft.Pipeline("gpufft") as pipeline:
        with pytest.raises(gstgpufft.ArrayError, match=named):
            pipeline.push(wrong)
        pipeline.push(frames)
        assert_close(pipeline.pull(), np.fft.fft2(frames))


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("gpuftt", "gpuftt"),
        ("", "empty"),
        ("gpufft norm=sideways", "sideways"),
        ("gpufresnel distance=1e-3", "gpufresnel.*wavelength is required"),
        ("gpufft device=abacus", "abacus"),
        ("gpufft ! gpufft", "already is a spectrum"),
        (f"gpufft ! queue ! {HISTOGRAM}", "real samples"),
        ("videoconvert", "does not take frames of video/x-sciframe"),
        ("video/x-sciframe,width=7 ! gpufft", "does not take frames"),
        ("gpufft gpuifft", "only one may"),
        ("frametestsrc ! gpufft", "source of its own"),
    ],
)
def test_errors_become_exceptions(frames, line, named):
    with pytest.raises(gstgpufft.Error, match=named):
        gstgpufft.run(line, frames)


def test_outputs_from_before_an_error_can_be_pulled(frames):
    with gstgpufft.Pipeline("gpufft layout=half") as pipeline:
        pipeline.push(frames)
        with pytest.raises(gstgpufft.Error, match="needs real frames"):
            pipeline.push(frames.astype(np.complex64))
        assert_close(pipeline.pull(), np.fft.rfft2(frames))
        with pytest.raises(gstgpufft.Error, match="needs real frames"):
            pipeline.pull()


def test_nothing_follows_finish_or_close(frames):
    pipeline = gstgpufft.Pipeline("gpufft")
    pipeline.finish()
    with pytest.raises(gstgpufft.Error, match="ended the input"):
        pipeline.push(frames)
    pipeline.close()
    for call in (lambda: pipeline.push(frames), pipeline.pull, pipeline.finish):
        with pytest.raises(gstgpufft.Error, match="closed"):
            call()


def test_push_raises_when_nobody_pulls(frames):
    with gstgpufft.Pipeline("gpuconvert", backlog=2) as pipeline:
        pipeline.push(frames[0])
        pipeline.push(frames[1])
        with pytest.raises(gstgpufft.BacklogError, match="nobody pulls"):
            pipeline.push(frames[2], timeout=0.05)
        first = pipeline.pull()
        pipeline.push(frames[2])
        pipeline.finish()
        np.testing.assert_array_equal(np.concatenate([first, *pipeline]), frames[:3])


def test_a_thread_that_waits_in_pull_lets_another_push(frames):
    with gstgpufft.Pipeline("gpufft", backlog=1) as pipeline, ThreadPoolExecutor() as threads:
        pulled = threads.submit(list, pipeline)
        for frame in frames:
            pipeline.push(frame, timeout=None)
        pipeline.finish()
        assert_close(np.concatenate(pulled.result()), np.fft.fft2(frames))


def test_push_releases_the_gil(frames):
    """The push can end only once this thread has run Python while it was under way."""
    pipeline = gstgpufft.Pipeline("tee name=t ! fakesink t. ! fakesink")  # never prerolls
    with ThreadPoolExecutor() as threads:
        pushed = threads.submit(pipeline.push, frames)
        threading.Event().wait(0.1)
        assert not pushed.done()
        pipeline.close()
        assert "closed" in str(pushed.exception())


def test_pull_times_out(frames):
    with gstgpufft.Pipeline(HISTOGRAM) as pipeline:
        pipeline.push(frames)
        with pytest.raises(TimeoutError, match="finish"):
            pipeline.pull(timeout=0.05)


def test_a_source_is_held_back_and_can_be_finished():
    line = "frametestsrc ! video/x-sciframe,width=8,height=8 ! gpufft"
    with gstgpufft.Pipeline(line, backlog=3) as pipeline:
        numbers = [pipeline.pull().first_frame]
        threading.Event().wait(0.1)
        assert pipeline["gpufft"].stats["frames"] <= 5
        pipeline.finish()
        numbers += [output.first_frame for output in pipeline]
    assert numbers == list(range(pipeline["gpufft"].stats["frames"]))


def test_leaving_the_block_before_a_source_ends_warns_unless_it_is_live():
    rest = "! video/x-sciframe,width=8,height=8 ! gpufft ! fakesink"
    with (
        pytest.warns(gstgpufft.PipelineWarning, match="ended before the source"),
        gstgpufft.Pipeline(f"frametestsrc {rest}"),
    ):
        pass
    with gstgpufft.Pipeline(f"frametestsrc is-live=true {rest}"):
        pass
    with gstgpufft.Pipeline(f"frametestsrc num-buffers=50 {rest}") as pipeline:
        assert list(pipeline) == []
    assert pipeline["gpufft"].stats["frames"] == 50


INTERRUPTED = """
import os, signal, threading, numpy, gstgpufft
frame = numpy.zeros((4, 4), "uint8")
signal.signal(signal.SIGINT, signal.default_int_handler)
gstgpufft.run("gpufft", frame)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {}
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    "endless",
    [
        'gstgpufft.Pipeline("gpufft").pull()',
        'gstgpufft.run("tee name=t ! fakesink t. ! fakesink", frame)',
        'gstgpufft.run("frametestsrc ! video/x-sciframe,width=8,height=8 ! gpufft ! fakesink")',
    ],
)
def test_ctrl_c_interrupts(endless):
    command = [sys.executable, "-c", INTERRUPTED.format(endless)]
    assert subprocess.check_output(command, text=True, timeout=60) == "interrupted\n"


FORKED = """
import os, numpy, gstgpufft
def try_in_child(call):
    if os.fork() == 0:
        try:
            print(call().shape)
        except gstgpufft.Error as error:
            print("spawn" in str(error))
        raise SystemExit
    assert os.wait()[1] == 0
transform = lambda: gstgpufft.run("gpufft", numpy.zeros((4, 4), "uint8"))
try_in_child(transform)
transform()
running = gstgpufft.Pipeline("queue ! gpufft")
try_in_child(transform)
try_in_child(running.pull)
"""


def test_a_fork_after_a_pipeline_is_refused_and_does_not_hang():
    output = subprocess.check_output([sys.executable, "-c", FORKED], text=True, timeout=60)
    assert output == "(1, 4, 4)\nTrue\nTrue\n"


def test_properties(frames):
    with gstgpufft.Pipeline(f"{FRESNEL} ! gpuconvert name=crop ! gpuconvert") as pipeline:
        fresnel, crop = pipeline["gpufresnel"], pipeline["crop"]
        assert (fresnel["distance"], fresnel["method"]) == (2e-4, "fresnel")
        fresnel["distance"], fresnel["synchronous"] = np.float64(-1e-4), True
        crop["roi"] = [1, 2, 8, 4]
        assert crop["roi"] == "1,2,8,4"
        crop["roi"] = (1, 2, 8, 4)
        pipeline.push(frames)
        assert_close(pipeline.pull(), propagated(frames, -1e-4)[:, 2:6, 1:9])
        assert fresnel["synchronous"] is True
        with pytest.raises(ValueError, match="method cannot be magic: it is one of fresnel"):
            fresnel["method"] = "magic"
        with pytest.raises(ValueError, match="distance cannot be far"):
            fresnel["distance"] = "far"
        with pytest.raises(TypeError, match="distance takes no array"):
            fresnel["distance"] = frames[0]
        with pytest.raises(KeyError, match=r"no property distanse.*distance"):
            fresnel["distanse"] = 1
        with pytest.raises(KeyError, match="names 2 elements"):
            pipeline["gpuconvert"]


def test_a_callbacks_buffer_is_any_dense_array():
    properties = {"gpufft": {"load-callback": "never-read.cu"}}
    with gstgpufft.Pipeline("gpufft", properties) as pipeline:
        element, name = pipeline["gpufft"], "load-callback-buffer"
        for array in (np.arange(70000), np.array(2.5, np.float16), np.ones((1, 2, 3, 4), bool)):
            element[name], expected = Legacy(array), array.tobytes()
            array[...] = 0
            assert np.asarray(element[name]).tobytes() == expected
        for wrong in (np.ones((2, 3)).T, np.ones(0), [1.0]):
            with pytest.raises(gstgpufft.ArrayError):
                element[name] = wrong
        element[name] = None
        assert element[name] is None
    reference = weakref.ref(array)
    del array
    assert reference() is None


def test_signals(frames):
    with gstgpufft.Pipeline(HISTOGRAM) as pipeline:
        histogram, own = pipeline["pixelhist"], np.empty((24, 40, 8), np.uint32)
        pipeline.push(frames[:3])
        early = np.from_dlpack(histogram.emit("snapshot"))
        np.testing.assert_array_equal(early, counted(frames[:3]))
        early[...] = 1000
        pipeline.push(frames[3:])
        assert histogram.emit("snapshot-into", own) is True
        np.testing.assert_array_equal(own, counted(frames))
        np.testing.assert_array_equal(histogram.emit("get-pixel", 5, 2), own[2:3, 5:6])
        assert histogram.emit("get-pixel", 40, 0) is None
        assert histogram["edges"] == list(range(0, 65, 8))
        assert histogram.emit("reset") is None
        assert histogram.stats["counted"] == 0
        with pytest.raises(KeyError, match="no action signal"):
            histogram.emit("no such")
        with pytest.raises(TypeError, match="takes 2 arguments"):
            histogram.emit("get-pixel")


def test_messages_and_warnings(frames):
    with gstgpufft.Pipeline("gpufresnel name=f wavelength=532 pixel-size=3e-6") as pipeline:
        with pytest.warns(gstgpufft.PipelineWarning, match="slip of units") as caught:
            pipeline.push(frames)
        assert caught[0].filename == __file__
    warning, stats = pipeline.messages()
    assert (warning.name, warning.source) == ("warning", "f")
    assert "slip of units" in warning.fields["text"]
    assert (stats.name, stats.fields["frames"]) == ("gpufft-stats", 6)
    assert pipeline.messages() == []


def test_closing_early_warns_of_lost_counts(frames):
    pipeline = gstgpufft.Pipeline(HISTOGRAM)
    pipeline.push(frames)
    with pytest.warns(gstgpufft.PipelineWarning, match="never output"):
        pipeline.close()


def test_devices(backend, frames):
    device = gstgpufft.find_device()
    assert device.backend == backend
    assert device in gstgpufft.devices()
    with gstgpufft.Pipeline("gpufft ! gpuifft backend=cpu", device=device.name) as pipeline:
        assert [element["device"] for element in pipeline.elements] == [device.name, None]
    cpu = gstgpufft.find_device(backend="cpu")
    line = "frametestsrc num-buffers=1 ! video/x-sciframe,width=8,height=8 ! gpufft"
    with gstgpufft.Pipeline(line, device=cpu) as pipeline:
        assert pipeline.pull().shape == (1, 8, 8)
    assert pipeline["frametestsrc"]["backend"] == pipeline["gpufft"].stats["backend"] == "cpu"
    with pytest.raises(gstgpufft.Error, match="abacus"):
        gstgpufft.run("gpufft", frames, device="abacus")


@pytest.mark.parametrize("line", ["frametestsrc {} ! fakesink", "( frametestsrc {} ! fakesink )"])
def test_finishing_while_the_pipeline_goes_to_playing(line):
    line = line.format("! video/x-sciframe,width=8,height=8 ! gpufft")
    for attempt in range(500):
        with gstgpufft.Pipeline(line) as pipeline:
            threading.Event().wait(attempt % 10 * 5e-5)
            pipeline.finish()
            assert list(pipeline) == []


def test_an_array_stands_for_a_file_and_is_copied(frames, tmp_path):
    dark = frames[0].astype(np.int64)
    with gstgpufft.Pipeline("gpucorrect", {"gpucorrect": {"dark": dark}}) as pipeline:
        dark[...] = 0
        pipeline.push(frames)
        assert_close(pipeline.pull(), frames - frames[0].astype(float))
        for other in (frames[1], frames[2], frames[::2, ::-1]):
            pipeline["gpucorrect"]["dark"] = other
        pipeline.push(frames)
        assert_close(pipeline.pull(), frames - other.mean(axis=0))
        pipeline["gpucorrect"]["dark"] = None
        pipeline.push(frames)
        assert_close(pipeline.pull(), frames)
    properties = {"gpucorrect": {"gain": dark + 2}, "stacksink": {"location": tmp_path / "a.npy"}}
    gstgpufft.run("gpucorrect ! stacksink", frames, properties)
    assert_close(np.load(tmp_path / "a.npy"), frames / 2)
