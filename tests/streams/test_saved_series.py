"""What is saved of a live source's acquisitions: a file for each, and all that the source knew."""

import numpy as np
import pytest
from wire import SLS_END, V2, Legacy, noise, sls_ports

h5py = pytest.importorskip("h5py")

FRAMES = noise(6) // 100
MASK = np.eye(24, 40, dtype="uint32") * 4
BOTH = {"beam_center_x": 20.5, "beam_center_y": 11.0, "count_time": 0.004, "frame_time": 0.005}
BOTH |= {"sensor_material": "Si", "sensor_thickness": 450e-6}
V2_FIELDS = BOTH | {
    "incident_wavelength": 0.9,
    "detector_translation": [0.0015, 0.0019, -0.25],
    "detector_description": "EIGER2",
    "channels": ["threshold_1"],
    "threshold_energy": {"threshold_1": 6750.0},
    "goniometer": {"chi": {"start": 30, "increment": 0}, "omega": {"start": 10, "increment": 0.5}},
}
LEGACY_FIELDS = BOTH | {"wavelength": 0.9, "detector_distance": 0.25, "description": "EIGER2"}
LEGACY_FIELDS |= {"threshold_energy": 6750.0, "omega_start": 10, "omega_increment": 0.5}


@pytest.fixture(autouse=True)
def libhdf5(launch, tmp_path):
    (tmp_path / "probe").write_bytes(b"\x89HDF\r\n\x1a\n")
    if (
        "built without"
        in launch(["stacksrc", "location=probe", "!", "fakesink"], fails=True).output
    ):
        pytest.skip("built without libhdf5")


@pytest.fixture
def two_series(sender, receive):
    """Of three frames each. The first has announced a fourth, which never comes."""

    def run(rest, **second):
        detector, source = sender(), receive("dectrissrc num-series=2", rest)
        for series, fields in (1, V2_FIELDS), (2, V2_FIELDS | second):
            frames = FRAMES[3 * series - 3 :][:3]
            images = [V2.image(i, frame, series=series) for i, frame in enumerate(frames)]
            detector.send(V2.start(5 - series, series, **fields), *images, V2.end(series))
        return source.finish()

    return run


def read(path, name="data/data"):
    with h5py.File(path) as file:
        return file["entry"][name][()]


def lost(path, kind="missing"):
    with h5py.File(path) as file:
        frames = file[f"entry/instrument/detector/losses/{kind}_frames"]
        return list(frames), frames.attrs["count"]


