"""Runs every OpenCL kernel in Oclgrind, a simulated GPU that finds races and stray accesses."""

import re
import shutil
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
from beside_the_cpu import assert_agree, on_the_cpu

ROOT = Path(__file__).resolve().parents[2]
FRESNEL = "gpufresnel wavelength=5e-7 pixel-size=1e-6 distance=2e-5"
RETRIEVE = "gpuretrieve wavelength=5e-7 pixel-size=1e-6 margin=0 iterations=2"
SOURCE = "frametestsrc num-buffers=1 ! video/x-sciframe,width=8,height=4"
GRAY = "video/x-raw,format=GRAY8"

SHARING_LINES = [
    f"{FRESNEL} padding=reflect margin=2 output=intensity",
    "gpufft layout=half ! gpuifft",
    "gpucorrect background=divide masked=neighbors",
    "pixelhist bins=5 min=900 max=1300",
    "pixelhist bins=400 min=900 max=1300 roi=1,1,3,5 counter=uint8",
    f"gpurender ! {GRAY} ! gpuconvert",
]
LINES = [
    "gpuconvert roi=1,2,13,9 format=int16",
    "gpuconvert binning=3 format=float64",
    "gpufft window=hann layout=centered",
    "gpufft axes=time window=hann",
    "gpufft device=0,0 split=true",
    f"{RETRIEVE} distances=2e-5,3e-5",
    "gpusvd remove=0 output=components",
    "gpufft axes=time ! gpusvd ! gpuband low=0.1 moment=rms",
    "gpucorrect background=subtract background-frames=2",
    "gpucorrect pedestal-frames=2 track=2",
    "gpucorrect flat=in.npy threshold=0.9",
    "gpucorrect pedestal-frames=1 common-mode=row common-mode-block=5,5",
    "framebatch frames=4 ! gpucorrect pedestal-frames=2 track=2",
    "pixelhist bins=5 min=900 max=1300 device=0,0",
    "pixelstats statistic=std device=0,0",
    "gpuintegrate bins=5 statistic=std device=0,0",
    "pixelstats statistic=argmax device=0,0",
    "pixelclusters threshold=1150",
    f"gpurender min=0 max=2000 ! {GRAY},width=7,height=5 ! gpuconvert",
]
SLOW_LINES = [
    f"{FRESNEL} padding=mean margin=2 method=angular-spectrum",
    f"{FRESNEL} padding=none method=single-fft",
    f"{FRESNEL} padding=none autofocus=amplitude focus-min=1e-5 focus-max=1.2e-5",
    f"{FRESNEL} distance=0",
    f"{RETRIEVE} distance=2e-5 support=in.npy",
    f"{RETRIEVE} distance=2e-5 delta-beta=10",
    "gpusideband carrier=5,4 reference=in.npy",
    "gpuconvert roi=0,0,8,6 scale=0.03 ! gpufft ! gpuconvert part=unwrapped-phase",
]
MASKED_LINES = [
    "gpuconvert",
    "pixelhist bins=5 min=900 max=1300 ! gpurender ! videoconvert ! video/x-raw,format=GRAY8",
]
ONLY_FOR_THE_CPU = {"count_gaps"}


