"""gpucorrect and pixelstats against NumPy."""

import numpy as np
import pytest
from scipy.ndimage import convolve
from tracking_rule import tracked

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# A GPU reads the pixels of the first in fours; both end in a short run.
SHAPES = [(26, 42), (25, 43)]
FORMATS = ["uint8", "uint16", "uint32", "int16", "int32", "float32", "float64"]


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def save(tmp_path):
    return lambda **maps: [np.save(tmp_path / name, values) for name, values in maps.items()]


@pytest.fixture
def expect(run_branches):
    """Each line gives its array, to nearly the last digit of the output's format."""

    def run(frames, expected, frames_per_buffer=19, atol=0):
        outputs, result = run_branches(frames, *expected, frames_per_buffer=frames_per_buffer)
        for got, (line, wanted) in zip(outputs, expected.items(), strict=True):
            tolerance = 3e-7 if got.dtype == np.float32 else 1e-13
            wanted = np.reshape(wanted, (-1, *frames.shape[1:]))
            np.testing.assert_allclose(got, wanted, tolerance, atol * tolerance, err_msg=line)
        return outputs, result

    return run


def running_mean(values, count):
    values = np.where(np.isfinite(values), values, np.nan)
    ends = range(1, len(values) + 1)
    return np.array([np.nanmean(values[max(0, end - count) : end], axis=0) for end in ends])


def filled_by_neighbors(values):
    """NaN marks the masked pixels."""
    valid, window = np.isfinite(values), np.ones((1, 3, 3))
    sums = convolve(np.where(valid, values, 0), window, mode="constant")
    counts = convolve(valid * 1.0, window, mode="constant")
    return np.where(valid, values, sums / counts)


@pytest.mark.parametrize("dtype", FORMATS)
def test_every_format(expect, save, random, dtype):
    # Over 2^24, a sample is exact only until it is made a float.
    base = 2**30 if dtype.endswith("int32") else 0
    frames = (base + random.uniform(0, 200, (21, *SHAPES[0]))).astype(dtype)
    dark, gain = base + random.uniform(90, 110, SHAPES[0]), random.uniform(1, 2, SHAPES[0])
    save(dark=dark, gain=gain)
    exact = frames.astype(float)
    expected = {
        "gpucorrect dark=dark.npy gain=gain.npy": (exact - dark) / gain,
        "gpucorrect dark=dark.npy gain=gain.npy precision=double": (exact - dark) / gain,
        "gpucorrect": exact,
        "pixelstats": exact.mean(axis=0),
        "pixelstats statistic=std": (exact - base).std(axis=0),
        "pixelstats statistic=variance": (exact - base).var(axis=0),
        "pixelstats statistic=min": exact.min(axis=0),
        "pixelstats statistic=max": exact.max(axis=0),
        "pixelstats statistic=sum": exact.sum(axis=0),
    }
    outputs, _ = expect(frames, expected)
    assert outputs[0].dtype == ("float64" if dtype == "float64" else "float32")
    assert outputs[1].dtype == outputs[3].dtype == "float64"


@pytest.mark.parametrize("shape", SHAPES)
def test_flat_field_masks_and_threshold(expect, save, random, shape):
    frames = random.integers(0, 4000, (40, *shape), dtype="uint16")
    darks = random.integers(90, 110, (5, *shape), dtype="uint16")
    flats = random.uniform(3000, 4000, (4, *shape))
    dark = darks.mean(axis=0)
    flats[:, 3, 4], flats[:, 0, 0], flats[:, 5, 5] = np.inf, np.nan, 100
    darks[:, 5, 5] = dark[5, 5] = 100
    flats[1, 7, 7] = np.nan
    mask = np.zeros((2, *shape), "int16")
    mask[0, 10:15, 10:15], mask[0, -1, -1], mask[1, -1, -1] = 8, 1, -1
    save(dark=darks, flat=flats, mask=mask)

    divisor = np.nanmean(np.where(flats > 3900, np.nan, flats), axis=0) - dark
    masked = mask.any(axis=0) | (frames > 3900) | (divisor == 0) | ~np.isfinite(divisor)
    values = np.where(masked, np.nan, (frames - dark) / divisor)
    filled, flat = filled_by_neighbors(values), np.nanmean(flats, axis=0)
    line = "gpucorrect dark=dark.npy flat=flat.npy mask=mask.npy"
    limited = f"video/x-sciframe,max-valid=3900.0 ! {line}"
    expect(frames, {limited: values, f"{limited} max-valid=5000": values}, atol=1)
    expected = {
        f"{line} max-valid=3900": values,
        f"{line} max-valid=3900 masked=zero": np.nan_to_num(values),
        f"{line} max-valid=3900 masked=neighbors": filled,
        f"{line} max-valid=3900 masked=neighbors threshold=0.4": np.where(filled < 0.4, 0, filled),
        f"{line} max-valid=3900 masked=nan threshold=0.4": np.where(values < 0.4, 0, values),
        "gpucorrect flat=flat.npy": np.where(np.isfinite(flat), frames / flat, np.nan),
    }
    expect(frames, expected, atol=1)


