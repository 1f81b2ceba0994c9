"""A sample with no data never becomes data: over max-valid, NaN, or flagged in a pixel mask."""

import numpy as np
import pytest
from gap_filling import filled

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

GAP = 2**32 - 1
DETECTOR = f"video/x-sciframe,max-valid={GAP - 1}.0"
SHAPE = (6, 24, 32)


def assert_close(got, wanted):
    assert np.array_equal(np.isnan(got), np.isnan(wanted))
    error = np.linalg.norm(np.nan_to_num(got - wanted))
    assert error <= 2e-6 * np.linalg.norm(np.nan_to_num(wanted))


@pytest.fixture
def counts():
    """A detector's frames, with a gap between modules and a dead pixel. Then with NaN for those."""
    frames = np.random.default_rng(1).integers(0, 100, SHAPE, dtype="uint32")
    frames[:, 10:14], frames[:, 3, 5], frames[2, 20, 0] = GAP, GAP, GAP
    return frames, np.where(frames == GAP, np.nan, frames)


def test_conversions(run_branches, counts):
    frames, values = counts
    frames[0, 0, :2] = values[0, 0, :2] = GAP - 1, 255
    blocks = values.reshape(6, 12, 2, 16, 2)
    expected = {
        "format=float32": values.astype("float32"),
        "format=complex64": np.where(np.isnan(values), np.nan, values).astype("complex64"),
        "part=imag": values * 0,
        "scale=-2 offset=1 precision=double": 1 - 2 * values,
        "roi=0,0,32,24": frames,
        "format=uint8": np.where(np.isnan(values), 255, np.minimum(values, 254)),
        "format=int16": np.where(np.isnan(values), 32767, np.minimum(values, 32766)),
        "format=uint8 ! gpuconvert format=float32": np.minimum(values, 254),
        "format=float64 ! gpuconvert format=uint16 ! gpuconvert format=float32": np.minimum(
            values, 65534
        ),
        "format=uint8 masked=zero": np.minimum(np.nan_to_num(values), 255),
        "format=float64 masked=zero": np.nan_to_num(values),
        "binning=2 precision=double": np.nanmean(blocks, axis=(2, 4)),
    }
    outputs, _ = run_branches(frames, *(f"{DETECTOR} ! gpuconvert {line}" for line in expected))
    for got, (line, wanted) in zip(outputs, expected.items(), strict=True):
        np.testing.assert_array_equal(got, wanted, err_msg=line)


def test_integers_with_no_limit_keep_their_whole_range(run_branches):
    frames = np.array([[[0, 254, 255, 65535]]], "uint16")
    (same, narrow), _ = run_branches(frames, "gpuconvert", "gpuconvert format=uint8")
    assert np.array_equal(same, frames)
    assert narrow.tolist() == [[[0, 254, 255, 255]]]


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "uint32", "float32", "float64"])
@pytest.mark.parametrize("limit", [5.5, 60, 95])
def test_a_histogram_totals_them_as_nan(run_branches, dtype, limit):
    frames = np.random.default_rng(2).integers(0, 100, (40, 8, 16)).astype(dtype)
    line = f"video/x-sciframe,max-valid={limit:f} ! pixelhist bins=8 min=10 max=90"
    (got,), result = run_branches(frames, line)
    valid = frames <= limit
    bins = [valid & (frames >= low) & (frames < low + 10) for low in range(10, 90, 10)]
    assert np.array_equal(got, np.stack(bins, axis=-1).sum(axis=0))
    stats = result.stats("pixelhist0")
    assert int(stats["nan"]) == np.sum(~valid)
    assert int(stats["under"]) == np.sum(valid & (frames < 10))
    assert int(stats["over"]) == np.sum(valid & (frames >= 90))


def test_a_detectors_gaps_stay_out_of_its_darks_and_flats(run_branches, counts, tmp_path):
    frames, values = counts
    darks, flats = np.full(SHAPE, 10, "uint32"), np.full(SHAPE, 210, "uint32")
    darks[0, :, :8], flats[3, :, 4:12], flats[:, 0, 31] = GAP, GAP, GAP
    values[:, 0, 31] = np.nan
    np.save(tmp_path / "darks.npy", darks)
    np.save(tmp_path / "flats.npy", flats)
    line = "gpucorrect dark=darks.npy flat=flats.npy"
    for limited in (f"{DETECTOR} ! {line}", f"{line} max-valid={GAP - 1}"):
        (got,), _ = run_branches(frames, limited)
        assert_close(got, (values - 10) / 200)


