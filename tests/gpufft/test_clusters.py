"""pixelclusters against its rule in NumPy, and against aare."""

import h5py
import numpy as np
import pytest
from cluster_rule import assert_same_list, cluster_dtype, drawn, listed, shared_photons

LIST = "pixelclusters output=list"


def dirty_frames(shape, seed=0):
    """Few levels, so that many samples tie, in tenths, so that the order of a sum matters."""
    random = np.random.default_rng(seed)
    frames = (random.integers(-3, 9, shape) / 10).astype("float32")
    for mark in (np.nan, np.inf, -np.inf):
        frames[random.random(shape) < 0.02] = mark
    return frames


def test_the_rule_on_a_frame_that_can_be_checked_by_eye(run_branches):
    nan = np.nan
    frame = np.array(
        [
            [9, 1, 0, 0, 0, 0, 5],
            [0, 0, 0, 7, 7, 0, 0],
            [0, 0, 0, 7, 0, nan, 0],
            [6, 0, 0, 0, 0, -1, 8],
        ],
        "float32",
    )
    (found,), result = run_branches(frame, f"{LIST} threshold=5")
    assert found[["x", "y", "sum"]].tolist() == [(0, 0, 10), (3, 1, 21), (0, 3, 6), (6, 3, 7)]
    np.testing.assert_array_equal(found["samples"][3], [[nan, 0, nan], [-1, 8, nan], [nan] * 3])
    assert result.stats("pixelclusters0")["listed"] == "4"


# CUDA's own kernel takes frames whose pixels are a multiple of 4. Its blocks count in groups.
@pytest.mark.parametrize(
    ("shape", "batch"), [((7, 92, 131), 6), ((3, 1, 5), 1), ((3, 70, 1), 2), ((900, 2, 6), 600)]
)
def test_lists_and_frames_equal_the_rule(run_branches, tmp_path, shape, batch):
    frames = dirty_frames(shape)
    noise = np.random.default_rng(1).uniform(0, 0.2, shape[1:])
    noise[0, 0] = np.nan
    np.save(tmp_path / "noise.npy", noise)
    cases = {
        # The float32 nearest to 0.3 is over it, and the one nearest to 0.7 is under.
        "threshold=0.3": listed(frames, 0.3),
        "threshold=0.7 size=5 device=0,0": listed(frames, 0.7, 5),
        "threshold=-1 size=1": listed(frames, -1, 1),
        "noise=noise.npy size=15": listed(frames, 5 * noise, 15),
        "noise=noise.npy sigmas=2.5 device=0,0": listed(frames, 2.5 * noise),
        "threshold=0.3 precision=double": listed(frames, 0.3, real="float64"),
    }
    lines = [f"pixelclusters {case} output={way}" for case in cases for way in ("list", "frames")]
    outputs, _ = run_branches(frames, *lines, frames_per_buffer=batch)
    for expected, found, sums in zip(cases.values(), outputs[::2], outputs[1::2], strict=True):
        assert len(expected) > 0
        assert_same_list(found, expected)
        np.testing.assert_array_equal(sums, drawn(expected, shape), strict=True)


def test_lists_that_grow_and_shrink(run_branches):
    """From none to a seed in every other row and column, with samples over `max-valid`."""
    frames = np.random.default_rng(0).random((6, 100, 204), "float32")
    frames *= np.float32([0.5, 0.501, 0.51, 0, 1.1, 0.51])[:, None, None]
    frames[4, ::2, ::2] = 1
    line = f"video/x-sciframe,max-valid=1.0 ! {LIST} threshold=0.5"
    (found,), _ = run_branches(frames, line, frames_per_buffer=1)
    assert_same_list(found, listed(np.where(frames > 1, np.nan, frames), 0.5))


