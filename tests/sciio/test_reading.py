"""stacksrc on the files that NumPy and tifffile write."""

import contextlib
import re
import shlex
import struct
import subprocess
import zlib

import pytest
from stack_files import DTYPES, WIDENED, assert_count_reads, assert_frames, sample, truncate

np = pytest.importorskip("numpy")
tifffile = pytest.importorskip("tifffile")

GREY = {"photometric": "minisblack"}


@pytest.fixture
def npy(tmp_path):
    return tmp_path / "in.npy"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_types(read, npy, dtype, order):
    array = sample((2, 3, 5), order + dtype)
    np.save(npy, array)
    got = read(npy)
    assert got.dtype == WIDENED.get(dtype, dtype)
    assert_frames(got, array)


def test_every_float16(read, npy):
    array = np.arange(65536, dtype="u2").view("f2")
    np.save(npy, array)
    assert_frames(read(npy), array)


@pytest.mark.parametrize("dtype, sign", [("i8", 1), ("i8", -1), ("u8", 1)])
def test_long_integers_end_at_2_to_the_53(read, npy, dtype, sign):
    np.save(npy, np.array([sign * 2**53], dtype))
    assert read(npy).item() == sign * 2**53
    np.save(npy, np.array([[[0]], [[sign * (2**53 + 1)]]], dtype))
    assert f"frame 1: The sample {sign * (2**53 + 1)} is past 2^53" in read(npy, fails=True)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(7,), (3, 5), (4, 1, 5), (2, 3, 4, 5, 6), (70000, 1, 2)])
def test_npy_shapes(read, npy, shape, order):
    array = sample(shape, "f4").copy(order)
    np.save(npy, array)
    assert_frames(read(npy, "frames-per-buffer=1000"), array)


@pytest.mark.parametrize("shape, missing, whole", [((6, 3, 4), 2, 4), ((2, 3, 3, 4), 2, 2)])
def test_truncated_fortran_order(read, npy, shape, missing, whole):
    array = sample(shape, "u1").copy("F")
    np.save(npy, array)
    truncate(npy, -missing)
    assert_count_reads(read, npy, array.reshape(-1, 3, 4)[:whole])


@pytest.mark.parametrize("fortran_order", [False, True])
def test_memory_does_not_grow_with_the_file(npy, fortran_order):
    """A sparse file of 4 GiB, read by a process that may allocate 1 GiB."""
    np.lib.format.open_memmap(npy, "w+", "f8", (2**17, 64, 64), fortran_order)
    line = f"gst-launch-1.0 stacksrc location={npy.name} step=50000 ! stacksink location=out.npy"
    subprocess.run(["sh", "-c", f"ulimit -d 1048576 && {line}"], cwd=npy.parent, check=True)
    assert np.load(npy.parent / "out.npy").shape == (3, 64, 64)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", DTYPES)
def test_tiff_types(read, tif, dtype, order):
    array = sample((2, 3, 11), dtype)
    tifffile.imwrite(tif, array, byteorder=order, **GREY)
    got = read(tif)
    assert got.dtype == WIDENED.get(dtype, dtype)
    assert_frames(got, array)


@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 5},
        {"tile": (16, 32)},
        {"tile": (16, 16), "compression": "zlib", "predictor": True, "byteorder": ">"},
        {"compression": "zlib", "rowsperstrip": 7},
        {"bigtiff": True},
        {"imagej": True},
        {"ome": True},
        {"truncate": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
    ],
    ids=str,
)
def test_tiff_layouts(read, tif, options):
    array = sample((5, 37, 45))
    tifffile.imwrite(tif, array, **options)
    assert_frames(read(tif), array)
    assert_frames(read(tif, "start=1", "step=3"), array[1::3])


def write_raw_tiff(path, width, height, bits, sample_format, data, compression=1):
    tags = {256: width, 257: height, 258: bits, 259: compression, 262: 1, 273: 8}
    tags |= {278: height, 279: len(data), 339: sample_format}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + directory)


@pytest.mark.parametrize("bits", [4, 10, 12, 14])
def test_packed_samples(read, tif, bits):
    array = np.random.default_rng(bits).integers(0, 2**bits, (3, 7))
    row_bits = (array[..., None] >> np.arange(bits)[::-1] & 1).reshape(3, -1)
    write_raw_tiff(tif, 7, 3, bits, 1, np.packbits(row_bits, axis=1).tobytes())
    assert_frames(read(tif), array)


@pytest.mark.parametrize("dtype", ["<i2", "<i4"])
def test_complex_integers(read, tif, dtype):
    parts = sample((3, 7, 2), dtype)
    write_raw_tiff(tif, 7, 3, 16 * parts.itemsize, 5, parts.tobytes())
    assert_frames(read(tif), parts[..., 0] + 1j * parts[..., 1])


@pytest.mark.parametrize(
    "size, bits, compression, error",
    [
        ((60000, 60000), 8, 1, "60000x60000"),
        ((4, 4), 24, 1, "24 bits"),
        ((4, 4), 8, 12345, "compression 12345"),
        ((4, 4), 8, 8, "damaged in strip 0"),
        ((400, 400), 8, 1, "No frame is whole"),
    ],
)
def test_bad_tiff(read, tif, size, bits, compression, error):
    write_raw_tiff(tif, *size, bits, 1, bytes(48), compression)
    output = read(tif, fails=True)
    assert error in output
    assert not re.search(r"^(TIFF|ZIP)\w*: ", output, re.M), "libtiff printed"


