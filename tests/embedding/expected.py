"""NumPy's values for the pipelines that these tests run."""

import numpy as np

FRESNEL = "gpufresnel wavelength=532e-9 pixel-size=3e-6 distance=2e-4 padding=none"
OPTICS = {"wavelength": 532e-9, "pixel_size": 3e-6, "distance": 2e-4, "padding": "none"}
HISTOGRAM = "pixelhist bins=8 min=0 max=64"


def propagated(frames, distance=2e-4):
    height, width = frames.shape[-2:]
    f2 = np.fft.fftfreq(height, 3e-6)[:, None] ** 2 + np.fft.fftfreq(width, 3e-6) ** 2
    return np.fft.ifft2(np.fft.fft2(frames) * np.exp(-1j * np.pi * 532e-9 * distance * f2))


def counted(frames):
    return (frames[..., None] // 8 == np.arange(8)).sum(axis=0)


def tilted_hill(carrier, height=1):
    """An off-axis hologram, and its phase."""
    y, x = np.indices((64, 64)) / 64
    phase = height * np.exp(-((x - 0.5) ** 2 + (y - 0.5) ** 2) / 0.02)
    return 3 + 2 * np.cos(2 * np.pi * (carrier[0] * x + carrier[1] * y) + phase), phase


def assert_close(got, expected):
    got = np.asarray(got)
    assert got.shape == expected.shape
    assert np.linalg.norm(got - expected) <= 2e-6 * np.linalg.norm(expected)


def assert_acquired(output, memory, uploads=0):
    """What an example prints. Its camera gives every pixel 1000 + number % 100."""
    *live, final, stats = output.splitlines()
    counts = [sum(map(int, line.removeprefix("live:").split())) for line in live]
    # The C example's ring lets it be up to 8 frames ahead.
    assert [(count + 8) // 250 for count in counts] == [1, 2, 3, 4]
    assert final == "final:" + " 100" * 10
    assert stats == f"1000 frames from {memory} memory, {uploads} uploads, 0 plan misses"
