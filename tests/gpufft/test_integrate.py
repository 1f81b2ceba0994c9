"""gpuintegrate against pyFAI and NumPy."""

import json
import warnings

import numpy as np
import pytest

SHAPE = 270, 300  # several tiles each way
POSITION = {"Distance": 0.03, "Poni1": 0.011, "Poni2": 0.009, "Rot1": 0.3, "Rot2": -0.2, "Rot3": 1}
GRID = {"pixel1": 100e-6, "pixel2": 80e-6, "max_shape": SHAPE}


def poni_text(detector="Detector", config=GRID, **keys):
    lines = {"Detector": detector} | POSITION | {"Wavelength": 1e-10} | keys
    if config is not None:
        lines = {"poni_version": 2, "Detector_config": json.dumps(config)} | lines
    return "".join(f"{key}: {value}\n" for key, value in lines.items() if value is not None)


@pytest.fixture
def poni(tmp_path):
    """Writes a file, and gives the start of a line that reads it."""

    def write(text):
        name = f"{len(list(tmp_path.glob('*.poni')))}.poni"
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return f"gpuintegrate poni={name}"

    return write


@pytest.fixture
def pyfai(tmp_path, monkeypatch):
    """Integrates by the file of such a line."""
    monkeypatch.setenv("PYFAI_OPENCL", "0")  # or it opens every device
    load = pytest.importorskip("pyFAI").load

    def integrate(line, frame, bins=1000, algorithm="csr", **options):
        integrator = load(str(tmp_path / line.split()[1].removeprefix("poni=")))
        return integrator.integrate1d(frame, bins, method=("no", algorithm, "cython"), **options)

    return integrate


def counts(shape, dtype="uint16"):
    """So few that one pixel in a wrong bin shows."""
    return np.random.default_rng(0).poisson(3, shape).astype(dtype)


def assert_equal_to_pyfai(got, result):
    expected = np.where(result.count > 0, result.intensity, np.nan)
    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=0)


def test_every_version_and_orientation(run_branches, poni, pyfai, tmp_path):
    texts = [poni_text(config=None, PixelSize1=1e-4, PixelSize2=8e-5, SplineFile="None")]
    texts += [poni_text(), poni_text(Rot1=1.5), poni_text("Perkin", GRID | {"pixel2": 1e-4})]
    texts += [poni_text(config=GRID | {"orientation": n}, poni_version=2.1) for n in range(5)]
    lines = [poni(text) for text in texts]
    saved = pytest.importorskip("pyFAI").load(str(tmp_path / "6.poni"))
    for saved.dist in 0.5, 0.04:  # each is appended
        saved.save(str(tmp_path / "saved.poni"))
    lines.append("gpuintegrate poni=saved.poni")
    frame = counts(SHAPE)
    for line, got in zip(lines, run_branches(frame, *lines)[0], strict=True):
        assert (got.shape, got.dtype) == ((1, 1000), "float32")
        assert_equal_to_pyfai(got[0], pyfai(line, frame))


def test_units_ranges_and_statistics(run_branches, poni, pyfai, tmp_path):
    line, frame = poni(poni_text()), counts(SHAPE)
    settings = ["unit=two-theta", "unit=pixel", "min=3 max=30", "unit=two-theta min=2 max=80"]
    settings += ["statistic=sum", "statistic=std"]
    got, _ = run_branches(frame, *(f"{line} bins=200 {more}" for more in settings))
    options = [{"unit": "2th_deg"}, {"unit": "r_mm"}]
    # pyFAI's first bin would also take what lies within a bin below its range.
    geometry = pytest.importorskip("pyFAI").load(str(tmp_path / "0.poni"))
    for unit, ends in ("q_nm^-1", (3, 30)), ("2th_deg", (2, 80)):
        below = geometry.center_array(SHAPE, unit) < ends[0]
        options.append({"unit": unit, "radial_range": ends, "mask": below})
    for profile, option in zip(got, options, strict=False):
        assert_equal_to_pyfai(profile[0], pyfai(line, frame, 200, **option))
    result = pyfai(line, frame, 200, error_model="azimuthal")
    np.testing.assert_array_equal(got[4][0], result.sum_signal)
    # pyFAI takes each deviation from a running mean.
    np.testing.assert_allclose(got[5][0], result.std, rtol=1e-2)


