"""propagate, autofocus and the other functions: their values, and the arrays that they take."""

import inspect
import re
import subprocess
import typing

import numpy as np
import pytest
from expected import OPTICS, assert_close, counted, propagated, tilted_hill
from in_line_objects import FOUR_DISTANCES, GREEN, VIEW, X_RAYS, holograms, rms, specks, spheres
from PIL import Image

pytest.importorskip("gstgpufft._native")  # a build without it still has the package's folder
gstgpufft = pytest.importorskip("gstgpufft")
IN_GREEN = {"wavelength": GREEN[0], "pixel_size": GREEN[1]}


def unaligned(frames):
    return np.frombuffer(b"\0" + frames.tobytes(), frames.dtype, offset=1).reshape(frames.shape)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frames: frames,
        lambda frames: frames[0],
        lambda frames: frames[:1],
        lambda frames: frames.reshape(2, 3, 24, 40),
        lambda frames: frames[1, 4:20, 8:32],
        lambda frames: frames[::2, ::-1],
        lambda frames: frames[0].T,
        lambda frames: np.broadcast_to(frames[0], (2, 24, 40)),
        lambda frames: frames[0].tolist(),
        lambda frames: Image.fromarray(frames[0]),
        unaligned,
    ],
)
def test_any_layout_gives_a_writable_array_of_its_shape(frames, arrange):
    given = arrange(frames)
    field = gstgpufft.propagate(given, **OPTICS)
    assert type(field) is np.ndarray
    assert_close(field, propagated(np.asarray(given)))
    field *= 2
    assert_close(field, 2 * gstgpufft.propagate(given, **OPTICS))


@pytest.mark.parametrize("code", [*"?bBhHiIlLefdgFDG", ">u2", ">f8"])
def test_any_numeric_dtype(frames, code):
    given = frames[0].astype(code)
    field = gstgpufft.propagate(given, **OPTICS)
    assert field.dtype == ("complex128" if code[-1] in "lLdgDG8" else "complex64")
    assert_close(field, propagated(given.astype(complex)))


def test_a_masked_sample_has_no_data(frames):
    labels = np.ones(frames.shape[1:], bool)
    masked = np.ma.masked_greater(frames, 50)
    assert_close(gstgpufft.integrate(masked, labels=labels).values[:, 0], masked.mean(axis=(1, 2)))


def test_planes_get_an_axis(frames):
    stack = np.stack([propagated(frames, 2e-4 + k * 1e-4) for k in range(3)], axis=1)
    assert_close(gstgpufft.propagate(frames, planes=3, step=1e-4, **OPTICS), stack)
    assert_close(gstgpufft.propagate(frames[0], planes=1, **OPTICS), stack[0, :1])


def test_a_dark_and_a_flat_as_arrays_and_as_files(frames, tmp_path):
    darks, flat = frames[:4].astype(int), np.asfortranarray(frames[4] + 100.0)
    np.save(tmp_path / "flat ! 1.npy", flat)
    dark = darks.mean(axis=0)
    expected = propagated((frames[5] - dark) / (flat - dark))
    for given in (flat, gstgpufft.Constant(flat), tmp_path / "flat ! 1.npy"):
        assert_close(gstgpufft.propagate(frames[5], dark=darks, flat=given, **OPTICS), expected)


def test_a_transfer_function_as_an_array(frames):
    transfer = np.exp(1j * frames[1])
    filtered = gstgpufft.propagate(frames[0], transfer_function=transfer, dark=None)
    assert_close(filtered, np.fft.ifft2(np.fft.fft2(frames[0]) * transfer))


def test_autofocus_tells_each_frames_distance():
    stack = holograms(1 - 0.8 * specks(inset=30).clip(0, 1), GREEN, 2e-3, 3e-3)
    search = {"focus_min": -4e-3, "focus_max": -1e-3, **IN_GREEN}
    image, distance, score = gstgpufft.autofocus(stack[1], **search)
    assert type(distance) is float and distance == pytest.approx(-3e-3, abs=1e-4) and score > 0
    assert_close(image, gstgpufft.propagate(stack[1], distance=distance, **IN_GREEN))
    assert gstgpufft.autofocus(stack, **search).distance == pytest.approx([-2e-3] * 2, abs=1e-4)
    each = gstgpufft.autofocus(stack, focus_interval=1, planes=2, step=1e-5, **search)
    assert each.distance == pytest.approx([-2e-3, -3e-3], abs=1e-4)
    assert each.image.shape == (2, 2, *stack.shape[1:])
    with pytest.warns(gstgpufft.PipelineWarning, match="nothing to focus on"):
        assert np.isnan(gstgpufft.autofocus(0 * stack[0], **search).distance)


