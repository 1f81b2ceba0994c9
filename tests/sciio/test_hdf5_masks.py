"""A file's own pixel_mask: what it flags has no data, and the samples stay as they are."""

import pytest
from stack_files import assert_frames, buffers_in, caps_in
from test_nexus import FRAMES, write, write_dectris

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")

DETECTOR = "entry/instrument/detector"
DIAGONAL = np.eye(4, 5, dtype=bool)
MASK = DIAGONAL * np.uint32(4)
REMARK = np.uint32(1 << 31)
AS_FLOATS = ["!", "gpuconvert", "format=float32"]


def write_masked(path, mask=MASK, name="pixel_mask", **more):
    write(path, {"entry/data/data": FRAMES, f"{DETECTOR}/{name}": mask} | more)


def without(flagged):
    return np.where(flagged, np.nan, FRAMES)


@pytest.mark.parametrize("name", ["pixel_mask", "detectorSpecific/pixel_mask"])
def test_flagged_pixels_have_no_data(read, h5, name):
    write_masked(h5, MASK | REMARK, name)
    assert_frames(read(h5, "frames-per-buffer=4", *AS_FLOATS), without(DIAGONAL))
    assert_frames(read(h5, "pixel-mask=false", *AS_FLOATS), FRAMES)
    assert_frames(read(f"{h5}::{DETECTOR}/{name}", "!", "gpuconvert"), MASK | REMARK)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "i8", "f4"])
def test_types_of_mask(read, h5, dtype):
    write_masked(h5, (DIAGONAL * (1 if dtype in "?u2" else -1)).astype(dtype))
    assert_frames(read(h5, *AS_FLOATS), without(DIAGONAL))


def test_further_masks_add_to_it(read, h5):
    further = {f"{DETECTOR}/pixel_mask_2": MASK[::-1], f"{DETECTOR}/pixel_mask_applied": True}
    write_masked(h5, **further)
    assert_frames(read(h5, *AS_FLOATS), without(DIAGONAL | DIAGONAL[::-1]))


def test_a_mask_for_each_frame(read, watch, h5):
    masks = np.stack([MASK] * 3 + [0 * MASK] * 2 + [MASK[::-1]] * 4)
    write_masked(h5, masks)
    assert_frames(read(h5, "frames-per-buffer=8", *AS_FLOATS), without(masks))
    assert [b[:2] for b in buffers_in(watch(h5, "frames-per-buffer=8"))] == [(0, 3), (3, 5), (5, 9)]


def test_each_file_of_a_glob_has_its_own(read, watch, h5):
    masks = [MASK, MASK, MASK[::-1], 0 * MASK]
    for index, mask in enumerate(masks):
        write_masked(h5.parent / f"{index}.h5", mask)
    got = read("?.h5", "frames-per-buffer=20", *AS_FLOATS)
    assert_frames(got, np.concatenate([without(mask) for mask in masks]))
    buffers = buffers_in(watch("?.h5", "frames-per-buffer=20"))
    assert [b[:2] for b in buffers] == [(0, 18), (18, 27), (27, 36)]


def test_a_mask_that_flags_nothing_is_not_attached(watch, h5):
    write_masked(h5, np.full_like(MASK, REMARK))
    assert "PixelMask" not in watch(h5)
    write_masked(h5)
    assert "PixelMask" in watch(h5)


@pytest.mark.parametrize(
    "mask, cause",
    [
        (MASK.T, "It is 4x5, and the frames are 5x4"),
        (np.stack([MASK] * 2), "It has 2 masks for 9 frames"),
        (h5py.ExternalLink("meta.h5", "mask"), "meta.h5 is missing"),
    ],
    ids=["size", "count", "link"],
)
def test_a_mask_that_is_of_no_use_is_told_of(read, h5, mask, cause):
    write_masked(h5, mask)
    assert_frames(read(h5, *AS_FLOATS, warns=cause), FRAMES)


def test_a_recording_keeps_the_samples_and_the_mask(read, launch, h5):
    write_masked(h5)
    launch(f"stacksrc location={h5} ! stacksink location=copy.h5".split())
    assert_frames(read("copy.h5", "pixel-mask=false"), FRAMES)
    assert_frames(read("copy.h5", *AS_FLOATS), without(DIAGONAL))


def test_the_selector_needs_no_data_files(read, watch, h5):
    more = {f"{DETECTOR}/pixel_mask": np.where(DIAGONAL, MASK, REMARK)}
    master = write_dectris(h5.parent, [FRAMES], **more, **{f"{DETECTOR}/saturation_value": 2})
    (h5.parent / "run_data_000001.h5").unlink()
    assert_frames(read(f"{master}::mask"), MASK)
    assert "max-valid" not in caps_in(watch(f"{master}::mask"))
    write(h5, {"entry/data/data": FRAMES})
    assert "::mask needs the detector's pixel_mask" in read(f"{h5}::mask", fails=True)


def test_the_mask_of_gpucorrect_is_the_files_own(read, h5):
    def corrected(location, **how):
        return read("in.npy", "!", "gpucorrect", f"mask={location}", **how)

    np.save(h5.parent / "in.npy", FRAMES)
    write_masked(h5, MASK | REMARK, other=MASK[::-1])
    assert_frames(corrected(h5), without(DIAGONAL))
    assert_frames(corrected(f"{h5}::other"), without(DIAGONAL[::-1]))
    with h5py.File(h5, "w") as file:  # with no pixel_mask, and only the chunks that flag a pixel
        sparse = file.create_dataset("data", MASK.shape, "u1", chunks=(1, 1))
        for index in range(4):
            sparse[index, index] = 1
    assert_frames(corrected(h5), without(DIAGONAL))
    write_masked(h5, h5py.ExternalLink("meta.h5", "mask"))
    assert "meta.h5 is missing" in corrected(h5, fails=True)


def test_an_old_dectris_file_gives_its_saturation_value(watch, h5):
    write_masked(h5, 300, "detectorSpecific/countrate_correction_count_cutoff")
    assert caps_in(watch(h5))["max-valid"] == "300"
