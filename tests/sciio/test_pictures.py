"""stacksrc on PNG, PGM, BMP and JPEG, which must give the values that they store."""

import struct
import subprocess

import pytest
from picture_files import bmp, lossless_jpeg, png, png_chunk, png_of, png_rows
from stack_files import assert_frames, truncate

np = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")

SUFFIXES = ["png", "ppm", "bmp", "jpg"]


def noise(bits, *channels):
    values = np.random.default_rng(bits).integers(0, 2**bits, (10, 14, *channels))
    return values.astype("u1" if bits <= 8 else "u2")


@pytest.fixture
def holds(read, tmp_path):
    """Checks that a file of this content gives this frame, in its type."""

    def check(content, frame, *settings):
        (tmp_path / "in").write_bytes(content)
        got = read("in", *settings)
        assert got.dtype == frame.dtype
        assert_frames(got, frame)

    return check


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_grey_png(holds, bits, interlaced):
    hints = png_chunk(b"gAMA", struct.pack(">I", 45455)) + png_chunk(b"sBIT", b"\1")
    holds(png(noise(bits, 1), bits, interlaced, hints), noise(bits, 1)[..., 0])


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("bits", [8, 16])
def test_grey_as_colour_in_png(holds, bits, channels):
    array = noise(bits, channels)
    if channels > 2:
        array[..., :3] = array[..., :1]
    holds(png(array, bits), array[..., 0])
    holds(png(array, bits), array[..., -1], f"channel={channels - 1}")


@pytest.mark.parametrize("most", [100, 255, 1000, 4095, 65535])
def test_pgm_and_ppm(holds, most):
    frame = np.minimum(noise(most.bit_length()), most)
    header = b"\n# A remark\n14 10\n%d\n" % most
    stored = frame.astype(frame.dtype.newbyteorder(">"))
    holds(b"P5" + header + stored.tobytes() + b"\n", frame)
    holds(b"P6" + header + stored.repeat(3).tobytes(), frame)
    holds(b"P2" + header + b"".join(b"%d\n" % value for value in frame.flat), frame)


@pytest.mark.parametrize("bits", [8, 16, 24, 32])
def test_bmp(holds, bits):
    frame = noise(16 if bits == 16 else 8)
    rows = (
        frame.repeat(bits // 8 // frame.itemsize, 1)
        .astype(frame.dtype.newbyteorder("<"))
        .view("u1")
    )
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))
    holds(bmp(10, 14, bits, rows[::-1].tobytes()), frame)
    holds(bmp(-10, 14, bits, rows.tobytes()), frame)


@pytest.mark.parametrize("size", [3, 4])
def test_bmp_stores_blue_first(holds, size):
    rows = np.pad(noise(8, size).reshape(10, -1), ((0, 0), (0, -14 * size % 4)))
    holds(bmp(-10, 14, 8 * size, rows.tobytes()), noise(8, size)[..., 0], "channel=blue")


def test_bmp_with_spare_bytes_and_a_wrong_count_of_them(holds):
    content = bmp(-10, 14, 8, np.pad(noise(8), ((0, 0), (0, 2))).tobytes())
    holds(content[:34] + struct.pack("<I", 162) + content[38:] + bytes(2), noise(8))


@pytest.mark.parametrize("info_bytes, spare", [(40, 0), (124, 72)])
def test_bmp_with_bit_fields(read, holds, tmp_path, info_bytes, spare):
    def with_masks(*masks):
        head = bytearray(bmp(-10, 14, 32, b"") + struct.pack("<3I", *masks) + bytes(spare))
        head[10], head[14], head[30] = len(head), info_bytes, 3
        return head + noise(8, 4).tobytes()

    holds(with_masks(0xFF0000, 0xFF00, 0xFF), noise(8, 4)[..., 2], "channel=red")
    (tmp_path / "in").write_bytes(with_masks(0x3FF00000, 0xFFC00, 0x3FF))
    assert "save it uncompressed" in read("in", "channel=red", fails=True)