@pytest.mark.parametrize(
    ("ends", "expected"), [({}, -3e-3), ({"focus_max": -1e-3}, -3e-3), ({"focus_min": 0}, 3e-3)]
)
def test_autofocus_needs_no_range(ends, expected):
    (hologram,) = holograms(1 - 0.8 * specks(inset=30).clip(0, 1), GREEN, 3e-3)
    found = gstgpufft.autofocus(hologram, **ends, **IN_GREEN)
    assert found.distance == pytest.approx(expected, abs=1e-4)


def test_a_files_name_is_no_array():
    with pytest.raises(gstgpufft.ArrayError, match="Load a file first"):
        gstgpufft.autofocus("hologram.tif", **IN_GREEN)


def test_sideband_finds_each_calls_own_carrier():
    for carrier in [(16, 12), (-14, 18)]:
        hologram, phase = tilted_hill(carrier)
        field, found, tilt = gstgpufft.sideband(hologram)
        assert found == carrier and tilt == pytest.approx((0, 0), abs=0.05)
        assert np.std(np.angle(field * np.exp(-1j * phase))) < 0.05


def test_sideband_with_a_reference_or_a_carrier():
    hologram, phase = tilted_hill((16, 12))
    empty, _ = tilted_hill((16, 12), height=0)
    for keywords in 2 * [{"reference": empty}, {"carrier": np.array([16, 12])}]:
        field, carrier, _ = gstgpufft.sideband(hologram, **keywords)
        assert carrier == (16, 12) and abs(np.angle(field) - phase).max() < 0.02


def test_unwrap():
    _, phase = tilted_hill((0, 0), height=12)
    for wrapped in (np.exp(1j * phase), np.angle(np.exp(1j * phase))):
        assert_close(gstgpufft.unwrap(wrapped), phase)
    path = gstgpufft.unwrap(np.exp(1j * phase), part="optical-path", wavelength=5e-7)
    assert_close(path, phase * 5e-7 / (2 * np.pi))


def test_retrieve():
    amplitude = 1 - 0.8 * specks(inset=30).clip(0, 1)
    (hologram,) = holograms(amplitude, GREEN, 2e-3)
    found = gstgpufft.retrieve(hologram, distance=2e-3, output="amplitude", **IN_GREEN)
    assert found.shape == hologram.shape and rms(found - amplitude[VIEW]) < 0.01


def test_retrieve_gives_a_result_for_each_group_of_distances():
    phases = np.array([spheres(0.1), spheres(0.2)])
    groups = [holograms(np.exp((1j + 0.1) * p), X_RAYS, *FOUR_DISTANCES) for p in phases]
    keywords = {"wavelength": X_RAYS[0], "pixel_size": X_RAYS[1], "delta_beta": 10}
    keywords |= {"distances": np.array(FOUR_DISTANCES), "method": "ctf", "output": "phase"}
    found = gstgpufft.retrieve(groups, **keywords)
    assert found.shape == phases[VIEW].shape and rms(found - phases[VIEW]) < 0.01
    assert_close(gstgpufft.retrieve(groups[1], **keywords), found[1])
    with pytest.raises(gstgpufft.ArrayError, match=r"4 distances need \(..., 4, height"):
        gstgpufft.retrieve(groups[0][:3], **keywords)


def test_histogram_counts_only_its_own_call(frames):
    for given in 2 * [frames, frames.reshape(2, 3, 24, 40)]:
        counts, edges = gstgpufft.histogram(given, bins=8, min=0, max=64)
        np.testing.assert_array_equal(counts, counted(frames))
        np.testing.assert_array_equal(edges, np.linspace(0, 64, 9))
        assert counts.flags.writeable


def test_integrate(frames):
    y, x = np.indices(frames.shape[1:])
    rings = np.hypot(x - 10.3, y - 7.1) // 4
    bad = frames[0] > 60
    expected = np.array([[f[(rings == k) & ~bad].mean() for k in range(5)] for f in frames])
    keywords = {"center": (10.3, 7.1), "bins": 5, "min": 0, "max": 20, "mask": bad}
    values, centers = gstgpufft.integrate(frames, **keywords)
    assert_close(values, expected)
    assert_close(centers, np.arange(2, 20, 4))
    assert_close(gstgpufft.integrate(frames[2], **keywords).values, expected[2])


