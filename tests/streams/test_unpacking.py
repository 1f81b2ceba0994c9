"""Chunks reach a GPU and a recording as they came, and the host decodes only for itself."""

import re

import numpy as np
import pytest
from wire import V2, bslz4, framed, noise

h5py = pytest.importorskip("h5py")
hdf5plugin = pytest.importorskip("hdf5plugin")

RECORDING = "stacksink compression=bslz4 location=out.h5"
DATA = "entry/data/data"
ON_THE_HOST = "decoding on the host"


@pytest.fixture(autouse=True)
def small_frames_and_a_log(monkeypatch):
    monkeypatch.setenv("GST_GPUFFT_TUNING", "unpack-least-bytes=1")
    monkeypatch.setenv("GST_DEBUG", "gpuffttransfer:5")


def uploaded_bytes(output):
    return sum(map(int, re.findall(r"upload of (\d+) bytes", output)))


def counts(count, dtype="uint16", height=67, width=131):
    """Few photons, and a row where every bit is used."""
    frames = np.random.default_rng(0).poisson(0.05, (count, height, width)).astype(dtype)
    frames[:, -1] = noise(count, 1, width, dtype)[:, 0]
    return frames


def write(path, frames, block=0):
    with h5py.File(path, "w") as file:
        options = hdf5plugin.Bitshuffle(nelems=block)
        file.create_dataset(DATA, data=frames, chunks=(1, *frames.shape[1:]), **options)


def test_a_files_chunks_are_what_crosses_the_link(
    launch, backend, takes_branches_in_turn, tmp_path
):
    stacks = [counts(5, dtype) for dtype in ("uint8", "uint16", "uint32", "float32")]
    stacks.append(counts(5, "uint32").astype("float64"))
    lines = []
    for i, frames in enumerate(stacks):
        write(tmp_path / f"{i}a.h5", frames[:2])
        write(tmp_path / f"{i}b.h5", frames[2:], block=512)
        source = f"stacksrc location={i}?.h5 frames-per-buffer=3"
        lines.append(f"{source} ! framebatch frames=5 ! stacksink location={i}.npy")
    runs = lines if takes_branches_in_turn else [" ".join(lines)]
    output = "".join(launch(run.split()).output for run in runs)
    for i, frames in enumerate(stacks):
        assert np.array_equal(np.load(tmp_path / f"{i}.npy"), frames)
    assert ON_THE_HOST not in output
    if backend != "cpu":
        assert 0 < uploaded_bytes(output) < sum(frames.nbytes for frames in stacks) / 4


def test_large_and_small_chunks_share_a_buffer(launch, backend, tmp_path):
    """Large ones are uploaded from where they were read, in memory that grows and is used again."""
    frames = counts(14, height=523, width=509)
    for index, rows in {0: 280, 2: 300, 3: 400, 5: 523, 7: 290, 8: 523, 12: 310, 13: 270}.items():
        frames[index, :rows] = np.random.default_rng(index).integers(0, 1 << 16, (rows, 509))
    write(tmp_path / "in.h5", frames)
    with h5py.File(tmp_path / "in.h5", "r+") as file:
        file[DATA].id.write_direct_chunk((13, 0, 0), frames[13].tobytes(), filter_mask=1)
    line = f"stacksrc location=in.h5 frames-per-buffer=4 ! tee name=t ! {RECORDING}"
    line += " t. ! framebatch frames=2 ! stacksink location=out.npy"
    assert (ON_THE_HOST in launch(line.split()).output) == (backend == "cpu")
    assert np.array_equal(np.load(tmp_path / "out.npy"), frames)
    with h5py.File(tmp_path / "out.h5") as file:
        assert np.array_equal(file[DATA], frames)


