"""The files of stacksink, as NumPy, tifffile and h5py read them."""

import os
import shlex
import shutil

import pytest
from stack_files import load

np = pytest.importorskip("numpy")
tifffile = pytest.importorskip("tifffile")

FORMATS = [
    "uint8",
    "uint16",
    "uint32",
    "int16",
    "int32",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
each_ending = pytest.mark.parametrize("name", ["out.npy", "out.tif", "out.h5"])
large = pytest.mark.skipif(
    not os.environ.get("GST_GPUFFT_TEST_LARGE"), reason="writes 4 GiB: set GST_GPUFFT_TEST_LARGE=1"
)


def save_input(folder, shape, dtype="uint16"):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    np.save(folder / "in.npy", array)
    return array


@each_ending
@pytest.mark.parametrize("dtype", FORMATS)
def test_formats(launch, tmp_path, name, dtype):
    array = save_input(tmp_path, (5, 3, 7), dtype)
    launch(shlex.split(f"stacksrc location=in.npy frames-per-buffer=2 ! stacksink location={name}"))
    got = load(tmp_path / name)
    assert got.dtype == dtype
    assert np.array_equal(got, array)


@each_ending
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 1), (1, 40, 50), (3, 40, 3)])
def test_shapes(launch, tmp_path, name, shape):
    array = save_input(tmp_path, shape)
    launch(shlex.split(f"stacksrc location=in.npy ! stacksink location={name}"))
    assert np.array_equal(load(tmp_path / name), array)
    assert sorted(os.listdir(tmp_path)) == ["in.npy", name]


@each_ending
@pytest.mark.parametrize("interval, shape", [(0, (2, 3, 4)), (5, (1, 2, 3, 4)), (5, (6, 2, 3, 4))])
def test_histograms(launch, tmp_path, name, interval, shape):
    counts = np.arange(np.prod(shape), dtype="u8").reshape(shape) + 2**60
    counts.tofile(tmp_path / "raw")
    caps = f"application/x-pixel-histogram,format=uint64,height=2,width=3,bins=4,{interval=}"
    launch(shlex.split(f"filesrc location=raw blocksize=192 ! {caps} ! stacksink location={name}"))
    assert np.array_equal(load(tmp_path / name), counts)


@pytest.fixture
def roomy_folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


@large
def test_tiff_becomes_bigtiff_at_4_gib(launch, roomy_folder):
    array = save_input(roomy_folder, (3, 2048, 2048), "uint32")
    launch(
        shlex.split(
            "stacksrc location=in.npy loop=true num-buffers=258 ! stacksink location=out.tif"
        )
    )
    with tifffile.TiffFile(roomy_folder / "out.tif") as tiff:
        assert tiff.is_bigtiff and tiff.series[0].shape == (258, 2048, 2048)
        for page in 0, 1, 254, 255, 256, 257:
            assert np.array_equal(tiff.pages[page].asarray(), array[page % 3])
    launch(shlex.split("stacksrc location=out.tif start=255 ! stacksink location=end.npy"))
    assert np.array_equal(np.load(roomy_folder / "end.npy"), array)


@large
def test_a_histogram_over_4_gib(launch, roomy_folder):
    frame = save_input(roomy_folder, (1, 128, 129))[0]
    launch(
        shlex.split(
            "stacksrc location=in.npy ! pixelhist bins=65536 min=0 max=65536 "
            "! stacksink location=out.npy"
        )
    )
    counts = np.load(roomy_folder / "out.npy", mmap_mode="r")
    assert counts.shape == (128, 129, 65536) and counts.nbytes > 2**32
    assert np.array_equal(counts[[0, -1]].argmax(axis=-1), frame[[0, -1]])
