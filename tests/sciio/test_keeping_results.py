"""Under gst-launch-1.0, stacksink replaces nothing unasked, and a stop loses nothing."""

import contextlib
import os
import signal
import subprocess
import time

import pytest
from stack_files import load, sample, skip_if_built_out

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")

SOURCE = "stacksrc location=in.npy"


@pytest.fixture(autouse=True)
def frames(tmp_path):
    array = sample((3, 16, 16)) + 1
    np.save(tmp_path / "in.npy", array)
    return array


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def refuse(launch, tmp_path):
    """The output of a line that must not start, and must leave the folder as it was."""

    def run(line):
        before = contents(tmp_path)
        result = launch(line.split(), fails=True)
        skip_if_built_out(result.output)
        assert "Setting pipeline to PLAYING" not in result.output
        assert contents(tmp_path) == before
        return result.output

    return run


@pytest.fixture
def running(tmp_path):
    """Runs a line until the file `sign` has appeared, and then the block."""

    @contextlib.contextmanager
    def run(line, sign):
        command = ["gst-launch-1.0", *line.split()]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
            try:
                deadline = time.monotonic() + 60
                while not (tmp_path / sign).exists():
                    assert process.poll() is None and time.monotonic() < deadline
                    time.sleep(0.005)
                yield process
            finally:
                process.kill()

    return run


@pytest.mark.parametrize(
    "location, old", [("a.h5", "a.h5"), ("a%03d.npy", "a041.npy"), ("run%d/a.tif", "run2/a.tif")]
)
def test_a_file_that_exists_is_replaced_only_if_asked(launch, refuse, tmp_path, location, old):
    for folder in "run0", "run2":
        (tmp_path / folder).mkdir()
    (tmp_path / old).write_text("old")
    assert f"{old}: The file exists" in refuse(f"{SOURCE} ! stacksink {location=!s}")
    launch(f"{SOURCE} ! stacksink {location=!s} overwrite=true".split())
    assert len(load(tmp_path / (location % 0 if "%" in location else location))) == 3


@pytest.mark.parametrize(
    "reader",
    [
        "gpucorrect dark={}",
        "gpucorrect flat={}",
        "gpucorrect gain={}",
        "gpucorrect mask={}",
        "gpusideband reference={}",
        "gpufresnel transfer-function={}",
        "gpufft load-callback={}",
        "gpuifft store-callback-data={}",
    ],
)
def test_an_input_is_never_replaced(refuse, tmp_path, frames, reader):
    np.save(tmp_path / "map.npy", frames[0])
    line = f"{SOURCE} ! {reader.format('map.npy')} ! stacksink location=map.npy overwrite=true"
    assert "reads the same file" in refuse(line)


@pytest.mark.parametrize(
    "dark, output",
    [
        ("soft.h5", "dark3.h5"),
        ("dark3.h5", "soft.h5"),
        ("hard.h5", "./dark3.h5"),
        ("dark3.h5::/data", "dark3.h5"),
        ("dark*.h5", "dark%d.h5"),
        ("master.h5::/data", "dark3.h5"),
    ],
)
def test_nor_under_another_name(refuse, tmp_path, frames, h5, dark, output):
    with h5py.File(tmp_path / "dark3.h5", "w") as file:
        file["data"] = frames
    with h5py.File(tmp_path / "master.h5", "w") as file:
        file["data"] = h5py.ExternalLink("dark3.h5", "/data")
    os.symlink("dark3.h5", tmp_path / "soft.h5")
    os.link(tmp_path / "dark3.h5", tmp_path / "hard.h5")
    sink = f"stacksink location={output} overwrite=true"
    assert "reads the same file" in refuse(f"{SOURCE} ! gpucorrect {dark=!s} ! {sink}")
    assert "reads the same file" in refuse(f"stacksrc location={dark} ! {sink}")


def test_two_sinks_with_one_name(refuse):
    sink = "t. ! queue ! stacksink location=a.npy overwrite=true"
    assert "Another stacksink" in refuse(f"{SOURCE} ! tee name=t {sink} {sink}")


def test_a_second_process_is_refused_until_the_first_is_gone(launch, running, tmp_path, frames):
    slow = f"{SOURCE} loop=true ! identity sleep-time=20000 ! tee name=t"
    line = f"{slow} ! pixelstats ! stacksink location=mean.npy t. ! stacksink location=all.h5"
    with running(line, "all.h5"):
        for name in "mean.npy", "all.h5":
            second = f"{SOURCE} ! stacksink location={name} overwrite=true"
            assert "Another stacksink" in launch(second.split(), fails=True).output
        assert np.array_equal(load(tmp_path / "all.h5")[0], frames[0])
    launch(f"{SOURCE} ! stacksink location=mean.npy".split())
    assert np.array_equal(load(tmp_path / "mean.npy"), frames)


def test_a_run_that_gives_nothing_fails_and_blocks_no_other(launch, tmp_path):
    line = f"{SOURCE} ! gpucorrect pedestal-frames={{}} ! stacksink location=a.npy"
    assert launch(line.format(3).split(), fails=True).output.count("ERROR: from") == 1
    assert os.listdir(tmp_path) == ["in.npy"]
    launch(line.format(2).split())


def test_ctrl_c_saves_every_branch(running, tmp_path, frames):
    branches = [
        "stacksink location=all.npy",
        "pixelhist bins=128 min=0 max=128 ! queue ! stacksink location=counts.h5",
        "pixelstats statistic=sum ! gpuconvert scale=2 ! stacksink location=twice.npy",
        "framebatch frames=1000 ! stacksink location=batches.tif",
        "pixelstats statistic=min ! gpurender min=0 max=255 stretch=linear "
        "! video/x-raw,format=GRAY8 ! filesink location=min.raw",
        "fakesink sync=true",
    ]
    line = f"{SOURCE} loop=true framerate=100/1 ! tee name=t"
    with running(" t. ! queue ! ".join([line, *branches]), "all.npy") as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    saved = load(tmp_path / "all.npy")
    assert np.array_equal(saved, frames[np.arange(len(saved)) % 3])
    assert np.array_equal(load(tmp_path / "batches.tif"), saved)
    counts = (saved[..., None] == np.arange(128)).sum(axis=0)
    assert np.array_equal(load(tmp_path / "counts.h5"), counts)
    assert np.array_equal(load(tmp_path / "twice.npy")[0], 2 * saved.sum(axis=0))
    assert np.array_equal(np.fromfile(tmp_path / "min.raw", "u1"), saved.min(axis=0).ravel())


def test_a_percent_sign(launch, refuse, tmp_path):
    assert "Write 50%%dose.npy" in refuse(f"{SOURCE} ! stacksink location=50%dose.npy")
    launch(f"{SOURCE} ! stacksink location=50%%dose.npy".split())
    assert sorted(os.listdir(tmp_path)) == ["50%dose.npy", "in.npy"]


def test_an_info_shows_its_text(launch):
    output = launch(f"{SOURCE} ! gpurender ! fakesink".split()).output
    assert "INFO:\ngpurender0: The frames have no timestamps" in output
