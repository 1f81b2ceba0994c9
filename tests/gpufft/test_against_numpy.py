"""Whole pipelines, from file to file, against NumPy and against real measurements."""

import numpy as np
import pytest
import tifffile

SINGLE_TOLERANCE = 2e-6
DOUBLE_TOLERANCE = 1e-13


def relative_error(got, expected):
    assert got.shape == expected.shape
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def propagate(field, wavelength, pixel_size, distance, method="fresnel"):
    fy, fx = (np.fft.fftfreq(side, pixel_size) for side in field.shape[-2:])
    squared = fy[:, None] ** 2 + fx**2
    phase = -np.pi * wavelength * distance * squared
    if method == "angular-spectrum":
        phase *= 2 / (1 + np.sqrt(1 - wavelength**2 * squared))
    return np.fft.ifft2(np.fft.fft2(field.astype(complex)) * np.exp(1j * phase))


@pytest.fixture
def frames():
    return np.random.default_rng(1).normal(size=(3, 30, 45))


def test_transforms(run_branches, frames):
    expected = {
        "gpufft": np.fft.fft2(frames),
        "gpufft layout=half norm=ortho": np.fft.rfft2(frames, norm="ortho"),
        "gpufft layout=centered": np.fft.fftshift(np.fft.fft2(frames), axes=(1, 2)),
        "gpufft axes=y norm=forward": np.fft.fft(frames, axis=1, norm="forward"),
        "gpufft axes=x window=hann": np.fft.fft(frames * np.hanning(46)[:-1]),
        "gpufft axes=x window=hamming": np.fft.fft(frames * np.hamming(46)[:-1]),
        "gpufft axes=x window=blackman": np.fft.fft(frames * np.blackman(46)[:-1]),
        "gpuifft layout=centered": np.fft.ifft2(np.fft.ifftshift(frames, axes=(1, 2))),
        "gpuifft layout=half full-width=88": np.fft.irfft2(frames, s=(30, 88)),
        "gpuifft layout=half full-width=89": np.fft.irfft2(frames, s=(30, 89)),
    }
    outputs, _ = run_branches(frames, *expected)
    for (line, wanted), got in zip(expected.items(), outputs, strict=True):
        assert got.dtype == wanted.dtype, line
        assert relative_error(got, wanted) <= DOUBLE_TOLERANCE, line


def test_padding_is_that_of_numpy(run_branches, frames):
    modes = {"edge": "edge", "reflect": "reflect", "zero": "constant"}
    line = "gpufresnel wavelength=5e-7 pixel-size=2e-6 distance=2e-4 margin=40 padding="
    outputs, _ = run_branches(frames, *(line + padding for padding in modes))
    for mode, got in zip(modes.values(), outputs, strict=True):
        padded = np.pad(frames, ((0, 0), (49, 49), (41, 42)), mode)  # to 128 by 128
        expected = propagate(padded, 5e-7, 2e-6, 2e-4)[:, 49:79, 41:86]
        assert relative_error(got, expected) <= DOUBLE_TOLERANCE, mode


@pytest.mark.parametrize("method", ["fresnel", "angular-spectrum"])
@pytest.mark.parametrize("width", [1280, 1024])
def test_inline_hologram(run_branches, data, backend, width, method):
    path = data("holograms/inline.tif")
    hologram = tifffile.imread(path)[None, :, :width]
    line = f"gpufresnel method={method} wavelength=630e-9 pixel-size=1e-6 distance=13e-3"
    line += " padding=none"
    (got,), result = run_branches(path if width == 1280 else hologram, f"{line} output=amplitude")
    expected = abs(propagate(hologram, 630e-9, 1e-6, 13e-3, method))
    assert got.dtype == np.float32
    assert relative_error(got, expected) <= SINGLE_TOLERANCE
    if (backend, width, method) == ("cuda", 1024, "fresnel"):
        assert "fused" in result.stats("gpufresnel0")["path"]


@pytest.mark.parametrize("shape", [(101, 74), (1080, 42)])
def test_fresnel_of_intensities_in_double(run_branches, backend, shape):
    frames = np.random.default_rng(2).uniform(-100, 4000, (2, *shape)).round(-1)
    line = "gpufresnel wavelength=5e-7 pixel-size=2e-6 distance=2e-4 input=intensity padding=none"
    (got,), result = run_branches(frames, line)
    expected = propagate(np.sqrt(frames.clip(0)), 5e-7, 2e-6, 2e-4)
    assert relative_error(got, expected) <= DOUBLE_TOLERANCE
    if backend == "cuda":
        assert "fused" in result.stats("gpufresnel0")["path"]


def test_jungfrau_darks(run_branches, data):
    record = np.dtype([("header", "V112"), ("frame", "<u2", (512, 1024))])
    files = [data(f"sls/jungfrau_single_d0_f{index}_0.raw") for index in range(4)]
    darks = np.concatenate([np.fromfile(file, record)["frame"] for file in files])
    assert darks.sum(dtype=np.int64) == 15268933609

    (counts,), result = run_branches(darks, "pixelhist bins=120 min=2400 max=3600 counter=uint8")
    stats = result.stats("pixelhist0")
    totals = [int(stats[name]) for name in ("counted", "under", "over", "nan")]
    assert totals == [5220806, 21289, 785, 0]
    pixel = counts[100, 200]
    assert {index: pixel[index] for index in pixel.nonzero()[0]} == {
        29: 3, 30: 4, 31: 1, 32: 1, 35: 1,
    }  # fmt: skip

    expected = np.zeros((512, 1024, 120), np.uint8)
    for frame in darks:
        inside = (frame >= 2400) & (frame < 3600)
        expected[(*inside.nonzero(), (frame[inside] - 2400) // 10)] += 1
    assert np.array_equal(counts, expected)


def test_a_saved_chain_uploads_and_downloads_once(run_branches, frames, backend):
    (got,), result = run_branches(
        frames,
        "gpufft ! queue ! gpuifft ! gpufresnel wavelength=5e-7 pixel-size=2e-6 distance=2e-4"
        " ! gpuconvert part=amplitude",
    )
    assert relative_error(got, abs(propagate(frames, 5e-7, 2e-6, 2e-4))) <= DOUBLE_TOLERANCE
    stats = [result.stats(f"{name}0") for name in ("gpufft", "gpuifft", "gpufresnel", "gpuconvert")]
    copies = len(frames) if backend != "cpu" else 0
    assert [int(each["uploads"]) for each in stats] == [copies, 0, 0, 0]
    assert [int(each["downloads"]) for each in stats] == [0, 0, 0, copies]
