"""Each recipe of docs/recipes.md gives back the object that was simulated, and its picture."""

import re

import numpy as np
import pytest
from manual_blocks import PAGES, read_blocks
from manual_runner import Page
from PIL import Image

PICTURES = PAGES["recipes.md"].with_suffix("")


def grey(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("L"), float)


def assert_shown(name):
    """After a change to a recipe, copy the picture that it writes to docs/recipes/."""
    assert np.abs(grey(name) - grey(PICTURES / name)).mean() < 8


def focus_in(output):
    if found := re.search(r"Found distance=(\S+)mm", output):
        return float(found[1]) * 1e-3
    return float(re.search(r"gpufresnel-focus, distance=\(double\)([^,]+)", output)[1])


def in_line(output):
    assert focus_in(output) == pytest.approx(-4e-3, abs=0.05e-3)
    picture, opacity = grey("inline.png"), np.load("inline-truth.npy")
    assert picture[opacity == 1].max() < 80 and np.mean(picture[opacity == 0] > 100) > 0.99
    assert_shown("inline.png")


def retrieved(name, sample):
    def check(output):
        picture, opacity = grey(name), np.load(f"{sample}-truth.npy")
        assert picture[opacity >= 0.9].max() < 30 and np.mean(picture[opacity == 0] > 240) > 0.99
        assert_shown(name)

    return check


def holotomography(output):
    with pytest.importorskip("h5py").File("phases.h5") as file:
        phase, angles = file["entry/data/data"][...], file["entry/sample/rotation_angle"][...]
    assert np.sqrt(np.mean((phase - np.load("holotomo-truth.npy")) ** 2)) < 0.05
    assert list(angles) == [0, 60, 120]
    assert_shown("holotomo-0.png")


def off_axis(output):
    assert focus_in(output) == pytest.approx(-3e-3, abs=0.3e-3)
    error = np.load("phase.npy")[0] - np.load("cells-truth.npy")
    assert error.std() < 0.05 and abs(error.mean()) < 0.01 and np.abs(error).max() < 0.3
    assert_shown("cells.png")


def far_away(output):
    picture, shape = grey("far.png")[:128, :128], np.load("far-truth.npy")[:128, :128]
    assert picture[shape == 1].mean() > 100 and np.percentile(picture[shape == 0], 99) < 20
    assert_shown("far.png")


def depth_stack(output):
    stack, picture = np.load("stack.npy"), grey("particles.png")
    assert stack.shape == (41, 256, 256)
    for x, y, distance in np.load("particles-truth.npy"):
        core = np.s_[..., int(y) - 2 : int(y) + 3, int(x) - 2 : int(x) + 3]
        darkest = stack[core].mean(axis=(1, 2)).argmin()
        assert 1.5e-3 + 0.1e-3 * darkest == pytest.approx(distance, abs=0.11e-3)
        assert picture[core].mean() < 64
    assert np.median(picture) > 200
    assert_shown("particles.png")


def depth_map(output):
    depths, truth = np.load("depth.npy")[0], np.load("fibres-truth.npy") * 1e3
    assert np.mean(abs(depths - truth)[truth > 0] < 0.25) > 0.85
    assert np.mean(depths[truth == 0] == 0) > 0.99
    assert_shown("fibres.png")


def x_rays(output):
    with pytest.importorskip("h5py").File("phase.h5") as file:
        thickness = -file["entry/data/data"][...] * (1.239842e-6 / 20e3) / (2 * np.pi * 5e-7)
    truth = np.load("scan-truth.npy")
    thickest = truth > 85e-6
    assert thickness[thickest].mean() == pytest.approx(truth[thickest].mean(), rel=0.02)
    assert np.sqrt(np.mean((thickness - truth) ** 2)) < 3e-6
    assert_shown("scan-0.png")


def doppler(output):
    picture, vessels = grey("flow.png")[::2, ::2], np.load("flow-truth.npy")
    assert np.mean((picture > 32) == vessels) > 0.995
    assert_shown("flow.png")


def camera(output):
    """The stand-in's fringes have a quarter of a cycle a pixel, along x and along y."""
    views = np.fromfile("view.rgb", np.uint8).reshape(3, 480, 1280, 3)
    fringes, spectrum = views[0, :, :640, 1].astype(float), views[0, :, 640:, 1]
    assert np.abs(np.fft.rfft2(fringes - fringes.mean())).argmax() == 120 * 321 + 160
    brightest = np.argwhere(spectrum >= spectrum.max() - 2) - (240, 320)
    spots = np.array([(-120, -160), (0, 0), (120, 160)])
    distances = np.abs(brightest[:, None] - spots).max(axis=-1)
    assert distances.min(axis=1).max() < 15 and distances.min(axis=0).max() == 0


CHECKS = {
    "In-line hologram": in_line,
    "In-line, with no twin": retrieved("retrieved.png", "inline"),
    "Lens-free, with a pinhole": retrieved("pinhole.png", "pinhole"),
    "Holotomography": holotomography,
    "Off-axis hologram to phase": off_axis,
    "A large object, far away": far_away,
    "Depth stack": depth_stack,
    "Depth map": depth_map,
    "X-ray phase retrieval": x_rays,
    "Laser Doppler holography": doppler,
    "A live camera, with its spectrum beside it": camera,
}


@pytest.mark.parametrize(
    "recipe", sorted({b.section for b in read_blocks(PAGES["recipes.md"]) if b.runs_on("cuda")})
)
def test_recipe(manual, recipe, tmp_path):
    """As a command, and then as a pipeline, which must write the same files itself."""
    if CHECKS[recipe] in (x_rays, holotomography):
        pytest.importorskip("h5py")
    page = manual("recipes.md")
    if CHECKS[recipe] is not camera:
        CHECKS[recipe](page.run(recipe, having="(?m)^gpufft "))
        commands = "".join(block.code for block in page.blocks if block.section == recipe)
        for name in re.findall(r"-o (\S+)", commands):
            (tmp_path / name.replace("%d", "0")).unlink()
    CHECKS[recipe](page.run(recipe, having="(?m)^gst-launch"))


def test_the_vessels_are_hidden_without_gpusvd(manual, tmp_path, backend):
    page = tmp_path / "unfiltered.md"
    text = PAGES["recipes.md"].read_text().replace("! gpusvd remove=5 ", "")
    page.write_text(text.replace("=flow.png", "=flow-unfiltered.png"))
    Page(page, tmp_path, backend).run("Laser Doppler holography")
    picture, vessels = grey("flow-unfiltered.png")[::2, ::2], np.load("flow-truth.npy")
    assert abs(np.corrcoef(picture.ravel(), vessels.ravel())[0, 1]) < 0.15
    assert_shown("flow-unfiltered.png")
