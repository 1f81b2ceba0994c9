"""The example program, and the lines in docs/detectors.md that use it."""

import numpy as np
import pytest
from wire import noise


@pytest.mark.parametrize(
    ("options", "source", "dtype"),
    [
        *(
            (f"--protocol {name} --encoding {encoding}", f"dectrissrc protocol={name}", dtype)
            for name in ("v2", "legacy")
            for encoding, dtype in (("bslz4", "u2"), ("bslz4", "f4"), ("lz4", "u4"), ("none", "u1"))
        ),
        ("--protocol sls --ports 3", "slssrc ports=3", "u2"),
    ],
)
def test_replays_a_stack(options, source, dtype, simulator, background, receive, port, tmp_path):
    frames = noise(3, 99, 101, np.dtype(dtype).name)
    np.save(tmp_path / "a ! b.npy", frames)
    detector = background(
        [simulator, *options.split(), f"--port={port}", "--rate=0", "--series=2", "a ! b.npy"]
    )
    run = receive(f"{source} num-series=2")
    detector.finish()
    assert run.finish().series == [(3, 0, 0, 0)] * 2
    np.testing.assert_array_equal(run.saved(), np.concatenate([frames, frames]), strict=True)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("absent.npy", "absent.npy"),
        ("doubles.npy", "gpuconvert format=uint16"),
        ("--protocol v3 doubles.npy", "v2, legacy or sls"),
    ],
)
def test_refusals(arguments, advice, simulator, background, port, tmp_path):
    np.save(tmp_path / "doubles.npy", np.zeros((2, 2)))
    run = background([simulator, f"--port={port}", *arguments.split()])
    assert advice in run.finish(fails=True).output


def test_the_documented_lines(manual, live_sources, port, tmp_path):
    page = manual("detectors.md")
    page.run(port=port)
    photons = np.load(tmp_path / "photons.npy")
    np.testing.assert_array_equal(page.load("module.npy"), photons)
    with pytest.importorskip("h5py").File(tmp_path / "series.h5") as file:
        np.testing.assert_array_equal(file["entry/data/data"], np.tile(photons, (10, 1, 1)))
    spectrum = page.load("spectra.npy").sum(axis=(0, 1))
    expected, _ = np.histogram(photons[photons < 7000], 200, (3000, 7000))
    assert expected.sum() > 0.9 * photons.size
    np.testing.assert_array_equal(spectrum, 10 * expected)
    pictures = np.fromfile(tmp_path / "view.rgb", np.uint8).reshape(-1, 128, 256, 3)
    assert pictures[0].std() > 10