@pytest.mark.parametrize("shape", SHAPES)
def test_backgrounds(expect, save, random, shape):
    frames = random.integers(1, 1000, (30, *shape)).astype("float32")
    frames[4], frames[9, 2, 2], frames[:, 3, 3], frames[12, 4:6] = np.nan, np.inf, 0, 5000
    values = np.where(frames > 2000, np.nan, frames).astype(float)
    own = np.nanmean(values, axis=(1, 2), keepdims=True)
    line = "gpucorrect max-valid=2000 masked=nan background"
    expected = {f"{line}=subtract": values - own, f"{line}=divide": values / own}
    for count in (1, 3, 7, 100):
        mean = running_mean(values, count)
        expected[f"{line}=subtract background-frames={count}"] = values - mean
        expected[f"{line}=divide background-frames={count}"] = values / mean
    unmasked = frames - running_mean(frames.astype(float), 3)
    expected["gpucorrect background=subtract background-frames=3"] = unmasked
    expect(frames, expected)


def test_masked_pixels_stay_out_of_backgrounds(expect, random):
    frames = random.integers(1, 1000, (11, *SHAPES[0]), dtype="uint16")
    values = np.where(frames > 900, np.nan, frames)
    own = values / np.nanmean(values, axis=(1, 2), keepdims=True)
    running = values / running_mean(values, 4)
    line = "gpucorrect max-valid=900 background=divide"
    expected = {
        line: own,
        f"{line} masked=zero": np.nan_to_num(own),
        f"{line} masked=neighbors": filled_by_neighbors(own),
        f"{line} background-frames=4": running,
        f"{line} background-frames=4 masked=neighbors": filled_by_neighbors(running),
    }
    expect(frames, expected)


def test_two_passes_in_several_chunks(expect, random):
    frames = random.integers(1, 1000, (11, 700, 1000), dtype="uint16")
    values = np.where(frames > 990, np.nan, frames)
    line = "gpucorrect max-valid=990 masked=neighbors background=divide"
    own = values / np.nanmean(values, axis=(1, 2), keepdims=True)
    running = values / running_mean(values, 2)
    expected = {line: own, f"{line} background-frames=2": running}
    expect(frames, {line: filled_by_neighbors(values) for line, values in expected.items()})


def test_a_huge_sample_leaves_no_trace_in_the_background(run_branches, random):
    frames = random.uniform(1, 2, (20, 2, 4))
    frames[1] = 1e30
    (got,), _ = run_branches(frames, "gpucorrect background=divide background-frames=4")
    np.testing.assert_allclose(got[8:], (frames / running_mean(frames, 4))[8:], 1e-13)