@pytest.fixture
def oclgrind(backend, monkeypatch, tmp_path):
    """Has gst-launch-1.0 run in Oclgrind, and gives the file of its findings."""
    if backend != "opencl":
        pytest.skip("for the OpenCL back end")
    if not shutil.which("oclgrind"):
        pytest.skip("no Oclgrind")
    log = tmp_path / "oclgrind.log"
    variables = {
        "GST_GPUFFT_TEST_WRAP": f"oclgrind --check-api --data-races --log {log}",
        "GST_GPUFFT_TEST_BRANCHES_IN_TURN": "1",
        "GST_GPUFFT_TUNING": "work-group=32,largest-work-group=64,tiled-frames=2,"
        "fused-least-side=8,unpack-least-bytes=1",
        # It lacks some of what the optimiser emits.
        "GST_GPUFFT_BUILD_OPTIONS": "-cl-opt-disable -Dalways_inline=unused",
        "GST_DEBUG": "gpufftplan:5",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return log


@pytest.fixture
def check(oclgrind, run_branches):
    """Runs lines in Oclgrind and on the CPU, and returns the names of the programs."""

    def run(source, lines):
        expected, _ = run_branches(source, *map(on_the_cpu, lines), frames_per_buffer=3)
        got, result = run_branches(source, *lines, frames_per_buffer=3)
        assert oclgrind.read_text() == ""
        assert "OpenCL runtime error" not in result.output
        assert_agree(lines, got, expected)
        return set(re.findall(r"(?:Compiling|Loaded from the disk) (.+?) for", result.output))

    return run


def holograms(count):
    y, x = np.mgrid[:12, :16]
    noise = np.random.default_rng(0).normal(0, 60, (count, 12, 16))
    frames = 1100 + 100 * np.cos(2 * np.pi * (5 * x / 16 + y / 3)) + noise
    frames[0, 3:7, 4:8] = np.nan
    return frames.astype("float32")


def test_kernels_that_share_local_memory_are_clean(check):
    programs = check(holograms(4), SHARING_LINES)
    programs |= check(holograms(1), ["pixelhist bins=5 min=900 max=1300"])
    assert {"the histogram", "the tiled histogram", "find_tone", "find_mean"} <= programs
    assert any(name.endswith("columns") for name in programs)


def test_every_plain_kernel_is_clean(check, monkeypatch, tmp_path):
    with h5py.File(tmp_path / "masked.h5", "w") as file:
        file["entry/data/data"] = np.nan_to_num(holograms(2)).astype("uint16")
        file["entry/instrument/detector/pixel_mask"] = np.eye(12, 16, dtype="uint32")
    monkeypatch.setenv("GST_GPUFFT_PLAIN", "all")
    programs = check("masked.h5", MASKED_LINES)
    programs |= check(holograms(4), SHARING_LINES + LINES)
    programs |= check(holograms(1), SLOW_LINES)
    programs |= check(np.exp(0.5j * np.mgrid[:12, :16].sum(0)), ["gpuconvert part=unwrapped-phase"])
    np.save(tmp_path / "noise.npy", np.full((12, 16), 230))
    programs |= check(holograms(4), ["pixelclusters noise=noise.npy output=list"])
    # Its search would take minutes unoptimised.
    monkeypatch.setenv("GST_GPUFFT_BUILD_OPTIONS", "")
    programs |= check(holograms(1), ["gpucorrect background=plane"])
    chips = np.random.default_rng(0).normal(0, 1, (1, 512, 512)).astype("float32")
    lines = ["gpucorrect geometry=eiger", "gpuconvert roi=0,0,30,20 ! gpucorrect common-mode=block"]
    programs |= check(chips, lines)
    frames = np.random.default_rng(0).poisson(0.1, (2, 13, 27)).astype("uint16")
    with h5py.File(tmp_path / "packed.h5", "w") as file:
        blocks = hdf5plugin.Bitshuffle(nelems=128)
        file.create_dataset("entry/data/data", data=frames, chunks=(1, 13, 27), **blocks)
    programs |= check("packed.h5", ["gpuconvert"])
    headers = "".join(path.read_text() for path in (ROOT / "core" / "kernels").iterdir())
    plain = set(re.findall(r"^GF_(?:MAP|EACH|RUNS|SUM)\((\w+),", headers, re.M))
    assert plain - programs == ONLY_FOR_THE_CPU


def test_it_finds_a_missing_barrier(launch, oclgrind, monkeypatch):
    monkeypatch.setenv("GST_GPUFFT_BUILD_OPTIONS", "-cl-opt-disable -Dbarrier=mem_fence")
    launch(f"{SOURCE} ! pixelhist bins=2 min=0 max=1 ! fakesink".split())
    assert "data race" in oclgrind.read_text()


def test_auto_takes_an_opencl_gpu(launch, oclgrind):
    line = f"{SOURCE} ! gpuconvert ! fakesink"
    result = launch(line.split(), env={"GST_GPUFFT_BACKEND": "auto", "CUDA_VISIBLE_DEVICES": ""})
    assert result.stats("gpuconvert0")["backend"] == "opencl"
    assert "WARNING" not in result.output
