"""gpucorrect's common mode, gap pixels, gain files and tracking round photons."""

import h5py
import numpy as np
import pytest
from scipy.ndimage import binary_dilation
from tracking_rule import tracked

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MODULE = (512, 1024)


@pytest.fixture
def random():
    return np.random.default_rng(11)


def less_medians(values, width, height, limit=np.inf):
    result = values.copy()
    for top in range(0, values.shape[1], height):
        for left in range(0, values.shape[2], width):
            group = result[:, top : top + height, left : left + width]
            counted = np.where(np.isfinite(group) & (abs(group) <= limit), group, np.nan)
            group -= np.nan_to_num(np.nanmedian(counted, axis=(1, 2), keepdims=True))
    return result


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_common_mode_is_numpys_median(run_branches, random, dtype):
    frames = random.normal(0, 9, (5, 37, 300)) + random.normal(0, 9, (5, 37, 1))
    frames[1] = np.rint(frames[1] / 8)  # many ties
    frames[2] += 1000  # none within the limit
    frames[3, :, ::2], frames[3, :, 1::2] = -7, 1e6  # middles that share no digit
    frames[0][random.random(frames[0].shape) < 0.2] = np.nan
    frames[4, 5], frames[4, 6, 1:], frames[4, 7, :200] = np.nan, np.nan, np.inf
    frames = frames.astype(dtype)
    expected = {
        "row": less_medians(frames, 256, 1),
        "column": less_medians(frames, 1, 256),
        "block": less_medians(frames, 256, 256),
        "row common-mode-limit=12": less_medians(frames, 256, 1, 12),
        "row common-mode-block=1024,512": less_medians(frames, 300, 1),
        "column common-mode-block=9,10": less_medians(frames, 1, 10),
        "block common-mode-block=14,5": less_medians(frames, 14, 5),
        "block common-mode-block=90,20 common-mode-limit=12": less_medians(frames, 90, 20, 12),
        "block device=0,0": less_medians(frames, 256, 256),
    }
    lines = [f"gpucorrect common-mode={settings}" for settings in expected]
    outputs, _ = run_branches(frames, *lines, frames_per_buffer=2)
    for got, (settings, wanted) in zip(outputs, expected.items(), strict=True):
        np.testing.assert_array_equal(got, wanted, settings, strict=True)


def test_common_mode_comes_between_gain_and_background(run_branches, random, tmp_path):
    frames = random.integers(0, 1000, (9, 6, 21), dtype="uint16")
    dark, gain = random.uniform(400, 600, (6, 21)), random.uniform(1, 2, (6, 21))
    mask = random.random((6, 21)) < 0.2
    for name, values in {"dark": dark, "gain": gain, "mask": mask}.items():
        np.save(tmp_path / name, values)
    level = less_medians(np.where(mask | (frames > 950), np.nan, (frames - dark) / gain), 21, 1)
    last_three = np.array([np.nanmean(level[max(i - 2, 0) : i + 1], axis=0) for i in range(9)])
    expected = {
        "masked=zero threshold=50": np.where(level >= 50, level, 0),
        "background=subtract": level - np.nanmean(level, axis=(1, 2), keepdims=True),
        "background=subtract background-frames=3": level - last_three,
    }
    line = "gpucorrect dark=dark.npy gain=gain.npy mask=mask.npy max-valid=950 common-mode=row"
    lines = [f"{line} precision=double {settings}" for settings in expected]
    outputs, _ = run_branches(frames, *lines, frames_per_buffer=4)
    for got, wanted in zip(outputs, expected.values(), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-10)


