"""stacksrc on the datasets that h5py and hdf5plugin write: types, shapes, chunks and damage."""

import subprocess
import sys

import pytest
from stack_files import DTYPES, WIDENED, assert_count_reads, assert_frames, sample, truncate

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")
hdf5plugin = pytest.importorskip("hdf5plugin")

BITSHUFFLE = dict(hdf5plugin.Bitshuffle())
STORAGE = {
    "chunked": {"chunks": True},
    "gzip": {"compression": "gzip"},
    "shuffle-gzip": {"compression": "gzip", "shuffle": True},
    "shuffle": {"shuffle": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "lz4": dict(hdf5plugin.LZ4()),
    "lz4-blocks": dict(hdf5plugin.LZ4(nbytes=100)),
    "bitshuffle": BITSHUFFLE,
    "bitshuffle-blocks": dict(hdf5plugin.Bitshuffle(nelems=64)),
    "bitshuffle-alone": dict(hdf5plugin.Bitshuffle(cname="none", nelems=64)),
    "bitshuffle-checksum": {**BITSHUFFLE, "fletcher32": True},
    "lzf-checksum": {"compression": "lzf", "fletcher32": True},
    "zstd": dict(hdf5plugin.Zstd()),
    "zstd-checksum": {**hdf5plugin.Zstd(), "shuffle": True, "fletcher32": True},
    "bitshuffle-zstd": dict(hdf5plugin.Bitshuffle(cname="zstd", nelems=512)),
    "blosc": dict(hdf5plugin.Blosc()),
    "blosc-zstd": dict(hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE)),
    "blosc-checksum": {**hdf5plugin.Blosc("blosclz"), "fletcher32": True},
    "scaleoffset": {"scaleoffset": 0},
}


