"""Files that a release wrote open whole in every later one.

Those in released/layout-1 hold five 8x6 uint16 frames, arange(240) * 37 % 1000: as they are, as a
half spectrum, and counted in 10 bins from 0 to 1000, once and every two frames.
"""

from pathlib import Path

import pytest
from stack_files import assert_frames, buffers_in, caps_in

np = pytest.importorskip("numpy")

FOLDER = Path(__file__).resolve().parent / "released" / "layout-1"
FRAMES = (np.arange(240) * 37 % 1000).astype("u2").reshape(5, 6, 8)


def counted(frames):
    return (frames[..., None] // 100 == np.arange(10)).sum(axis=0)


@pytest.mark.parametrize("name", ["frames.npy", "frames.tif", "frames.h5", "frames-gzip.h5"])
def test_frames(read, watch, name):
    frames = read(FOLDER / name)
    assert frames.dtype == FRAMES.dtype
    assert_frames(frames, FRAMES)
    buffers = buffers_in(watch(FOLDER / name))
    assert [(first, end) for first, end, _ in buffers] == [(i, i + 1) for i in range(5)]
    assert not any("corrupted" in flags for *_, flags in buffers)


def test_caps(watch, h5):
    caps = caps_in(watch(FOLDER / "frames.h5"))
    assert caps["framerate"] == "25/1"
    assert (float(caps["pixel-size-x"]), float(caps["pixel-size-y"])) == (2e-6, 3e-6)


def test_a_half_spectrum(read):
    assert np.allclose(read(FOLDER / "spectrum.h5"), np.fft.rfft2(FRAMES), atol=0.02)
    assert np.allclose(read(FOLDER / "spectrum.h5", "!", "gpuifft"), FRAMES, atol=1e-3)


def test_histograms(read, watch):
    assert np.array_equal(read(FOLDER / "histogram.h5"), counted(FRAMES))
    every_two = [counted(FRAMES[:end]) for end in (2, 4, 5)]
    assert np.array_equal(read(FOLDER / "histograms.h5"), every_two)
    caps = caps_in(watch(FOLDER / "histograms.h5"))
    assert [caps[name] for name in ("bins", "min", "max", "interval")] == ["10", "0", "1000", "2"]
