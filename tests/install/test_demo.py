"""scripts/demo, on the build under test."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from manual_runner import has_element
from PIL import Image

DEMO = Path(__file__).resolve().parents[2] / "scripts" / "demo"


def test_simulated_hologram(gpufft_program, tmp_path):
    if not has_element("pngenc"):
        pytest.skip("no pngenc, which the demo needs")
    environment = os.environ | {"GPUFFT": str(gpufft_program[-1])}
    subprocess.run([DEMO], cwd=tmp_path, env=environment, check=True, timeout=120)
    before, after, retrieved = (
        np.asarray(Image.open(tmp_path / "demo-output" / f"{name}.png").convert("L"), float)
        for name in ("before", "after", "retrieved")
    )
    assert before.shape == after.shape == (1024, 1024)
    assert np.abs(before - after).mean() > 5
    ground = retrieved > 240
    assert ground.mean() > 0.97 and after[ground].std() > 5
