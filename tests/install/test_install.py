"""An installation works by itself, with its checkout and its build gone."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def outside_the_source(folder, names):
    at_top = Path(folder) == CHECKOUT
    return [name for name in names if at_top and name.startswith((".", "build", "demo-output"))]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    if not shutil.which("meson"):
        pytest.skip("no Meson, so nothing can be installed")
    if not shutil.which("pkg-config") or subprocess.call(["pkg-config", "gstreamer-1.0"]):
        pytest.skip("no GStreamer headers, so nothing can be installed")
    folder = tmp_path_factory.mktemp("install")
    source, prefix = folder / "source", folder / "a prefix"
    shutil.copytree(CHECKOUT, source, ignore=outside_the_source)
    # Unoptimised and without CUDA, to be quick.
    options = [f"--prefix={prefix}", "--buildtype=plain", "-Dcuda=disabled", "-Dtests=disabled"]
    run("meson", "setup", "build", *options, cwd=source)
    run("meson", "install", "-C", "build", cwd=source)
    shutil.rmtree(source)

    (plugin,) = prefix.rglob("libgstgpufft.so")
    # A new home, so that no registry remembers the plugins of another build.
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "GST_PLUGIN_PATH": str(plugin.parent)}


@pytest.fixture
def through_installed(environment, tmp_path):
    def process(frames, elements):
        np.save(tmp_path / "in.npy", frames)
        pipeline = f"stacksrc location=in.npy ! {elements} ! stacksink location=out.npy"
        run("gst-launch-1.0", *pipeline.split(), cwd=tmp_path, env=environment)
        return np.load(tmp_path / "out.npy")

    return process


@pytest.fixture
def frames():
    return np.random.default_rng(1).integers(0, 64, (5, 24, 40), dtype=np.uint16)


@pytest.mark.parametrize("plugin", ["gpufft", "sciio"])
def test_plugins_come_from_the_prefix(environment, plugin):
    assert environment["GST_PLUGIN_PATH"] in run("gst-inspect-1.0", plugin, env=environment)


def test_transforms_and_propagation(through_installed, frames):
    field = through_installed(
        frames, "gpufft ! gpuifft ! gpufresnel wavelength=532e-9 pixel-size=3e-6 distance=2e-4"
    )
    f2 = np.fft.fftfreq(24, 3e-6)[:, None] ** 2 + np.fft.fftfreq(40, 3e-6) ** 2
    expected = np.fft.ifft2(np.fft.fft2(frames) * np.exp(-1j * np.pi * 532e-9 * 2e-4 * f2))
    assert np.linalg.norm(field - expected) < 2e-6 * np.linalg.norm(expected)


def test_histogram(through_installed, frames):
    counts = through_installed(frames, "pixelhist bins=8 min=0 max=64")
    np.testing.assert_array_equal(counts, (frames[..., None] // 8 == np.arange(8)).sum(axis=0))