@pytest.mark.parametrize("tile", [None, (16, 16)])
@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
@pytest.mark.parametrize("channels", [3, 4])
def test_colour(read, tif, channels, planarconfig, tile):
    def write(planes):
        array = np.moveaxis(planes, 0, -1) if planarconfig == "contig" else planes
        tifffile.imwrite(tif, array, photometric="rgb", planarconfig=planarconfig, tile=tile)

    planes = sample((channels, 20, 21))
    planes[:3] = planes[0]
    write(planes)
    assert_frames(read(tif), planes[0])
    planes[2, -1, -1] += 1
    write(planes)
    assert "in colour" in read(tif, fails=True)
    assert_frames(read(tif, "channel=2"), planes[2])


def test_a_tile_of_288_mib_that_is_nearly_all_padding(read, tif):
    array = sample((20, 21), "u2")
    tifffile.imwrite(tif, array, tile=(12288, 12288), compression="zlib")
    assert_frames(read(tif), array)


@pytest.mark.parametrize("options", [{}, {"predictor": True, "tile": (32, 32)}], ids=str)
def test_deflate_with_a_flipped_bit(launch, tif, options):
    """Each page has another bit flipped. Some then inflate to more than a page."""
    frame, pages = sample((30, 30)) // 20, 60
    tifffile.imwrite(tif, np.stack([frame] * pages), compression="zlib", **options)
    content, overlong = bytearray(tif.read_bytes()), []
    with tifffile.TiffFile(tif) as file:
        blocks = [(page.dataoffsets[0], page.databytecounts[0]) for page in file.pages]
    for page, (start, size) in enumerate(blocks):
        whole = len(zlib.decompress(content[start : start + size]))
        content[start + 2 + page * (size - 7) // pages] ^= 1 << page % 8
        with contextlib.suppress(zlib.error):
            if len(zlib.decompressobj(-15).decompress(content[start + 2 : start + size])) > whole:
                overlong.append(page)
    tif.write_bytes(content)
    # libtiff finds the others itself.
    assert len(overlong) > 3
    for page in overlong:
        line = f"stacksrc location=in.tif start={page} count=1 ! fakesink"
        assert "The page is damaged" in launch(line.split(), fails=True).output


def test_thumbnails_are_skipped(read, tif):
    array = sample((2, 8, 9))
    with tifffile.TiffWriter(tif) as writer:
        for frame in array:
            writer.write(sample((2, 2, 3), "u1"), subfiletype=1, photometric="rgb")
            writer.write(frame)
    assert_frames(read(tif), array)


def test_pages_that_differ(read, tif):
    first, second = sample((2, 8, 9)), sample((5, 6, 7), "f4")
    tifffile.imwrite(tif, first)
    tifffile.imwrite(tif, second, append=True)
    assert re.search("7x6 float32.*9x8 uint16.*start=2", read(tif, fails=True))
    assert_count_reads(read, tif, first)
    assert_frames(read(tif, "start=2"), second)


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"compression": "zlib"}, {"tile": (16, 16)}], ids=str
)
def test_truncated_tiff(read, tif, options):
    array = sample((6, 20, 30))
    tifffile.imwrite(tif, array, **options)
    with tifffile.TiffFile(tif) as whole:
        within_fourth_page = whole.pages[3].dataoffsets[-1] + 10
    truncate(tif, within_fourth_page)
    assert_count_reads(read, tif, array[:3])


def test_directories_that_loop(read, tif):
    write_raw_tiff(tif, 2, 2, 8, 1, bytes(range(4)))
    content = tif.read_bytes()
    tif.write_bytes(content[:-4] + content[4:8])
    assert_count_reads(read, tif, np.arange(4).reshape(1, 2, 2))


@pytest.mark.parametrize("name", ["holograms/inline.tif", "holograms/off_axis_target.tif"])
def test_holograms(read, tif, data, name):
    assert_frames(read(data(name)), tifffile.imread(data(name)))


def test_the_decodebin_line_works(read, launch, tmp_path):
    if subprocess.run(["gst-inspect-1.0", "--exists", "avimux"], check=False).returncode:
        pytest.skip("no avimux")
    frame = np.full((16, 16), 250, "u1")
    frame[:8] = 3
    (tmp_path / "raw").write_bytes(frame.tobytes() + bytes(128))
    launch(
        "filesrc location=raw ! rawvideoparse format=i420 width=16 height=16 "
        "! avimux ! filesink location=picture".split()
    )
    (tmp_path / "picture").rename(tmp_path / "it's a ! picture")

    line = re.search("use: (filesrc .*)", read('"it\'s a ! picture"', fails=True))[1]
    launch([*shlex.split(line), "!", "stacksink", "location=decoded.npy"])
    assert_frames(np.load(tmp_path / "decoded.npy"), frame)


def test_progress_shows(launch, npy):
    np.save(npy, sample((8, 2, 2)))
    output = launch(["stacksrc", f"location={npy}", "!", "progressreport", "!", "fakesink"]).output
    assert re.search(r"8 / 8 \w+ \(100.0 %\)", output)
