"""The functions keep their pipelines, and no call can tell from its result."""

import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from expected import OPTICS, assert_close, propagated

gstgpufft = pytest.importorskip("gstgpufft")


@pytest.fixture
def pipelines(monkeypatch):
    """Weak references to those that calls start."""
    started = []

    def start(*arguments, **keywords):
        pipeline = gstgpufft.Pipeline(*arguments, **keywords)
        started.append(weakref.ref(pipeline))
        return pipeline

    gstgpufft.plan_cache.clear()
    monkeypatch.setattr(gstgpufft._calls, "Pipeline", start)
    return started


def alive(pipelines):
    return [index for index, pipeline in enumerate(pipelines) if pipeline()]


def test_a_scan_of_distances_takes_one_pipeline_and_overwrites_no_result(frames, pipelines):
    distances = np.linspace(-2e-4, 2e-4, 9)
    fields = [gstgpufft.propagate(frames, **OPTICS | {"distance": z}) for z in distances]
    assert_close(fields, np.array([propagated(frames, z) for z in distances]))
    assert len(pipelines) == 1


def test_an_array_that_has_changed_is_read_again_and_a_constant_is_not(frames, pipelines):
    frame, dark = frames[0].astype(float), frames[1].astype(float)
    dark[0, 0] = np.nan
    constant, labels = gstgpufft.Constant(dark), np.ones(dark.shape)

    def total(given):
        return gstgpufft.integrate(frame, dark=given, labels=labels, statistic="sum").values[0]

    before = np.nansum(frame - dark)
    assert [total(dark), total(dark.copy()), total(constant)] == [before] * 3
    assert len(pipelines) == 1
    dark[-1, -1] += 1
    assert [total(dark), total(constant)] == [before - 1, before]


@pytest.mark.parametrize("is_old", [False, True])
def test_a_file_that_has_changed_is_read_again(frames, pipelines, tmp_path, is_old):
    file = tmp_path / "dark.npy"
    for age, dark in enumerate(frames[:2]):
        np.save(file, dark)
        os.utime(file, (0, age) if is_old else None)
        for _ in range(2):
            field = gstgpufft.propagate(frames[2], dark=file, **OPTICS)
            assert_close(field, propagated(frames[2] - dark.astype(float)))
    if is_old:
        assert len(pipelines) == 2


def test_threads_share_no_pipeline(frames):
    def check(index):
        frame, distance = frames[index % 6], index * 1e-6
        field = gstgpufft.propagate(frame, **OPTICS | {"distance": distance})
        assert_close(field, propagated(frame, distance))

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(check, range(300)))


def test_the_oldest_make_way_and_the_large_are_not_kept(frames, pipelines, monkeypatch):
    for index in range(10):
        gstgpufft.propagate(frames[0], refractive_index=1 + index, **OPTICS)
    assert alive(pipelines) == list(range(2, 10))
    monkeypatch.setattr(gstgpufft._kept, "MOST_SAMPLES", 3 * frames[0].size)
    gstgpufft.propagate(frames[:2], **OPTICS)
    assert alive(pipelines) == [9, 10]
    assert_close(gstgpufft.propagate(frames, **OPTICS), propagated(frames))
    assert alive(pipelines) == [9, 10]
    gstgpufft.plan_cache.clear()
    assert alive(pipelines) == []


IDLE = """
import threading, weakref, numpy, gstgpufft
gstgpufft._kept.MOST_IDLE_SECONDS = 0.05
for _ in range(2):
    frames = numpy.ones((4, 4), "float32")
    phase, given = gstgpufft.unwrap(frames), weakref.ref(frames)
    del frames
    while timers := [each for each in threading.enumerate() if each.daemon]:
        timers[0].join()
    print(len(gstgpufft._kept._entries), given(), phase.sum())
gstgpufft._kept.MOST_IDLE_SECONDS = 1e6
gstgpufft.unwrap(phase)
"""


def test_idle_ones_are_closed_and_none_holds_up_the_programs_end():
    done = subprocess.run([sys.executable, "-c", IDLE], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "0 None 16.0\n" * 2, "")