def test_every_branch_gets_the_frames(launch, tmp_path):
    """Only two buffers stay packed: the third has a plain frame, and the last huge blocks."""
    frames = counts(8)
    write(tmp_path / "a.h5", frames[:6])
    write(tmp_path / "b.h5", frames[6:], block=1 << 16)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file[DATA].id.write_direct_chunk((5, 0, 0), frames[5].tobytes(), filter_mask=1)
    line = f"stacksrc location=?.h5 frames-per-buffer=2 ! tee name=t ! {RECORDING}"
    line += (
        " t. ! stacksink location=host.npy t. ! gpuconvert offset=1 ! stacksink location=gpu.npy"
    )
    assert launch(line.split()).output.count(ON_THE_HOST) == 2
    assert np.array_equal(np.load(tmp_path / "host.npy"), frames)
    assert np.array_equal(np.load(tmp_path / "gpu.npy"), frames + 1.0)
    with h5py.File(tmp_path / "out.h5") as file:
        assert np.array_equal(file[DATA], frames)


def test_a_real_frame_is_never_decoded_on_the_host(data, backend, sender, receive):
    messages = [[data(f"dectris/{name}.cbor").read_bytes()] for name in ("start", "image", "end")]
    rest = f"tee name=t ! {RECORDING}"
    rest += " t. ! framebatch frames=1 ! stacksink location=out.npy" * (backend != "cpu")
    run = receive("dectrissrc num-series=1", rest)
    sender().send(*messages)
    assert ON_THE_HOST not in run.finish().output
    if backend != "cpu":
        assert run.saved().sum(dtype=np.uint64) == 82120283837
        assert 0 < uploaded_bytes(run.output) < 600_000


def block_of_zeros(distance=1, match=100, literals=27):
    """128 bytes, by default."""
    last_token = [0xF0, literals - 15] if literals >= 15 else [literals << 4]
    return bytes([0x1F, 0, distance, 0, match - 19, *last_token]) + bytes(literals)


DAMAGED = "an LZ4 block is damaged"
FAULTS = [
    (framed(128, [block_of_zeros(distance=2)]), DAMAGED),
    (framed(128, [block_of_zeros(match=101)]), DAMAGED),
    (framed(128, [block_of_zeros(match=99)]), DAMAGED),
    (framed(128, [block_of_zeros(match=123, literals=4)]), DAMAGED),
    (framed(128, [block_of_zeros()[:-1]]), DAMAGED),
    (framed(128, [block_of_zeros() + b"\0"]), DAMAGED),
    (framed(128, [b"\xff" * 40]), DAMAGED),
    (framed(128, [b""]), DAMAGED),
    (framed(128, [block_of_zeros()])[:-1], "the compressed data is cut short"),
]


@pytest.mark.parametrize("first", [0, -1])
@pytest.mark.parametrize("path", ["", "framebatch frames=1 !", f"tee name=t ! {RECORDING} t. !"])
def test_damage_is_the_same_fault_on_every_path(path, first, sender, receive, tmp_path):
    """Only the first fault is warned of."""
    faults = FAULTS[first:] + FAULTS[:first]
    frames = noise(2 * len(faults) + 2, 8, 8)
    frames[0] = 0
    payloads = [bslz4(frame) for frame in frames]
    payloads[0] = framed(128, [block_of_zeros()])
    payloads[2::2] = [payload for payload, _ in faults]
    images = [V2.image(i, frames[i], payload=payload) for i, payload in enumerate(payloads)]
    sound = frames[[0, *range(1, len(frames), 2)]]
    run = receive("dectrissrc num-series=1", f"{path} stacksink location=out.npy")
    sender().send(V2.start(len(frames)), *images, V2.end())
    assert run.finish().series == [(len(sound), len(faults), 0, len(faults))]
    assert f"(1 so far): image 2: {faults[0][1]}" in run.warnings[0]
    assert np.array_equal(run.saved(), sound)
    if RECORDING in path:
        with h5py.File(tmp_path / "out.h5") as file:
            assert np.array_equal(file[DATA], sound)


def test_a_damaged_file_names_its_frame(launch, tmp_path):
    frames = noise(4, 8, 8)
    write(tmp_path / "in.h5", frames)
    with h5py.File(tmp_path / "in.h5", "r+") as file:
        file[DATA].id.write_direct_chunk((3, 0, 0), FAULTS[0][0])
    line = "stacksrc location=in.h5 frames-per-buffer=2 ! gpuconvert ! stacksink location=out.npy"
    assert f"frame 3: A chunk is damaged: {DAMAGED}" in launch(line.split(), fails=True).output
    assert np.array_equal(np.load(tmp_path / "out.npy"), frames[:2])
