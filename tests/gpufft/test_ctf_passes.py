"""gpuretrieve method=ctf on dirty frames of awkward sizes, against NumPy. CUDA's passes survey each
frame as they load it, and do the work of the element before them."""

import numpy as np
import pytest
from in_line_objects import GREEN, optics_text, rms
from scipy import fft, ndimage

DISTANCES = 2e-4, 3.5e-4, 5e-4
PIXEL_HEIGHT = 4e-6
CTF = f"gpuretrieve method=ctf {optics_text(GREEN, *DISTANCES)} pixel-size-y={PIXEL_HEIGHT}"
CTF += " output=phase"


def filled(frame):
    has_data = np.isfinite(frame)
    sums, counts = (
        ndimage.correlate(term, np.ones((3, 3)), mode="constant")
        for term in (np.where(has_data, frame, 0), has_data * 1.0)
    )
    near = np.where(counts > 0, sums / np.maximum(counts, 1), frame[has_data].mean())
    return np.where(has_data, frame, near)


def phases_of(intensities, padded, padding="edge"):
    count, height, width = intensities.shape
    top, left = (padded[0] - height) // 2, (padded[1] - width) // 2
    margins = (top, padded[0] - height - top), (left, padded[1] - width - left)
    contrasts = np.array([np.pad(filled(frame), margins, padding) - 1 for frame in intensities])
    f2 = fft.fftfreq(padded[0], PIXEL_HEIGHT)[:, None] ** 2 + fft.fftfreq(padded[1], GREEN[1]) ** 2
    a = 2 * np.sin(np.pi * GREEN[0] * np.multiply.outer(DISTANCES, f2))
    spectra = fft.fft2(contrasts).reshape(count // len(a), *a.shape)
    phases = fft.ifft2((a * spectra).sum(1) / ((a**2).sum(0) + 1e-3)).real
    return phases[:, top : top + height, left : left + width]


def with_gaps(frames, gap):
    """Lone ones, a corner, a row, and a patch whose middle has no neighbours."""
    frames[..., 3::11, 4::7] = frames[..., -1, 0] = frames[..., 20, :] = gap
    frames[..., 9:13, -5:] = gap
    return frames


def assert_equal(got, expected, tolerance=1e-5):
    assert got.shape == expected.shape
    assert rms(got - expected) < tolerance * rms(expected)


@pytest.mark.parametrize(
    ("size", "padded", "settings", "padding"),
    [
        ((35, 45), (35, 45), "padding=none", "edge"),
        ((33, 601), (48, 640), "margin=5", "edge"),
        ((592, 38), (640, 48), "margin=5 padding=reflect", "reflect"),
        ((41, 38), (64, 48), "margin=5 padding=zero", "constant"),
    ],
)
def test_raw_frames_with_gaps(run_branches, backend, tmp_path, size, padded, settings, padding):
    random = np.random.default_rng(size[0])
    dark = random.uniform(90, 110, size).astype("float32")
    flat = with_gaps(dark + random.uniform(900, 1100, size).astype("float32"), np.nan)
    raw = random.integers(700, 1400, (6, *size)).astype("uint16")
    raw[1, 5, 6:9] = raw[4, -3:, :3] = 65535
    np.save(tmp_path / "dark.npy", dark)
    np.save(tmp_path / "flat.npy", flat)
    limit = "video/x-sciframe,max-valid=4095.0"
    (corrected, scaled), run = run_branches(
        raw,
        f"gpucorrect dark=dark.npy flat=flat.npy max-valid=4095 ! {CTF} {settings} name=corrected",
        f"{limit} ! gpuconvert scale=1e-3 ! {CTF} {settings} name=scaled",
        # A second group joins only if it starts on a GPU's boundary.
        frames_per_buffer=6 if raw[0].nbytes % 16 == 0 else 3,
    )
    counts = np.where(raw > 4095, np.nan, raw)
    assert_equal(corrected, phases_of((counts - dark) / (flat - dark), padded, padding))
    assert_equal(scaled, phases_of(counts / 1000, padded, padding))
    for stats in run.stats("corrected"), run.stats("scaled"):
        assert stats["normalized"] == "0"
        assert backend != "cuda" or (stats["path"], stats["joined"]) == ("fused, three passes", "6")


def over_its_beam(frame):
    """The Gaussian beam that is likeliest for such counts, by Newton's method."""
    y, x = np.indices(frame.shape) / max(frame.shape)
    terms, has_data = np.stack([x * 0 + 1, x, y, x * x, x * y, y * y], -1), np.isfinite(frame)
    known, factors = terms[has_data], np.array([np.log(frame[has_data].mean()), 0, 0, 0, 0, 0])
    for _ in range(20):
        beam = np.exp(known @ factors)
        factors += np.linalg.solve(known.T * beam @ known, known.T @ (frame[has_data] - beam))
    beam = np.exp(terms @ factors)
    return np.where(beam > 0.01 * frame[has_data].mean(), filled(frame) / beam, 1)


def test_each_frame_is_normalized_as_it_needs(run_branches):
    """The fit has points enough for several of a GPU's blocks."""
    size = 135, 150
    y, x = np.indices(size)
    frames = np.random.default_rng(1).uniform(0.7, 1.3, (9, *size))
    frames[1] *= 3000 * np.exp(-(((x - 60) / 55) ** 2) - ((y - 50) / 45) ** 2)  # with a dark corner
    frames[5] *= 0.5 * np.exp(-(((x - 40) / 200) ** 2) - (y / 250) ** 2 + x * y / 1e5)
    frames[:, 3::11, 4::7], frames[2, 0, 0], frames[3, 50:55, 60:65] = np.nan, np.inf, np.nan
    frames[7] = np.nan
    frames = frames.astype("float32")
    line = f"{CTF} padding=none"
    (auto, level), run = run_branches(
        frames, f"{line} name=auto", f"{line} normalize=level", frames_per_buffer=2
    )
    data = np.where(np.isfinite(frames[:6]), frames[:6].astype(float), np.nan)
    assert_equal(level[:2], phases_of(data / np.nanmean(data, (1, 2), keepdims=True), size))
    data[1], data[5] = over_its_beam(data[1]), over_its_beam(data[5])
    assert_equal(auto[:2], phases_of(data, size))
    assert run.stats("auto")["normalized"] == "2"
    assert np.isnan(auto[2]).all() and np.isnan(level[2]).all()
