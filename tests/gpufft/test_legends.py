"""gpurender's scale bar and colour bar."""

import numpy as np
import pytest

HEIGHT, WIDTH = 400, 600


@pytest.fixture
def render(launch, tmp_path):
    def run(frame, settings, width=WIDTH, **options):
        np.save(tmp_path / "in.npy", frame)
        line = f"stacksrc location=in.npy ! {settings} ! video/x-raw,format=RGB,width={width}"
        done = launch(f"{line} ! filesink location=out.rgb".split(), **options)
        if options:
            return done.output
        return np.fromfile(tmp_path / "out.rgb", np.uint8).reshape(-1, width, 3).astype(int)

    return run


@pytest.mark.parametrize(("width", "pixels"), [(600, 100), (300, 50)])
def test_the_scale_bar_has_a_round_length(render, width, pixels):
    """A tenth of 1200 µm, rounded up to 200."""
    settings = "video/x-sciframe,pixel-size-x=2e-6 ! gpurender scale-bar=true min=0 max=2"
    picture = render(np.ones((HEIGHT, WIDTH)), settings, width)
    assert (picture == 0).all(axis=2).sum(axis=1).max() == pixels
    assert np.all(picture[: len(picture) * 3 // 4] == 128)


@pytest.mark.parametrize("stretch", ["linear", "log"])
def test_the_colour_bar_has_the_pictures_own_range(render, stretch):
    frame = np.random.default_rng(0).uniform(1, 900, (HEIGHT, WIDTH))
    frame[:3, :3] = 1e9, np.nan, -1e9
    low, high = np.nanpercentile(frame, [0.1, 99.9], method="nearest")
    element = f"gpurender stretch={stretch}"
    picture = render(frame, f"{element} color-bar=true")
    assert np.array_equal(picture, render(frame, f"{element} color-bar=true min={low} max={high}"))
    assert np.array_equal(picture[:, :500], render(frame, element)[:, :500])
    # Its 140 rows end 15 above the picture's edge, and go from white down to black.
    ramps = picture[-155:-15, 500:, 0].T
    assert np.abs(ramps - np.linspace(255, 0, 140)).max(axis=1).min() <= 0.5


@pytest.mark.parametrize(
    ("before", "said"), [("", "needs the pixel size"), ("gpufft !", "spectrum")]
)
def test_a_scale_bar_needs_a_length(render, before, said):
    assert said in render(np.ones((8, 8)), f"{before} gpurender scale-bar=true", fails=True)
