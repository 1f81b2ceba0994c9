"""gpurender's plots of histograms. The bars are read by their colour, so no font matters."""

import numpy as np
import pytest

WIDTH, HEIGHT = 800, 500


@pytest.fixture
def plot(launch, tmp_path):
    """Sends frames, or a file, through a line and each of the renderers."""

    def run(source, line, *renderers):
        if isinstance(source, np.ndarray):
            np.save(tmp_path / "in.npy", source)
            source = "in.npy"
        text = f"stacksrc location={source} frames-per-buffer=500 ! {line} ! tee name=t"
        for index, renderer in enumerate(renderers):
            text += f" t. ! queue ! gpurender {renderer} ! filesink async=false location={index}"
        result = launch(text.split())
        return [np.fromfile(tmp_path / str(i), "uint8") for i in range(len(renderers))], result

    return run


def column_heights(picture):
    """Of the bars, in each column between the axes."""
    picture = picture.reshape(HEIGHT, WIDTH, 3).astype(int)
    dark = picture.max(axis=-1) < 40
    row = np.flatnonzero(dark[dark.sum(axis=1).argmax()])
    axis = max(np.split(row, np.flatnonzero(np.diff(row) > 1) + 1), key=len)
    return (picture[..., 2] - picture[..., 0] > 100).sum(axis=0)[axis[1] : axis[-1]]


def bar_heights(picture, bins):
    heights = column_heights(picture)
    return heights[((np.arange(bins) + 0.5) * len(heights) / bins).astype(int)]


def assert_proportional(heights, values):
    assert heights.max() > HEIGHT / 2
    np.testing.assert_allclose(heights, values * (heights.max() / values.max()), atol=1.5)


COUNTS = np.array([1, 0, 10, 100, 1000, 389, 0, 0])


@pytest.fixture
def frames():
    """The pixel at x=2, y=1 has COUNTS, and the five others have them the other way round."""
    values = np.repeat(np.arange(8, dtype="uint8"), COUNTS)
    frames = np.tile(7 - values[:, None, None], (1, 2, 3))
    frames[:, 1, 2] = values
    return frames


@pytest.mark.parametrize("counter", ["uint16", "uint32", "uint64", "float32", "float64"])
def test_bars_show_the_counts(plot, frames, counter):
    renderers = ["stretch=linear", "pixel=2,1 stretch=linear", "pixel=2,1 stretch=sqrt"]
    renderers += ["pixel=2,1", "pixel=2,1 stretch=linear min=50 max=400"]
    pictures, result = plot(frames, f"pixelhist bins=8 min=0 max=8 counter={counter}", *renderers)
    logarithms = np.log(np.maximum(2 * COUNTS, 1))
    expected = [COUNTS + 5 * COUNTS[::-1], COUNTS, np.sqrt(COUNTS), logarithms]
    expected += [np.clip(COUNTS, 50, 400) - 50]
    for picture, values in zip(pictures, expected, strict=True):
        assert_proportional(bar_heights(picture, 8), values)
    assert result.stats("pixelhist0")["downloads"] == "0"


def test_sums_many_pixels(plot):
    frames = np.random.default_rng(0).binomial(36, 0.4, (3, 150, 201)).astype("uint8")
    (picture,), _ = plot(frames, "pixelhist bins=37 min=0 max=37 counter=uint8", "stretch=linear")
    assert_proportional(bar_heights(picture, 37), np.bincount(frames.ravel(), minlength=37))


def test_a_peak_narrower_than_a_column_shows(plot):
    frames = np.full((5, 1, 1), 49153, "uint16")
    (picture,), _ = plot(frames, "pixelhist bins=65536 min=0 max=65536", "")
    heights = column_heights(picture)
    assert np.flatnonzero(heights) == pytest.approx([0.75 * len(heights)], abs=1)


def test_a_picture_for_each_interval_in_each_format(plot, frames):
    line = "pixelhist bins=8 min=0 max=8 interval=500 cumulative=false"
    formats = ["RGB", "RGBx", "GRAY8", "RGB,width=5,height=1"]
    renderers = [f"pixel=2,1 stretch=linear ! video/x-raw,format={name}" for name in formats]
    (rgb, rgbx, gray, tiny), _ = plot(frames, line, *renderers)
    for picture, samples in zip(np.split(rgb, 3), np.split(frames[:, 1, 2], 3), strict=True):
        assert_proportional(bar_heights(picture, 8), np.bincount(samples, minlength=8))
    assert np.array_equal(rgbx.reshape(-1, 4)[:, :3].ravel(), rgb)
    assert np.array_equal(gray, rgb[1::3])
    assert len(tiny) == 3 * 16


def test_no_counts_give_bare_axes(plot, frames):
    (picture,), _ = plot(frames, "pixelhist bins=8 min=1e15 max=1.00000000000001e15", "")
    heights = column_heights(picture)
    assert len(heights) > WIDTH / 2 and not heights.any()


@pytest.mark.parametrize("pixel", ["3,0", "1"])
def test_refuses_a_pixel_that_is_not_there(launch, pixel):
    line = "frametestsrc ! video/x-sciframe,width=3,height=2 ! pixelhist min=0 max=1"
    result = launch(f"{line} ! gpurender pixel={pixel} ! fakesink".split(), fails=True)
    assert f"pixel={pixel} is none of the histogram's 3x2" in result.output


def test_a_pixel_of_frames_is_refused(launch):
    result = launch("frametestsrc ! gpurender pixel=3,4 ! fakesink".split(), fails=True)
    assert "Put pixelhist before" in result.output


def test_a_real_frame_plots_with_photon_peaks(plot, data):
    line = f"gpucorrect encoding=jungfrau dark={data('sls/photons_pedestal.npy')}"
    line += " ! pixelhist bins=100 min=-110 max=1890 counter=uint8"
    (picture,), _ = plot(data("sls/photons.npy"), line, "")
    heights, centers = bar_heights(picture, 100), np.arange(-100, 1890, 20)
    for peak in (0, 500, 1000, 1500):
        assert abs(centers[np.argmax(heights * (np.abs(centers - peak) < 200))] - peak) <= 40
