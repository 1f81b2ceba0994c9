"""The pages whose commands read the user's own files, with such files in place."""

from itertools import pairwise

import numpy as np
import pytest
import tifffile
from PIL import Image
from stack_files import sample
from test_sls_files import Run


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


def counts_of(frames, edges):
    return np.stack([((frames >= a) & (frames < b)).sum(0) for a, b in pairwise(edges)], axis=-1)


def test_readme(manual):
    y, x = np.ogrid[:256, :320]
    speck = 1 - np.exp(-((y - 90) ** 2 + (x - 200) ** 2) / 200)
    f2 = np.fft.fftfreq(256, 1e-6)[:, None] ** 2 + np.fft.fftfreq(320, 1e-6) ** 2
    field = np.fft.ifft2(np.fft.fft2(speck) * np.exp(1j * np.pi * 630e-9 * 13e-3 * f2))
    tifffile.imwrite("hologram.tif", (2000 * abs(field) ** 2).astype("uint16"))
    darks = np.random.default_rng(0).integers(2300, 3700, (50, 4, 6), "uint16")
    np.save("darks.npy", darks)
    page = manual("README.md")
    page.run()
    picture = np.asarray(Image.open("sharp.png").convert("L"))
    assert np.argwhere(picture == 0).mean(axis=0) == pytest.approx([90, 200], abs=2)
    assert np.array_equal(page.load("spectra.npy"), counts_of(darks, range(2400, 3601, 10)))


def test_files(manual, h5py, tmp_path):
    frames, real = sample((50, 6, 8)), sample((1, 5, 13), "f8")
    tifffile.imwrite("frames.tif", frames)
    tifffile.imwrite("hologram.tif", frames[0])
    np.save("rfft2.npy", np.fft.rfft2(real))
    run = Run(tmp_path)
    run.name = "run"
    run.write()
    for file in list(tmp_path.glob("run_*_7.*")):
        file.rename(file.with_name(file.name.replace("_7.", "_0.")))
    page = manual("files.md")
    page.run()
    assert np.array_equal(page.load("some.npy"), frames[10::2])
    np.testing.assert_allclose(page.load("irfft2.npy"), real, atol=1e-12)
    with h5py.File("run.h5") as saved, h5py.File("hologram.h5") as hologram:
        assert np.array_equal(saved["entry/data/data"], run.frames)
        assert b"pixel-size-x=" in hologram["entry/data"].attrs["caps"]


def test_hdf5(manual, h5py):
    frames = sample((9, 4, 5))
    with h5py.File("run_master.h5", "w") as run, h5py.File("scan.nxs", "w") as scan:
        run["entry/data/data_000001"] = frames
        scan["entry/data/data"] = np.concatenate([frames[:1] * 0 + 5, frames[:1] * 0 + 205, frames])
        scan["entry/data/image_key"] = [2, 1] + [0] * 9
    page = manual("hdf5.md")
    page.run()
    with h5py.File("spectra.h5") as spectra, h5py.File("corrected.h5") as file:
        assert np.array_equal(spectra["entry/data/data"], counts_of(frames, range(65)))
        np.testing.assert_allclose(file["entry/data/data"], (frames - 5.0) / 200, 1e-6)


def test_saving(manual, h5py):
    frames = sample((9, 4, 5))
    np.save("frames.npy", frames)
    page = manual("saving.md")
    page.run()
    assert np.array_equal(page.variables["edges"], range(65))
    assert np.array_equal(page.variables["counts"], counts_of(frames, range(65)))
