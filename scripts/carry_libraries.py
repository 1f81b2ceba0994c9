"""carry_libraries.py WHEEL PREFIX GLIBC FOLDER: makes a manylinux wheel, by copying into it what it
takes from a conda prefix.

auditwheel would not do: it leaves GLib and the C++ library to the system, refuses a newer C++
library even where it is carried, and knows nothing of what is loaded at run time.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

STOCK_PLUGINS = "coreelements jpeg multifile png videoconvertscale".split()
LOADED_BY_NAME = ["liblapack.so.3", "libnetpbm.so.11"]
ON_EVERY_SYSTEM = "ld-linux-x86-64 libc libdl libgcc_s libm libpthread libresolv librt".split()
WITH_THE_DRIVER = "libOpenCL libcufft libnvrtc".split()
# From site-packages: NVIDIA's wheels for CUDA 13 and 12, a conda environment, and the toolkit.
CUDA_FOLDERS = "nvidia/cu13/lib nvidia/cufft/lib nvidia/cuda_nvrtc/lib ../..".split()
TOOLKIT = "/usr/local/cuda/lib64"
LICENCE = "LGPL-2.1-or-later AND GPL-2.0-or-later AND LicenseRef-carried-libraries"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def replace_in(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text().replace(old, new, 1))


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
    present = {*ON_EVERY_SYSTEM, *WITH_THE_DRIVER, *(f.name.split(".so")[0] for f in unread)}
    while unread:
        for name in needs(unread.pop()):
            if name.split(".so")[0] not in present and ours / own_name(name) not in sources:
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


def check_glibc(file: Path, glibc: str) -> None:
    with file.open("rb") as stream:
        for section in ELFFile(stream).iter_sections("SHT_GNU_verneed"):
            for name in (each.name for _, needed in section.iter_versions() for each in needed):
                version = re.fullmatch(r"GLIBC_2\.(\d+).*", name)
                is_old = version and int(version[1]) <= int(glibc.removeprefix("2."))
                if name.startswith("GLIBC_") and not is_old:
                    sys.exit(f"{file.name} needs {name}, and the wheel must run on glibc {glibc}")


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
                    copy = info / "licenses" / package["name"] / part
                    shutil.copytree(found, copy, ignore_dangling_symlinks=True)
            # GCC's packages install theirs.
            for text in package["files"]:
                if text.startswith("share/licenses/"):
                    shutil.copy(prefix / text, info / "licenses" / package["name"])
    (info / "licenses" / "carried-libraries.txt").write_text("\n".join(lines) + "\n")
    replace_in(info / "METADATA", "LGPL-2.1-or-later", LICENCE)


def main(wheel: Path, prefix: Path, glibc: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, wheel)
        (top,) = Path(scratch).iterdir()
        package = top / "gstgpufft"
        sources = copy_libraries(package, prefix)
        for file in package.rglob("*.so*"):
            check_glibc(file, glibc)
            relink(file, package)
        keep_cxx_apart(package, Path(scratch))
        (info,) = top.glob("*.dist-info")
        state_licences(info, prefix, list(sources.values()))
        replace_in(info / "WHEEL", "-linux_", f"-manylinux_{glibc.replace('.', '_')}_")
        folder.mkdir(parents=True, exist_ok=True)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, top)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