def test_masks_and_max_valid_reach_the_list(launch, tmp_path):
    frames = np.random.default_rng(0).integers(0, 110, (6, 9, 11), "uint16")
    mask = np.eye(9, 11, dtype="uint32")
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["entry/data/data"], file["entry/instrument/detector/pixel_mask"] = frames, mask
    line = "stacksrc location=in.h5 frames-per-buffer=2 ! video/x-sciframe,max-valid=100.0"
    launch(f"{line} ! {LIST} threshold=50 ! stacksink location=list.h5".split())
    expected = listed(np.where((frames > 100) | (mask != 0), np.nan, frames), 50)
    with h5py.File(tmp_path / "list.h5") as file:
        assert_same_list(file["entry/data/data"][:], expected)


def test_a_list_keeps_the_numbers_of_a_detectors_frames(launch, data, tmp_path):
    line = f"stacksrc location={data('sls/eiger_500k_16bit_master_0.json')} frames-per-buffer=2"
    launch(
        f"{line} ! gpuconvert roi=0,0,9,9 ! {LIST} threshold=-1 ! stacksink location=l.h5".split()
    )
    with h5py.File(tmp_path / "l.h5") as file:
        assert np.unique(file["entry/data/data"]["frame"]).tolist() == [14, 15, 16]
        assert file["entry/data/frame_number"][:].tolist() == [14, 15, 16]


def test_files_hold_lists_of_any_length(launch, tmp_path):
    """None, some after empty frames, and so many that their chunks need a tree of two levels."""
    frames = np.random.default_rng(0).random((8, 150, 160))
    frames[[0, 1, 4, 7]] = 0
    np.save(tmp_path / "in.npy", frames)
    cases = {"none": (2, 3), "few": (0.999, 3), "many": (0, 1), "wide": (0.5, 15)}
    line = "stacksrc location=in.npy ! tee name=in"
    for name, (level, size) in cases.items():
        line += f" in. ! {LIST} threshold={level} size={size} ! tee name={name}"
        line += "".join(f" {name}. ! stacksink location={name}.{end}" for end in ("npy", "h5"))
    launch(line.split())
    for name, (level, size) in cases.items():
        expected = listed(frames, level, size, "float64")
        assert_same_list(np.load(tmp_path / f"{name}.npy"), expected)
        with h5py.File(tmp_path / f"{name}.h5") as file:
            assert_same_list(file["entry/data/data"][:], expected)
            assert file["entry/data/frame_number"][:].tolist() == list(range(8))


def test_python_pulls_a_structured_array():
    pytest.importorskip("gstgpufft._native")  # a build without it still has the package's folder
    gstgpufft = pytest.importorskip("gstgpufft")
    frames = dirty_frames((4, 20, 30))
    frames[[0, 2]] = 0
    expected, line = listed(frames, 0.5), f"{LIST} threshold=0.5"
    with gstgpufft.Pipeline(line) as pipeline:
        for number, frame in enumerate(frames):
            pipeline.push(frame)
            output, own = pipeline.pull(), expected[expected["frame"] == number]
            assert (output.shape, output.first_frame) == (own.shape, number)
            assert_same_list(np.asarray(output), own)
            assert np.from_dlpack(output, copy=True).tobytes() == own.tobytes()
        output.copy_to(copy := np.empty(output.shape, output.dtype))
        assert_same_list(copy, own)
        with pytest.raises(gstgpufft.ArrayError, match="only frames"):
            pipeline.push(output)
    for place in ("host", "device"):
        assert_same_list(np.asarray(gstgpufft.run(line, list(frames), output=place)), expected)
        nothing = np.asarray(gstgpufft.run(line, [frames[0], frames[2]], output=place))
        assert (nothing.shape, nothing.dtype) == ((0,), cluster_dtype())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pixelclusters", "Neither threshold nor noise"),
        ("pixelclusters threshold=1 noise=one.npy", "exclude each other"),
        ("pixelclusters threshold=1 size=2", "size=2 has no middle"),
        ("pixelclusters noise=stack.npy", "more than one frame"),
        ("pixelclusters noise=negative.npy", "negative at the pixel 2,1"),
        ("pixelclusters noise=blank.npy", "no finite value"),
        ("gpuconvert roi=0,0,5,3 ! pixelclusters noise=one.npy", "is 6x4 (width by height)"),
        ("gpufft ! pixelclusters threshold=1", "takes real samples"),
        (f"{LIST} threshold=1 ! pixelstats", "set output=frames"),
        (f"{LIST} threshold=1", "no list of clusters"),
    ],
)
def test_a_mistake_is_named(launch, tmp_path, line, cause):
    files = {"one": np.ones((4, 6)), "stack": np.ones((2, 4, 6)), "blank": np.full((4, 6), np.nan)}
    files["negative"] = np.where(np.arange(24).reshape(4, 6) == 8, -1, 1.0)
    for name, array in files.items():
        np.save(tmp_path / f"{name}.npy", array)
    line = f"stacksrc location=stack.npy ! {line} ! stacksink location=out.tif"
    assert cause in launch(line.split(), fails=True).output
    assert not (tmp_path / "out.tif").exists()


