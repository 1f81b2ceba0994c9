"""What was never written to an HDF5 file is not data, whatever its fill value."""

import pytest
from stack_files import assert_frames, buffers_in, caps_in, sample
from test_hdf5_virtual import FRAMES, SPLITS, write_split, write_virtual
from test_nexus import write

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")
hdf5plugin = pytest.importorskip("hdf5plugin")

AS_FLOATS = ["!", "gpuconvert", "format=float32"]
DISCONT = {"discont"}


def write_parts(path, array, parts, **storage):
    with h5py.File(path, "w") as file:
        storage = {"chunks": (1, *array.shape[1:]), "fillvalue": 7} | storage
        dataset = file.create_dataset("data", array.shape, array.dtype, **storage)
        for part in parts:
            dataset[part] = array[part]


def only(*parts):
    """FRAMES, with NaN elsewhere."""
    frames = np.full(FRAMES.shape, np.nan)
    for part in parts:
        frames[part] = FRAMES[part]
    return frames


@pytest.mark.parametrize("storage", [{}, hdf5plugin.Bitshuffle(), {"fletcher32": True}], ids=str)
def test_frames_are_left_out_and_the_others_keep_their_numbers(read, watch, h5, storage):
    write_parts(h5, FRAMES, [np.s_[1:4], np.s_[6:8]], **storage)
    got = read(h5, "frames-per-buffer=8", warns="7 frames in all were never written")
    assert_frames(got, FRAMES[[1, 2, 3, 6, 7]])
    assert buffers_in(watch(h5, "frames-per-buffer=8")) == [(1, 4, DISCONT), (6, 8, DISCONT)]
    assert_frames(read(h5, "start=1", "count=3"), FRAMES[1:4])
    looped = read(h5, "step=2", "loop=true", "num-buffers=4", warns="never written")
    assert_frames(looped, FRAMES[[2, 6, 2, 6]])


def test_the_fill_value_can_be_asked_for(read, h5):
    write_parts(h5, FRAMES, [np.s_[1:4]])
    assert_frames(read(h5, "fill-unwritten=true"), np.nan_to_num(only(np.s_[1:4]), nan=7))


def test_fill_values_that_another_source_has_read(launch, h5):
    """They are in libhdf5's cache, which the two share."""
    write_parts(h5, FRAMES, [np.s_[2:5]])
    branch = f"stacksrc location={h5} ! stacksink location="
    launch(f"{branch}0.npy {branch}1.npy".split())
    for name in "0.npy", "1.npy":
        assert_frames(np.load(h5.parent / name), FRAMES[2:5])


@pytest.mark.parametrize("chunks", [None, (1, 8, 10)])
def test_nothing_was_written(read, h5, chunks):
    write_parts(h5, FRAMES, [], chunks=chunks)
    assert "No frame was ever written" in read(h5, "loop=true", fails=True)


def test_samples_in_a_file_of_their_own_were_written(read, h5):
    FRAMES.tofile(h5.parent / "raw")
    with h5py.File(h5, "w") as file:
        file.create_dataset("data", FRAMES.shape, "u2", external=[("raw", 0, FRAMES.nbytes)])
    assert_frames(read(h5), FRAMES)


def test_a_run_with_room_for_a_trillion_frames(read, h5):
    with h5py.File(h5, "w") as file:
        file.create_dataset("data", (10**12, 8, 10), "u2", chunks=(2, 8, 10))[2:14] = FRAMES
    assert_frames(read(h5, warns=f"{10**12 - 12} frames in all"), FRAMES)


def test_a_dark_is_the_mean_of_what_was_written(launch, h5):
    write_parts(h5, np.full((20, 8, 10), 1000, "u2"), [np.s_[:5]], fillvalue=0)
    np.save(h5.parent / "in.npy", FRAMES)
    launch(f"stacksrc location=in.npy ! gpucorrect dark={h5} ! stacksink location=out.npy".split())
    assert_frames(np.load(h5.parent / "out.npy"), FRAMES - 1000.0)


@pytest.mark.parametrize("dtype", ["u2", "i2", "i4", "f4"])
def test_a_partly_written_frame_is_incomplete(read, watch, h5, dtype):
    parts = [np.s_[:2], np.s_[2, :5, 4:], np.s_[3]]
    write_parts(h5, FRAMES.astype(dtype), parts, chunks=(1, 5, 4))
    assert_frames(read(h5, warns="Frame number 2 lacks"), FRAMES[[0, 1, 3]])
    kept = read(h5, "incomplete=keep", "frames-per-buffer=8", *AS_FLOATS, warns="number 2 lacks")
    assert_frames(kept, only(*parts)[:4])
    buffers = buffers_in(watch(h5, "incomplete=keep", "frames-per-buffer=8"))
    assert buffers == [(0, 2, DISCONT), (2, 3, {"corrupted"}), (3, 4, set())]


