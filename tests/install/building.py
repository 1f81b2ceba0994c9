import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
# Unoptimised, and with none of the optional libraries.
QUICK_OPTIONS = ["-Dbuildtype=plain", "--auto-features=disabled"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def outside_the_source(folder, names):
    at_top = Path(folder) == CHECKOUT
    return [
        name for name in names if at_top and name.startswith((".", "build", "demo-output", "dist"))
    ]


def copy_checkout(to):
    """For building. Skips the test where nothing can be built."""
    if not shutil.which("meson"):
        pytest.skip("no Meson, so nothing can be installed")
    if not shutil.which("pkg-config") or subprocess.call(["pkg-config", "gstreamer-1.0"]):
        pytest.skip("no GStreamer headers, so nothing can be installed")
    shutil.copytree(CHECKOUT, to, ignore=outside_the_source)
