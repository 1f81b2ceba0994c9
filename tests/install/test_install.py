"""An installation works by itself, with its checkout and its build gone."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from building import CHECKOUT, QUICK_OPTIONS, copy_checkout, run
from expected import FRESNEL, HISTOGRAM, assert_acquired, assert_close, counted, propagated


def can_introspect():
    """Only where the build under test could."""
    build = Path(os.environ["GST_PLUGIN_PATH"]).parent
    return shutil.which("g-ir-scanner") and any(build.glob("gst/gpufft/*.typelib"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    source, prefix = folder / "source", folder / "a prefix"
    copy_checkout(source)
    options = [f"--prefix={prefix}", *QUICK_OPTIONS]
    if subprocess.call(["pkg-config", "json-glib-1.0"]) == 0:
        options += ["-Djson-glib=enabled", "-Dcommand=enabled"]
    if can_introspect():
        options.append("-Dintrospection=enabled")
    run("meson", "setup", "build", *options, cwd=source)
    run("meson", "install", "-C", "build", cwd=source)
    shutil.rmtree(source)

    (plugin,) = prefix.rglob("libgstgpufft.so")
    # A new home, so that no registry remembers the plugins of another build.
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "GST_PLUGIN_PATH": str(plugin.parent)}


@pytest.fixture
def through_installed(environment, tmp_path):
    def process(frames, elements):
        np.save(tmp_path / "in.npy", frames)
        pipeline = f"stacksrc location=in.npy ! {elements} ! stacksink location=out.npy"
        run("gst-launch-1.0", *pipeline.split(), cwd=tmp_path, env=environment)
        return np.load(tmp_path / "out.npy")

    return process


@pytest.fixture
def frames():
    return np.random.default_rng(1).integers(0, 64, (5, 24, 40), dtype=np.uint16)


@pytest.mark.parametrize("plugin", ["gpufft", "sciio"])
def test_plugins_come_from_the_prefix(environment, plugin):
    assert environment["GST_PLUGIN_PATH"] in run("gst-inspect-1.0", plugin, env=environment)


def test_transforms_and_propagation(through_installed, frames):
    assert_close(through_installed(frames, f"gpufft ! gpuifft ! {FRESNEL}"), propagated(frames))


def test_histogram(through_installed, frames):
    np.testing.assert_array_equal(through_installed(frames, HISTOGRAM), counted(frames))


def test_it_says_what_it_cannot_save_without_libhdf5(environment, frames, tmp_path):
    master = "Detector Type : 3\nDynamic Range : 16\nImage Size : 1920 bytes\nPixels : [40, 24]\n"
    (tmp_path / "a_master_0.raw").write_text(f"Version : 6.4\n{master}Total Frames : 5\n")
    headers = np.zeros((5, 56), "<u2")
    headers[:, 0], headers[:, 6], headers[:, 24] = range(1, 6), 1, 1
    np.hstack([headers, frames.reshape(5, -1)]).tofile(tmp_path / "a_d0_f0_0.raw")
    np.save(tmp_path / "bare.npy", frames)
    for name, warnings in ("a_master_0.raw", 1), ("bare.npy", 0):
        line = f"gst-launch-1.0 stacksrc location={name} ! stacksink location={name}.h5"
        output = run(*line.split(), cwd=tmp_path, env=environment)
        assert output.count("built without libhdf5") == warnings, output


@pytest.fixture
def libdir(environment):
    return Path(environment["GST_PLUGIN_PATH"]).parent


@pytest.fixture
def flags(libdir):
    command = ["pkg-config", "--cflags", "--libs", "gstreamer-gpufft-1.0"]
    return shlex.split(
        run(*command, env=os.environ | {"PKG_CONFIG_PATH": str(libdir / "pkgconfig")})
    )


def test_the_c_example_builds_with_pkg_config_alone(environment, libdir, flags, tmp_path):
    for name in ("acquire.c", "camera.c", "camera.h"):
        shutil.copy(CHECKOUT / "examples" / name, tmp_path)
    run("cc", "-Wall", "-Werror", "acquire.c", "camera.c", "-o", "acquire", *flags, cwd=tmp_path)
    folders = [flag.removeprefix("-L") for flag in flags if flag.startswith("-L")]
    env = environment | {"LD_LIBRARY_PATH": os.pathsep.join(folders)}
    assert_acquired(run(tmp_path / "acquire", env=env), "host")


def test_the_headers_declare_just_what_is_exported(libdir, flags):
    code = run("cc", "-E", "-xc", "-", *flags, input="#include <gst/gpufft/gpufft.h>")
    assert not re.search(r"\b(gf_|Gf[A-Z])", code)
    symbols = run("nm", "-D", "--defined-only", libdir / "libgstgpufft-1.0.so")
    public = re.findall(r" (\w+)@@(?!GST_GPUFFT_PRIVATE)", symbols)
    declared = set(re.findall(r"\bgst_gpufft_\w+", code))
    assert "gst_gpufft_plan_ahead" in declared
    assert declared == {name for name in public if not name.startswith("GST_GPUFFT_")}


def test_the_headers_compile_as_cplusplus(flags):
    if not shutil.which("c++"):
        pytest.skip("no C++ compiler")
    assert (
        run("c++", "-fsyntax-only", "-xc++", "-", *flags, input="#include <gst/gpufft/gpufft.h>")
        == ""
    )


def test_the_manuals_c_compiles_and_its_table_is_whole(flags):
    page = (CHECKOUT / "docs" / "embedding.md").read_text()
    code = "".join(re.findall(r"```c\n(.*?)```", page, re.S))
    assert code
    run("cc", "-Wall", "-Werror", "-fsyntax-only", "-xc", "-", *flags, input=code)
    declared = re.findall(r"\bgst_gpufft_(\w+)", run("cc", "-E", "-xc", "-", *flags, input=code))
    for name in set(declared) - {"error_quark"}:
        assert f"`{re.sub('(?<=^device_get_).*', '…', name.removesuffix('_versioned'))}`" in page


def test_introspection_data(libdir):
    if not can_introspect():
        pytest.skip("built without introspection data")
    typelib = (libdir / "girepository-1.0" / "GstGpuFft-1.0.typelib").read_bytes()
    assert b"gst_gpufft_plan_ahead" in typelib


def test_the_command_finds_its_libraries_and_plugins_by_itself(environment, frames, tmp_path):
    prefix = Path(environment["HOME"]) / "a prefix"
    if subprocess.call(["pkg-config", "json-glib-1.0"]):
        pytest.skip("no JSON-GLib, which the command needs")
    np.save(tmp_path / "in.npy", frames)
    arguments = "stats in.npy statistic=max -o out.npy".split()
    run(prefix / "bin" / "gpufft", *arguments, cwd=tmp_path, env={"HOME": str(tmp_path)})
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy")[0], frames.max(axis=0))
    assert (prefix / "share/man/man1/gpufft.1").exists()
    assert (prefix / "share/bash-completion/completions/gpufft").exists()
