"""A file that claims too much is refused by name, in under a second and 1 GiB.

The second is one of processor time, which a busy machine does not stretch."""

import json
import os
import resource
import struct
import subprocess

import picture_files
import pytest
from stack_files import skip_if_built_out

LIMITS = "outside the limits"
# Height and width.
TOO_LARGE = [(1, 65537), (65537, 1), (16385, 16384), (65536, 65536), (2**24, 2**24)]
LARGEST = (16384, 16384)


@pytest.fixture
def refusal(tmp_path):
    def run(path, *settings):
        line = ["stacksrc", f"location={path}", *settings, "!", "fakesink"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            ["prlimit", f"--data={1 << 30}", "gst-launch-1.0", "--no-fault", *line],
            env={**os.environ, "GST_REGISTRY_UPDATE": "no"},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        skip_if_built_out(done.stderr)
        assert done.returncode in (1, 255) and "CRITICAL" not in done.stderr, done.stderr
        assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime < 1
        return done.stderr

    return run


def write_sparse(path, head, size):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(max(len(head), size))
    return path


def npy_with(folder, text, size=0):
    head = b"\x93NUMPY\x02\x00" + struct.pack("<I", len(text)) + text.encode()
    return write_sparse(folder / "in.npy", head, len(head) + size)


def npy(folder, shape, size=0, fortran=False):
    return npy_with(folder, repr({"descr": "<u4", "fortran_order": fortran, "shape": shape}), size)


def tiff(folder, shape, size=0, more=None):
    """One strip of 32-bit samples."""
    tags = {256: shape[1], 257: shape[0], 258: 32, 262: 1, 273: 256, 279: size or 8} | (more or {})
    entries = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items())]
    head = b"II*\0" + struct.pack("<IH", 8, len(entries)) + b"".join(entries)
    return write_sparse(folder / "in.tif", head, 256 + (size or 8))


def hdf5(folder, shape, size=0):
    with pytest.importorskip("h5py").File(folder / "in.h5", "w") as file:
        file.create_dataset("data", (1, *shape), "u4", chunks=(1, 1, min(shape[1], 16384)))
    return folder / "in.h5"


def sls(folder, shape, size=0, **more):
    master = {"Version": 7.2, "Detector Type": "Jungfrau", "Dynamic Range": 32}
    master |= {"Pixels": shape[::-1]} | more
    write_sparse(folder / "run_d0_f0_0.raw", struct.pack("<QII", 1, 0, 2**20), 112 + size)
    (folder / "run_master_0.json").write_text(json.dumps(master))
    return folder / "run_master_0.json"


each_format = pytest.mark.parametrize("write", [npy, tiff, hdf5, sls])


@each_format
@pytest.mark.parametrize("shape", TOO_LARGE, ids=str)
def test_a_frame_over_the_limits(refusal, tmp_path, write, shape):
    assert f"{shape[1]}x{shape[0]} pixels is {LIMITS}" in refusal(write(tmp_path, shape))


@each_format
def test_a_frame_within_the_limits_that_memory_cannot_hold(refusal, tmp_path, write):
    error = refusal(write(tmp_path, LARGEST, 1 << 30))
    assert f"{1 << 30} bytes" in error and "are needed" in error and "are free" in error


@pytest.mark.parametrize("write", [npy, tiff, sls])
def test_a_frame_that_is_only_claimed(refusal, tmp_path, write):
    assert "truncated" in refusal(write(tmp_path, LARGEST))


@pytest.mark.parametrize("fortran", [False, True])
@pytest.mark.parametrize(("frames", "cause"), [(2**40, "truncated"), (2**62, "larger than any")])
def test_frames_that_are_only_claimed(refusal, tmp_path, fortran, frames, cause):
    assert cause in refusal(npy(tmp_path, (frames, 4, 4), 640, fortran))


@pytest.mark.parametrize("kind", ["png", "pgm", "jpeg", "bmp"])
def test_pictures_that_are_only_claimed(refusal, tmp_path, kind):
    def claim(shape):
        return refusal(write_sparse(tmp_path / "in", picture_files.claim(kind, *shape), 0))

    assert "truncated or damaged" in claim(LARGEST)
    for shape in (16385, 16384), (65535, 65535):
        assert LIMITS in claim(shape)


