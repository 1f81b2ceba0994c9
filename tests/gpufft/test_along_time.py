"""gpusvd, gpuband and the indices of pixelstats, against NumPy in double."""

from functools import partial

import h5py
import numpy as np
import pytest
from gap_filling import filled

TOLERANCES = {"f": 2e-6, "F": 2e-6, "d": 1e-13, "D": 1e-13}
SPECTRUM = "video/x-sciframe,domain=frequency,axes=time"


def assert_close(got, expected, label="", scale=None):
    assert got.shape == expected.shape, label
    assert np.array_equal(np.isnan(got), np.isnan(expected)), label
    scale = expected if scale is None else scale
    error, size = (np.linalg.norm(np.nan_to_num(each)) for each in (got - expected, scale))
    assert error <= TOLERANCES[got.dtype.char] * size, label


def widened(frames):
    return frames.astype(np.result_type(frames, float))


def noise(dtype, *shape, seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def movie(dtype, strengths, height=37, width=61):
    """Its singular values are in proportion to `strengths`. A frame is several parts and strips."""
    wide, n = np.result_type(dtype, float), len(strengths)
    in_time = np.linalg.qr(noise(wide, n, n, seed=1))[0]
    frames = ((in_time * strengths) @ noise(wide, n, height * width)).reshape(n, height, width)
    return (30 * frames + 1000 if np.dtype(dtype).kind in "iu" else frames).astype(dtype)


def decomposed(frames, remove, output="frames"):
    """By the SVD of the pixels that have all their samples, with no Gram matrix."""
    rows = widened(frames).reshape(len(frames), -1)
    is_whole = np.isfinite(rows).all(axis=0)
    u, s, vh = np.linalg.svd(rows[:, is_whole], full_matrices=False)
    kept = s[remove:, None] * vh[remove:]
    if output == "frames":
        kept = u[:, remove:] @ kept
    else:
        anchors = u[(abs(u) > abs(u).max(axis=0) / np.e).argmax(axis=0), range(len(u))]
        kept *= (anchors / abs(anchors))[remove:, None]
    result = np.full((len(kept), rows.shape[1]), np.nan, rows.dtype)
    result[:, is_whole] = kept
    return result.reshape(-1, *frames.shape[1:])


def in_buffers(frames, length, compute, *settings):
    starts = range(0, len(frames), length)
    return np.concatenate([compute(frames[i : i + length], *settings) for i in starts])


@pytest.mark.parametrize(
    ("dtype", "n"),
    [("complex64", 32), ("complex128", 7), ("float32", 9), ("float64", 6), ("uint16", 5)],
)
def test_svd_equals_numpy(run_branches, dtype, n):
    frames = movie(dtype, np.linspace(4, 1, n))
    cases = [(remove, output) for remove in (0, 1, n - 2) for output in ("frames", "components")]
    lines = [f"gpusvd remove={remove} output={output}" for remove, output in cases]
    outputs, _ = run_branches(frames, *lines, frames_per_buffer=n)
    for case, got in zip(cases, outputs, strict=True):
        assert got.dtype == np.result_type(dtype, np.float32)
        assert_close(got, decomposed(frames, *case), case)


@pytest.mark.parametrize("decibels", [60, 80])
def test_clutter_takes_no_digits_from_the_signal(run_branches, decibels):
    """The weakest clutter is near the signal, so that a Gram matrix of floats would miss it."""
    strongest = 10 ** (decibels / 20) * np.sqrt(28)
    frames = movie("complex64", [strongest, strongest / 10, 30, 3, *np.linspace(1.2, 0.8, 28)])
    lines = "gpusvd remove=4", "gpusvd remove=4 precision=double"
    (single, double), _ = run_branches(frames, *lines, frames_per_buffer=32)
    expected = decomposed(frames, 4)
    assert np.linalg.norm(frames) > 10 ** (decibels / 20) * 0.99 * np.linalg.norm(expected)
    assert (single.dtype, double.dtype) == (np.complex64, np.complex128)
    assert_close(single, expected)
    assert_close(double.astype("complex64"), expected)


@pytest.mark.parametrize("dtype", ["complex64", "float32", "uint16"])
def test_short_buffers_stay_on_a_gpu(run_branches, backend, dtype):
    """Every kernel of cuda/time, in one process. The last buffer has an odd length."""
    frames = movie(dtype, np.linspace(4, 1, 67), 11, 13)
    frames[3, 0, 0] = frames[60, -1, -1] = 5000
    marked = np.where(frames.real > 4000, np.nan, widened(frames))
    cases = [
        (remove, output, precision)
        for remove, output in ((0, "frames"), (2, "frames"), (1, "components"))
        for precision in ("single", "double")
    ]
    line = "video/x-sciframe,max-valid=4000.0 ! gpusvd remove={} output={} precision={}"
    lines = [line.format(*case) for case in cases]
    spectra = [(16, "hann", "full"), (32, "none", "full"), (64, "hann", "centered")]
    line = "framebatch frames={} ! gpufft axes=time fill=false window={} layout={}"
    lines += [line.format(*case) for case in spectra]
    outputs, result = run_branches(frames, *lines, frames_per_buffer=32)
    for case, got in zip(cases, outputs, strict=False):
        assert got.real.dtype == case[2]
        expected = in_buffers(marked, 32, decomposed, *case[:2])
        assert_close(got.astype(np.result_type(dtype, np.float32)), expected, case)
    for case, got in zip(spectra, outputs[len(cases) :], strict=True):
        assert_close(got, in_buffers(frames[:64], case[0], spectrum_of, *case[1:]), case)
    for name in "gpusvd0", "gpufft0":
        assert (result.stats(name)["path"] == "short") == (backend == "cuda")


def spectrum_of(frames, window, layout):
    weights = np.hanning(len(frames) + 1)[:-1, None, None] if window == "hann" else 1
    spectrum = np.fft.fft(widened(frames) * weights, axis=0)
    return np.fft.fftshift(spectrum, axes=0) if layout == "centered" else spectrum


def test_short_buffers_of_whole_counts_stay_exact(run_branches):
    """Both bytes take all their values, in more pixels than a GPU takes at once."""
    scene = np.random.default_rng(0).integers(300, 32500, (320, 328))
    flicker = np.linspace(1, 2, 19)[:, None, None]
    frames = (flicker * scene + movie("uint16", np.linspace(4, 1, 19), 320, 328) / 4).astype("u2")
    (got,), _ = run_branches(frames, "gpusvd remove=3", frames_per_buffer=19)
    assert_close(got, decomposed(frames, 3))


def test_the_phase_of_components_does_not_hang_on_rounding(run_branches):
    """All entries of a pure tone's vector are as large as each other."""
    pictures = np.linalg.qr(noise("complex128", 48, 2))[0].T.reshape(2, 6, 8) * [[[9]], [[2]]]
    tones = np.exp(2j * np.pi * np.outer(range(8), (0, 3 / 8))) / np.sqrt(8)
    frames = np.tensordot(tones, pictures, 1).astype("complex64")
    (got,), _ = run_branches(frames, "gpusvd remove=0 output=components", frames_per_buffer=8)
    assert_close(got, np.concatenate([pictures, np.zeros((6, 6, 8))]))


def test_frames_of_too_low_a_rank_leave_zeros(run_branches):
    frames = np.zeros((18, 4, 5), "uint16")
    frames[6:] = np.arange(20).reshape(4, 5)
    frames[12:, 0, 0] = range(6)
    (got,), _ = run_branches(frames, "gpusvd remove=3", frames_per_buffer=6)
    assert got.shape == frames.shape and abs(got).max() < 1e-9


def test_a_sample_with_no_data_spoils_only_its_own_pixel_and_buffer(run_branches):
    frames = movie("float32", np.linspace(4, 1, 18))
    frames[1, 0, 0], frames[2, 20, 7], frames[5, -1, -1], frames[7, 9, 9] = (
        np.nan,
        -np.inf,
        1e9,
        1e9,
    )
    frames[15] = np.nan
    limit = "video/x-sciframe,max-valid=1000.0"
    lines = f"{limit} ! gpusvd remove=2", f"{limit} ! gpusvd remove=2 output=components"
    outputs, _ = run_branches(frames, *lines, frames_per_buffer=6)
    marked = np.where(frames > 1000, np.nan, frames)[:12]
    for got, output in zip(outputs, ("frames", "components"), strict=True):
        expected = in_buffers(marked, 6, decomposed, 2, output)
        assert np.isnan(expected).sum() == 2 * len(expected)
        assert_close(got, np.concatenate([expected, np.nan * expected[: len(expected) // 2]]))


def test_short_buffers_are_filtered_or_else_counted(run_branches):
    frames = movie("complex64", np.linspace(4, 1, 19), 5, 6)
    lines = "gpusvd name=enough remove=2", "gpusvd name=few remove=3", f"{SPECTRUM} ! gpuband"
    (enough, few, power), result = run_branches(frames, *lines, frames_per_buffer=8)
    assert_close(enough, in_buffers(frames, 8, decomposed, 2))
    assert_close(few, in_buffers(frames[:16], 8, decomposed, 3))
    assert_close(power, in_buffers(frames[:16], 8, band))
    dropped = [result.stats(name)["dropped"] for name in ("enough", "few", "gpuband0")]
    assert dropped == ["0", "3", "3"]
    for name in "GstGpuSvd:few", "GstGpuBand:gpuband0":
        assert f"{name}: Dropped a buffer of 3 frames, from frame 16 on" in result.output


def band(spectrum, rate=1, low=0, high=np.inf, sides="both", moment="power"):
    f = np.fft.fftfreq(len(spectrum), 1 / rate)
    chosen = (low <= abs(f)) & (abs(f) <= high)
    chosen &= {"both": True, "positive": f > 0, "negative": f < 0}[sides]
    f, density = f[chosen, None, None], abs(widened(spectrum)[chosen]) ** 2
    power = density.sum(axis=0, keepdims=True)
    if moment == "power":
        return power
    if moment == "mean":
        return (f * density).sum(axis=0) / power
    return np.sqrt((f**2 * density).sum(axis=0) / power)


@pytest.mark.parametrize(
    ("dtype", "n", "rate"),
    [("complex64", 16, 1000), ("complex128", 9, 0), ("float32", 15, 30), ("float64", 8, 0)],
)
def test_band_equals_numpy(launch, tmp_path, dtype, n, rate):
    """The edges of the last band lie on bins."""
    frames, unit = noise(dtype, 2 * n, 19, 31), rate or 1
    bands = [{}, {"low": 0.2 * unit}, {"high": 0.3 * unit}]
    bands += [{"low": abs(np.fft.fftfreq(n, 1 / unit)[1]), "high": np.fft.fftfreq(n, 1 / unit)[3]}]
    cases = [
        (layout, {**edges, "sides": sides, "moment": ("power", "mean", "rms")[(i + j) % 3]})
        for layout in ("full", "centered")
        for i, edges in enumerate(bands)
        for j, sides in enumerate(("both", "positive", "negative"))
    ]
    np.save(tmp_path / "in.npy", frames)
    line = f"stacksrc location=in.npy frames-per-buffer={n} framerate={rate}/1 ! tee name=t"
    for layout in "full", "centered":
        line += f" t. ! gpufft axes=time layout={layout} ! tee name={layout}"
    for index, (layout, settings) in enumerate(cases):
        words = " ".join(f"{name}={value}" for name, value in settings.items())
        line += f" {layout}. ! gpuband {words} ! stacksink location={index}.npy"
    launch(line.split())
    spectra = np.fft.fft(widened(frames).reshape(2, n, 19, 31), axis=1)
    for index, case in enumerate(cases):
        got = np.load(tmp_path / f"{index}.npy")
        assert got.dtype == frames.real.dtype
        expected = np.concatenate([band(each, unit, **case[1]) for each in spectra])
        # The two sides of real frames cancel in the mean.
        cancels = frames.dtype.kind == "f" and case[1]["sides"] == "both"
        scale = band(spectra[0], unit, **{**case[1], "moment": "rms"})
        assert_close(
            got, expected, case, scale if cancels and case[1]["moment"] == "mean" else None
        )


def doppler(frames, remove=None, window="none", fill=True, **band_settings):
    """Of one buffer, with NaN for no data."""
    frames = widened(frames) if remove is None else decomposed(frames, remove)
    spectrum = spectrum_of(filled(frames) if fill else frames, window, "full")
    return band(spectrum, **band_settings)


def doppler_line(name, remove=None, window="none", fill=True, link="!", **band_settings):
    words = " ".join(f"{key}={value}" for key, value in band_settings.items())
    line = f"gpufft name=fft-{name} axes=time window={window} fill={fill} {link} gpuband {words}"
    return ("" if remove is None else f"gpusvd remove={remove} {link} ") + f"{line} name={name}"


def with_gaps(frames):
    """In the second 32 frames: at two corners, side by side, and a patch whose middle is wide."""
    frames[33, 0, 0] = frames[50, -1, -1] = frames[40, 4, 0] = frames[41, 4, 1] = 5000
    frames[35, 6:9, 5:8] = 5000
    return np.where(frames.real > 4000, np.nan, widened(frames))


@pytest.mark.parametrize(("dtype", "width"), [("complex64", 13), ("float32", 12), ("uint16", 16)])
def test_a_band_does_the_work_before_it(run_branches, backend, dtype, width):
    frames = movie(dtype, np.linspace(4, 1, 64), 11, width)
    marked = with_gaps(frames)
    cases = [
        (32, {"remove": 4, "low": 0.25}),
        (32, {"remove": 9, "window": "hann", "low": 0.1, "high": 0.4, "moment": "rms"}),
        (32, {"remove": 0, "fill": False, "sides": "negative", "link": "! queue !"}),
        (16, {"remove": 5, "window": "hann", "sides": "positive", "moment": "mean"}),
        (16, {"fill": False, "low": 0.2}),
        (32, {"high": 0.3}),
        (64, {"window": "hann", "low": 0.1, "sides": "negative", "moment": "mean"}),
    ]
    lines = [
        f"video/x-sciframe,max-valid=4000.0 ! framebatch frames={n} ! "
        + doppler_line(f"band{index}", **settings)
        for index, (n, settings) in enumerate(cases)
    ]
    outputs, result = run_branches(frames, *lines, frames_per_buffer=32)
    for index, ((n, settings), got) in enumerate(zip(cases, outputs, strict=True)):
        settings.pop("link", None)
        is_filtered, fills = "remove" in settings, settings.get("fill", True)
        seen = marked if is_filtered or fills else frames
        assert_close(got, in_buffers(seen, n, partial(doppler, **settings)), settings)
        assert result.stats(f"band{index}")["joined"] == ("64" if backend == "cuda" else "0")
        gaps = fills * np.isnan(marked).sum() * (n if is_filtered else 1)
        assert result.stats(f"fft-band{index}")["filled"] == str(gaps)


def test_a_band_takes_no_digits_from_the_signal_under_clutter(run_branches):
    """80 dB, in more pixels than a GPU takes at once. A pixel of no number is filled."""
    strongest = 1e4 * np.sqrt(28)
    strengths = [strongest, strongest / 10, 30, 3, *np.linspace(1.2, 0.8, 28)]
    frames = movie("complex64", strengths, 190, 201)
    frames[3, 170, 7], frames[9, 0, 100] = np.nan, np.inf
    line = doppler_line("band", remove=4, low=0.1)
    lines = line, "gpusvd remove=4 ! gpufft axes=time norm=ortho layout=centered ! gpuband low=0.1"
    (got, scaled), _ = run_branches(frames, *lines, frames_per_buffer=32)
    expected = doppler(frames, remove=4, low=0.1)
    assert_close(got, expected)
    assert_close(scaled, expected / 32)


@pytest.mark.parametrize(
    ("dtype", "width", "limit"), [("uint16", 40, False), ("float32", 35, True)]
)
def test_periodic_focus_waits_for_the_band(run_branches, backend, dtype, width, limit):
    """Unless the band is lopsided, since the fields' spectrum is not symmetric."""
    frames = movie(dtype, [*np.linspace(9, 5, 4), *np.linspace(2, 1, 60)], 33, width)
    seen = filled(with_gaps(frames)) if limit else frames
    fy, fx = np.meshgrid(*(np.fft.fftfreq(n, 2e-6) for n in (33, width)), indexing="ij")
    fields = np.fft.ifft2(np.fft.fft2(seen) * np.exp(-1j * np.pi * 5e-7 * 3e-4 * (fx**2 + fy**2)))
    cases = [
        (32, {"remove": 4, "low": 0.25}),
        (16, {"remove": 2, "window": "hann", "high": 0.4, "moment": "rms"}),
        (64, {"low": 0.1}),
        (32, {"remove": 4, "sides": "positive"}),
    ]
    focus = "gpufresnel wavelength=5e-7 pixel-size=2e-6 distance=3e-4 padding=none"
    caps = "video/x-sciframe,max-valid=4000.0 ! " if limit else ""
    lines = [
        f"{caps}framebatch frames={n} ! {focus} ! {doppler_line(f'band{index}', **settings)}"
        for index, (n, settings) in enumerate(cases)
    ]
    outputs, result = run_branches(frames, *lines, frames_per_buffer=32)
    for index, ((n, settings), got) in enumerate(zip(cases, outputs, strict=True)):
        expected = in_buffers(fields, n, partial(doppler, **settings))
        # Fields that are made have the rounding of the clutter, which is up to 20 times as strong.
        assert_close(got, expected, settings, scale=10 * expected)
        is_last = backend == "cuda" and "sides" not in settings
        assert (result.stats(f"band{index}")["path"] == "short, focused last") == is_last
        assert result.stats(f"gpufresnel{index}")["filled"] == ("13" if limit else "0")


def test_band_takes_real_samples_as_amplitudes_and_minds_only_its_own_bins(run_branches):
    amplitudes = np.random.default_rng(0).integers(1, 999, (6, 3, 4), "uint16")
    amplitudes[0, 0, 0] = amplitudes[2, 1, 1] = 1000
    amplitudes[:, 2, 2] = 0
    line = f"{SPECTRUM},max-valid=999.0 ! gpuband low=0.1"
    (power, mean), _ = run_branches(amplitudes, line, f"{line} moment=mean", frames_per_buffer=6)
    marked = np.where(amplitudes > 999, np.nan, amplitudes)
    assert (np.isnan(power).sum(), np.isnan(mean).sum()) == (1, 2)
    assert_close(power, band(marked, low=0.1))
    with np.errstate(invalid="ignore"):
        assert_close(mean, band(marked, low=0.1, moment="mean"))


@pytest.mark.parametrize("hop", [4, 16, 20])
def test_hertz_are_the_sources_whatever_the_hop(launch, tmp_path, hop):
    """Also from a file. The maps then make one buffer, so no break lies between them."""
    tone = np.exp(2j * np.pi * 250 * np.arange(16 + 3 * hop) / 1000)
    np.save(tmp_path / "in.npy", tone[:, None, None] * np.ones((2, 3)))
    maps = "gpuband low=200 high=300 moment=mean ! framebatch frames=4 ! gpufft axes=time"
    launch(
        f"stacksrc location=in.npy framerate=1000/1 ! framebatch frames=16 hop={hop} "
        "! gpusvd remove=0 ! gpufft axes=time ! tee name=t t. ! stacksink location=spectra.h5 "
        f"t. ! {maps} ! stacksink location=direct.h5".split()
    )
    again = "stacksrc location=spectra.h5 frames-per-buffer=16 ! gpuband moment=mean"
    launch(f"{again} ! stacksink location=again.npy".split())
    with h5py.File(tmp_path / "direct.h5") as file:
        assert_close(file["entry/data/data"][...], np.fft.fft(np.full((4, 2, 3), 250), axis=0))
    assert_close(np.load(tmp_path / "again.npy"), np.full((4, 2, 3), 250))


def test_dealt_buffers_give_the_same(run_branches):
    frames = movie("complex64", np.linspace(4, 1, 24), 9, 11)
    line = "gpusvd {} remove=2 ! gpufft axes=time ! gpuband low=0.2"
    lines = line.format(""), line.format("name=dealt device=0,0")
    (alone, dealt), result = run_branches(frames, *lines, frames_per_buffer=8)
    spectra = np.fft.fft(in_buffers(frames, 8, decomposed, 2).reshape(3, 8, 9, 11), axis=1)
    assert_close(alone, np.concatenate([band(each, low=0.2) for each in spectra]))
    assert np.array_equal(alone, dealt)
    assert "device-frames=(guint64)< 16, 8 >" in result.output


@pytest.mark.parametrize(("length", "side"), [(1, 6), (3, 6), (7, 6), (3, 600)])
def test_argmin_and_argmax_give_the_first_of_equals_on_any_devices(run_branches, length, side):
    """The large frames fill a batch, in the middle of a buffer."""
    frames = np.random.default_rng(0).integers(0, 9, (50, side, side), "uint8").astype(float)
    frames[frames == 8] = frames[:, 0, 0] = np.nan
    cases = [(name, "0,0", 0, True) for name in ("argmin", "argmax")]
    if side < 100:
        cases += [("argmin", "0", 0, True), ("argmax", "0,0,0", 11, False)]
        cases += [("argmin", "0,0", 11, True), ("argmin", "0", 11, False)]
    line = "pixelstats statistic={} device={} interval={} cumulative={}"
    lines = [line.format(*case) for case in cases]
    outputs, _ = run_branches(frames, *lines, frames_per_buffer=length)
    for (name, _, interval, cumulative), got in zip(cases, outputs, strict=True):
        starts = range(0, 50, interval or 50)
        assert len(got) == len(starts)
        for start, indices in zip(starts, got, strict=True):
            covered = frames[0 if cumulative else start : start + (interval or 50)]
            filled = np.nan_to_num(covered, nan=9 if name == "argmin" else -1)
            expected = np.where(np.isnan(covered).all(axis=0), np.nan, getattr(filled, name)(0))
            np.testing.assert_array_equal(indices, expected)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("gpusvd", "remove=1 leaves nothing of frames-per-buffer=1"),
        ("framebatch frames=4 ! gpusvd remove=4 output=components", "remove=4 leaves nothing"),
        ("framebatch frames=1025 ! gpusvd", "at most 1024 frames"),
        ("gpuconvert scale=1e200 format=float64 ! framebatch frames=4 ! gpusvd", "too large"),
        ("framebatch frames=4 ! gpuband", "Put gpufft axes=time before it"),
        ("framebatch frames=4 ! gpufft axes=xy-time ! gpuband", "this one has axes=xy-time"),
        ("gpufft axes=time ! gpuband", "each has only one frame"),
        ("gpuband low=3 high=2", "low=3 is over high=2"),
        ("framebatch frames=4 ! gpufft axes=time ! gpuband low=16", "7.5 apart, up to 15 Hz"),
        ("framebatch frames=2 ! gpufft axes=time ! gpuband sides=positive", "holds no bin"),
    ],
)
def test_bad_input_is_refused_with_its_cause(launch, line, said):
    source = "frametestsrc pattern=noise num-buffers=4 ! video/x-sciframe,width=8,height=4"
    assert said in launch(f"{source} ! {line} ! fakesink".split(), fails=True).output


def test_hertz_with_no_frame_rate_are_refused(launch, tmp_path):
    np.save(tmp_path / "in.npy", np.ones((4, 2, 2)))
    line = "stacksrc location=in.npy frames-per-buffer=4 ! gpufft axes=time ! gpuband low=100"
    assert "give the source a rate" in launch(f"{line} ! fakesink".split(), fails=True).output


def test_lapack_is_loaded_only_for_gpusvd(launch):
    source = "frametestsrc num-buffers=2 ! video/x-sciframe,width=8,height=4 ! framebatch frames=2"
    on_the_host = "gpuconvert format=float64 ! gpusvd"
    for line, loads in ("gpufft axes=time ! gpuband", False), (on_the_host, True):
        result = launch(f"{source} ! {line} ! fakesink".split(), env={"LD_DEBUG": "files"})
        assert ("liblapack" in result.output) == loads
