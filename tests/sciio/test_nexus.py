"""How stacksrc finds the frames of an HDF5 file, and what it takes from NeXus."""

import pytest
from stack_files import assert_count_reads, assert_frames, caps_in, sample
from stack_files import write_hdf5 as write

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")
hdf5plugin = pytest.importorskip("hdf5plugin")

FRAMES = sample((9, 4, 5))
OTHER = sample((2, 6, 7), seed=2)
KEYS = np.array([2, 2, 1, 0, 0, 3, 0, 1, 0])


@pytest.mark.parametrize(
    "members",
    [
        {
            "entry/data/data": OTHER,
            "scan/plot/counts": FRAMES,
            "/@default": "scan",
            "scan@default": np.bytes_("plot"),
            "scan/plot@signal": ["counts"],
        },
        {"entry/data/data": OTHER, "entry/data/counts": FRAMES, "entry/data@signal": "counts"},
        {"entry/data/data": FRAMES, "entry/data/data_000001": OTHER, "other/data": OTHER},
        {"entry/data/data": FRAMES, "/@default": "gone"},
        {"exchange/data": FRAMES, "exchange/data_dark": OTHER, "log/data": np.arange(5)},
        {"a/data": FRAMES, "b/data": h5py.SoftLink("/a/data"), "mask": OTHER},
        {"images": FRAMES, "angles": np.arange(9), "names": [[b"a"]], "/@default": "."},
    ],
    ids=["default", "signal", "entry", "stale", "named", "linked", "only"],
)
def test_the_frames_are_found(read, h5, members):
    write(h5, members)
    assert_frames(read(h5), FRAMES)


def test_a_choice_is_listed(read, h5):
    write(h5, {"a/one": FRAMES, "b/dark": OTHER, "dark": OTHER[0]})
    listing = "::/a/one (9, 4, 5), ::/b/dark (2, 6, 7), ::/dark (6, 7)"
    assert listing in read(h5, fails=True)
    assert f"no dataset /a/two. Add one of these to location: {listing}" in read(
        f"{h5}::a/two", fails=True
    )
    assert "::flat needs NXtomo's image_key" in read(f"{h5}::a::flat", fails=True)
    for name, array in ("/a/one", FRAMES), ("a/one", FRAMES), ("b/", OTHER), ("dark", OTHER[0]):
        assert_frames(read(f"{h5}::{name}"), array)


def scan(name, plot, **cameras):
    """An entry as BLISS writes it, whose default plot is a counter."""
    members = {
        f"{name}/plot/diode": plot,
        f"{name}/plot@signal": "diode",
        f"{name}@default": "plot",
    }
    members[f"{name}/instrument/mca/data"] = np.ones((9, 30))
    members[f"{name}/instrument/mca/data@interpretation"] = "spectrum"
    for camera, frames in cameras.items():
        members[f"{name}/instrument/{camera}/data"] = frames
        members[f"{name}/instrument/{camera}/data@interpretation"] = "image"
        members[f"{name}/measurement/{camera}"] = h5py.SoftLink(f"/{name}/instrument/{camera}/data")
    return members | {"/@default": name}


@pytest.mark.parametrize("points", [(9,), (3, 3)], ids=["line", "mesh"])
def test_a_camera_comes_before_the_default_counter(read, h5, points):
    diode = np.linspace(1, 2, 9).reshape(points)
    write(h5, scan("1.1", [1, 2], eiger=OTHER) | scan("2.1", diode, eiger=FRAMES))
    assert_frames(read(h5), FRAMES)
    assert_frames(read(f"{h5}::1.1"), OTHER)
    assert_frames(read(f"{h5}::2.1/plot/diode"), diode)
    write(h5, scan("1.1", diode, eiger=FRAMES, basler=FRAMES))
    assert "basler/data (9, 4, 5), ::/1.1/instrument/eiger/data (9" in read(h5, fails=True)


def test_a_default_with_no_camera_beside_it(read, h5):
    write(h5, scan("1.1", [1, 2], eiger=OTHER) | scan("2.1", [3, 4]))
    assert "no image. Add one of these to location: ::/1.1/instrument/eiger" in read(h5, fails=True)
    write(h5, scan("2.1", [3, 4]))
    assert read(h5).tolist() == [[[3, 4]]]


def test_a_default_image_is_kept(read, h5):
    write(h5, scan("1.1", OTHER[0], eiger=FRAMES))
    assert_frames(read(h5), OTHER[0])


def test_a_dataset_for_each_frame(read, h5):
    frames = sample((40, 4, 5))
    write(h5, {f"scan/image_{i}": frame for i, frame in enumerate(frames)} | {"scan/x": OTHER})
    assert "::/scan/image_* reads those that match as one stack" in read(h5, fails=True)
    assert_frames(read(f"{h5}::/scan/image_*", "frames-per-buffer=7"), frames)
    assert_frames(read(f"{h5}::s*/image_[12]?", "start=3"), frames[13:30])
    assert_count_reads(read, f"{h5}::/scan/*", frames, "/scan/x differ in size")
    assert "no dataset /scan/frame_*" in read(f"{h5}::/scan/frame_*", fails=True)


