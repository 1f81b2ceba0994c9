"""What a file says of its experiment reaches the elements, and the files that we save."""

import re

import pytest
from stack_files import load, sample

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")

WAVELENGTH = 1.23984198e-6 / 20e3
ANGLES = [0, 45, 90, 135]
CORRECTED = "stacksrc location=tomo.nx ! gpucorrect dark=tomo.nx::dark flat=tomo.nx::flat"


def group(parent, name, kind):
    made = parent.require_group(name)
    made.attrs["NX_class"] = kind
    return made


def measure(parent, name, value, units):
    parent.create_dataset(name, data=value).attrs["units"] = units


def write_scan(path, frames, keys, angles, energy=20.0):
    with h5py.File(path, "w") as file:
        entry = group(file, "entry0000", "NXentry")
        entry["definition"], entry["title"] = "NXtomo", "100% wood, 0.65 \u00b5m"
        instrument = group(entry, "instrument", "NXinstrument")
        detector = group(instrument, "detector", "NXdetector")
        specimen = group(entry, "sample", "NXsample")
        detector["data"], specimen["name"] = frames, "bamboo"
        detector["image_key"], detector["image_key_control"] = np.maximum(keys, 0), keys
        for axis, center in ("x", 9.0), ("y", 4.0):
            measure(detector, f"{axis}_pixel_size", 6.5, "um")
            measure(specimen, f"{axis}_pixel_size", 0.65, "um")
            measure(detector, f"beam_center_{axis}", center, "pixel")
        measure(detector, "distance", [10.0] * len(keys), "mm")
        measure(group(instrument, "beam", "NXbeam"), "incident_energy", energy, "keV")
        measure(specimen, "rotation_angle", np.radians(angles), "rad")


@pytest.fixture
def tomo(h5, tmp_path):
    """An empty scan in a beam that fades, with flats before and after, and an alignment frame."""
    beam = np.linspace(2000, 1700, 7)[:, None, None] * np.random.default_rng(0).uniform(
        1, 2, (10, 14)
    )
    frames = np.concatenate([np.zeros((1, 10, 14)), beam]) + 100
    write_scan(tmp_path / "tomo.nx", frames, [2, 1, 0, 0, 0, 0, -1, 1], [0, 0, *ANGLES, 0, 0])
    return frames


@pytest.fixture
def save(launch, tmp_path):
    def run(line, name="out.nx"):
        launch(f"{line} ! stacksink location={name} overwrite=true".split())
        return tmp_path / name

    return run


@pytest.fixture
def caps_after(launch):
    def run(line):
        output = launch(f"-v {line} ! fakesink".split()).output
        caps = re.findall(r"fakesink0.GstPad:sink: caps = (.*)", output)[-1]
        return {name: float(x) for name, x in re.findall(r"([\w-]+)=\(double\)([^,]+)", caps)}

    return run


def test_the_caps_have_the_samples_pixels_and_the_beam(tomo, caps_after):
    expected = {"pixel-size-x": 0.65e-6, "pixel-size-y": 0.65e-6, "wavelength": WAVELENGTH}
    expected |= {"distance": 0.01, "beam-center-x": 9, "beam-center-y": 4}
    assert caps_after("stacksrc location=tomo.nx") == pytest.approx(expected, rel=1e-7, abs=0)
    corrected = caps_after("stacksrc location=tomo.nx ! video/x-sciframe,distance=0.5")
    assert corrected == pytest.approx(expected | {"distance": 0.5}, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("line", "center", "distance"),
    [
        ("gpuconvert roi=2,1,12,8", (7, 3), 0.01),
        ("gpuconvert roi=2,1,12,8 binning=2", (3.5, 1.5), 0.01),
        ("gpufft ! gpuifft", (9, 4), 0.01),
        ("gpufft ! gpuconvert roi=0,0,4,4", (None, None), 0.01),
        ("gpufresnel", (9, 4), None),
        ("gpufresnel method=single-fft", (None, None), None),
        ("framebatch frames=2 ! pixelstats", (9, 4), 0.01),
    ],
)
def test_operations_update_the_geometry(tomo, caps_after, line, center, distance):
    caps = caps_after(f"stacksrc location=tomo.nx ! {line}")
    assert (caps.get("beam-center-x"), caps.get("beam-center-y")) == center
    assert caps.get("distance") == distance
    assert caps["wavelength"] == pytest.approx(WAVELENGTH, rel=1e-7, abs=0)


def test_paganin_needs_only_delta_beta(tomo, save, tmp_path):
    paganin = "gpufresnel method=paganin delta-beta=100 output=phase"
    np.save(tmp_path / "bare.npy", tomo[2:6])
    stated = f"stacksrc location=bare.npy ! {paganin} energy=20e3 distance=0.01 pixel-size=0.65e-6"
    expected = load(save(stated, "stated.npy"))
    np.testing.assert_allclose(
        load(save(f"stacksrc location=tomo.nx ! {paganin}", "a.npy")), expected
    )
    other = save(f"stacksrc location=tomo.nx ! {paganin} energy=10e3", "other.h5")
    assert not np.allclose(load(other), expected)
    with h5py.File(other) as file:
        assert file["entry/instrument/beam/incident_energy"][()] == pytest.approx(10)