@pytest.mark.parametrize("shape", SHAPES)
def test_jungfrau(expect, save, random, shape):
    bits = random.choice(4, (40, *shape), p=[0.7, 0.1, 0.1, 0.1])
    frames = (bits << 14 | random.integers(2000, 2100, bits.shape)).astype("uint16")
    frames[:, 0, :4] = 0xC000, 0xFFFF, 0x3FFF, 0x4000
    bits, value = frames >> 14, frames & 0x3FFF
    dark = random.uniform(1000, 3000, (3, *shape))
    gain = random.uniform(1, 2, (3, *shape)) * np.array([40, -1.5, -0.1])[:, None, None]
    gain[1, 6], dark[2, 7] = 0, np.nan
    mask = random.random(shape) < 0.05
    raw_means = dark + np.array([0, 0x4000, 0xC000])[:, None, None]
    save(dark=dark, gain=gain, dark0=dark[0], gain0=gain[0], mask=mask * 1.0, raw=raw_means)

    def chosen(planes):
        return np.take_along_axis(planes, np.array([0, 1, 0, 2])[bits], axis=0)

    valid = (bits != 2) & (frames != 0xC000) & (frames != 0xFFFF)
    difference = np.where(valid, value - chosen(dark), np.nan)
    energy = np.where(chosen(gain) != 0, difference / chosen(gain), np.nan)
    first_gain = np.where(bits == 0, energy, np.nan)
    followed = tracked(frames, 15, 1.5, bits == 0) / gain[0]
    line = "gpucorrect encoding=jungfrau"
    expected = {
        f"{line} dark=dark.npy gain=gain.npy": energy,
        f"{line} dark=raw.npy gain=gain.npy": energy,
        f"{line} dark=dark.npy gain=gain.npy masked=zero": np.nan_to_num(energy),
        f"{line} dark=dark.npy mask=mask.npy": np.where(mask, np.nan, difference),
        f"{line} dark=dark0.npy gain=gain.npy": first_gain,
        f"{line} dark=dark.npy gain=gain0.npy": first_gain,
        line: np.where(bits == 0, value, np.nan),
        f"{line} gain=gain.npy pedestal-frames=15 track=1.5": followed,
        f"{line} dark=dark.npy gain=gain.npy pedestal-frames=15 track=1.5": np.where(
            bits[15:] == 0, followed, energy[15:]
        ),
    }
    expect(frames, expected, atol=1e-3)


def test_a_jungfrau_pedestal_run_is_sorted_by_its_gain_bits(expect, save, random):
    shape = SHAPES[0]
    levels = np.array([3000, 14000, 15000])[:, None, None] + random.integers(-200, 200, (3, *shape))
    # The detector was still in the first gain for the first of the second gain's darks.
    gains = [0] * 10 + [0] + [1] * 10 + [2] * 10
    darks = levels[gains] + random.integers(-9, 10, (len(gains), *shape))
    pedestals = np.array([darks[np.equal(gains, gain)].mean(axis=0) for gain in range(3)])
    bits = np.array([0, 0x4000, 0xC000])[:, None, None]
    lost = np.array([0xFFFF, 0xC000, 0x8123])[:, None, None] + np.zeros(shape, int)
    files = {
        "run": np.concatenate([darks | bits[gains], lost]),
        "one_each": levels | bits,
        "bare": levels,
        "three_darks": darks[:3],
    }
    save(**{name: frames.astype("uint16") for name, frames in files.items()})
    values = levels + 70
    first_gain_only = np.full(values.shape, np.nan)
    first_gain_only[0] = values[0] - darks[:3].mean(axis=0)
    line = "gpucorrect encoding=jungfrau dark"
    expected = {
        f"{line}=run.npy": values - pedestals,
        f"{line}=one_each.npy": values - levels,
        f"{line}=bare.npy": values - levels,
        f"{line}=three_darks.npy": first_gain_only,
    }
    expect((values | bits).astype("uint16"), expected)


def drifting(random, count, shape):
    drift = np.linspace(0, 40, count)[:, None, None]
    photons = 300 * (random.random((count, *shape)) < 0.1)
    photons[:20] = 0
    return random.normal(random.uniform(4000, 5000, shape) + drift + photons, 10)


@pytest.mark.parametrize("shape", SHAPES)
def test_learning_and_tracking(expect, save, random, shape):
    frames = drifting(random, 120, shape).astype("uint16")
    frames[:20, 1, 1], frames[5, 2, 2] = 60000, 60000
    flat = random.uniform(6000, 7000, shape)
    save(flat=flat)
    valid = frames <= 50000
    dark = np.nanmean(np.where(valid, frames, np.nan)[:20], axis=0)
    line = "gpucorrect max-valid=50000 pedestal-frames=20"
    followed = tracked(frames, 20, 2.9, valid)
    expected = {
        line: frames[20:] - dark,
        f"{line} track=2.9": followed,
        f"{line} track=2.9 track-skips-neighbors=false": tracked(frames, 20, 2.9, valid, False),
        f"{line} track=2.9 flat=flat.npy": followed / (flat - dark),
    }
    _, result = expect(frames, expected, frames_per_buffer=13, atol=1e-3)
    assert result.stats("gpucorrect0")["learned"] == "20"


