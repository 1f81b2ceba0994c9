"""stacksink's NeXus files: what h5py finds in them, and what stacksrc restores."""

import os
import subprocess
import sys

import pytest
from stack_files import assert_count_reads, assert_frames, buffers_in, caps_in, sample, truncate

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")


@pytest.fixture
def record(launch, tmp_path):
    """Saves frames as out.h5, through the elements in `middle`."""

    def run(array, middle="identity", source="", sink=""):
        np.save(tmp_path / "in.npy", array)
        (tmp_path / "out.h5").unlink(missing_ok=True)
        line = f"stacksrc location=in.npy {source} ! {middle} ! stacksink location=out.h5 {sink}"
        launch(line.split())
        return tmp_path / "out.h5"

    return run


@pytest.fixture(params=["none", "gzip"])
def compression(request, launch):
    output = launch("stacksink location=/none/f.h5 compression=gzip".split(), fails=True).output
    if request.param == "gzip" and "built without" in output:
        pytest.skip("built without zlib")
    return f"compression={request.param}"


def test_the_layout(record):
    with h5py.File(record(sample((3, 4, 5)))) as file:
        entry = file[file.attrs["default"]]
        group = entry[entry.attrs["default"]]
        assert [item.attrs["NX_class"] for item in (entry, group)] == [b"NXentry", b"NXdata"]
        assert group[group.attrs["signal"]].name == "/entry/data/data"
        assert group.attrs["axes"].tolist() == [b"frame_number", b".", b"."]
        assert group.attrs["gst_gpufft_layout"] == 1
        assert group.attrs["caps"].startswith(b"video/x-sciframe, format=(string)uint16")
        assert group["frame_number"][...].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "shape, dtype", [((3, 301, 1001), "u2"), ((2, 3, 40001), "c16"), ((5000, 1, 3), "f4")], ids=str
)
def test_chunks(record, read, h5, compression, shape, dtype):
    array = sample(shape, dtype)
    path = record(array, source="frames-per-buffer=77", sink=compression)
    with h5py.File(path) as file:
        assert np.array_equal(file["entry/data/data"], array)
        assert np.array_equal(file["entry/data/frame_number"], np.arange(len(array)))
    assert_frames(read(path, "frames-per-buffer=100"), array)


def test_compression_needs_no_plugin(record, compression):
    path = record(np.ones((4, 300, 300), "u4"), sink=compression)
    assert (path.stat().st_size < 50_000) == (compression == "compression=gzip")
    script = "import h5py; print(h5py.File('out.h5')['entry/data/data'][...].sum())"
    env = {**os.environ, "HDF5_PLUGIN_PRELOAD": "::"}
    assert subprocess.check_output(
        [sys.executable, "-c", script], cwd=path.parent, env=env
    ).split() == [b"360000"]


def test_h5py_can_add_to_it(record, read, h5, compression):
    array = sample((300, 2, 3))
    path = record(array[:130], sink=compression)
    with h5py.File(path, "r+") as file:
        file["entry/data/data"].resize(300, axis=0)
        file["entry/data/data"][129:] = array[129:]
        for i in range(20):
            file[f"entry/data/note{i}"] = file["entry/data"].attrs[f"note{i}"] = i
    assert_frames(read(path), array)


def test_the_caps_are_restored(record, watch, read, h5):
    stated = "video/x-sciframe,pixel-size-x=1e-6,pixel-size-y=3e-6,max-valid=90.0"
    array = sample((2, 6, 13), "f4")
    caps = caps_in(watch(record(array, stated, "framerate=25/1")))
    assert (caps["framerate"], caps["max-valid"]) == ("25/1", "90")
    assert (float(caps["pixel-size-x"]), float(caps["pixel-size-y"])) == (1e-6, 3e-6)
    assert caps_in(watch("out.h5", "framerate=5/1"))["framerate"] == "5/1"

    spectrum = record(array, "gpufft layout=half norm=ortho")
    assert np.allclose(read(spectrum, "!", "gpuifft"), array, atol=1e-3)


def test_frame_numbers_are_kept(record, launch, watch, h5):
    with h5py.File(record(sample((5, 2, 2))), "r+") as file:
        file["entry/data/frame_number"][...] = [7, 8, 2**40, 2**40 + 1, 3]
    launch("stacksrc location=out.h5 frames-per-buffer=4 ! stacksink location=copy.nxs".split())
    buffers = buffers_in(watch("copy.nxs", "frames-per-buffer=4"))
    assert buffers == [(7, 9, {"discont"}), (2**40, 2**40 + 2, {"discont"}), (3, 4, {"discont"})]


@pytest.mark.parametrize("counter", ["uint16", "uint64"])
@pytest.mark.parametrize("interval, ends", [(0, [10]), (4, [4, 8, 10])])
def test_histograms(record, launch, h5, compression, interval, ends, counter):
    array = sample((10, 3, 150))
    path = record(
        array, f"pixelhist bins=300 min=0 max=150 {interval=} counter={counter}", "", compression
    )
    counts = np.array([(2 * array[:end, ..., None] == np.arange(300)).sum(axis=0) for end in ends])
    counts = counts if interval else counts[0]
    with h5py.File(path) as file:
        group = file["entry/data"]
        assert group["data"].dtype == counter and np.array_equal(group["data"], counts)
        assert np.array_equal(group["bin_edges"], np.arange(301) / 2)
        assert group.attrs["axes"][group.attrs["bin_centers_indices"]] == b"bin_centers"
        assert len(group.attrs["axes"]) == counts.ndim
        assert group["frame_end"][...].tolist() == ends

    output = launch("-v stacksrc location=out.h5 ! stacksink location=copy.h5".split()).output
    caps = caps_in(output)
    assert [caps[name] for name in ("bins", "max", "interval")] == ["300", "150", str(interval)]
    with h5py.File(path.parent / "copy.h5") as file:
        assert np.array_equal(file["entry/data/data"], counts)
        assert file["entry/data/frame_end"][...].tolist() == ends


def test_a_second_histogram_adds_the_axis(launch, tmp_path):
    counts = np.arange(48, dtype="u4").reshape(2, 2, 3, 4)
    counts.tofile(tmp_path / "raw")
    caps = "application/x-pixel-histogram,format=uint32,height=2,width=3,bins=4"
    launch(f"filesrc location=raw blocksize=96 ! {caps} ! stacksink location=out.h5".split())
    with h5py.File(tmp_path / "out.h5") as file:
        assert np.array_equal(file["entry/data/data"], counts)


def test_a_histogram_is_no_frame(record, launch, h5):
    record(sample((2, 3, 4)), "pixelhist min=0 max=9")
    line = "stacksrc location=out.h5 ! gpufft ! fakesink"
    assert "gives application/x-pixel-histogram" in launch(line.split(), fails=True).output


def test_a_file_that_was_changed_since(record, read, h5):
    array = sample((2, 4, 6))
    path = record(array)
    with h5py.File(path, "r+") as file:
        del file["entry/data/data"]
        file["entry/data/data"] = array[:, :2] / 2
    assert_frames(read(path), array[:, :2] / 2)
    for name, value, error in ("caps", "a,b={", "damaged"), ("gst_gpufft_layout", 2, "layout 2"):
        with h5py.File(path, "r+") as file:
            file["entry/data"].attrs[name] = value
        assert error in read(path, fails=True)


def test_a_truncated_copy(record, read, h5):
    array = sample((5, 40, 40))
    path = record(array)
    truncate(path, -1)
    assert_count_reads(read, path, array[:4], "truncated")
