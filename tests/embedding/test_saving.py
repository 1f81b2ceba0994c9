"""What a Python program has pushed is saved, however it ends, and under the name that it gave."""

import os
import subprocess
import sys

import numpy as np
import pytest
from expected import HISTOGRAM, counted

gstgpufft = pytest.importorskip("gstgpufft")
pytestmark = pytest.mark.filterwarnings("error::gstgpufft.PipelineWarning")


@pytest.fixture
def saving(tmp_path):
    return {"stacksink": {"location": tmp_path / "out.npy"}}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize(
    "line",
    [
        "queue ! identity sleep-time=5000 ! stacksink",
        "framebatch frames=4 ! stacksink",
        "tee name=t ! queue ! gpufft t. ! queue ! identity sleep-time=5000 ! stacksink",
    ],
)
def test_an_exception_in_the_block(frames, saving, tmp_path, line, failure):
    with pytest.raises(failure), gstgpufft.Pipeline(line, saving) as pipeline:
        for frame in frames:
            pipeline.push(frame)
        raise failure
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), frames)


def test_closing_saves_the_counts(frames, saving, tmp_path):
    pipeline = gstgpufft.Pipeline(f"queue ! {HISTOGRAM} ! stacksink", saving)
    pipeline.push(frames)
    pipeline.close()
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), counted(frames))


def test_closing_raises_if_it_cannot_save(frames, saving, tmp_path):
    pipeline = gstgpufft.Pipeline(f"{HISTOGRAM} ! stacksink", saving)
    pipeline.push(frames)
    (tmp_path / "out.npy").mkdir()
    with pytest.raises(gstgpufft.Error, match="a folder"):
        pipeline.close()


def test_a_program_that_ends_without_closing(frames, tmp_path):
    np.save(tmp_path / "in.npy", frames)
    program = f"""import numpy, gstgpufft
pipeline = gstgpufft.Pipeline("{HISTOGRAM} ! stacksink location={tmp_path}/out.npy")
pipeline.push(numpy.load("{tmp_path}/in.npy"))"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), counted(frames))


def test_pushing_nothing_fails(saving):
    with pytest.raises(gstgpufft.Error, match="was not written"):
        gstgpufft.run("stacksink", [], saving)


@pytest.mark.parametrize("name", ["50%dose.npy", "a%04d.npy", "100%%.npy", "run[1]*.npy"])
def test_a_path_is_just_a_name(frames, tmp_path, name):
    located = {"location": tmp_path / name}
    gstgpufft.run("stacksink", frames, {"stacksink": located})
    assert os.listdir(tmp_path) == [name]
    np.testing.assert_array_equal(gstgpufft.run("stacksrc", None, {"stacksrc": located}), frames)


@pytest.mark.parametrize(("element", "name"), [("stacksrc", "location"), ("gpucorrect", "dark")])
def test_a_path_matches_no_other_file(frames, tmp_path, element, name):
    np.save(tmp_path / "run1.npy", frames)
    with pytest.raises(gstgpufft.Error, match="no such file"):
        gstgpufft.Pipeline(element, {element: {name: tmp_path / "run[1].npy"}})
    gstgpufft.Pipeline(element, {element: {name: f"{tmp_path}/run[1].npy"}}).close()