def test_real_holograms(data):
    paramecia = Image.open(data("holograms/inline.tif"))
    search = {"focus_min": -16e-3, "focus_max": -12e-3, "focus_roi": [400, 430, 500, 350]}
    focused = gstgpufft.autofocus(paramecia, wavelength=630e-9, pixel_size=1e-6, **search)
    assert focused.distance == pytest.approx(-13e-3, abs=0.2e-3)
    cell, empty = (np.load(data(f"holograms/{name}.npy")) for name in ("cell", "cell_background"))
    field, carrier, _ = gstgpufft.sideband(cell, reference=empty)
    phase = gstgpufft.unwrap(field)
    y, x = (side // 2 for side in phase.shape)
    step = phase[y - 10 : y + 10, x - 10 : x + 10].mean() - phase[:20, :20].mean()
    assert carrier == (26, 40) and step == pytest.approx(-3.89, abs=0.05)


@pytest.mark.parametrize(
    ("changes", "kind", "text"),
    [
        ({"pixelsize": 1}, TypeError, r"propagate\(\) has no keyword pixelsize.*mean pixel_size"),
        ({"distance": None}, TypeError, "needs a distance"),
        ({"wavelength": None}, gstgpufft.Error, "propagate: .*wavelength"),
        ({"output": "x ! fakesink"}, ValueError, "one of field, amplitude"),
        ({"dark": np.ones((3, 5))}, gstgpufft.Error, r"dark=<array \d+> is 5x3, but the frames"),
        ({"dark": np.ones((1, 1, 24, 40))}, gstgpufft.ArrayError, r"shape is \(1, 1, 24, 40\)"),
        ({"dark": "absent.npy"}, gstgpufft.Error, "absent.npy"),
        ({"distance": np.nan}, (ValueError, gstgpufft.Error), "distance"),
    ],
)
def test_a_wrong_keyword_is_named_and_harms_no_later_call(frames, changes, kind, text):
    gstgpufft.propagate(frames, **OPTICS)
    with pytest.raises(kind, match=text):
        gstgpufft.propagate(frames, **OPTICS | changes)
    assert_close(gstgpufft.propagate(frames, **OPTICS), propagated(frames))


def test_what_is_no_frames_is_refused(frames):
    for given in ("hologram.tif", None, frames[0, 0], frames[:0], frames[:, :0], 3.0):
        with pytest.raises(gstgpufft.ArrayError, match=r"array of numbers|shape"):
            gstgpufft.propagate(given, **OPTICS)
    with pytest.warns(gstgpufft.PipelineWarning, match="picture in colour"):
        gstgpufft.unwrap(np.zeros((20, 20, 3)))
    with pytest.raises(TypeError, match=r"histogram\(\) needs max and min"):
        gstgpufft.histogram(frames)
    with pytest.raises(TypeError, match="poni takes no array"):
        gstgpufft.integrate(frames, poni=frames[0])
    with (
        pytest.warns(gstgpufft.PipelineWarning),
        pytest.raises(gstgpufft.Error, match="No carrier"),
    ):
        gstgpufft.sideband(np.ones((32, 32)))


# What the functions of an element leave out: it concerns streams, or has no bearing on the array.
ELEMENTS = {
    "gpufresnel": (["propagate", "autofocus"], ""),
    "gpusideband": (["sideband"], "pixel_size pixel_size_y"),
    "gpuconvert": (["unwrap"], "layout scale offset format masked"),
    "gpuretrieve": (["retrieve"], ""),
    "pixelhist": (["histogram"], "interval cumulative batch edges centers"),
    "gpuintegrate": (["integrate"], ""),
}


@pytest.mark.parametrize("element", ELEMENTS)
def test_the_keywords_are_the_elements_properties(element):
    listing = subprocess.check_output(["gst-inspect-1.0", "--no-colors", element], text=True)
    parts = re.split(r"(?m)^  ([a-z-]+) *: ", listing.partition("Element Properties:")[2])
    properties = {n.replace("-", "_"): t for n, t in zip(parts[1::2], parts[2::2], strict=True)}
    functions, left_out = ELEMENTS[element]
    keywords = {"name", "parent", "stats", "synchronous", *left_out.split()}
    for function in functions:
        _, *parameters = inspect.signature(getattr(gstgpufft, function)).parameters.values()
        keywords |= {parameter.name for parameter in parameters}
        for each in parameters:
            if typing.get_origin(each.annotation) is typing.Literal:
                choices = re.findall(r"\(-?\d+\): (\S+)", properties[each.name])
                assert set(typing.get_args(each.annotation)) <= set(choices)
    assert keywords == {*properties, "dark", "flat", "gain", "mask", "max_valid"}
