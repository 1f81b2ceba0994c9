import numpy as np
import pytest


@pytest.fixture
def frames():
    return np.random.default_rng(1).integers(0, 64, (6, 24, 40), dtype=np.uint16)