def test_npy_headers(refusal, tmp_path):
    assert "damaged" in refusal(npy_with(tmp_path, "{'shape': " + "(" * 100_000))
    assert "damaged" in refusal(npy(tmp_path, (1,) * 1000))
    endless = write_sparse(tmp_path / "in.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff", 5 << 30)
    assert "claims 4294967295 bytes" in refusal(endless)


@pytest.mark.parametrize(
    "tags",
    [
        {277: 65535},  # channels
        {259: 8, 322: 65536, 323: 65536, 324: 256, 325: 8},  # a compressed tile, and its size
        {259: 8, 322: 2**30, 323: 16, 324: 256, 325: 8},
        {259: 8, 279: 2**32 - 1},  # a compressed strip's bytes
    ],
    ids=str,
)
def test_tiff_pieces(refusal, tmp_path, tags):
    assert "in.tif" in refusal(tiff(tmp_path, (256, 256), more=tags))


@pytest.mark.parametrize(
    ("tags", "piece", "samples"),
    [
        ({277: 65535}, "strip", 256 * 256 * 65535),
        ({322: 16384, 323: 16384, 324: 256, 325: 8}, "tile", 16384 * 16384),
        ({277: 28532, 322: 256, 323: 4096, 324: 256, 325: 8}, "tile", 256 * 4096 * 28532),
    ],
    ids=["channels", "padding", "both"],
)
def test_a_tiff_piece_that_its_bytes_cannot_hold(refusal, tmp_path, tags, piece, samples):
    error = refusal(tiff(tmp_path, (256, 256), more={259: 8} | tags), "channel=0")
    assert f"a {piece} of 8 bytes claims to hold {4 * samples}." in error


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ('SizeT="2000000000"', LIMITS),
        ('SizeT="2000000000" SizeZ="2000000000"', LIMITS),
        ('SizeC="65537"', LIMITS),
        ('SizeT="99999999999"', "out of range"),
        ('SizeT="1000000"', "truncated"),
    ],
)
def test_ome_planes_that_are_only_claimed(refusal, tmp_path, sizes, cause):
    pixels = f'<Pixels DimensionOrder="XYCZT" {sizes}><TiffData/></Pixels>'
    options = {"description": f"<OME><Image>{pixels}</Image></OME>", "metadata": None}
    pytest.importorskip("tifffile").imwrite(tmp_path / "in.tif", [[1]], **options)
    assert cause in refusal(tmp_path / "in.tif")


def test_an_hdf5_chunk_far_larger_than_its_frame(refusal, tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "in.h5", "w") as file:
        options = {"maxshape": (None,) * 3, "chunks": (3, 32768, 32768), "compression": "gzip"}
        frames = file.create_dataset("data", (1, 4, 4), "u1", **options)
        frames.id.write_direct_chunk((0,) * 3, b"x")
    assert "are needed" in refusal(tmp_path / "in.h5")


@pytest.mark.parametrize(("bins", "side"), [(65537, 1), (1, 65537), (65536, 65536)])
def test_a_recorded_histogram_over_the_limits(refusal, tmp_path, bins, side):
    with pytest.importorskip("h5py").File(tmp_path / "in.h5", "w") as file:
        file["entry/data/data"] = [[[1]]]
        file["entry/data"].attrs["gst_gpufft_layout"] = 1
        file["entry/data"].attrs["caps"] = (
            f"application/x-pixel-histogram,format=uint32,width={side},height={side},bins={bins},"
            "min=0.0,max=1.0,interval=0"
        )
    assert "65536" in refusal(tmp_path / "in.h5")


def test_sls_masters(refusal, tmp_path):
    nested = json.loads("[" * 32 + "]" * 32)
    assert "32 levels" in refusal(sls(tmp_path, (2, 4), 32, Nested=nested))
    assert "1 to 1024 in all" in refusal(sls(tmp_path, (2, 4), 32, Geometry=[65536, 65536]))
    assert LIMITS in refusal(sls(tmp_path, (256, 1024), 32, Geometry=[128, 8]))
    assert "but none has" in refusal(sls(tmp_path, (2, 4), 32, Padding="x" * 2**21))
