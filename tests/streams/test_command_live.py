"""The program gpufft, on detectors' streams."""

import json
import signal

import numpy as np
import pytest
from wire import noise


@pytest.fixture
def frames(tmp_path):
    made = noise(4, 32, 48, "uint16")
    np.save(tmp_path / "frames.npy", made)
    return made


def test_info_tells_the_size(gpufft, frames, simulator, background, port):
    background([simulator, "--protocol=sls", f"--port={port}", "--ports=2", "frames.npy"])
    facts = json.loads(gpufft(f"info sls://127.0.0.1:{port} ports=2 --json").stdout)
    assert (facts["width"], facts["height"], facts["format"]) == (48, 32, "uint16")


def test_sigterm_is_the_proper_end_of_a_live_run(
    gpufft_program, frames, simulator, background, port, tmp_path
):
    detector = background([simulator, f"--port={port}", "--rate=0", "frames.npy"])
    line = f"stats dectris://127.0.0.1:{port} statistic=sum -o o.npy -o each-%d.npy"
    run = background([*gpufft_program, *line.split()])
    detector.finish()
    run.wait_until((tmp_path / "each-0.npy").exists)
    run.process.send_signal(signal.SIGTERM)
    assert "4 frames" in run.finish().output and "none lost" in run.output
    valid = frames.max(axis=0) < 65535
    np.testing.assert_array_equal(run.saved("o.npy")[0][valid], frames.sum(axis=0)[valid])


@pytest.mark.parametrize(("typed", "size"), [("", 75e-6), ("pixel-size=1.5um", 1.5e-6)])
def test_a_typed_pixel_size_overrides_the_streams(
    gpufft, frames, simulator, background, port, typed, size
):
    pytest.importorskip("h5py")
    background([simulator, f"--port={port}", "--rate=0", "frames.npy"])
    gpufft(f"record dectris://127.0.0.1:{port} num-series=1 {typed} -o o.h5")
    facts = json.loads(gpufft("info o.h5 --json").stdout)
    assert (facts["frames"], facts["pixel-size-x"], facts["pixel-size-y"]) == (4, size, size)


def test_a_silent_detector_is_a_failure(gpufft, live_sources, port):
    done = gpufft(f"record dectris://127.0.0.1:{port} timeout=50ms -o o.h5 --json", status=1)
    assert json.loads(done.stdout)["outputs"] == []