def counts(frames):
    return np.stack([(frames // 100 == i).sum(0) for i in range(7)], -1)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("queue", lambda frames: frames),
        ("framebatch frames=4", lambda frames: frames),
        ("pixelstats statistic=sum ! queue", lambda frames: frames.sum(0)[None]),
        ("framebatch frames=2 ! pixelhist bins=7 min=0 max=700 ! tee", counts),
    ],
    ids=["frames", "batches", "statistic", "histogram"],
)
@pytest.mark.parametrize("name", ["run_%d.h5", "all.h5"])
def test_a_file_for_each_acquisition(two_series, tmp_path, line, expected, name):
    two_series(f"{line} ! stacksink location={name}")
    files = sorted(tmp_path.glob("*.h5"))
    parts = np.split(FRAMES, 2 if "%" in name else 1)
    for path, frames, missing in zip(files, parts, [([3], 1), ([], 0)], strict=False):
        assert np.array_equal(read(path), expected(frames))
        assert lost(path) == missing
    assert len(files) == len(parts)


def test_cumulative_histograms_count_a_loss_once(two_series, tmp_path):
    two_series("pixelhist bins=7 min=0 max=700 interval=1 ! stacksink location=all.h5")
    assert lost(tmp_path / "all.h5") == ([3], 1)


def test_one_file_keeps_what_its_acquisitions_share(two_series, tmp_path):
    run = two_series("stacksink location=all.h5", incident_wavelength=1.0, count_time=0.001)
    assert len(run.warnings) == 2 and "wavelength, distance or beam centre" in run.output
    with h5py.File(tmp_path / "all.h5") as file:
        detector = file["entry/instrument/detector"]
        assert np.array_equal(detector["data"], FRAMES)
        assert "beam" not in file["entry/instrument"] and "count_time" not in detector
        assert b"wavelength" not in file["entry/data"].attrs["caps"]
        assert (detector["distance"][()], detector["frame_time"][()]) == (0.25, 0.005)


def test_a_capsfilter_corrects_the_beam(two_series, tmp_path):
    two_series("video/x-sciframe,distance=0.3 ! stacksink location=all.h5")
    assert read(tmp_path / "all.h5", "instrument/detector/distance") == 0.3


@pytest.mark.parametrize("wire", [V2, Legacy])
def test_nxmx_reads_a_dectris_run(sender, receive, launch, tmp_path, wire):
    nxmx = pytest.importorskip("nxmx")
    detector = sender()
    source = receive(f"{wire.source} num-series=1 frames-per-buffer=2", "stacksink location=run.h5")
    numbers = [1, 2, 4]
    if wire is V2:
        detector.send(V2.start(6, pixel_mask={"threshold_1": V2.array(MASK)}, **V2_FIELDS))
        detector.send(*(V2.image(i, FRAMES[i], start_time=[5 * i, 1000]) for i in numbers))
    else:
        detector.send(Legacy.start(6, detail="all", mask=MASK, **LEGACY_FIELDS))
        detector.send(*(Legacy.image(i, FRAMES[i]) for i in numbers))
    detector.send(wire.end())
    source.finish()
    launch(["stacksrc", "location=run.h5", "!", "stacksink", "location=copy.h5"])
    for path in tmp_path / "run.h5", tmp_path / "copy.h5":
        assert lost(path) == ([0, 3, 5], 3)
        assert list(read(path, "sample/rotation_angle")) == [10.5, 11, 12]
        if wire is V2:
            assert list(read(path, "instrument/detector/start_time")) == [0.005, 0.01, 0.02]
        with h5py.File(path) as file:
            instrument = nxmx.NXmx(file).entries[0].instruments[0]
            camera, module = instrument.detectors[0], instrument.detectors[0].modules[0]
            assert instrument.beams[0].incident_wavelength.m_as("angstrom") == pytest.approx(0.9)
            assert (camera.description, camera.sensor_material) == ("EIGER2", "Si")
            assert camera.distance.m_as("mm") == pytest.approx(250)
            assert camera.sensor_thickness.m_as("um") == pytest.approx(450)
            assert camera.count_time.m_as("ms") == pytest.approx(4)
            assert camera.beam_center_x.magnitude == 20.5
            assert np.array_equal(camera.pixel_mask, MASK)
            assert list(module.data_size) == [24, 40]
            # The pixel at the beam's centre lies on the beam.
            fast, slow = module.fast_pixel_direction, module.slow_pixel_direction
            chain = nxmx.get_dependency_chain(fast.depends_on)
            place = nxmx.get_cumulative_transformation(chain)[0, :3, 3]
            place += 20.5 * fast[()].m_as("mm") * fast.vector
            place += 11 * slow[()].m_as("mm") * slow.vector
            np.testing.assert_allclose(place, [0, 0, 250], atol=1e-9)


@pytest.mark.parametrize("incomplete", ["drop", "keep"])
def test_an_sls_run_lists_its_losses(sender, receive, tmp_path, incomplete):
    detector = sender(2, publishes=True)
    settings = f"ports=2 num-series=1 frames-per-buffer=4 incomplete={incomplete}"
    source = receive(f"slssrc {settings}", "stacksink location=run.h5")
    for number in 1, 2, 3, 5, 6:
        fields = {"detType": 3, "timestamp": 10_000 * number, "completeImage": int(number != 2)}
        detector.send_to_ports(sls_ports(number, FRAMES[number - 1], **fields))
    detector.send_to_ports([SLS_END, SLS_END])
    source.finish()
    path = tmp_path / "run.h5"
    assert (lost(path), lost(path, "incomplete")) == (([4], 1), ([2], 1))
    assert read(path, "instrument/detector/description") == b"Jungfrau"
    times = read(path, "instrument/detector/start_time")
    np.testing.assert_allclose(times, read(path, "data/frame_number") / 1e3)


def test_the_real_start_message_of_an_eiger(sender, receive, data, tmp_path):
    detector, source = sender(), receive("dectrissrc num-series=1", "stacksink location=run.h5")
    detector.send(*([data(f"dectris/{x}.cbor").read_bytes()] for x in ("start", "image", "end")))
    source.finish()
    path = tmp_path / "run.h5"
    assert read(path, "instrument/beam/incident_energy") == pytest.approx(13.5003, rel=1e-5)
    assert read(path, "instrument/detector/distance") == pytest.approx(0.2371592)
    assert read(path, "instrument/detector/serial_number") == b"E-32-0117"
    assert read(path, "instrument/detector/threshold_energy") == pytest.approx(6750.15)
    assert read(path, "start_time").startswith(b"2023-10-03T17:47:48")