def test_saturated_samples_do_not_lower_a_mean(run_branches):
    frames = np.full((10, 4, 4), 100, "uint16")
    frames[::2] = 4095
    (mean,), _ = run_branches(frames, "gpucorrect max-valid=4094 ! pixelstats")
    assert np.array_equal(mean, np.full((1, 4, 4), 100))


def test_a_picture_tells_a_gap_from_the_largest_count(launch, counts, tmp_path):
    frames, _ = counts
    frames[0, 0, 0] = GAP - 1
    np.save(tmp_path / "in.npy", frames[0])
    line = f"stacksrc location=in.npy ! {DETECTOR} ! gpurender ! video/x-raw,format=RGB"
    launch(f"{line} ! filesink location=picture".split())
    picture = np.fromfile(tmp_path / "picture", "uint8").reshape(*SHAPE[1:], 3)
    assert np.array_equal((picture == (255, 0, 255)).all(axis=-1), frames[0] == GAP)


def test_one_nan_leaves_the_rest_of_a_phase_to_unwrap(run_branches):
    y, x = np.mgrid[:48, :64]
    phase = 8 * np.exp(-((x - 30) ** 2 + (y - 25) ** 2) / 200)
    field = np.exp(1j * phase).astype("complex64")
    field[4, 5] = phase[4, 5] = np.nan
    (got,), _ = run_branches(field, "gpuconvert part=unwrapped-phase")
    assert np.array_equal(np.isnan(got[0]), np.isnan(phase))
    assert np.nanstd(got[0] - phase) < 1e-3


def test_transforms_fill_them(run_branches, counts):
    frames, values = counts
    frames[4], values[4] = GAP, np.nan
    whole = filled(values)
    expected = {
        "gpufft": np.fft.fft2(whole),
        "gpufft precision=double layout=half": np.fft.rfft2(whole),
        "gpufft axes=x": np.fft.fft(whole),
        "gpuifft": np.fft.ifft2(whole),
        "gpuconvert format=float32 ! gpufft": np.fft.fft2(whole),
        "gpuconvert format=complex64 ! gpufft": np.fft.fft2(whole),
        "gpufft fill=false": np.fft.fft2(frames),
    }
    lines = (f"{DETECTOR} ! {line}" for line in expected)
    outputs, result = run_branches(frames, *lines, frames_per_buffer=4)
    for got, wanted in zip(outputs, expected.values(), strict=True):
        assert_close(got, wanted)
    gaps = np.isnan(values).sum() - values[4].size
    assert [int(result.stats(f"gpufft{i}")["filled"]) for i in range(6)] == [gaps] * 5 + [0]


def test_a_transform_along_time_fills_them(run_branches, counts):
    frames, values = counts
    (got,), _ = run_branches(frames, f"{DETECTOR} ! gpufft axes=time", frames_per_buffer=6)
    assert_close(got, np.fft.fft(filled(values), axis=0))


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_pixel_mask_holds_for_every_element(run_branches, tmp_path, dtype):
    h5py = pytest.importorskip("h5py")
    frames = np.random.default_rng(3).integers(0, 4096, (6, 10, 14)).astype(dtype)
    with h5py.File(tmp_path / "masked_master.h5", "w") as file:
        file["entry/data/data"] = frames
        detector = file.create_group("entry/instrument/detector")
        detector["pixel_mask"] = np.eye(10, 14, dtype="uint32") * 4
        detector["pixel_mask"][0, 5] = 2**31  # a remark, and no fault
        for name, kind in [("entry", "entry"), ("entry/instrument", "instrument")]:
            file[name].attrs["NX_class"] = f"NX{kind}"
        detector.attrs["NX_class"] = "NXdetector"
    values = np.where(np.eye(10, 14), np.nan, frames)
    expected = {
        "identity": frames,
        "gpuconvert format=float32": values,
        "gpuconvert ! gpuconvert format=float32": values,
        "gpucorrect": values,
        "framebatch frames=4 ! gpucorrect": values,
        "gpucorrect dark=masked_master.h5": values - values.mean(axis=0),
        "pixelstats": values.mean(axis=0, keepdims=True),
        "pixelhist bins=1 min=0 max=1e5": 6 - 6 * np.eye(10, 14)[..., None],
        "gpufft": np.fft.fft2(filled(values)),
    }
    outputs, result = run_branches("masked_master.h5", *expected, frames_per_buffer=4)
    for got, wanted in zip(outputs, expected.values(), strict=True):
        assert_close(got, wanted)
    assert result.stats("pixelhist0")["nan"] == result.stats("gpufft0")["filled"] == "60"


