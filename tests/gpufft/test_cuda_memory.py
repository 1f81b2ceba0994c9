"""Stock GPU video at both ends: a decoder's CUDAMemory in, and gpurender's out."""

import subprocess

import numpy as np
import pytest

WIDTH, HEIGHT, FRAMES = 208, 160, 5
CUDA_VIDEO = "video/x-raw(memory:CUDAMemory)"


@pytest.fixture
def needs(backend):
    def check(*elements):
        if backend != "cuda":
            pytest.skip("CUDAMemory needs CUDA")
        for element in elements:
            if subprocess.run(["gst-inspect-1.0", "--exists", element], check=False).returncode:
                pytest.skip(f"no {element}: it needs gst-plugins-bad and a GPU")

    return check


def golomb(*numbers):
    return "".join(f"{n + 1:b}".zfill(2 * (n + 1).bit_length() - 1) for n in numbers)


def packed(bits):
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big")


def lossless_h264(frames):
    """Baseline profile, with every macroblock as raw samples. Samples of 0 would need escapes."""
    start, raw_macroblock = b"\0\0\0\1", golomb(25)
    size = golomb(WIDTH // 16 - 1, HEIGHT // 16 - 1)
    sequence = golomb(0, 0, 2, 1) + "0" + size + "1100" + "1"
    picture = golomb(0, 0) + "00" + golomb(0, 0, 0) + "000" + golomb(0, 0, 0) + "100" + "1"
    stream = start + b"\x67\x42\xc0\x1e" + packed(sequence) + start + b"\x68" + packed(picture)
    for number, frame in enumerate(frames):
        header = golomb(0, 7, 0) + "0000" + golomb(number % 2) + "00" + golomb(0, 1)
        stream += start + b"\x65"
        for block in frame.reshape(-1, 16, WIDTH // 16, 16).swapaxes(1, 2).reshape(-1, 256):
            stream += packed(header + raw_macroblock) + block.tobytes() + b"\x80" * 128
            header = ""
        stream += b"\x80"
    return stream


@pytest.fixture
def frames(tmp_path):
    luma = np.random.default_rng(3).integers(1, 256, (FRAMES, HEIGHT, WIDTH), np.uint8)
    (tmp_path / "clip.h264").write_bytes(lossless_h264(luma))
    np.save(tmp_path / "frames.npy", luma)
    return luma


@pytest.mark.parametrize(
    "middle", ["gpufft", "queue ! gpufft", f"{CUDA_VIDEO} ! gpufft backend=cpu"]
)
def test_a_decoded_clip_is_transformed_with_no_upload(launch, needs, frames, tmp_path, middle):
    needs("h264parse", "nvh264dec")
    line = f"filesrc location=clip.h264 ! h264parse ! nvh264dec ! {middle} name=it"
    stats = launch(f"{line} ! stacksink location=out.npy".split()).stats("it")
    got, expected = np.load(tmp_path / "out.npy"), np.fft.fft2(frames.astype(float))
    assert np.linalg.norm(got - expected) <= 2e-6 * np.linalg.norm(expected)
    assert (stats["frames"], stats["uploads"]) == (str(FRAMES), "0")


def test_a_decoded_clip_is_counted_with_no_upload(launch, needs, frames, tmp_path):
    needs("h264parse", "nvh264dec")
    line = "filesrc location=clip.h264 ! h264parse ! nvh264dec ! pixelhist name=it min=0 max=256"
    stats = launch(f"{line} bins=2 ! stacksink location=out.npy".split()).stats("it")
    assert np.array_equal(np.load(tmp_path / "out.npy")[..., 1], (frames >= 128).sum(0))
    assert stats["uploads"] == "0"


@pytest.mark.parametrize(
    ("tail", "channels"),
    [
        ("cudadownload ! video/x-raw,format=RGBx", 4),
        (f"{CUDA_VIDEO},format=RGB ! queue ! cudadownload ! video/x-raw", 3),
        (
            f"{CUDA_VIDEO},format=RGBA ! identity drop-allocation=true"
            " ! cudadownload ! video/x-raw",
            4,
        ),
    ],
)
def test_gpurender_hands_cuda_memory_on(launch, needs, frames, tmp_path, tail, channels):
    needs("cudadownload")
    line = "stacksrc location=frames.npy frames-per-buffer=2 ! gpurender name=it min=0 max=255"
    ending = "videoconvert ! filesink location=out.raw"
    done = launch(f"-v {line} ! {tail} ! {ending}".split())
    pictures = np.fromfile(tmp_path / "out.raw", np.uint8).reshape(*frames.shape, channels)
    assert np.array_equal(pictures[..., :3], np.stack([frames] * 3, -1))
    assert f"it.GstPad:src: caps = {CUDA_VIDEO}" in done.output
    assert done.stats("it")["downloads"] == "0"


def test_cuda_memory_from_the_cpu_is_refused(launch):
    line = f"frametestsrc num-buffers=1 ! gpurender backend=cpu ! {CUDA_VIDEO} ! fakesink"
    assert "CUDAMemory, which takes backend=cuda" in launch(line.split(), fails=True).output
