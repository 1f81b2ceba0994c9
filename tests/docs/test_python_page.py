"""The examples of docs/python.md find what was simulated."""

import numpy as np
import pytest


def test_the_functions(manual):
    pytest.importorskip("gstgpufft")
    page = manual("python.md")
    page.run()
    specks, phase, scan = (page.variables[name] for name in ("specks", "phase", "scan"))
    opacity = page.load("inline-truth.npy")
    assert np.std(specks - (1 - opacity)) < 0.02
    assert np.std(phase - page.load("cells-truth.npy")) < 0.05
    assert np.argmin([plane[opacity > 0.9].mean() for plane in scan]) == 2
