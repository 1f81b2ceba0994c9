# shellcheck shell=bash
# Installs what the other scripts need, where it is missing. They source this file.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
venv=$root/.venv

# The toolkit's installer leaves nvcc off the PATH.
[[ ! -x /usr/local/cuda/bin/nvcc ]] || PATH=$PATH:/usr/local/cuda/bin

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

has_element() {
  has gst-inspect-1.0 && gst-inspect-1.0 --exists "$1"
}

has_library() {
  has pkg-config && pkg-config --exists "$@"
}

has_header() {
  has cc && cc -E -include "$@" -x c /dev/null
}

# For a library that is only loaded at run time.
can_load() {
  has python3 && python3 -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1])' "$1"
}

wanted_packages=()

# want PACKAGE TEST...: asks for a Debian package unless the test finds what it would bring. So a
# copy from elsewhere (conda, another distribution) serves as well.
want() {
  "${@:2}" >/dev/null 2>&1 || wanted_packages+=("$1")
}

install_wanted() {
  ((${#wanted_packages[@]})) || return 0
  local packages=("${wanted_packages[@]}") as_root=()
  wanted_packages=()
  has apt-get || fail "only Debian and Ubuntu are set up automatically." \
    "Install this system's equivalents of these packages, and run this again: ${packages[*]}"
  if ((EUID != 0)); then
    has sudo || fail "there is no sudo. As root, run: apt-get install ${packages[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${packages[*]}"
  # One unreachable source among several need not stop the installation.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null ||
    fail "could not install ${packages[*]}"
}

pip_install() {
  if [[ ! -x $venv/bin/pip ]]; then
    want python3-venv python3 -c 'import ensurepip, venv'
    install_wanted
    python3 -m venv --clear "$venv"
  fi
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Installs a requirements file into .venv, unless that very list is there already.
install_requirements() {
  local installed=$venv/installed-${1##*/}
  cmp -s "$1" "$installed" && return
  echo "Installing Python packages into .venv (${1#"$root/"})"
  pip_install -r "$1"
  cp "$1" "$installed"
}

meson_is_recent() {
  has meson && [[ $(meson --version) != 0.* ]]
}

# Puts Meson 1.0 or later on the PATH.
find_meson() {
  meson_is_recent && return
  [[ -x $venv/bin/meson ]] || pip_install 'meson>=1.0'
  PATH=$venv/bin:$PATH
}

install_build_tools() {
  want build-essential has cc
  want pkg-config has pkg-config
  want ninja-build has ninja
  [[ -x $venv/bin/meson ]] || want meson has meson
  want libgstreamer1.0-dev has_library gstreamer-{,base-,check-,controller-}1.0
  want libgstreamer-plugins-base1.0-dev has_library gstreamer-video-1.0
  want libfftw3-dev has_library fftw3 fftw3f
  want liblapack3 can_load liblapack.so.3
  want ocl-icd-opencl-dev has_library OpenCL
  want libvkfft-dev has_header vkFFT.h -DVKFFT_BACKEND=3
  want libcairo2-dev has_library cairo
  want libtiff-dev has_library libtiff-4
  want libexpat1-dev has_library expat
  want libhdf5-dev has_library hdf5
  want zlib1g-dev has_library zlib
  want liblz4-dev has_library liblz4
  want libzstd-dev has_library libzstd
  want libblosc-dev has_library blosc
  want libpng-dev has_library libpng
  want libjpeg-dev has_library libjpeg
  want libnetpbm-dev has_header netpbm/pam.h
  want libleptonica-dev has_library lept
  want libjson-glib-dev has_library json-glib-1.0
  want libsoup-3.0-dev has_library libsoup-3.0
  want libzmq3-dev has_library libzmq
  want libcbor-dev has_library libcbor
  want python3-dev has python3-config
  want libdlpack-dev has_header dlpack/dlpack.h
  want gstreamer1.0-tools has gst-launch-1.0
  want gstreamer1.0-plugins-base has_element videoconvert
  want gstreamer1.0-plugins-good has_element pngenc
  if has nvcc; then want g++ has c++; fi
  install_wanted
  has_library 'gstreamer-1.0 >= 1.22' ||
    fail "GStreamer $(pkg-config --modversion gstreamer-1.0) is too old: 1.22 or later is needed." \
      "Debian 12 and Ubuntu 24.04 have it, and so does conda-forge (gstreamer, gst-plugins-base," \
      "gst-plugins-good)"
  find_meson
}

# build_in FOLDER [MESON_OPTION...]: quiet unless it fails.
build_in() {
  local folder=$1 log
  shift
  if [[ ! -f $folder/build.ninja ]]; then
    log=$(meson setup "$@" "$folder" "$root" 2>&1) || fail "$log"
  elif (($#)); then
    log=$(meson setup --reconfigure "$@" "$folder" "$root" 2>&1) || fail "$log"
  fi
  if [[ -t 1 ]]; then
    ninja -C "$folder"
  else
    log=$(ninja -C "$folder" 2>&1) || fail "$(grep -v '^\[[0-9]*/[0-9]*\]' <<<"$log")"
  fi
}
