"""The Python package, from a git URL, in a new virtual environment, with its source gone."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from building import CHECKOUT, QUICK_OPTIONS, copy_checkout, run
from expected import assert_acquired


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs the environment's Python. This one's build tools and NumPy stand in for an index."""
    pytest.importorskip("mesonpy")
    if not shutil.which("git"):
        pytest.skip("no git")
    folder = tmp_path_factory.mktemp("pip")
    source, wheels, venv = folder / "source", folder / "wheels", folder / "a venv"
    copy_checkout(source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command)

    pip, offline = (
        [sys.executable, "-m", "pip"],
        ["--no-index", "--no-deps", "--disable-pip-version-check"],
    )
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    del env["PYTHONPATH"]
    url = f"git+{source.as_uri()}"
    build = ["wheel", "--no-build-isolation", "--no-cache-dir", "--wheel-dir", wheels]
    build += [f"--config-settings=setup-args={option}" for option in QUICK_OPTIONS]
    run(*pip, *build, *offline, url, env=env)
    shutil.rmtree(source)
    (wheel,) = wheels.glob("gstgpufft-*-abi3-*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*pip, "--python", venv / "bin" / "python", "install", *offline, wheel, env=env)
    (site,) = venv.glob("lib/python*/site-packages")
    (site / "numpy").symlink_to(Path(np.__file__).parent)

    bare = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def call(*arguments, **variables):
        return run(venv / "bin" / "python", *arguments, cwd=folder, env=bare | variables)

    return call


def test_the_example_runs(python):
    assert_acquired(python("-c", (CHECKOUT / "examples" / "acquire.py").read_text()), "host")


CARRIED = """
import importlib.metadata, pathlib, sys, numpy, gstgpufft
assert gstgpufft.__version__ == importlib.metadata.version("gstgpufft")
package = pathlib.Path(gstgpufft.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
gstgpufft.run("gpufft ! stacksink location=out.npy overwrite=true", numpy.ones((2, 3), "uint8"))
print(numpy.load("out.npy").real.astype(int).tolist())
ours = [line for line in open("/proc/self/maps") if "gpufft" in line.rpartition("/")[2]]
assert ours and all(str(package) in line for line in ours), ours
"""


def test_it_carries_its_library_plugins_and_types(python):
    assert python("-c", CARRIED) == "[[[6, 0, 0], [0, 0, 0]]]\n"


def test_it_prefers_them_to_another_builds(python):
    other = os.environ["GST_PLUGIN_PATH"]
    assert python("-c", CARRIED, GST_PLUGIN_PATH=other) == "[[[6, 0, 0], [0, 0, 0]]]\n"