# Each width has a kernel of its own on CUDA, and each frame has several of its tiles both ways.
@pytest.mark.parametrize(("width", "batch"), [(268, 43), (134, 21), (67, 1)])
def test_photons_are_heeded_across_tiles_and_buffers(expect, save, random, width, batch):
    shape = (27, width)
    frames = drifting(random, 90, shape).astype("uint16")
    frames[20:][random.random((70, *shape)) < 0.002] += 0x4000
    frames[:, 3, 5], frames[40, 9], frames[50, :, 1] = 0xFFFF, 0xFFFF, 0
    save(dark=np.full((3, *shape), 1000.0))
    is_first_gain = frames < 0x4000
    followed = tracked(frames, 20, 2.9, is_first_gain)
    lower = np.where(frames[20:] == 0xFFFF, np.nan, frames[20:] - (0x4000 + 1000.0))
    line = "gpucorrect pedestal-frames=20 track=2.9"
    expected = {
        f"{line} encoding=jungfrau dark=dark.npy": np.where(is_first_gain[20:], followed, lower),
        f"gpuconvert format=float32 ! {line} max-valid=16383": followed,
        f"{line} max-valid=16383 threshold=10.01 masked=zero": np.where(
            followed > 10.01, followed, 0
        ),
    }
    expect(frames, expected, frames_per_buffer=batch, atol=1e-3)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_neither_batching_nor_the_back_end_changes_a_bit(run_branches, save, random, dtype):
    frames = drifting(random, 100, SHAPES[0]).astype(dtype)
    save(gain=random.uniform(1, 2, SHAPES[0]))
    line = "gpucorrect gain=gain.npy pedestal-frames=20 track=3 max-valid=5200"
    lines = [line, f"{line} masked=neighbors background=subtract background-frames=6"]
    lines += [f"{line} precision=double", "pixelstats statistic=std interval=33"]
    ways = ["{}", "framebatch frames=7 ! {}", "framebatch frames=100 ! {}", "{} backend=cpu"]
    outputs, _ = run_branches(frames, *(way.format(line) for line in lines for way in ways))
    for index, got in enumerate(outputs):
        assert got.tobytes() == outputs[index - index % len(ways)].tobytes(), index


def test_a_million_frames_leave_the_sums_exact(run_branches, random):
    frames = random.integers(60000, 60032, (1_000_001, 1, 4), dtype="uint16")
    darks = frames[:-1].astype("int64")
    lines = [f"pixelstats interval=1000000 statistic={name}" for name in ("sum", "variance")]
    lines += ["gpucorrect pedestal-frames=1000000 precision=double"]
    (total, variance, last), _ = run_branches(frames, *lines, frames_per_buffer=50000)
    assert np.array_equal(total[0], darks.sum(axis=0))
    assert np.array_equal(last[0], frames[-1] - darks.sum(axis=0) / 1e6)
    small = darks - 60000
    exact = (10**6 * (small**2).sum(axis=0) - small.sum(axis=0) ** 2) / 1e12
    np.testing.assert_allclose(variance[0], exact, 1e-14)


def test_pixelstats_skips_nan_and_invalid_samples(expect, random):
    frames = random.normal(5, 1, (12, *SHAPES[1]))
    frames[0], frames[:, 1, 1], frames[3, 2, 2], frames[1, 3, 3] = np.nan, np.nan, np.inf, -np.inf
    names = {"mean": np.nanmean, "std": np.nanstd, "min": np.nanmin, "sum": np.nansum}
    wanted = {f"pixelstats statistic={n}": f(frames, axis=0) for n, f in names.items()}
    wanted["pixelstats statistic=sum"][1, 1] = np.nan
    expect(frames, wanted)
    valid = np.where(frames <= 6, frames, np.nan)
    line = "video/x-sciframe,max-valid=6.0 ! pixelstats statistic=max"
    expect(frames, {line: np.nanmax(valid, axis=0)})


def test_pixelstats_at_intervals(expect, random):
    frames = random.integers(0, 100, (23, 3, 4), dtype="uint8")
    ends = [*range(5, 23, 5), 23]
    expected = {
        "pixelstats interval=5": [frames[:end].mean(axis=0) for end in ends],
        "pixelstats interval=5 cumulative=false": [
            frames[(end - 1) // 5 * 5 : end].mean(axis=0) for end in ends
        ],
    }
    expect(frames, expected, frames_per_buffer=7)
