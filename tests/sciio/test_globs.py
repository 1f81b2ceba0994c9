"""Locations that name several files, and names that only look as if they did."""

import subprocess

import pytest
from stack_files import assert_count_reads, assert_frames, sample, truncate

np = pytest.importorskip("numpy")


def save(folder, names):
    """Two frames for each file, in the order of the names."""
    array = sample((2 * len(names), 3, 4))
    for name, part in zip(names, np.split(array, len(names)), strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        with open(folder / name, "wb") as file:
            np.save(file, part)
    return array


def test_natural_order(read, tmp_path):
    huge = "9" * 30
    names = ["f0", "f02", "f2", "f2_1", "f2_10", "f9", "f010", "f11", f"f{huge}", f"f1{huge}", "fa"]
    array = save(tmp_path, names)
    (tmp_path / "folder").mkdir()
    assert_frames(read("f*", "frames-per-buffer=3"), array)
    assert_frames(read("f*", "start=3", "step=5"), array[3::5])


def test_folders(read, tmp_path):
    array = save(tmp_path, ["run[1]/a", "run[1]/s2/a", "run[1]/s10/a"])
    assert_frames(read("run[1]/s*/?"), array[2:])


@pytest.mark.parametrize("name", ["f[1]", "f*", "f1::data", "f?::"])
def test_a_name_that_exists_is_taken_as_it_is(read, tmp_path, name):
    array = save(tmp_path, [name, "f1"])
    assert_frames(read(name), array[:2])


def test_refusals(read, tmp_path):
    save(tmp_path, ["f1"])
    assert "g*.npy: No file matches" in read("g*.npy", fails=True)
    assert "Only HDF5 files have datasets" in read("f1::data", fails=True)


def test_files_that_differ(read, tmp_path):
    array, other = save(tmp_path, ["f1.npy", "f2.npy"]), sample((3, 5, 6))
    np.save(tmp_path / "f3.npy", other)
    assert_count_reads(read, "f*.npy", array, "start=4 reads from there on")
    assert_frames(read("f*.npy", "start=4"), other)


@pytest.mark.parametrize("size, whole", [(-1, 3), (0, 2)])
def test_a_damaged_file_is_found_at_the_start(read, tmp_path, size, whole):
    array = save(tmp_path, ["f1", "f2", "f3"])
    truncate(tmp_path / "f2", size)
    assert_count_reads(read, "f*", array[:whole], "f2: ")


def test_more_files_than_a_process_may_open(tmp_path):
    array = save(tmp_path, [f"f{i}" for i in range(200)])
    line = "gst-launch-1.0 stacksrc 'location=f*' ! stacksink location=out.npy"
    subprocess.run(["sh", "-c", f"ulimit -n 100 && {line}"], cwd=tmp_path, check=True)
    assert_frames(np.load(tmp_path / "out.npy"), array)


def test_a_dataset_of_each_file(read, h5):
    h5py = pytest.importorskip("h5py")
    array = sample((2, 3, 4))
    for name, frame in zip(["a::2.h5", "a::10.h5"], array, strict=True):
        with h5py.File(h5.parent / name, "w") as file:
            file["one"], file["two"] = frame * 0, frame
    assert_frames(read("a::*.h5::two"), array)
    assert_frames(read("a::2.h5::two"), array[0])


def test_a_file_that_matches_is_not_overwritten(launch, tmp_path):
    save(tmp_path, ["f1.npy", "f2.npy"])
    line = "stacksrc location=f*.npy ! stacksink location=f2.npy"
    assert "reads the same file" in launch(line.split(), fails=True).output
