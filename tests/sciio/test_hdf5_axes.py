"""stacksrc on HDF5 files that describe their axes: channels, colours and MATLAB's order."""

import pytest
from stack_files import assert_count_reads, assert_frames, sample, write_hdf5

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")

THRESHOLDS = sample((3, 2, 10, 14))
FRAMES = sample((6, 10, 14))
DETECTOR = "entry/instrument/detector"


def thresholds(default="threshold_1", axis=1):
    """The NXdata of an EIGER's master file, without its frames."""
    axes, default_slice = ["image_id", ".", "."], ["."] * 3
    axes.insert(axis, "channel")
    default_slice.insert(axis, default)
    return {
        "entry/data/channel": ["threshold_1", "threshold_2"],
        "entry/data@signal": "data",
        "entry/data@axes": axes,
        "entry/data@default_slice": default_slice,
    }


@pytest.mark.parametrize("axis", range(4))
def test_thresholds(read, h5, axis):
    write_hdf5(h5, thresholds(axis=axis) | {"entry/data/data": np.moveaxis(THRESHOLDS, 1, axis)})
    assert_frames(read(h5, "frames-per-buffer=2"), THRESHOLDS[:, 0])
    assert_frames(read(h5, "channel=1", "frames-per-buffer=3"), THRESHOLDS[:, 1])
    assert_frames(read(h5, "channel=threshold_2", "start=1"), THRESHOLDS[1:, 1])
    assert_frames(read(f"{h5}::entry/data/data::channel=threshold_2"), THRESHOLDS[:, 1])


def test_the_default_channel_is_the_files(read, h5):
    write_hdf5(h5, thresholds("threshold_2") | {"entry/data/data": THRESHOLDS})
    assert_frames(read(h5), THRESHOLDS[:, 1])
    assert "names another channel" in read(f"{h5}::channel=0", "channel=1", fails=True)
    write_hdf5(h5, thresholds(".") | {"entry/data/data": THRESHOLDS})
    for settings in [], ["channel=2"], ["channel=%s"]:
        assert "threshold_1 (0), threshold_2 (1)" in read(h5, *settings, fails=True)


def test_thresholds_by_the_detectors_own_path(read, h5):
    link = {f"{DETECTOR}/data": THRESHOLDS, "entry/data/data": h5py.SoftLink(f"/{DETECTOR}/data")}
    write_hdf5(h5, thresholds() | link)
    assert_frames(read(f"{h5}::{DETECTOR}/data"), THRESHOLDS[:, 0])


def test_thresholds_in_several_data_files(read, h5):
    parts = [THRESHOLDS[:2], THRESHOLDS[2:], THRESHOLDS[:, :1]]
    files = {f"entry/data/data_{i + 1:06}": part for i, part in enumerate(parts)}
    write_hdf5(h5, thresholds("threshold_2") | files)
    assert_count_reads(read, h5, THRESHOLDS[:, 1], "differ in size or channels")


def test_each_threshold_has_its_mask(read, h5):
    masks = [np.eye(10, 14, k, "u4") for k in (0, 3)]
    members = {f"{DETECTOR}/threshold_{i + 1}_channel/pixel_mask": masks[i] for i in (0, 1)}
    write_hdf5(h5, thresholds() | members | {"entry/data/data": THRESHOLDS})
    assert_frames(read(f"{h5}::mask"), masks[0])
    assert_frames(read(f"{h5}::mask::channel=1"), masks[1])
    got = read(h5, "channel=1", "!", "gpuconvert", "format=float32")
    assert_frames(got, np.where(masks[1], np.nan, THRESHOLDS[:, 1]))
    correct = ["!", "gpucorrect", f"mask={h5}::channel=1", "masked=nan"]
    got = read(h5, "pixel-mask=false", *correct)
    assert_frames(got, np.where(masks[1], np.nan, THRESHOLDS[:, 0]))


def test_a_threshold_that_was_not_written(read, h5):
    write_hdf5(h5, thresholds())
    with h5py.File(h5, "r+") as file:
        data = file.create_dataset("entry/data/data", (3, 2, 10, 14), "u2", chunks=(1, 1, 10, 14))
        data[:2], data[2, 0] = THRESHOLDS[:2], THRESHOLDS[2, 0]
    assert_frames(read(h5), THRESHOLDS[:, 0])
    assert_frames(read(h5, "channel=1", warns="number 2 was never written"), THRESHOLDS[:2, 1])


