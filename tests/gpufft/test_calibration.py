"""The walk-through in docs/calibration.md, and a real Jungfrau's frames."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("pixel_size", "own_share", "scatter"), [(75, 0.96, 0.015), (25, 0.6, 0.045)]
)
def test_the_walk_through(manual, launch, tmp_path, pixel_size, own_share, scatter):
    page = manual("calibration.md")
    page.blocks[0].code = page.blocks[0].code.replace("size = 75", f"size = {pixel_size}")
    page.run()

    def load(name):
        return np.load(tmp_path / f"{name}.npy")

    truth = dict(np.load(tmp_path / "truth.npz"))
    good = load("mask") == 0
    sigma = truth["noise"][good]
    assert np.argwhere(~good).tolist() == [[2, 3], [7, 9]]
    assert np.all(np.abs(load("pedestal")[0] - truth["pedestal"])[good] < 0.2 * sigma)
    np.testing.assert_allclose(load("noise")[0][good], sigma, 0.1)
    gain, true_gain = load("gain")[good], truth["gain"][good]
    assert abs(gain.mean() / true_gain.mean() - 1) < 0.015
    assert np.std(gain / true_gain) < scatter
    # The simulation shares so much charge that the samples' own peak would not do.
    own_peak = page.variables["peak"]("samples.npy", 250, 750, 60)[good]
    assert own_peak.mean() / 12.4 < own_share * true_gain.mean()

    # A frame's lone photon is found, unless a bad pixel has most of it.
    photons = load("photons")
    found = np.bincount(photons["frame"].astype(int), minlength=len(truth["photons"]))
    assert np.mean(found[truth["photons"] == 1] == 1) > 0.98
    assert np.mean(found[truth["photons"] == 0]) < 0.002
    is_whole = ~np.isnan(photons["samples"]).any(axis=(1, 2))
    assert abs(np.median(photons["sum"][is_whole]) / 12.4 - 1) < 0.015

    # The noise peak stays in its place in each tenth of the run, and not only on average.
    line = "stacksrc location=run.npy frames-per-buffer=1000"
    line += " ! gpucorrect pedestal-frames=200 track=3"
    line += " ! pixelhist bins=400 min=-100 max=100 interval=10080 cumulative=false"
    launch(f"{line} ! stacksink location=peaks.npy".split())
    counts = load("peaks")[:, good]
    places = (counts * np.arange(-99.75, 100, 0.5)).sum(axis=-1) / counts.sum(axis=-1)
    assert places.shape == (10, 190) and np.all(np.abs(places) < 0.2 * sigma)


def test_a_real_frame_has_photon_peaks(run_branches, data):
    raw, pedestal = data("sls/photons.npy"), data("sls/photons_pedestal.npy")
    line = f"gpucorrect encoding=jungfrau dark={pedestal}"
    histogram = f"{line} ! pixelhist bins=100 min=-110 max=1890 counter=uint8"
    (values, counts), result = run_branches(raw, line, histogram)
    first_gain = np.load(raw) < 1 << 14
    expected = np.where(first_gain, np.load(raw) - np.load(pedestal).astype(float), np.nan)
    np.testing.assert_array_equal(values[0], np.squeeze(expected).astype("float32"))
    assert result.stats("pixelhist0")["nan"] == str(501 + 37)
    spectrum, centers = counts.sum(axis=(0, 1)), np.arange(-100, 1890, 20)
    for peak in (0, 500, 1000, 1500):
        assert abs(centers[np.argmax(spectrum * (np.abs(centers - peak) < 200))] - peak) <= 40


@pytest.fixture
def aare():
    module = pytest.importorskip("aare", reason="no aare, which needs Python 3.12")
    if not hasattr(module, "PedestalTrackingPixelHistogram"):
        pytest.skip("this aare has no pixel histograms")
    return module


@pytest.fixture
def frames():
    """1000 darks, and photons on a pedestal that drifts."""
    random = np.random.default_rng(3)
    photons = random.poisson(0.2, (4000, 6, 10))
    photons[:1000] = 0
    drift = np.linspace(0, 30, len(photons))[:, None, None]
    pedestal = random.normal(3000, 50, (6, 10))
    return random.normal(pedestal + drift + 500 * photons, 15).astype("uint16")


# Bins of a power of two are exact in aare's arithmetic.
def test_counts_equal_aares(run_branches, aare, frames):
    theirs = aare.PixelHistogram_u32(rows=6, cols=10, n_bins=256, xmin=2816, xmax=3840)
    for frame in frames:
        theirs.fill_async(frame.astype(float))
    line = "pixelhist bins=256 min=2816 max=3840"
    (ours,), _ = run_branches(frames, line, frames_per_buffer=100)
    assert ours.sum() > 0.9 * frames.size and np.array_equal(ours, theirs.values())


@pytest.mark.parametrize("sigmas", [0, 3])
def test_tracked_counts_equal_aares(run_branches, aare, frames, sigmas):
    theirs = aare.PedestalTrackingPixelHistogram(
        rows=6, cols=10, n_bins=256, xmin=-128, xmax=896, n_sigma=sigmas
    )
    for frame in frames[:1000]:
        theirs.push_pedestal_no_update(frame)
    theirs.update_mean()
    for frame in frames[1000:]:
        theirs.fill_async(frame)
    line = f"gpucorrect pedestal-frames=1000 track={sigmas} track-skips-neighbors=false"
    counting = f"{line} ! pixelhist bins=256 min=-128 max=896"
    (values, ours), _ = run_branches(frames, line, counting, frames_per_buffer=100)
    # aare rounds the pedestal to float32, by up to 1.3e-4: a sample that near an edge may cross it.
    is_exact = np.all(np.abs(values - 4 * np.rint(values / 4)) > 2e-4, axis=0)
    assert is_exact.mean() > 0.5 and ours.sum() > 0.9 * values.size
    assert np.array_equal(ours[is_exact], theirs.values()[is_exact])
