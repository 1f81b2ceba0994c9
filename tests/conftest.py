"""Fixtures for the tests that drive gst-launch-1.0. run.py sets up their environment."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from manual_blocks import PAGES
from manual_runner import Page

CHECKOUT = Path(__file__).resolve().parent.parent
LAUNCH_TIMEOUT_SECONDS = 120


@dataclass
class Launch:
    returncode: int
    output: str  # stdout and stderr together, with the messages that -m prints

    def stats(self, element):
        """The fields, as text, of the gpufft-stats message of an element such as "gpufft0"."""
        message = re.search(rf'from element "{element}" \(element\): gpufft-stats(.*)', self.output)
        assert message, self.output
        fields = re.findall(r'([\w-]+)=\(\w+\)("[^"]*"|[^,;]*)', message[1])
        return {name: value.strip('"').replace("\\", "") for name, value in fields}


def pytest_collection_modifyitems(items):
    only = os.environ.get("GST_GPUFFT_TEST_ONLY", "")
    items[:] = [item for item in items if re.search(only, item.nodeid)]
    if reason := os.environ.get("GST_GPUFFT_TEST_SKIP"):
        for item in items:
            item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture
def backend():
    return os.environ.get("GST_GPUFFT_BACKEND", "cpu")


@pytest.fixture
def launch(backend, tmp_path):
    """Runs gst-launch-1.0 -m in tmp_path. It must succeed, or with fails=True end in an error."""

    def run(arguments, *, fails=False, env=None):
        wrapper = shlex.split(os.environ.get("GST_GPUFFT_TEST_WRAP", ""))
        done = subprocess.run(
            [*wrapper, "gst-launch-1.0", "-m", "--no-fault", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "GST_GPUFFT_BACKEND": backend, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=LAUNCH_TIMEOUT_SECONDS,
            check=False,
        )
        # 255 is a pipeline that does not start. Anything else is a crash, or the wrapper's verdict.
        assert done.returncode in ((1, 255) if fails else (0,)), done.stdout
        assert "CRITICAL" not in done.stdout, done.stdout
        return Launch(done.returncode, done.stdout)

    return run


@pytest.fixture
def gpufft_program():
    program = Path(os.environ["GST_PLUGIN_PATH"]).parent / "command" / "gpufft"
    if not program.exists():
        pytest.skip("built without the command")
    return [*shlex.split(os.environ.get("GST_GPUFFT_TEST_WRAP", "")), program]


@pytest.fixture
def gpufft(gpufft_program, backend, tmp_path, monkeypatch):
    """Runs the command in tmp_path, which becomes the working folder. Only `line` is split."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GST_GPUFFT_BACKEND", backend)

    def run(line, *words, status=0):
        done = subprocess.run(
            [*gpufft_program, *line.split(), *words],
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=LAUNCH_TIMEOUT_SECONDS,
            check=False,
        )
        assert done.returncode == status and "CRITICAL" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def takes_branches_in_turn():
    """scripts/sanitize-gpu asks for that, for a tool that cannot follow many threads."""
    return bool(os.environ.get("GST_GPUFFT_TEST_BRANCHES_IN_TURN"))


@pytest.fixture
def run_branches(launch, takes_branches_in_turn, tmp_path):
    """Sends a file or an array down several lines in one process, since CUDA is slow to start."""
    fork = "t." if takes_branches_in_turn else "t. ! queue"

    def run(source, *lines, frames_per_buffer=1):
        if isinstance(source, np.ndarray):
            np.save(tmp_path / "in.npy", source)
            source = "in.npy"
        arguments = ["stacksrc", f"location={source}", f"frames-per-buffer={frames_per_buffer}"]
        arguments += ["!", "tee", "name=t"]
        for index, line in enumerate(lines):
            arguments += f"{fork} ! {line} ! stacksink location={index}.npy overwrite=true".split()
        result = launch(arguments)
        return [np.load(tmp_path / f"{index}.npy") for index in range(len(lines))], result

    return run


@pytest.fixture
def manual(backend, tmp_path, monkeypatch):
    """Opens a page of the manual by its file's name, to run its commands in tmp_path."""
    monkeypatch.setenv("GST_GPUFFT_BACKEND", backend)
    monkeypatch.chdir(tmp_path)
    return lambda name: Page(PAGES[name], tmp_path, backend)


@pytest.fixture
def data():
    """Gives the path of a file of real data, or skips the test."""
    folder = Path(os.environ.get("GST_GPUFFT_TEST_DATA", CHECKOUT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip("no real data: set GST_GPUFFT_TEST_DATA")
        return (folder / name).resolve()

    return find
