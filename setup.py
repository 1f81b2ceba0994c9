"""Lets pip build the package. Meson builds and installs the native parts inside it."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

OPTIONS = [
    "--prefix=/",
    "--libdir=gstgpufft/lib",
    "-Dwheel=true",
    "-Dpython=enabled",
    f"-Dpython_program={sys.executable}",
    "-Dintrospection=disabled",
    "-Dtests=disabled",
]


class BuildWithMeson(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        meson = [sys.executable, "-m", "mesonbuild.mesonmain"]
        extra = shlex.split(os.environ.get("GST_GPUFFT_MESON_OPTIONS", ""))
        target = Path(self.build_lib).resolve()
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([*meson, "setup", folder, *OPTIONS, *extra], check=True)
            install = ["install", "-C", folder, "--tags=runtime", f"--destdir={target}"]
            subprocess.run([*meson, *install], check=True)


with tempfile.TemporaryDirectory() as scratch:
    setup(
        ext_modules=[Extension("gstgpufft._native", [], py_limited_api=True)],
        cmdclass={"build_ext": BuildWithMeson},
        # Not in build/, which is Meson's.
        options={"bdist_wheel": {"py_limited_api": "cp311"}, "build": {"build_base": scratch}},
    )