def with_gap_pixels(frames, between=np.nan):
    """As slsDetectorPackage's client inserts them: 2 between chips, and 8 or 36 between modules."""
    for axis, chips, gap in (2, 4, 8), (1, 2, 36):
        parts = []
        for index, chip in enumerate(np.split(frames.swapaxes(0, axis), frames.shape[axis] // 256)):
            parts.append(chip.copy())
            if index % chips:
                parts[-2][-1] /= 2
                parts[-1][0] /= 2
                parts.insert(-1, np.array([parts[-2][-1], parts[-1][0]]))
            elif index:
                parts.insert(-1, np.full((gap, *chip.shape[1:]), between, chip.dtype))
        frames = np.concatenate(parts).swapaxes(0, axis)
    return frames


def test_gap_pixels_of_four_modules(launch, random, tmp_path):
    frames = random.integers(1, 1000, (2, 1024, 2048), dtype="uint16")
    mask = np.zeros(frames.shape[1:], "uint32")
    mask[255, 256] = mask[700, 1500] = 1
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["entry/data/data"], file["entry/instrument/detector/pixel_mask"] = frames, mask
    beam = "video/x-sciframe,beam-center-x=1300.25,beam-center-y=255.75"
    line = f"stacksrc location=in.h5 frames-per-buffer=2 ! {beam} ! tee name=t"
    line += " ! gpucorrect geometry=jungfrau ! stacksink location=out.h5"
    line += " t. ! gpucorrect geometry=eiger masked=zero threshold=500 ! stacksink location=0.npy"
    launch(line.split())
    values = np.where(mask, np.nan, frames).astype("float32")
    with h5py.File(tmp_path / "out.h5") as file:
        got, detector = file["entry/data/data"][...], file["entry/instrument/detector"]
        assert (detector["beam_center_x"][()], detector["beam_center_y"][()]) == (1316.25, 256.5)
        assert "pixel_mask" not in detector
    assert got.shape == (2, 2 * 514 + 36, 2 * 1030 + 8)
    np.testing.assert_array_equal(got, with_gap_pixels(values))
    assert np.nansum(got, dtype=float) == np.nansum(values, dtype=float)
    assert np.isnan(got[:, 255:257, 257:259]).all()
    cut = np.where(values >= 500, values, 0)
    np.testing.assert_array_equal(np.load(tmp_path / "0.npy"), with_gap_pixels(cut, 0))


def test_gap_pixels_of_an_eiger_and_its_parts(run_branches, random):
    frames = random.uniform(0, 9, (1, *MODULE))
    sizes = {(1024, 512): (514, 1030), (1024, 256): (256, 1030), (512, 512): (514, 514)}
    lines = [f"gpuconvert roi=0,0,{w},{h} ! gpucorrect geometry=eiger" for w, h in sizes]
    outputs, _ = run_branches(frames, *lines)
    for got, ((width, height), shape) in zip(outputs, sizes.items(), strict=True):
        assert got.shape[1:] == shape
        np.testing.assert_array_equal(got, with_gap_pixels(frames[:, :height, :width]))


def gain_planes(random, count):
    typical = np.array([40, -1.4, -0.11, 100, -1.5, -0.12])[:count, None, None]
    return typical * random.uniform(0.9, 1.1, (count, *MODULE))


def test_gain_files_give_aares_energies(run_branches, random, tmp_path):
    aare = pytest.importorskip("aare")
    path = tmp_path / "gainMaps_M123_2024-01-31.bin"
    gain_planes(random, 4).tofile(path)
    dark = random.uniform(2000, 14000, (3, *MODULE))
    np.save(tmp_path / "dark.npy", dark)
    bits = random.choice([0, 0x4000, 0xC000], (1, *MODULE))
    frames = (bits | random.integers(1, 0x3FFF, bits.shape)).astype("uint16")
    line = f"gpucorrect encoding=jungfrau precision=double dark=dark.npy gain={path.name}"
    outputs, _ = run_branches(frames, line, f"{line}::hg0")
    for got, is_high in zip(outputs, (False, True), strict=True):
        gain = aare.load_calibration(path, hg0=is_high)
        np.testing.assert_allclose(got, aare.apply_calibration(frames, pd=dark, cal=gain), 1e-14)


def test_gain_files_of_several_modules(run_branches, random, tmp_path):
    first, second = gain_planes(random, 6), gain_planes(random, 4)
    first.tofile(tmp_path / "m9.bin")
    second.tofile(tmp_path / "m1.bin")
    first[0, 3, 4] = 0
    first[:3].tofile(tmp_path / "old.bin")
    line = "gpucorrect encoding=jungfrau gain=m9.bin,m1.bin"
    frames = np.full((1, 1024, 2048), 0x4000 + 100, "uint16")
    lines = [f"gpuconvert roi=0,0,2048,512 ! {line}", f"gpuconvert roi=0,0,1024,1024 ! {line}::HG0"]
    lines += ["gpucorrect gain=m1.bin,old.bin,m9.bin,m1.bin"]
    (beside, below, plain), _ = run_branches(frames, *lines)
    np.testing.assert_allclose(beside[0], 100 / np.hstack([first[1], second[1]]), 2e-7)
    np.testing.assert_allclose(below[0], 100 / np.vstack([first[4], second[1]]), 2e-7)
    whole = np.fromfile(tmp_path / "m9.bin", count=first[0].size).reshape(MODULE)
    gain = np.block([[second[0], first[0]], [whole, second[0]]])
    np.testing.assert_allclose(plain[0], np.where(gain == 0, np.nan, frames[0] / gain), 2e-7)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("gain=gainMaps_cut.bin", "gainMaps_cut.bin has 5000 bytes"),
        ("gain=gainMaps_old.bin::hg0", "no HG0"),
        ("gain=gainMaps_old.bin,gainMaps_%s.bin", "gainMaps_%s.bin"),
        ("gain=gainMaps_old.bin", "covers 1024x512, but the frames are 512x512"),
        ("geometry=jungfrau", "whole modules of 1024x512, and the frames are 512x512"),
        ("common-mode-block=256x256", "common-mode-block=256x256 is not a size"),
        ("common-mode=row common-mode-block=1,256", "each pixel off itself"),
    ],
)
def test_refusals(launch, tmp_path, settings, cause):
    for name, size in ("cut", 5000), ("old", 3 << 22):
        with (tmp_path / f"gainMaps_{name}.bin").open("wb") as file:
            file.truncate(size)
    source = "frametestsrc pattern=noise num-buffers=1 ! video/x-sciframe,width=512,height=512"
    assert (
        cause in launch(f"{source} ! gpucorrect {settings} ! fakesink".split(), fails=True).output
    )