def test_a_list_is_saved_though_it_cannot_be_compressed(launch, tmp_path):
    np.save(tmp_path / "in.npy", frames := dirty_frames((2, 8, 9)))
    line = f"stacksrc location=in.npy ! {LIST} threshold=0 ! stacksink location=list.h5"
    assert "without compression" in launch(f"{line} compression=gzip".split()).output
    with h5py.File(tmp_path / "list.h5") as file:
        assert_same_list(file["entry/data/data"][:], listed(frames, 0))


def found_by_aare(darks, frames):
    aare = pytest.importorskip("aare")
    finder = aare.ClusterFinder(frames.shape[1:], (3, 3), n_sigma=5, dtype=np.float64)
    for dark in darks:
        finder.push_pedestal_frame(dark)
    for frame in frames:
        finder.find_clusters(frame)
    clusters = finder.steal_clusters()
    return np.array(clusters)["data"].sum(axis=(1, 2))


def assert_alike(ours, theirs, edges):
    """In count, and in the share of the clusters that would have to change their bin."""
    assert abs(len(ours) / len(theirs) - 1) < 0.02
    difference = np.histogram(ours, edges)[0] - np.histogram(theirs, edges)[0]
    assert np.abs(difference).sum() < 0.02 * len(theirs)


@pytest.mark.parametrize("pitch", [75, 25])
def test_count_and_spectrum_are_aares(run_branches, tmp_path, pitch):
    random = np.random.default_rng(0)
    photons = np.pad(
        shared_photons(random, (1000, 40, 50), 10 / pitch), [(1000, 0), (0, 0), (0, 0)]
    )
    pedestal, noise = random.normal(3000, 200, (40, 50)), random.uniform(12, 18, (40, 50))
    raw = random.normal(pedestal + 500 * photons, noise).round().astype("uint16")
    theirs = found_by_aare(raw[:1000], raw[1000:])
    np.save(tmp_path / "noise.npy", raw[:1000].std(axis=0))
    line = f"gpucorrect pedestal-frames=1000 ! {LIST} noise=noise.npy"
    (ours,), _ = run_branches(raw, line, frames_per_buffer=100)
    assert len(theirs) > 18_000
    assert_alike(ours["sum"], theirs, np.arange(0, 1500, 50))


def test_a_real_frame(run_branches, data):
    raw, pedestal = data("sls/photons.npy"), data("sls/photons_pedestal.npy")
    correction = f"gpucorrect encoding=jungfrau dark={pedestal}"
    (values, found), _ = run_branches(raw, correction, f"{correction} ! {LIST} threshold=75")
    assert_same_list(found, listed(values, 75))
    # aare takes integers, and learns its level of 5σ from darks.
    darks = np.broadcast_to(np.uint16([2985, 3015] * 500)[:, None, None], (1000, 128, 256))
    corner = np.rint(np.nan_to_num(values[:, -128:, -256:]))
    theirs = found_by_aare(map(np.ascontiguousarray, darks), (corner + 3000).astype("uint16"))
    (ours,), _ = run_branches(corner, f"{LIST} threshold=75")
    assert len(theirs) > 3000
    assert_alike(ours["sum"], theirs, np.arange(0, 10_000, 50))