FRESNEL = "gpufresnel wavelength=500e-9 pixel-size=2e-6 distance=2e-4"
SIDEBAND = "gpusideband carrier=30,25"
TRANSFORMS = {
    "float32": [
        "gpufft",
        FRESNEL,
        f"{FRESNEL} input=intensity padding=none",
        f"{FRESNEL} padding=mean",
        f"{FRESNEL} distance=0",
        f"{FRESNEL} method=angular-spectrum",
        f"{FRESNEL} method=paganin delta-beta=10",
        f"{FRESNEL} method=single-fft distance=0.01",
        f"{FRESNEL} planes=2 step=1e-5 padding=none",
        f"{FRESNEL} planes=2 step=-2e-4",
        SIDEBAND,
    ],
    "uint16": ["gpufft layout=half window=hann", FRESNEL, f"{SIDEBAND} crop=true"],
    "uint32": ["gpufft", f"{FRESNEL} padding=none", f"{FRESNEL} precision=double"],
    "complex64": ["gpufft layout=centered", FRESNEL, f"{FRESNEL} method=angular-spectrum"],
}


@pytest.mark.parametrize("width", [120, 105])
@pytest.mark.parametrize("dtype", TRANSFORMS)
def test_gaps_are_filled_whether_expected_or_not(run_branches, dtype, width):
    """The fused passes have to find the first gaps themselves. Later ones get a filled copy."""
    batch, dirty_buffers, random = 4, 36, np.random.default_rng(4)
    values = random.integers(100, 200, (batch, 100, width)).astype(float)
    values = values + 1j * values[::-1] if dtype == "complex64" else values
    clean = values.astype(dtype)
    values[0, [0, 0, 50, 99], [0, 51, 51, -1]] = np.nan
    values[1, 40:47], values[1, :, 70:75] = np.nan, np.nan
    values[2] = np.nan
    gaps = np.isnan(values)
    is_integer = dtype.startswith("uint")
    dirty = np.where(gaps, np.iinfo(dtype).max if is_integer else np.nan, values).astype(dtype)
    if not is_integer:
        dirty[0, 0, 0], dirty[0, 50, 51] = np.inf, -np.inf
    frames = np.concatenate([clean, *[dirty] * dirty_buffers])

    caps = f"video/x-sciframe,max-valid={np.iinfo(dtype).max - 1}.0 ! " if is_integer else ""
    lines = TRANSFORMS[dtype]
    outputs, result = run_branches(
        frames,
        *(f"{caps}{line} name=e{i}" for i, line in enumerate(lines)),
        frames_per_buffer=batch,
    )
    whole = filled(values).astype("complex64" if dtype[0] == "c" else "float32")
    unfilled = (f"{line} fill=false" for line in lines)
    expected, _ = run_branches(whole, *unfilled, frames_per_buffer=batch)
    for i, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
        for of_buffer in np.split(got, 1 + dirty_buffers)[1:]:
            assert_close(of_buffer, wanted)
        assert int(result.stats(f"e{i}")["filled"]) == dirty_buffers * gaps[:2].sum(), lines[i]


def test_gaps_spoil_neither_the_carrier_nor_the_reference_nor_the_focus(run_branches, tmp_path):
    y, x = np.mgrid[:128, :128]
    fringes = 2 * np.pi * (30 * x + 25 * y) / 128
    hill = np.exp(-((x - 64) ** 2 + (y - 64) ** 2) / 300)
    empty = np.tile(2000 + 1000 * np.cos(fringes), (2, 1, 1)).astype("uint32")
    hologram = (2000 + 1000 * np.cos(fringes + hill)).astype("uint32")
    empty[0, 30:50], empty[:, 9, 9], hologram[100, 20] = GAP, GAP, GAP
    np.save(tmp_path / "empty.npy", empty)
    lines = ["gpusideband", "gpusideband reference=empty.npy"]
    lines = [f"{DETECTOR} ! {line} ! gpuconvert part=phase" for line in lines]
    for phase in run_branches(hologram, *lines)[0]:
        assert np.std(phase[0] - hill) < 0.005

    f2 = np.fft.fftfreq(128, 2e-6)[:, None] ** 2 + np.fft.fftfreq(128, 2e-6) ** 2
    specks = 1 - 0.8 * (np.hypot(x % 50 - 35, y % 60 - 40) < 3)
    field = np.fft.ifft2(np.fft.fft2(specks) * np.exp(1j * np.pi * 500e-9 * 4e-4 * f2))
    field[70, 70] = np.nan
    line = f"{FRESNEL} autofocus=amplitude focus-min=1e-4 focus-max=9e-4 output=amplitude"
    (sharp,), _ = run_branches(field.astype("complex64"), line)
    assert np.std(sharp[0] - specks) < 0.02