def test_samples_with_no_data_stay_out_frame_by_frame(run_branches, poni, pyfai, tmp_path):
    frames = counts((3, *SHAPE))
    frames[np.random.default_rng(1).random(frames.shape) < 0.02] = 65535
    frames[2] = 65535
    y, x = np.indices(SHAPE)
    mask = (np.hypot(x - 200, y - 170) < 40) | (abs(y - 50) < 6)
    with pytest.importorskip("h5py").File(tmp_path / "in.h5", "w") as file:
        file["entry/data/data"] = frames
        file["entry/instrument/detector/pixel_mask"] = mask.astype("uint32")
    line = poni(poni_text()) + " min=0 max=40"
    lines = line, f"gpuconvert format=float32 ! {line}", f"{line} device=0,0"
    got, _ = run_branches("in.h5", *lines, frames_per_buffer=2)
    for frame, profile in zip(frames[:2], got[0], strict=False):
        result = pyfai(line, frame, mask=mask, dummy=65535, radial_range=(0, 40))
        assert_equal_to_pyfai(profile, result)
    assert np.isnan(got[0][2]).all()
    np.testing.assert_array_equal(got[1], got[0])
    np.testing.assert_array_equal(got[2], got[0])
    alone, _ = run_branches("in.h5", line)
    np.testing.assert_array_equal(alone[0], got[0])


@pytest.mark.parametrize(
    ("shape", "dtype", "detectors"),
    [
        ((619, 487), "int32", [("Pilatus300k", {}), ("Pilatus 300k CdTe", None)]),
        ((512, 2068), "uint32", [("Eiger2CdTe_1MW", {"orientation": 1})]),
        ((1065, 1030), "uint16", [("eiger1m", None)]),
        ((512, 1024), "float32", [("Jungfrau", {}), ("Jungfrau", {"orientation": 2})]),
        ((258, 258), "float32", [("Maxipix2x2", {"pixel1": 110e-6, "pixel2": 110e-6})]),
    ],
)
def test_a_name_gives_the_pixels_and_gaps(run_branches, poni, pyfai, shape, dtype, detectors):
    frame = counts(shape, dtype)
    if dtype != "float32":
        frame[::7, ::5], frame[3::7, ::5] = np.array([-1, -2]).astype(dtype)
    lines = [poni(poni_text(*detector)) for detector in detectors]
    for line, got in zip(lines, run_branches(frame, *lines)[0], strict=True):
        assert_equal_to_pyfai(got[0], pyfai(line, frame))


def test_a_jungfrau_whose_large_pixels_are_spread(run_branches, poni, pyfai):
    frame, even = counts((514, 1030)), poni(poni_text(config={"pixel1": 75e-6, "pixel2": 75e-6}))
    got, _ = run_branches(frame, poni(poni_text("Jungfrau", {})))
    assert_equal_to_pyfai(got[0][0], pyfai(even, frame))


def test_files_as_people_save_them(run_branches, poni, pyfai):
    text, frame = poni_text(), counts(SHAPE)
    forms = [b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), text.lower(), text.strip()]
    forms += [b"# Calibr\xe9: C:\\data\n#Distance: 9\n\n" + text.replace(": ", "\t:  ").encode()]
    forms += [poni_text(poni_version=3, Parallax=False, config=GRID | {"splineFile": None})]
    expected = pyfai(poni(text), frame)
    for got in run_branches(frame, *map(poni, forms))[0]:
        assert_equal_to_pyfai(got[0], expected)


def test_the_geometry_of_the_caps(run_branches, poni, pyfai):
    caps = "video/x-sciframe,pixel-size-x=80e-6,pixel-size-y=100e-6,distance=0.03,wavelength=1e-10,"
    caps += "beam-center-x=112.3,beam-center-y=110.1"
    flat = {"Poni1": 110.1 * 100e-6, "Poni2": 112.3 * 80e-6, "Rot1": 0, "Rot2": 0}
    line, frame = poni(poni_text(**flat)), counts(SHAPE)
    lines = ["gpuintegrate unit=q", poni(poni_text(**flat, Wavelength=None))]
    lines += ["gpuintegrate", "gpuintegrate center=111.8,109.6", poni(poni_text(Wavelength=2e-10))]
    got, result = run_branches(frame, *(f"{caps} ! {line}" for line in lines))
    for profile in got[:2]:
        assert_equal_to_pyfai(profile[0], pyfai(line, frame))
    np.testing.assert_array_equal(got[2], got[3])
    assert "wavelength of 2e-10 m, which is used, but the caps say 1e-10" in result.output


def over_bins(function, frame, bins, count):
    with warnings.catch_warnings(action="ignore"):
        return [function(frame[bins == i]) if (bins == i).any() else np.nan for i in range(count)]


