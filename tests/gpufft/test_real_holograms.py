"""Real holograms and fields whose focus is known. test_off_axis.py has those with a carrier."""

import re

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def focus(launch, data):
    def find(name, settings, nearest, farthest):
        line = f"! gpufresnel {settings} focus-min={nearest} focus-max={farthest} ! fakesink"
        output = launch(["stacksrc", f"location={data(name)}", *line.split()]).output
        assert "WARNING" not in output
        (distance,) = re.findall(r"gpufresnel-focus, distance=\(double\)([^,]+)", output)
        return float(distance)

    return find


# The hologram's own fringes score best, at 0, and there is a lesser peak at 5.7 mm.
@pytest.mark.parametrize("limits", [(12e-3, 16e-3), (-1, 0), (-20e-3, 20e-3)])
def test_focus_of_paramecia(focus, limits):
    settings = "wavelength=630e-9 pixel-size=1e-6 autofocus=amplitude focus-roi=400,430,500,350"
    found = focus("holograms/inline.tif", settings, *limits)
    assert found == pytest.approx(np.copysign(13e-3, limits[0]), abs=0.2e-3)


def test_a_paramecium_at_the_right_edge_leaves_no_ghost_at_the_left(run_branches, data):
    line = "gpufresnel wavelength=630e-9 pixel-size=1e-6 distance=-13e-3 output=amplitude"
    pictures, _ = run_branches(data("holograms/inline.tif"), line, f"{line} padding=none")
    usual, periodic = (p[0, 355:395, :20].mean() / p[0, 420:520, :20].mean() for p in pictures)
    assert usual == pytest.approx(1, abs=0.1) and periodic < 0.8


@pytest.mark.parametrize("limits", [(-1e-6, 0), (-5e-6, 5e-6), (-1e-4, 3e-4), (-1, 1)])
def test_focus_of_a_clear_cell(focus, limits):
    settings = "method=angular-spectrum wavelength=647e-9 pixel-size=0.139e-6"
    settings += " refractive-index=1.3333 autofocus=phase"
    found = focus("nrefocus/hl60_field.npy", settings, *limits)
    assert found == pytest.approx(-0.87e-6, abs=0.05e-6)


def test_a_die_shows_its_six_pips_at_its_distance_only(run_branches, data):
    with Image.open(data("holograms/die.jpg")) as image:
        hologram = np.asarray(image.convert("L"))
    line = "gpucorrect background=subtract ! gpufresnel method=single-fft wavelength=632.8e-9"
    line += " pixel-size=7e-6 output=amplitude distance="
    (sharp, blurred), _ = run_branches(hologram, line + "0.43", line + "0.3")

    def brightest_pip(picture):
        pips = (316, 203), (348, 195), (377, 187), (319, 285), (348, 276), (377, 268)
        face = picture[0, 225:245, 315:380].mean()
        return max(picture[0, y - 4 : y + 5, x - 4 : x + 5].mean() for x, y in pips) / face

    assert brightest_pip(sharp) < 0.5 < brightest_pip(blurred)
