"""The commands of docs/files.md and docs/hdf5.md, on files such as they speak of."""

import pytest


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")