@pytest.mark.parametrize("batch", [1, 3])
def test_flats_before_and_after_are_interpolated(tomo, save, batch):
    line = CORRECTED.replace(" !", f" frames-per-buffer={batch} !")
    np.testing.assert_allclose(load(save(line, "out.npy")), np.ones((4, 10, 14)), rtol=1e-12)
    late = line.replace(" !", " start=1 step=2 !")
    np.testing.assert_allclose(load(save(late, "out.npy")), np.ones((2, 10, 14)), rtol=1e-12)


def test_each_run_of_flats_is_averaged_and_the_nearest_serves_outside(h5, save, tmp_path):
    keys = [2, 0, 1, 1, 0, 0, 1, 0, 1, 1, 0]
    levels = np.array([0, 50, 90, 110, 50, 50, 200, 50, 130, 170, 50], float)
    write_scan(tmp_path / "tomo.nx", levels[:, None, None] * np.ones((3, 5)), keys, [0] * 11)
    flats = np.interp([1, 4, 5, 7, 10], [2.5, 6, 8.5], [100, 200, 150])
    np.testing.assert_allclose(load(save(CORRECTED, "out.npy"))[:, 0, 0], 50 / flats)


def test_the_flats_of_another_scan_are_averaged(tomo, save, tmp_path):
    (tmp_path / "other.nx").write_bytes((tmp_path / "tomo.nx").read_bytes())
    got = load(save(CORRECTED.replace("flat=tomo", "flat=other"), "out.npy"))
    np.testing.assert_allclose(got, (tomo[2:6] - 100) / (tomo[[1, 7]].mean(0) - 100))


def test_tomoscan_reads_a_corrected_scan(tomo, save):
    scans = pytest.importorskip("tomoscan.esrf.scan.nxtomoscan")
    path = save(f"{CORRECTED} ! gpuconvert binning=2")
    scan = scans.NXtomoScan(str(path), "entry")
    assert scan.rotation_angle == pytest.approx(ANGLES)
    assert scan.energy == pytest.approx(20)
    assert scan.sample_detector_distance == pytest.approx(0.01)
    assert scan.sample_x_pixel_size == pytest.approx(1.3e-6)
    assert scan.detector_x_pixel_size == pytest.approx(13e-6)
    assert (scan.sample_name, scan.dim_1, scan.dim_2) == ("bamboo", 7, 5)
    get_data = pytest.importorskip("silx.io.utils").get_data
    np.testing.assert_allclose(
        [get_data(url) for url in scan.projections.values()], np.ones((4, 5, 7))
    )


@pytest.mark.parametrize(
    ("line", "angles"),
    [
        ("frames-per-buffer=3 ! framebatch frames=2", ANGLES),
        ("step=2", [0, 90]),
        ("loop=true frames-per-buffer=3 num-buffers=2", [*ANGLES, 0, 45]),
        ("! framebatch frames=3 hop=1", [0, 45, 90, 45, 90, 135]),
        ("frames-per-buffer=3 ! gpucorrect pedestal-frames=1", ANGLES[1:]),
        ("count=2 ! gpufresnel planes=2 step=1e-3", [0, 0, 45, 45]),
        ("! pixelstats", None),
        ("! framebatch frames=4 ! gpufft axes=time", None),
    ],
)
def test_angles_stay_with_their_frames(tomo, save, line, angles):
    with h5py.File(save(f"stacksrc location=tomo.nx {line}")) as file:
        assert file["entry/sample/name"].asstr()[()] == "bamboo"
        assert (
            ("entry/definition" in file) == ("entry/sample/rotation_angle" in file) == bool(angles)
        )
        if angles:
            np.testing.assert_allclose(file["entry/sample/rotation_angle"], angles)


def fields_of(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, x: found.update({name: x[()]}) if isinstance(x, h5py.Dataset) else None
        )
    return found


def test_a_whole_scan_is_read_back(tomo, save, caps_after):
    first = save("stacksrc location=tomo.nx::all", "first.nx")
    with h5py.File(first) as file:
        detector = file["entry/instrument/detector"]
        assert list(detector["image_key"]) == [2, 1, 0, 0, 0, 0, 0, 1]
        assert list(detector["image_key_control"]) == [2, 1, 0, 0, 0, 0, -1, 1]
        assert file["entry/title"].asstr()[()] == "100% wood, 0.65 \u00b5m"
    np.testing.assert_equal(fields_of(save("stacksrc location=first.nx::all")), fields_of(first))
    assert caps_after("stacksrc location=first.nx") == caps_after("stacksrc location=tomo.nx")
    np.testing.assert_allclose(load(save(CORRECTED.replace("tomo", "first"), "out.npy")), 1)


def test_saved_flats_serve_as_frames(tomo, save):
    save("stacksrc location=tomo.nx::flat", "flats.h5")
    assert np.array_equal(load(save("stacksrc location=flats.h5", "out.npy")), tomo[[1, 7]])