def test_the_channels_of_a_strip_are_its_pixels(read, h5):
    write_hdf5(h5, {"entry/data/data": FRAMES, "entry/data@axes": ["x", "y", "channel"]})
    assert_frames(read(h5), FRAMES)


def color_mode(mode, group=DETECTOR):
    return {f"{group}/NDAttributes/ColorMode": np.full(6, mode, "i4")}


def attributes(**texts):
    return {f"{DETECTOR}/data@{name}": np.bytes_(text) for name, text in texts.items()}


TRUE_COLOUR = attributes(CLASS="IMAGE", IMAGE_SUBCLASS="IMAGE_TRUECOLOR")
# The axis that has the colours, and what says so.
COLOURS = {
    "RGB1": (3, color_mode(2)),
    "RGB2": (2, color_mode(3, "entry/instrument")),
    "RGB3": (1, color_mode(4)),
    "pixel": (3, TRUE_COLOUR | attributes(INTERLACE_MODE="INTERLACE_PIXEL")),
    "plane": (1, TRUE_COLOUR | attributes(INTERLACE_MODE="INTERLACE_PLANE")),
    "NeXus": (3, attributes(interpretation="rgb-image")),
}


@pytest.mark.parametrize("kind", COLOURS)
def test_colour(read, h5, kind):
    axis, description = COLOURS[kind]
    write_hdf5(h5, {f"{DETECTOR}/data": np.stack([FRAMES] * 3, axis)} | description)
    assert_frames(read(h5, "frames-per-buffer=4"), FRAMES)
    blue = FRAMES.copy()
    blue[4, -1, -1] += 1
    write_hdf5(h5, {f"{DETECTOR}/data": np.stack([FRAMES, FRAMES, blue], axis)} | description)
    assert "frame 4: The image is in colour" in read(h5, fails=True)
    assert_frames(read(h5, "channel=blue", "start=2", "step=2"), blue[2::2])


def test_compressed_colour_that_was_cut_short(read, h5):
    write_hdf5(h5, color_mode(2))
    with h5py.File(h5, "r+") as file:
        storage = {"chunks": (1, 5, 14, 3), "compression": "gzip"}
        data = file.create_dataset(f"{DETECTOR}/data", (6, 10, 14, 3), "u2", **storage)
        data[:3], data[3, :5] = FRAMES[:3, ..., None], FRAMES[3, :5, :, None]
    assert_frames(read(h5, warns="number 3 lacks some"), FRAMES[:3])
    kept = read(h5, "incomplete=keep", warns="number 4 was never written")
    assert_frames(kept[3:], np.vstack([FRAMES[3, :5], np.full((5, 14), 65535)]))


def test_images_without_colour(read, h5):
    narrow = FRAMES[..., :3]
    write_hdf5(h5, {f"{DETECTOR}/data": narrow} | color_mode(0) | attributes(CLASS="IMAGE"))
    assert_frames(read(h5), narrow)
    indexed = {"image": FRAMES[0, ..., None], "image@CLASS": "IMAGE"}
    write_hdf5(h5, indexed | {"lut": np.ones((256, 3), "u1"), "lut@CLASS": "PALETTE"})
    assert_frames(read(h5), FRAMES[0])


@pytest.mark.parametrize("dtype", ["u1", "i8", "c16"])
@pytest.mark.parametrize("shape", [(10, 14), (70, 45, 3), (4, 5, 3, 2)], ids=str)
def test_matlab(read, h5, shape, dtype):
    """`array` is indexed as in MATLAB, whose frames are array(:, :, i)."""
    array = sample(shape, dtype)
    others = {"name": [[104], [105]], "name@MATLAB_class": "char"}
    others |= {"pitch": [[3.45]], "pitch@MATLAB_class": "double"}
    write_hdf5(h5, {"holo": array.T, "holo@MATLAB_class": np.bytes_("double")} | others)
    frames = array.reshape(*shape[:2], -1, order="F")
    assert_frames(read(h5, "frames-per-buffer=2"), np.moveaxis(frames, 2, 0))
