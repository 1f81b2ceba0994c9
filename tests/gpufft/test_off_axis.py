"""Real off-axis holograms, whose carrier and focus the elements must find by themselves."""

import re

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