def test_data_exchange(h5, save):
    with h5py.File(h5, "w") as file:
        file["exchange/data"], file["exchange/theta"] = sample((4, 3, 5)), ANGLES
        measure(file, "measurement/instrument/monochromator/energy", 20.0, "keV")
    with h5py.File(save(f"stacksrc location={h5}")) as file:
        assert file["entry/definition"].asstr()[()] == "NXtomo"
        assert list(file["entry/sample/rotation_angle"]) == ANGLES
        assert file["entry/instrument/beam/incident_energy"][()] == pytest.approx(20)


def test_files_of_a_glob_may_differ_in_energy(h5, save, tmp_path):
    for i in range(2):
        write_scan(tmp_path / f"e{i}.nx", sample((2, 3, 5)), [0, 0], ANGLES[2 * i :][:2], 20.0 + i)
    with h5py.File(save("stacksrc location=e?.nx frames-per-buffer=3")) as file:
        assert "entry/instrument/beam" not in file
        assert file["entry/instrument/detector/distance"][()] == 0.01
        np.testing.assert_allclose(file["entry/sample/rotation_angle"], ANGLES)


@pytest.mark.parametrize(
    "nonsense", [[1.0, 2.0], np.nan, "far", np.zeros((0, 3)), h5py.SoftLink("/nowhere")], ids=str
)
def test_a_field_that_makes_no_sense_is_unknown(tomo, save, tmp_path, nonsense):
    names = (
        "instrument/detector/distance",
        "instrument/beam/incident_energy",
        "sample/rotation_angle",
    )
    with h5py.File(tmp_path / "tomo.nx", "r+") as file:
        for name in names:
            units = file["entry0000"].pop(name).attrs["units"]
            file["entry0000"][name] = nonsense
            if name in file["entry0000"] and not isinstance(nonsense, h5py.SoftLink):
                file["entry0000"][name].attrs["units"] = units
    with h5py.File(save("stacksrc location=tomo.nx")) as file:
        assert np.array_equal(file["entry/data/data"], tomo[2:6])
        assert not any(name in file["entry"] for name in names)


def test_frames_that_were_never_written_are_listed(h5, save):
    with h5py.File(h5, "w") as file:
        file.create_dataset("data", (7, 3, 5), "u2", chunks=(1, 3, 5))[[1, 2, 4]] = sample(
            (3, 3, 5)
        )
    save(f"stacksrc location={h5}", "first.h5")
    for line in f"stacksrc location={h5} ! pixelstats interval=1", "stacksrc location=first.h5":
        with h5py.File(save(line)) as file:
            missing = file["entry/instrument/detector/losses/missing_frames"]
            assert (list(missing), missing.attrs["count"]) == ([0, 3, 5, 6], 4)


def test_a_real_jungfrau_run(h5, save, data):
    with h5py.File(save(f"stacksrc location={data('sls/jungfrau_single_master_0.json')}")) as file:
        detector = file["entry/instrument/detector"]
        assert detector["description"].asstr()[()] == "Jungfrau"
        assert file["entry/end_time"].asstr()[()] == "2024-02-20T08:28:24"
        assert (detector["count_time"][()], detector["frame_time"][()]) == (10e-6, 1e-3)
        stamp = np.fromfile(data("sls/jungfrau_single_d0_f0_0.raw"), "<u8", 4)[3]
        assert detector["start_time"][0] == stamp / 1e7
        assert detector["losses/missing_frames"].attrs["count"] == 0


@pytest.mark.parametrize(
    ("line", "rank"),
    [
        ("", 3),
        ("! gpufft", 3),
        ("! pixelstats", 3),
        ("! pixelhist bins=8 min=0 max=4000", 3),
        ("! pixelhist bins=8 min=0 max=4000 interval=2", 4),
    ],
)
def test_silx_and_nexusformat_find_the_plot(tomo, save, line, rank):
    nxdata = pytest.importorskip("silx.io.nxdata")
    nexus = pytest.importorskip("nexusformat.nexus")
    path = save(f"stacksrc location=tomo.nx {line}")
    with pytest.importorskip("silx.io").open(str(path)) as file:
        assert not nxdata.NXdata(file["entry/data"]).issues
        plot = nxdata.get_default(file)
        assert plot.signal.ndim == rank
        if "pixelhist" in line:
            assert list(plot.axes[-1]) == list(range(250, 4000, 500))
    root = nexus.nxload(str(path))
    assert root.plottable_data.nxsignal.ndim == len(root.plottable_data.nxaxes) == rank
    assert "bamboo" in root.tree


def test_no_room_for_the_description_loses_no_frame(tomo, launch, tmp_path):
    line = ["stacksrc", "location=tomo.nx", "!", "pixelstats", "!", "stacksink", "location=out.h5"]
    output = launch(line, fails=True, env={"TMPDIR": str(tmp_path / "absent")}).output
    assert "lack their description" in output and "set TMPDIR" in output
    np.testing.assert_allclose(load(tmp_path / "out.h5"), [tomo[2:6].mean(0)])


def test_the_description_takes_little_room(tomo, save):
    assert save("stacksrc location=tomo.nx").stat().st_size < 64 << 10
