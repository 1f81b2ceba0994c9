"""Off-axis holograms, whose carrier and focus the elements must find by themselves."""

import re

import numpy as np
import pytest

PIXELS = "video/x-sciframe,pixel-size-x=6.9e-6,pixel-size-y=6.9e-6"


def carriers(result):
    found = re.findall(r"gpusideband-carrier, x=\(int\)(-?\d+), y=\(int\)(-?\d+)", result.output)
    return [(int(x), int(y)) for x, y in found]


def test_phase_of_a_cell(run_branches, data):
    sideband = f"gpusideband reference={data('holograms/cell_background.npy')}"
    unwrap = "gpuconvert part=unwrapped-phase"
    phases, result = run_branches(
        data("holograms/cell.npy"),
        f"{sideband} ! {unwrap}",
        f"{sideband} conjugate=true ! {unwrap}",
    )
    assert carriers(result) == [(26, 40)] * 2
    steps = [phase[0, 90:110, 95:115].mean() - phase[0, :20, :20].mean() for phase in phases]
    assert steps == pytest.approx([-3.89, 3.89], abs=0.05)


@pytest.mark.parametrize(
    ("crop", "nearest", "farthest"), [(False, -0.06, 0.0), (True, -0.2, 0.2), (True, -0.04, -0.02)]
)
def test_focus_of_a_target(launch, data, crop, nearest, farthest):
    line = (
        f"{PIXELS} ! gpusideband radius=0.1 crop={crop} ! gpufresnel wavelength=633e-9"
        f" autofocus=amplitude focus-min={nearest} focus-max={farthest} ! fakesink"
    )
    path = data("holograms/off_axis_target.tif")
    result = launch(["stacksrc", f"location={path}", "!", *line.split()])
    assert carriers(result) == [(308, 238)]
    (distance,) = re.findall(r"gpufresnel-focus, distance=\(double\)([^,]+)", result.output)
    assert float(distance) == pytest.approx(-28e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("criterion", "focus", "region"),
    [
        ("amplitude", -7e-3, ""),
        ("amplitude", 4.5e-3, ""),
        ("phase", 4.5e-3, ""),
        # From so far, the edges' waves cross the eighth that is left out.
        ("phase", -7e-3, "focus-roi=80,64,160,128"),
    ],
)
def test_the_edges_of_a_bright_field_do_not_draw_the_focus(run_branches, criterion, focus, region):
    """As on any camera, the fringes do not fit the frame a whole number of times."""
    y, x = np.indices((256, 320))
    places = (100, 120), (150, 200), (170, 130)
    specks = sum(np.exp(-((y - row) ** 2 + (x - column) ** 2) / 18) for row, column in places)
    field = np.exp(-2 * specks if criterion == "amplitude" else 1.5j * specks)
    f2 = np.fft.fftfreq(256, 3.45e-6)[:, None] ** 2 + np.fft.fftfreq(320, 3.45e-6) ** 2
    field = np.fft.ifft2(np.fft.fft2(field) * np.exp(1j * np.pi * 532e-9 * focus * f2))
    reference = np.exp(-2j * np.pi * (80.45 * x / 320 + 70.4 * y / 256))
    hologram = np.random.default_rng(0).poisson(2000 * abs(field + reference) ** 2).astype("uint16")
    line = f"gpusideband ! gpufresnel wavelength=532e-9 pixel-size=3.45e-6 autofocus={criterion}"
    _, result = run_branches(hologram, f"{line} {region} focus-min=-0.03 focus-max=0.02")
    (distance,) = re.findall(r"gpufresnel-focus, distance=\(double\)([^,]+)", result.output)
    assert float(distance) == pytest.approx(focus, abs=0.5e-3)  # a quarter of the depth of field