def save(path, array, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("frames", data=array, **storage)
    return array


@pytest.mark.parametrize("order, storage", [("<", {}), (">", BITSHUFFLE)], ids=["plain", "swapped"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_types(read, h5, dtype, order, storage):
    array = save(h5, sample((3, 5, 7), order + dtype), **storage)
    got = read(h5, "frames-per-buffer=2")
    assert got.dtype == WIDENED.get(dtype, dtype)
    assert_frames(got, array)


def test_samples_of_12_bits_in_16(read, h5):
    array = sample((2, 3, 4), "i2")
    narrow = h5py.h5t.STD_I16BE.copy()
    narrow.set_precision(12)
    narrow.set_offset(3)
    with h5py.File(h5, "w") as file:
        h5py.h5d.create(file.id, b"frames", narrow, h5py.h5s.create_simple(array.shape))
        file["frames"][...] = array
    assert_frames(read(h5), array)


@pytest.mark.parametrize(
    "value, error",
    [
        (np.array([[b"a"]]), "It holds strings"),
        (np.zeros((2, 2), "f4,i4"), "It holds records"),
        (np.zeros((2, 2), np.longdouble), "over 64 bits"),
        (5, "a scalar"),
        (np.zeros((0, 2, 2)), "holds no frames"),
        (np.zeros((2, 0)), "0x2 pixels"),
        (np.array([[2**53 + 1]]), "past 2^53"),
    ],
)
def test_what_is_no_frames(read, h5, value, error):
    save(h5, value)
    assert error in read(f"{h5}::frames", fails=True)


@pytest.mark.parametrize("shape", [(70000, 70000), (2**30, 2**30, 8, 8)])
def test_a_size_that_is_only_claimed(read, h5, shape):
    with h5py.File(h5, "w") as file:
        file.create_dataset("frames", shape, "u1", chunks=(1,) * len(shape))
    output = read(f"{h5}::frames", fails=True)
    assert "outside the limits" in output or "larger than any file" in output


@pytest.mark.parametrize("chunks", [(1, 37, 45), (3, 16, 20)], ids=str)
@pytest.mark.parametrize("storage", STORAGE)
def test_filters(read, h5, storage, chunks):
    array = sample((7, 37, 45))
    array[2] = np.random.default_rng(0).integers(0, 2**16, (37, 45))  # optional filters skip it
    array[3, :20] = 7
    save(h5, array, **STORAGE[storage] | {"chunks": chunks})
    assert_frames(read(h5, "frames-per-buffer=4"), array)


@pytest.mark.parametrize("storage", ["zstd", "bitshuffle-zstd", "blosc-zstd"])
def test_frames_that_shrink_further_than_with_lz4(read, h5, storage):
    options = hdf5plugin.Bitshuffle(2**20, "zstd") if "bit" in storage else STORAGE[storage]
    array = save(h5, np.zeros((2, 2048, 2048), "u2"), chunks=(1, 2048, 2048), **options)
    assert h5.stat().st_size * 1000 < array.nbytes
    assert_frames(read(h5), array)


@pytest.mark.parametrize("storage", ["chunked", "bitshuffle"])
@pytest.mark.parametrize(
    "shape, chunks",
    [
        ((50,), (16,)),
        ((9, 10), (4, 10)),
        ((9, 10, 11), (9, 1, 11)),
        ((9, 10, 11), (1, 4, 11)),
        ((9, 10, 11), (20, 20, 20)),
        ((3, 5, 6, 7), (1, 1, 6, 7)),
        ((3, 5, 6, 7), (1, 2, 6, 7)),
        ((3, 4, 5, 6, 7), (2, 3, 2, 4, 5)),
    ],
    ids=str,
)
def test_chunk_shapes(read, h5, shape, chunks, storage):
    options = STORAGE[storage] | {"chunks": chunks, "maxshape": (None,) * len(shape)}
    array = save(h5, sample(shape), **options)
    assert_frames(read(h5, "frames-per-buffer=7"), array)
    if len(shape) > 2:
        assert_frames(read(h5, "start=1", "step=3"), array.reshape(-1, *shape[-2:])[1::3])


def test_memory_does_not_grow_with_the_file(h5):
    """Every chunk has a row of each frame of 2 GiB, and the process may allocate 1 GiB."""
    with h5py.File(h5, "w") as file:
        frames = file.create_dataset("frames", (2048, 1024, 1024), "u1", chunks=(2048, 1, 1024))
        frames[5, 3] = 9
    line = f"gst-launch-1.0 stacksrc location={h5.name} start=5 count=1 fill-unwritten=true"
    line += " ! stacksink location=o.npy"
    subprocess.run(["sh", "-c", f"ulimit -d 1048576 && {line}"], cwd=h5.parent, check=True)
    assert np.load(h5.parent / "o.npy").sum(axis=2)[0].tolist() == [0] * 3 + [9216] + [0] * 1020


@pytest.mark.parametrize("options", [{"userblock_size": 1024}, {"libver": ("v110", "v110")}])
def test_kinds_of_file(read, h5, options):
    array = sample((5, 6, 7))
    with h5py.File(h5, "w", **options) as file:
        file.create_dataset("frames", data=array, maxshape=(None, 6, 7), **BITSHUFFLE)
    assert_frames(read(h5.rename(h5.with_suffix(".tif"))), array)


@pytest.mark.parametrize(
    "storage, error",
    [(hdf5plugin.BZip2(), "filter 307"), (hdf5plugin.Blosc2(), "filter 32026")],
)
def test_other_filters_are_named(read, h5, storage, error):
    save(h5, sample((2, 30, 30)), **storage)
    assert error in read(h5, fails=True)


@pytest.mark.parametrize(
    "storage", ["gzip", "lzf", "lz4", "bitshuffle", "shuffle", "zstd", "bitshuffle-zstd", "blosc"]
)
def test_a_damaged_chunk_names_its_frame(read, h5, storage):
    save(h5, sample((4, 30, 30)) // 50, chunks=(1, 30, 30), **STORAGE[storage])
    with h5py.File(h5, "r+") as file:
        frames = file["frames"].id
        frames.write_direct_chunk((2, 0, 0), frames.read_direct_chunk((2, 0, 0))[1][:-9])
    assert "frame 2: A chunk is damaged" in read(h5, "frames-per-buffer=4", fails=True)


@pytest.mark.parametrize("user_block", [0, 4096])
@pytest.mark.parametrize("storage", [{}, {"chunks": (1, 20, 40), **BITSHUFFLE}])
def test_a_truncated_file(read, h5, storage, user_block):
    array = sample((6, 40, 40))
    with h5py.File(h5, "w", userblock_size=user_block) as file:
        frames = file.create_dataset("frames", array.shape, "u2", **storage)
        for i, frame in enumerate(array):
            frames[i] = frame
            file.flush()
        last = frames.id.read_direct_chunk((3, 20, 0))[1] if storage else array[3].tobytes()
    truncate(h5, h5.read_bytes().index(last) + len(last) - 1)
    assert_count_reads(read, h5, array[:3], "truncated")


@pytest.mark.parametrize("swmr", [False, True])
def test_a_file_that_is_being_written(read, h5, swmr):
    script = f"""
import h5py, sys
file = h5py.File(sys.argv[1], "w", libver=("v110", "v110"))
file.create_dataset("frames", data=[[[1, 2]]], maxshape=(None, 1, 2))
if {swmr}:
    file.swmr_mode = True
file.flush()
print(flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, h5], **pipes) as writer:
        writer.stdout.readline()
        if swmr:
            assert read(h5).tolist() == [[[1, 2]]]
        else:
            assert "open for writing" in read(h5, fails=True)
        writer.communicate(b"\n")


def test_several_sources_at_once(launch, h5):
    array = save(h5, sample((40, 30, 30)), chunks=(1, 30, 30), **BITSHUFFLE)
    launch(
        " ".join(f"stacksrc location=in.h5 ! stacksink location={i}.npy" for i in "abcd").split()
    )
    for name in "abcd":
        assert_frames(np.load(h5.parent / f"{name}.npy"), array)


@pytest.mark.parametrize("victim", ["data", "image_key"])
def test_a_number_type_whose_bits_lie_outside_it(read, h5, victim):
    with h5py.File(h5, "w") as file:
        for name, shape in ("data", (3, 4, 6)), ("image_key", 3):
            file[f"entry/data/{name}"] = np.zeros(shape, "<u2" if name == victim else "u1")
    # The type's class, flags and size, then the place and the number of its bits.
    start = b"\x10\0\0\0\2\0\0\0"
    assert h5.read_bytes().count(start + b"\0\0\x10\0") == 1
    h5.write_bytes(h5.read_bytes().replace(start + b"\0\0\x10\0", start + b"\0\xff\x0c\0"))
    assert "damaged" in read(f"{h5}::/entry/data/data", fails=True)
