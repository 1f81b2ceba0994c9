"""Fixtures that read a file with stacksrc."""

import pytest
from stack_files import skip_if_built_out


@pytest.fixture
def read(launch, tmp_path):
    """The frames or, with fails=True, the output. There must be a warning only with `warns`."""
    np = pytest.importorskip("numpy")

    def run(path, *settings, fails=False, warns=None):
        line = ["stacksrc", f"location={path}", *settings, "!", "stacksink", "location=out.npy"]
        output = launch(line, fails=fails).output
        skip_if_built_out(output)
        assert "HDF5-DIAG" not in output and "HDF5: infinite loop" not in output, output
        if fails:
            return output
        assert warns in output if warns else "WARNING" not in output, output
        return np.load(tmp_path / "out.npy")

    return run


@pytest.fixture
def watch(launch):
    """The output of a run that prints its caps and buffers."""

    def run(path, *settings):
        sink = ["!", "fakesink", "silent=false"]
        return launch(["-v", "stacksrc", f"location={path}", *settings, *sink]).output

    return run


@pytest.fixture
def h5(read, tmp_path):
    """A path for an HDF5 file. Skips the test if the build cannot read one."""
    path = tmp_path / "in.h5"
    path.write_bytes(b"\x89HDF\r\n\x1a\n")
    assert "truncated or damaged" in read(path, fails=True)
    path.unlink()
    return path