def test_max_missing_fails_once_all_is_saved(read, h5):
    write_parts(h5, FRAMES, [np.s_[:9], np.s_[9, :4]], chunks=(1, 4, 10))
    assert_frames(read(h5, "max-missing=3", warns="never written"), FRAMES[:9])
    (h5.parent / "out.npy").unlink()
    slowly = ["!", "queue", "!", "identity", "sleep-time=20000"]
    output = read(h5, "max-missing=2", *slowly, fails=True)
    assert "2 frames are missing and 1 incomplete, which is more than max-missing=2" in output
    assert_frames(np.load(h5.parent / "out.npy"), FRAMES[:9])


def test_the_frames_before_a_damaged_one_are_counted(launch, h5):
    write_parts(h5, FRAMES, [np.s_[:]], compression="gzip")
    with h5py.File(h5, "r+") as file:
        file["data"].id.write_direct_chunk((9, 0, 0), b"no gzip")
    line = f"stacksrc location={h5} ! queue ! identity sleep-time=20000"
    line += " ! pixelhist bins=1 min=0 max=200 ! stacksink location=out.npy"
    assert "frame 9: A chunk is damaged" in launch(line.split(), fails=True).output
    assert np.all(np.load(h5.parent / "out.npy") == 9)


def test_the_data_files_of_a_master_and_a_glob(read, watch, h5):
    write_parts(h5.parent / "1.h5", FRAMES[:6], [np.s_[:4]])
    write_parts(h5.parent / "2.h5", FRAMES[6:], [np.s_[1:]])
    write(h5, {f"entry/data/data_00000{i}": h5py.ExternalLink(f"{i}.h5", "data") for i in (1, 2)})
    for location in h5, "?.h5":
        got = read(location, "frames-per-buffer=5", warns="3 frames in all")
        assert_frames(got, np.delete(FRAMES, [4, 5, 6], axis=0))
        buffers = buffers_in(watch(location, "frames-per-buffer=5"))
        assert buffers == [(0, 4, DISCONT), (7, 12, DISCONT)]


def test_frames_that_nothing_maps(read, h5):
    write_split(h5, SPLITS["joined"][::2])
    got = read(h5, "frames-per-buffer=5", warns="4 frames in all")
    assert_frames(got, np.delete(FRAMES, np.s_[4:8], axis=0))


def test_frames_that_are_mapped_by_a_list(read, h5):
    picked = [0, 1, 5, 11]
    write_split(h5, [picked])
    assert_frames(read(h5, warns="8 frames in all"), FRAMES[picked])


def test_frames_that_a_source_lacks(read, h5):
    write_split(h5, SPLITS["interleaved"])
    write_parts(h5.parent / "1.h5", FRAMES[1::3], [np.s_[:2]])
    assert_frames(read(h5, warns="2 frames in all"), np.delete(FRAMES, [7, 10], axis=0))


MODULES = [np.s_[:, :3], np.s_[:, 4:, :4], np.s_[:, 4:, 5::2]]


def test_the_gaps_between_modules_have_no_data(read, h5):
    write_split(h5, MODULES)
    assert_frames(read(h5, "frames-per-buffer=5", *AS_FLOATS), only(*MODULES))
    assert_frames(read(h5, "pixel-mask=false"), np.nan_to_num(only(*MODULES), nan=7))
    inner = h5py.VirtualSource(h5.name, "data", FRAMES.shape)
    write_virtual(h5.parent / "part.h5", [(np.s_[:], inner[::2, 2:, 1:])], (6, 6, 9))
    assert_frames(read("part.h5", *AS_FLOATS), only(*MODULES)[::2, 2:, 1:])


def test_a_module_that_stopped_early(read, h5):
    write_split(h5, MODULES)
    write_parts(h5.parent / "1.h5", FRAMES[MODULES[1]], [np.s_[:9], np.s_[9, :2]], chunks=(1, 2, 4))
    expected = only(*MODULES)
    assert_frames(read(h5, *AS_FLOATS, warns="3 frames in all were incomplete"), expected[:9])
    expected[9, 6:, :4] = expected[10:, 4:, :4] = np.nan
    assert_frames(read(h5, "incomplete=keep", *AS_FLOATS, warns="number 9 lacks"), expected)


def test_a_module_that_is_mapped_to_some_frames(read, h5):
    write_split(h5, [np.s_[:10, :4], np.s_[:8, 4:]])
    assert_frames(read(h5, warns="2 frames in all were incomplete"), FRAMES[:8])


def test_holes_in_a_source_that_is_reshaped_are_refused(read, h5):
    flat = FRAMES.reshape(12, 80)
    write_parts(h5.parent / "0.h5", flat, [np.s_[:5]])
    write_virtual(h5, [(np.s_[:], h5py.VirtualSource("0.h5", "data", flat.shape))])
    assert "fill-unwritten=true" in read(h5, fails=True)


def test_incomplete_frames_of_a_recording(read, watch, launch, h5):
    frames = sample((4, 6, 7))
    write_parts(h5, frames, [np.s_[:2], np.s_[2, :3], np.s_[3]], chunks=(1, 3, 7))
    launch(f"stacksrc location={h5} incomplete=keep ! stacksink location=kept.h5".split())
    output = watch("kept.h5", "frames-per-buffer=8")
    assert buffers_in(output) == [(0, 2, DISCONT), (2, 3, {"corrupted"}), (3, 4, set())]
    assert caps_in(output)["max-valid"] == "65534"
