"""The acquisition loops."""

import contextlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from expected import assert_acquired
from namespace import Namespace

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_in_c(backend):
    program = Path(os.environ["GST_PLUGIN_PATH"]).parent / "examples" / "acquire"
    output = subprocess.check_output([program], text=True, timeout=120)
    assert_acquired(output, "device" if backend == "cuda" else "host", 1000 * (backend == "opencl"))


def test_in_python(backend):
    pytest.importorskip("gstgpufft")
    if backend == "cuda" and not importlib.util.find_spec("cupy"):
        pytest.skip("no CuPy")
    command = [sys.executable, EXAMPLES / "acquire.py"]
    output = subprocess.check_output(command, text=True, timeout=120)
    assert_acquired(output, "device" if backend == "cuda" else "host", 1000 * (backend == "opencl"))


def test_epics(tmp_path):
    pytest.importorskip("gstgpufft")
    if not importlib.util.find_spec("p4p"):
        pytest.skip("no p4p")
    with contextlib.closing(Namespace(tmp_path)) as namespace:
        output = namespace.run(sys.executable, EXAMPLES / "epics.py")
    assert output.splitlines() == [f"The speck is at {x},60" for x in range(50, 150, 20)]
