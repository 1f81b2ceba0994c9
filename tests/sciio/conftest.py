"""Fixtures that read a file with stacksrc."""

import re

import pytest
from stack_files import skip_if_built_out


@pytest.fixture
def read(launch, tmp_path):
    """The frames or, with fails=True, the output. There must be a warning only with `warns`."""
    np = pytest.importorskip("numpy")

    def run(path, *settings, fails=False, warns=None):
        line = ["stacksrc", f"location={path}", *settings, "!", "stacksink", "location=out.npy"]
        (tmp_path / "out.npy").unlink(missing_ok=True)
        output = launch(line, fails=fails).output
        skip_if_built_out(output)
        assert "HDF5-DIAG" not in output and "HDF5: infinite loop" not in output, output
        if fails:
            return output
        # That .npy holds no mask or max-valid is the sink's remark, and not the reader's.
        is_quiet = not re.search(r"WARNING(?!.*This format cannot hold)", output)
        assert warns in output if warns else is_quiet, output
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


@pytest.fixture
def tif(read, tmp_path):
    """A path for a TIFF. Skips the test if the build cannot read one."""
    path = tmp_path / "in.tif"
    path.write_bytes(b"II*\0")
    assert "truncated or damaged" in read(path, fails=True)
    return path
