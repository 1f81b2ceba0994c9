"""carry_libraries.py WHEEL PREFIX FOLDER: copies into a wheel what it takes from a conda prefix.

auditwheel would not do: it leaves GLib and the C++ library to the system, and knows nothing of
what is loaded at run time. scripts/build-wheel calls this.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

STOCK_PLUGINS = "coreelements jpeg multifile png videoconvertscale".split()
LOADED_BY_NAME = ["liblapack.so.3", "libnetpbm.so.11"]
# Every system has the first. The others must suit the machine's drivers.
NOT_CARRIED = ("libgcc_s.", "libOpenCL.", "libcufft.", "libnvrtc.")
# From site-packages: NVIDIA's wheels for CUDA 13 and 12, a conda environment, and the toolkit.
CUDA_FOLDERS = "nvidia/cu13/lib nvidia/cufft/lib nvidia/cuda_nvrtc/lib ../..".split()
TOOLKIT = "/usr/local/cuda/lib64"
LICENCE = "LGPL-2.1-or-later AND GPL-2.0-or-later AND LicenseRef-carried-libraries"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needs(file: Path) -> list[str]:
    return run("patchelf", "--print-needed", file).split()


def own_name(name: str) -> str:
    """So that no other package gets our copy, nor we theirs."""
    return name.replace(".so", "-gstgpufft.so", 1)


def copy_libraries(package: Path, prefix: Path) -> dict[Path, Path]:
    """Returns the source of each copy."""
    ours, libraries = package / "lib", prefix / "lib"
    plugins = [f"gstreamer-1.0/libgst{name}.so" for name in STOCK_PLUGINS]
    sources = {ours / name: libraries / name for name in plugins + LOADED_BY_NAME}
    unread = [*package.rglob("*.so*"), *sources.values()]
    while unread:
        for name in needs(unread.pop()):
            is_carried = (libraries / name).exists() and not name.startswith(NOT_CARRIED)
            if is_carried and ours / own_name(name) not in sources:
                sources[ours / own_name(name)] = libraries / name
                unread.append(libraries / name)
    for copy, source in sources.items():
        shutil.copyfile(source, copy)
        run("strip", "--strip-unneeded", copy)
        run("patchelf", "--set-soname", own_name(source.name), copy)
    return sources


def relink(file: Path, package: Path) -> None:
    for name in needs(file):
        if (package / "lib" / own_name(name)).exists():
            run("patchelf", "--replace-needed", name, own_name(name), file)
    folders = [package / "lib", package / "lib" / "gst-gpufft-1.0"]
    is_cuda = file.name == "libgpufft-cuda.so"
    folders += [package.parent / folder for folder in CUDA_FOLDERS if is_cuda]
    path = [f"$ORIGIN/{os.path.relpath(folder, file.parent)}" for folder in folders]
    run("patchelf", "--set-rpath", ":".join(path + [TOOLKIT] * is_cuda), file)


def keep_cxx_apart(package: Path, scratch: Path) -> None:
    """NumPy and PyTorch load the system's C++ library. Two of them would share some of their
    variables, whatever the files are called, so ours has other names for its symbols too."""
    library = package / "lib" / own_name("libstdc++.so.6")
    with library.open("rb") as stream:
        (table,) = ELFFile(stream).iter_sections("SHT_DYNSYM")
        symbols = table.iter_symbols()
        names = {each.name for each in symbols if isinstance(each["st_shndx"], int) and each.name}
    renaming = scratch / "renaming"
    renaming.write_text("".join(f"{name} {name}.gstgpufft\n" for name in names))
    for file in package.rglob("*.so*"):
        if file == library or library.name in needs(file):
            run("patchelf", "--rename-dynamic-symbols", renaming, file)


def state_licences(info: Path, prefix: Path, sources: list[Path]) -> None:
    files = {str(source.resolve().relative_to(prefix.resolve())) for source in sources}
    lines = ["The wheel carries libraries of these packages, from conda-forge.", ""]
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if not files.isdisjoint(package["files"]):
            lines.append(f"{record.stem}: {package['license']}")
            # The recipe names the source, and has the patches and the commands that built it.
            for part in ("licenses", "recipe"):
                found = Path(package["extracted_package_dir"], "info", part)
                if found.exists():
                    shutil.copytree(found, info / "licenses" / package["name"] / part)
    (info / "licenses" / "carried-libraries.txt").write_text("\n".join(lines) + "\n")
    metadata = info / "METADATA"
    metadata.write_text(metadata.read_text().replace("LGPL-2.1-or-later", LICENCE, 1))


def main(wheel: Path, prefix: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, wheel)
        (top,) = Path(scratch).iterdir()
        package = top / "gstgpufft"
        sources = copy_libraries(package, prefix)
        for file in package.rglob("*.so*"):
            relink(file, package)
        keep_cxx_apart(package, Path(scratch))
        state_licences(next(top.glob("*.dist-info")), prefix, list(sources.values()))
        folder.mkdir(parents=True, exist_ok=True)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, top)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
