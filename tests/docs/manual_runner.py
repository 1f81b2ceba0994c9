"""Runs a page's commands in order, in one folder, as its reader would.

The folder has the links `build` and `examples`. Each shell block has a shell of its own, and the
Python blocks share their variables. Simulated frames and a file stand in for cameras and displays.
"""

import contextlib
import functools
import io
import os
import re
import shlex
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from manual_blocks import CHECKOUT, read_blocks

TIMEOUT_SECONDS = 120
PROPERTIES = r"(?: +[\w-]+=\S+)*"
STAND_INS = {
    rf"\b(?:v4l2src|aravissrc){PROPERTIES}": "frametestsrc pattern=off-axis num-buffers=3"
    " ! video/x-sciframe,format=uint8,width=640,height=480 ! gpurender min=0 max=127",
    r"\bautovideosink": "video/x-raw,format=RGB ! filesink location=view.rgb",
}
# A page that uses one of these is skipped where it is absent. Any other absence is a failure.
OPTIONAL_ELEMENTS = "compositor dectrissrc h264parse nvh264dec pngenc slssrc".split()
OPTIONAL_MODULES = "cupy dask gstgpufft h5py torch".split()
LIVE_SOURCE = re.compile(rf"\b(?:dectrissrc|slssrc)({PROPERTIES})")
LIVE_INPUT = re.compile(r"\b(?:dectris|sls)://(\S*)")
DETECTOR_PORT = re.compile(r"\b(?:31001|30001|9999)\b")


def build_folder():
    return Path(os.environ["GST_PLUGIN_PATH"]).parent


@functools.cache
def has_element(name):
    """Not by --exists, which also wants the plugin's version to be GStreamer's or later."""
    return subprocess.run(["gst-inspect-1.0", name], capture_output=True).returncode == 0


def absent_elements(code):
    code = re.sub(r"\b(dectris|sls)://", r"\1src ", code) + " pngenc" * (".png" in code)
    return [name for name in OPTIONAL_ELEMENTS if name in code and not has_element(name)]


def with_stand_ins(code):
    for hardware, stand_in in STAND_INS.items():
        code = re.sub(hardware, stand_in, code)
    return code


def on_port(code, port):
    """So that no command reaches a server that its test did not start."""
    for properties in LIVE_SOURCE.findall(code):
        assert port and DETECTOR_PORT.search(properties) and "host=" not in properties, (
            "A live source must state its usual port and no host, and its test must give run() a "
            "free one. Or else mark the block as not run"
        )
    for address in LIVE_INPUT.findall(code):
        assert port and re.fullmatch(f"localhost:{DETECTOR_PORT.pattern}", address), (
            "A live input must be localhost and its usual port, likewise"
        )
    return DETECTOR_PORT.sub(str(port), code) if port else code


class Page:
    def __init__(self, path, folder, backend):
        self.blocks, self.folder, self.backend = read_blocks(path), folder, backend
        self.variables = {"__name__": "__main__"}
        (folder / "build").symlink_to(build_folder())
        (folder / "examples").symlink_to(CHECKOUT / "examples")

    def run(self, section=None, *, port=None, having=""):
        """Gives all that was printed. `port` takes the place of the detectors' usual ones."""
        printed = ""
        for block in self.blocks:
            is_chosen = section in (None, block.section) and re.search(having, block.code)
            if block.runs_on(self.backend) and is_chosen:
                code = on_port(with_stand_ins(block.code), port)
                if absent := absent_elements(code):
                    pytest.skip(f"no {absent[0]}")
                run = self.run_shell if block.language == "sh" else self.run_python
                output = run(block, code)
                for line in block.prints:
                    assert line.strip() in output, f"{block.place}: {output}"
                printed += output
        return printed

    def load(self, name):
        return np.load(self.folder / name)

    def run_python(self, block, code):
        with contextlib.redirect_stdout(io.StringIO()) as output, warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            try:
                exec(compile(code, block.place, "exec"), self.variables)
            except ModuleNotFoundError as error:
                if error.name in OPTIONAL_MODULES:
                    pytest.skip(f"no {error.name}")
                raise
        return output.getvalue()

    def run_shell(self, block, code):
        wrapper = os.environ.get("GST_GPUFFT_TEST_WRAP", "")
        script = f"""
            gst-launch-1.0() {{ command {wrapper} gst-launch-1.0 --no-fault "$@"; }}
            gpufft() {{ {wrapper} build/command/gpufft "$@"; }}
            python3() {{ {shlex.quote(sys.executable)} "$@"; }}
            python() {{ python3 "$@"; }}
            set -e -o pipefail\n{code}
            for job in $(jobs -p); do wait $job; done"""
        log = self.folder / ".log"  # not a pipe, which a job in the background would hold open
        with log.open("w") as file:
            shell = subprocess.Popen(
                ["bash", "-c", script],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(TIMEOUT_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        output = log.read_text(errors="replace")
        report = f"{block.place}: {output}"
        assert shell.wait() in ((1, 2, 255) if block.mark == "fails" else (0,)), report
        # A source may start before its simulated detector listens.
        excused = ["Nothing answers", *block.prints]
        for complaint in re.findall(r".*(?:WARNING|CRITICAL|gpufft: warning).*", output):
            assert any(excuse.strip() in complaint for excuse in excused), report
        return output