def test_a_group_for_each_frame(read, h5):
    write(h5, {f"shot{i + 5}/camera/data": frame for i, frame in enumerate(FRAMES)})
    assert_frames(read(f"{h5}::shot*/camera/data"), FRAMES)
    assert_frames(read(f"{h5}::shot*"), FRAMES)


def test_data_exchange(read, h5):
    images = {"data": FRAMES, "data_dark": FRAMES[:2] + 1, "data_white": FRAMES[:3] + 2}
    write(h5, {f"exchange/{name}": array for name, array in images.items()} | {"a/data": OTHER})
    assert_frames(read(h5), FRAMES)
    assert_frames(read(f"{h5}::dark"), images["data_dark"])
    assert_frames(read(f"{h5}::exchange::flat"), images["data_white"])
    assert "Data Exchange's data_white" in read(f"{h5}::a::flat", fails=True)


@pytest.mark.parametrize("key", ["data", "instrument/detector"])
def test_alignment_frames_are_no_projections(read, h5, key):
    control = np.where(np.arange(9) == 8, -1, KEYS)
    keys = {f"entry/{key}/image_key": KEYS, "entry/instrument/detector/image_key_control": control}
    write(h5, {"entry/data/data": FRAMES} | keys)
    assert_frames(read(h5), FRAMES[[3, 4, 6]])
    assert_frames(read(f"{h5}::flat"), FRAMES[[2, 7]])
    assert_frames(read(f"{h5}::all"), FRAMES)


def test_a_mask_does_not_stand_in_for_lost_frames(read, h5):
    write(h5, {"scan/data": h5py.ExternalLink("lost.h5", "data"), "mask": OTHER[0]})
    assert "lost.h5 is missing" in read(h5, fails=True)


@pytest.mark.parametrize("entry", ["entry", "entry1/tomo_entry"])
@pytest.mark.parametrize("key", ["data/image_key", "instrument/detector/image_key"])
def test_nxtomo(read, h5, entry, key):
    link = h5py.SoftLink(f"/{entry}/instrument/detector/data")
    detector = {f"{entry}/instrument/detector/data": FRAMES, f"{entry}/data/data": link}
    write(h5, {**detector, f"{entry}/{key}": KEYS, f"{entry}/instrument/detector/mask": OTHER[0]})
    assert_frames(read(h5, "frames-per-buffer=3"), FRAMES[KEYS == 0])
    assert_frames(read(h5, "start=1", "step=2"), FRAMES[KEYS == 0][1::2])
    assert_frames(read(f"{h5}::flat"), FRAMES[KEYS == 1])
    assert_frames(read(f"{h5}::{entry}::dark"), FRAMES[KEYS == 2])
    assert_frames(read(f"{h5}::{entry}/data/data"), FRAMES[KEYS == 0])
    assert_frames(read(f"{h5}::all"), FRAMES)
    assert_frames(read(f"{h5}::{entry}/instrument/detector/mask"), OTHER[0])


@pytest.mark.parametrize(
    "keys, error",
    [
        (KEYS[1:], "It has 8 values for 9 frames"),
        (KEYS * 0 + 2, "no frame as a projection"),
        (h5py.ExternalLink("keys.h5", "key"), "keys.h5 is missing"),
    ],
)
def test_a_key_that_is_of_no_use(read, h5, keys, error):
    write(h5, {"entry/data/data": FRAMES, "entry/data/image_key": keys})
    assert error in read(h5, fails=True)
    assert_frames(read(f"{h5}::all"), FRAMES)


def write_dectris(folder, parts, **more):
    """As an EIGER's file writer does."""
    folder.mkdir(exist_ok=True)
    links = {}
    for number, part in enumerate(parts, 1):
        name = f"run_data_{number:06}.h5"
        links[f"entry/data/data_{number:06}"] = h5py.ExternalLink(name, "/entry/data/data")
        with h5py.File(folder / name, "w") as file:
            storage = {"chunks": (1, *part.shape[1:]), **hdf5plugin.Bitshuffle()}
            file.create_dataset("entry/data/data", data=part, **storage)
    mask = {"entry/instrument/detector/detectorSpecific/pixel_mask": 0 * parts[0][0]}
    write(folder / "run_master.h5", links | mask | more)
    return folder / "run_master.h5"