@pytest.mark.parametrize("mode", ["L", "RGB", "1"])
@pytest.mark.parametrize("suffix", ["bmp", "jpg"])
def test_grey_from_pillow(read, tmp_path, suffix, mode):
    path = tmp_path / f"in.{suffix}"
    Image.fromarray(noise(8)).convert(mode).save(path, progressive=mode == "RGB")
    with Image.open(path) as image:
        assert_frames(read(path), np.asarray(image.convert("L")))


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_lossless_jpeg(holds, tmp_path, bits):
    (tmp_path / "in").write_bytes(lossless_jpeg(noise(bits), bits))
    line = ["gst-launch-1.0", "stacksrc", "location=in", "!", "fakesink"]
    if (
        "need libjpeg-turbo 3"
        in subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False).stderr
    ):
        pytest.skip("libjpeg is older than libjpeg-turbo 3")
    holds(lossless_jpeg(noise(bits), bits), noise(bits))


def test_a_real_jpeg(read, data):
    with Image.open(data("holograms/die.jpg")) as image:
        assert_frames(read(data("holograms/die.jpg")), np.asarray(image))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_colour(read, tmp_path, suffix):
    path = tmp_path / f"in.{suffix}"
    Image.fromarray(noise(8, 3)).save(path, subsampling=0)
    assert "by name: red (0), green (1), blue (2)" in read(path, fails=True)
    with Image.open(path) as image:
        assert_frames(read(path, "channel=red"), np.asarray(image)[..., 0])
        assert_frames(read(f"{path}::channel=2"), np.asarray(image)[..., 2])


@pytest.mark.parametrize("suffix", ["png", "bmp"])
def test_palettes(read, tmp_path, suffix):
    path, indices, greys = tmp_path / f"in.{suffix}", noise(2), np.array([200, 7, 90, 31], "u1")
    image = Image.fromarray(indices)
    image.putpalette(greys.repeat(3).tobytes())
    image.save(path)
    assert_frames(read(path), greys[indices])
    image.putpalette(bytes(range(12)))
    image.save(path)
    assert "index (3)" in read(path, fails=True)
    assert_frames(read(path, "channel=index"), indices)


def test_pictures_as_frames_and_as_their_flat(read, tmp_path):
    frames, flat = noise(12, 11).T.copy(), noise(11).T + 1
    for i, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"f{i}.png")
    (tmp_path / "flat.png").write_bytes(png(np.stack([flat] * 3, -1), 16))
    assert_frames(read("f[0-9]*.png", "frames-per-buffer=4"), frames)
    corrected = read("f[0-9]*.png", "!", "gpucorrect", "flat=flat.png")
    np.testing.assert_allclose(corrected, frames / flat, rtol=1e-5)


@pytest.mark.parametrize("share", [0.02, 0.6, 0.99])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_truncated_picture(read, tmp_path, suffix, share):
    path = tmp_path / f"in.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 30), "u1")).save(path)
    truncate(path, int(path.stat().st_size * share))
    output = read(path, fails=True)
    assert "truncated or damaged" in output
    assert "\nError in " not in output and "libpng " not in output, "a library printed"


def test_damage_that_shows(read, tmp_path):
    data = png_rows(noise(8), 8)
    whole = png_of(10, 14, 8, 1, [data])
    for content in [
        whole[:80] + bytes([whole[80] ^ 1]) + whole[81:],
        png_of(10, 14, 8, 1, [data[:-4], bytes(4)]),
        png_of(9, 14, 8, 1, [data]),
        b"P5 2 1 1000 \x03\xe8\x03\xe9",
    ]:
        (tmp_path / "in").write_bytes(content)
        assert "truncated or damaged" in read("in", fails=True)


@pytest.mark.parametrize("suffix", ["png", "ppm", "jpg"])
def test_a_film_is_not_taken_for_its_first_picture(read, tmp_path, suffix):
    path, image = tmp_path / f"in.{suffix}", Image.fromarray(noise(8))
    if suffix == "png":
        image.save(path, save_all=True, append_images=[Image.fromarray(noise(7))])
    else:
        image.save(path)
        path.write_bytes(path.read_bytes() * 2)
    assert "holds several pictures" in read(path, fails=True)


def test_a_preview_after_a_jpeg(read, tmp_path):
    image = Image.fromarray(noise(8))
    image.save(tmp_path / "in.mpo", save_all=True, append_images=[image.resize((4, 4))])
    with Image.open(tmp_path / "in.mpo") as saved:
        assert_frames(read("in.mpo"), np.asarray(saved))