def test_tracking_leaves_out_a_photons_neighbors(run_branches, random):
    """Each photon leaves 1.5 sigma in its neighbours, and one pixel turns hot as the rest drift."""
    photons = random.random((1100, 13, 19)) < 0.03
    photons[:100] = False
    charge = 500 * photons + 15 * binary_dilation(photons, np.ones((1, 3, 3)))
    drift = np.clip(np.arange(1100) - 100, 0, 300)[:, None, None] * 0.1
    charge[100:, 6, 9] += 900
    frames = np.rint(random.normal(3000 + drift + charge, 10)).astype("uint16")
    line = "gpucorrect pedestal-frames=100 track=4 precision=double"
    lines = [f"{line} track-skips-neighbors=false", line, f"framebatch frames=1 ! {line}"]
    lines += [f"{line} common-mode=row"]
    (alone, got, singly, levelled), _ = run_branches(frames, *lines, frames_per_buffer=64)
    np.testing.assert_allclose(got, tracked(frames, 100, 4), atol=1e-9)
    assert np.array_equal(got, singly)
    np.testing.assert_allclose(levelled, got - np.median(got, axis=2, keepdims=True), atol=1e-9)
    assert np.mean((alone - charge[100:])[-50:]) < -2
    assert abs(np.mean((got - charge[100:])[-50:])) < 0.5
    round_hot = np.delete((got - charge[100:])[-50:, 5:8, 8:11].reshape(50, 9), 4, axis=1)
    assert abs(round_hot.mean()) < 5