def test_rings_and_labels(run_branches, tmp_path):
    frame = 1e9 + counts(SHAPE, "float64")
    frame[5:9, 100:250] = np.nan
    y, x = np.indices(SHAPE)
    labels = np.random.default_rng(1).choice([0, 1, 2, 5], SHAPE)
    np.save(tmp_path / "labels.npy", labels)
    middle = np.hypot(x - 149.5, y - 134.5)
    ways = {
        "labels=labels.npy": (labels - 1, 5),
        "labels=labels.npy bins=7": (labels - 1, 7),
        # Many of these radii lie right on an edge.
        "center=3,260 min=5 max=65 bins=12": (np.hypot(x - 3, y - 260) // 5 - 1, 12),
        "bins=9": (np.digitize(middle, np.linspace(middle.min(), middle.max(), 10)[1:-1]), 9),
    }
    cases = [(way, name) for way in ways for name in ("mean", "sum", "std")]
    got, _ = run_branches(frame, *(f"gpuintegrate {way} statistic={name}" for way, name in cases))
    for (way, name), profile in zip(cases, got, strict=True):
        expected = over_bins(getattr(np, f"nan{name}"), frame, *ways[way])
        np.testing.assert_allclose(profile[0], expected, rtol=1e-12, err_msg=f"{way} {name}")


@pytest.mark.parametrize(
    ("dtype", "width"),
    [
        ("uint8", 259),
        ("uint16", 131),
        ("uint16", 262),
        ("uint32", 258),
        ("int32", 132),
        ("float32", 257),
    ],
)
def test_dirty_frames_with_rows_of_any_alignment(run_branches, tmp_path, dtype, width):
    """With rings of many pixels a tile, and with more rings than a tile has threads."""
    random = np.random.default_rng(0)
    is_float = dtype == "float32"
    most = 1000 if is_float else np.iinfo(dtype).max - 5
    least = -most // 8 if dtype in ("int32", "float32") else 0
    frames = random.uniform(least, most, (3, 133, width)).astype(dtype)
    gaps = random.random(frames.shape) < 0.03
    gaps[1, 60:130] = gaps[0, :, 120:129] = True
    frames[gaps] = most + 1
    if is_float:
        frames[2][gaps[2]] = np.nan
    y, x = np.indices(frames.shape[1:])
    radii = np.hypot(x - 20.25, y - 30.125)
    caps = f"video/x-sciframe,max-valid=(double){most},pixel-size-x=1e-3,distance=0.1"
    start = f"{caps} ! gpuintegrate center=20.25,30.125 precision=double min=0"
    ways = {
        "max=500 bins=2": (radii / 250, 1),
        "max=100 bins=700": (radii * 7, 1),
        "unit=two-theta max=60 bins=30": (
            np.degrees(np.arctan2(radii, 100)) / 2,
            np.float32((100 / np.hypot(radii, 100)) ** 3),
        ),
    }
    cases = [(way, name) for way in ways for name in ("mean", "sum", "std")]
    lines = (f"{start} {way} statistic={name}" for way, name in cases)
    got, _ = run_branches(frames, *lines, frames_per_buffer=2)
    for (way, name), profiles in zip(cases, got, strict=True):
        assert len(profiles) == len(frames)
        for frame, gap, profile in zip(frames, gaps, profiles, strict=True):
            bins, weights = ways[way]
            taken = ~gap & (bins < len(profile))
            weights = np.broadcast_to(weights, gap.shape)[taken].astype(float)
            expected = weighted(name, frame[taken], weights, bins[taken].astype(int), len(profile))
            np.testing.assert_allclose(profile, expected, 1e-9, 1e-12 * most, err_msg=way + name)


def weighted(statistic, samples, weights, bins, count):
    def total(values):
        return np.where(np.bincount(bins, None, count), np.bincount(bins, values, count), np.nan)

    mean = total(samples) / total(weights)
    std = np.sqrt(total((samples - mean[bins] * weights) ** 2) / total(weights**2))
    return {"sum": total(samples), "mean": mean, "std": std}[statistic]


@pytest.mark.parametrize("shape", [(12, 20), (15, 9)])
def test_a_spectrum_in_any_layout(run_branches, shape):
    frame = counts(shape, "float64")
    power = abs(np.fft.fft2(frame)) ** 2
    fy, fx = (np.fft.fftfreq(side) for side in shape)
    cycles = np.hypot(np.rint(fx * shape[1]), np.rint(fy * shape[0])[:, None])
    q = 2 * np.pi * np.hypot(fx, fy[:, None]) / 2
    start = "video/x-sciframe,pixel-size-x=2e-9 ! gpufft layout={} ! gpuconvert part=intensity"
    for settings, bins in ("max=12", cycles // 1), ("unit=q max=2.4", q // 0.2):
        lines = [f"{start} ! gpuintegrate bins=12 statistic=sum {settings}"] * 3
        got, _ = run_branches(frame, *map(str.format, lines, ["full", "centered", "half"]))
        for profile in got:
            np.testing.assert_allclose(profile[0], over_bins(np.sum, power, bins, 12), rtol=1e-10)


def test_refusals(launch, poni, tmp_path):
    for name, values in {"half": 0.5, "zero": 0, "three": 3, "negative": -1}.items():
        np.save(tmp_path / f"{name}.npy", np.full((6, 8), values))
    np.save(tmp_path / "other.npy", np.ones((8, 6), "uint8"))
    small = {"pixel1": 1e-4, "pixel2": 1e-4}
    refused = {
        poni(poni_text(config=None, SplineFile="/data/frelon.spline")): "spline, /data/frelon",
        poni(poni_text("FReLoN", {"splineFile": "100%s.spline"})): "spline, 100%s.spline",
        poni(poni_text("Pilatus1M", {"x_offset_file": "x.cbf"})): "offsets, x.cbf",
        poni(poni_text("NexusDetector", small | {"filename": "d.h5"})): "NeXus description, d.h5",
        poni(poni_text("ImXPadS140", small)): "ImXPadS140 lie on no flat, even grid",
        poni(poni_text("Homemade", {})): 'no pixel size, and none is known for the detector "Home',
        poni(poni_text("Eiger4M", {})): "frames of 2070x2167 (width by height), but these are 8x6",
        poni(poni_text(poni_version=3, Parallax=True)): "parallax",
        poni(poni_text(poni_version=4)): "poni_version 4",
        poni(poni_text(config=small | {"orientation": 5})): "orientation is 5",
        poni(poni_text(Detector_config="{pixel1")): "Detector_config cannot be read",
        poni(poni_text(Distance="0,03")): 'Distance is "0,03"',
        poni(poni_text(Distance=0)): "Distance is 0",
        poni(poni_text(Poni2=None)): 'no line "Poni2',
        poni(poni_text(config=small, Wavelength=None)): "q needs the wavelength",
        "gpuconvert binning=2 ! " + poni(poni_text(config=small)): "binning has changed",
        "gpuintegrate poni=zero.npy": "no .poni file",
        "gpuintegrate poni=absent.poni": "absent.poni",
        "gpuintegrate center=1,1 labels=three.npy": "Set only one",
        "gpuintegrate center=1": "center=1 is no point",
        "gpuintegrate unit=q": "Set poni",
        "gpuintegrate min=50": "No pixel lies between min and max",
        "gpuintegrate labels=half.npy": "Pixel 0,0 is 0.5",
        "gpuintegrate labels=negative.npy": "Pixel 0,0 is -1",
        "gpuintegrate labels=zero.npy": "0 everywhere",
        "gpuintegrate labels=other.npy": "must have one of 8x6",
        "gpuintegrate labels=three.npy bins=2": "labels up to 3",
        "gpufft ! gpuintegrate": "takes real samples",
    }
    for line, cause in refused.items():
        result = launch(f"stacksrc location=three.npy ! {line} ! fakesink".split(), fails=True)
        assert cause in result.output, line


def test_a_real_eiger2_frame(run_branches, poni, pyfai, data):
    """Its gaps and bad pixels are known by the detector's name alone."""
    cbor2, h5py = pytest.importorskip("cbor2"), pytest.importorskip("h5py")
    bitshuffle = pytest.importorskip("hdf5plugin").Bitshuffle()
    message = cbor2.loads(data("dectris/image.cbor").read_bytes())
    shape, samples = message["data"]["threshold_1"].value
    with h5py.File("memory", "w", driver="core", backing_store=False) as file:
        stored = file.create_dataset("data", shape, "uint16", chunks=tuple(shape), **bitshuffle)
        stored.id.write_direct_chunk((0, 0), samples.value.value[2])
        frame = stored[...]
    assert frame.sum(dtype="uint64") == 82120283837
    line = poni(poni_text("Eiger2_16M", {}, Distance=0.2, Poni1=0.17, Poni2=0.15))
    assert_equal_to_pyfai(
        run_branches(frame, line)[0][0][0], pyfai(line, frame, algorithm="histogram")
    )
