"""gpuretrieve on small frames: its rounds against the manual's formulas, and each back end's own
passes against the plain ones."""

import numpy as np
import pytest
from in_line_objects import GREEN, optics_text, propagated, rms
from scipy import ndimage

NEAR, FAR = 2e-4, 3.5e-4
AT_ONE, AT_THREE = optics_text(GREEN, NEAR), optics_text(GREEN, NEAR, FAR, 5e-4)
ROUNDS, CTF = "fused, two passes a round", "fused, three passes"


def frames_of(width, height, count):
    """Of a mottled object, at three distances in turn, under a beam that is not even."""
    random = np.random.default_rng(width)
    mottle = ndimage.gaussian_filter(random.normal(size=(height, width)), 2)
    field = np.exp(-(1 + 2j) * np.maximum(mottle, 0))
    y, x = np.indices(field.shape)
    beam = np.exp(-(((x - 5) / width) ** 2 + (y / height) ** 2) / 20)
    clean = [abs(propagated(field, GREEN, (NEAR, FAR, 5e-4)[i % 3])) ** 2 for i in range(count)]
    return (random.poisson(1e4 * beam * clean) / 1e4).astype("float32")


def pulls(draft, weight):
    near = np.pad(draft, 1, "edge")
    steps = np.array([near[1:-1, :-2], near[1:-1, 2:], near[:-2, 1:-1], near[2:, 1:-1]]) - draft
    limit = 0.75 * weight
    return np.clip(steps.view(float) / 8, -limit, limit).view(complex).sum(0)


def by_rounds(frame, rounds, margin):
    moduli = np.sqrt(frame.astype(float))
    inside, has_data = tuple(slice(margin, margin + side) for side in frame.shape), moduli >= 0
    contrast = rms(moduli[has_data] - 1)
    weight = contrast * np.sqrt(10 * 1e-3)

    def estimate(draft):
        size = np.maximum(abs(draft) - weight / (1 + (abs(draft) / (1.5 * contrast)) ** 2), 0)
        u = 1 + size * np.exp(1j * np.angle(draft))
        return u / np.maximum(abs(u), 1)

    draft = ahead = np.zeros(np.add(frame.shape, 2 * margin), complex)
    for k in range(rounds):
        wave = propagated(estimate(ahead), GREEN, NEAR)
        wave[inside] *= np.where(has_data, moduli / abs(wave[inside]), 1)
        last, draft = draft, propagated(wave, GREEN, -NEAR) - 1 + pulls(draft, weight)
        ahead = draft + k / (k + 3) * (draft - last)
    return estimate(draft)[inside]


def test_the_rounds_equal_their_formulas(run_branches):
    frame = frames_of(48, 32, 1)[0]
    line = f"gpuretrieve {AT_ONE} normalize=none margin=8"
    results, _ = run_branches(frame, f"{line} iterations=9", f"{line} iterations=10")
    for rounds, got in zip((9, 10), results, strict=True):
        expected = by_rounds(frame, rounds, 8)
        assert rms(got - expected) < 1e-4 * rms(expected - 1)


# CUDA has its own layouts for these long sides. The short ones leave blocks partly empty, and 37
# and 74 are too large for radices. The two passes over a square may be one kernel.
@pytest.mark.parametrize(
    ("width", "height"),
    [
        *[(2304, 35), (33, 2304), (1280, 37), (74, 1280), (2048, 33), (512, 33), (50, 1024)],
        *[(1024, 1024), (1280, 1280)],
    ],
)
def test_rounds_over_long_lines_equal_their_formulas(run_branches, backend, width, height):
    frame = frames_of(width, height, 1)[0]
    frame[5:8, 9:12] = frame[-1, -1] = np.nan
    line = f"gpuretrieve {AT_ONE} normalize=none padding=none iterations=5"
    (got,), run = run_branches(frame, line)
    expected = by_rounds(frame, 5, 0)
    assert backend != "cuda" or run.stats("gpuretrieve0")["path"] == ROUNDS
    assert abs(got - expected).max() < 1e-4 * rms(expected - 1)


# 37 and 41 are too large for radices, and the rest leave blocks and pairs of rows half empty.
@pytest.mark.parametrize(
    ("width", "height", "settings", "path"),
    [
        (50, 35, AT_ONE, ROUNDS),
        (
            58,
            58,
            f"{AT_ONE} margin=3 support=support.npy warm-start=true normalize=surface",
            ROUNDS,
        ),
        (90, 90, f"{AT_ONE} padding=none object=absorbing", ROUNDS),
        (35, 41, f"{AT_ONE} padding=none object=absorbing support=support.npy", ROUNDS),
        (37, 45, f"{AT_THREE} padding=none warm-start=true normalize=surface", ROUNDS),
        (300, 33, f"{AT_ONE} margin=4 object=phase warm-start=true normalize=surface", ROUNDS),
        (33, 270, f"{AT_THREE} margin=3 delta-beta=2 support=support.npy output=phase", ROUNDS),
        (50, 35, f"{AT_THREE} method=ctf delta-beta=2", CTF),
        (45, 35, f"{AT_ONE} method=ctf padding=none normalize=surface output=phase", CTF),
        (41, 38, f"{AT_THREE} method=ctf padding=mean output=phase", CTF),
    ],
)
def test_tuned_passes_equal_the_plain_ones(
    run_branches, backend, monkeypatch, tmp_path, width, height, settings, path
):
    frames = frames_of(width, height, 6)
    frames[:, 5:8, 9:12], frames[1, -1, -1] = np.nan, np.inf
    np.save(tmp_path / "support.npy", np.pad(np.ones((height - 4, width - 6)), [(3, 1), (2, 4)]))
    line = f"gpuretrieve {settings} iterations=7"
    (tuned,), run = run_branches(frames, line, frames_per_buffer=3)
    monkeypatch.setenv("GST_GPUFFT_PLAIN", "all")
    (plain,), plain_run = run_branches(frames, line, frames_per_buffer=3)

    stats, plain_stats = run.stats("gpuretrieve0"), plain_run.stats("gpuretrieve0")
    assert backend != "cuda" or stats["path"] == path
    assert "fused" not in plain_stats["path"]
    assert rms(tuned - plain) < 1e-4 * plain.std()
    assert stats["normalized"] == plain_stats["normalized"]
    residual = pytest.approx(float(plain_stats["residual"]), rel=1e-4, nan_ok=True)
    assert float(stats["residual"]) == residual


def test_frames_that_run_side_by_side_keep_apart(run_branches):
    """A GPU has up to three in hand, each with a work area and a report of its own."""
    frames = frames_of(64, 64, 7)
    frames[:, 20, 20] = 0
    line = f"gpuretrieve {AT_ONE} normalize=none padding=none iterations=6"
    (got,), run = run_branches(frames, line, frames_per_buffer=1)
    assert run.stats("gpuretrieve0")["outliers"] == "7"
    frames[:, 20, 20] = np.nan
    for field, frame in zip(got, frames, strict=True):
        expected = by_rounds(frame, 6, 0)
        assert rms(field - expected) < 1e-4 * rms(expected - 1)