@pytest.mark.parametrize("signal", ["data", "data_000001"])
def test_dectris_master(read, watch, h5, signal):
    parts = np.split(FRAMES, [4, 8])
    master = write_dectris(h5.parent / "run", parts, **{"entry/data@signal": signal})
    assert_frames(read(master, "frames-per-buffer=3"), FRAMES)
    assert caps_in(watch(master))["max-valid"] == "65534"
    h5.symlink_to(master)
    assert_frames(read(h5), FRAMES)


@pytest.mark.parametrize("signal", ["data", "data_000000"])
def test_data_files_that_are_numbered_from_0(read, h5, signal):
    parts = {f"entry/data/data_{i:06}": part for i, part in enumerate(np.split(FRAMES, 3))}
    write(h5, parts | {"entry/data@signal": signal})
    assert_frames(read(h5), FRAMES)
    del parts["entry/data/data_000001"]
    write(h5, parts)
    assert_count_reads(read, h5, FRAMES[:3], "data_000001 is missing")


def test_more_data_files_than_stay_open(read, h5):
    array = sample((40, 3, 4))
    master = write_dectris(h5.parent, np.split(array, 40))
    assert_frames(read(master, "loop=true", "num-buffers=80"), np.concatenate([array, array]))


def test_a_missing_data_file_is_not_taken_from_elsewhere(read, h5):
    master = write_dectris(h5.parent / "run", np.split(FRAMES, 3))
    (master.parent / "run_data_000002.h5").rename(h5.parent / "run_data_000002.h5")
    assert_count_reads(read, master, FRAMES[:3], "run_data_000002.h5 is missing")


def test_a_missing_link(read, h5):
    write(h5, {"entry/data/data_000001": FRAMES, "entry/data/data_000003": FRAMES})
    assert_count_reads(read, h5, FRAMES, "data_000002 is missing")


def test_data_files_that_differ(read, h5):
    assert_count_reads(read, write_dectris(h5.parent, [FRAMES, OTHER]), FRAMES, "differ in size")


def test_a_truncated_data_file(read, h5):
    array = sample((6, 50, 50))
    master = write_dectris(h5.parent, np.split(array, 2))
    last = h5.parent / "run_data_000002.h5"
    last.write_bytes(last.read_bytes()[:-10])
    assert_count_reads(read, master, array[:5], "run_data_000002.h5")


def test_the_real_master_without_its_data(read, h5, data):
    assert "xrc_209_000001.h5 is missing" in read(data("hdf5/xrc_209_master.h5"), fails=True)


def test_the_real_master_with_data(watch, read, h5, data):
    h5.write_bytes(data("hdf5/xrc_209_master.h5").read_bytes())
    frames = sample((2, 2162, 2068))
    with h5py.File(h5.parent / "xrc_209_000001.h5", "w") as file:
        file.create_dataset("data", data=frames, chunks=(1, 2162, 2068), **hdf5plugin.Bitshuffle())
    output = read(h5, fails=True)
    assert "fills 2 of the 240 frames" in output and "Set count=2 " in output
    assert_frames(read(h5, "count=2", warns="xrc_209_meta.h5 is missing"), frames)
    caps = caps_in(watch(h5, "count=1"))
    assert (float(caps["pixel-size-y"]), caps["max-valid"]) == (75e-6, "46051")


@pytest.mark.parametrize(
    "size, unit, metres",
    [(np.float32(7.5e-5), "m", 75e-6), ([75], "µm", 75e-6), (0.5, "mm", 5e-4), (1, "pixel", None)],
)
def test_pixel_size(watch, h5, size, unit, metres):
    members = {"entry/instrument/other@NX_class": "NXdetector"}
    for name, value in ("x", size), ("y", np.multiply(size, 2)):
        members[f"entry/instrument/camera/{name}_pixel_size"] = value
        members[f"entry/instrument/camera/{name}_pixel_size@units"] = unit
    members["entry/instrument/camera/data"] = FRAMES
    write(h5, members | {"entry/data/data": h5py.SoftLink("/entry/instrument/camera/data")})
    caps = caps_in(watch(h5))
    sizes = [float(value) for name, value in caps.items() if name.startswith("pixel-size")]
    assert sorted(sizes) == ([metres, 2 * metres] if metres else [])
    assert "max-valid" not in caps
    caps = caps_in(watch(h5, "!", "video/x-sciframe,pixel-size-x=1.0"))
    assert caps["pixel-size-x"] == "1" and "pixel-size-y" not in caps


def test_a_data_file_is_not_overwritten(launch, h5):
    write_dectris(h5.parent, [FRAMES, FRAMES])
    before = (h5.parent / "run_data_000002.h5").read_bytes()
    (h5.parent / "out.npy").symlink_to("run_data_000002.h5")
    line = "stacksrc location=run_master.h5 ! stacksink location=out.npy"
    assert "reads the same file" in launch(line.split(), fails=True).output
    assert (h5.parent / "run_data_000002.h5").read_bytes() == before
