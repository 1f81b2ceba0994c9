# shellcheck shell=bash
# conda-forge's GStreamer and libraries, for the scripts that build against them. It needs
# micromamba.

# shellcheck source=scripts/setup.sh
. "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/setup.sh"

gstreamer_version=1.28
# The last two are for the pkg-config files of the others.
conda_libraries=("gstreamer=$gstreamer_version" gst-plugins-base gst-plugins-good glib dlpack fftw
  libtiff hdf5 lz4-c json-glib zeromq libcbor cairo expat zlib zstd blosc libpng libjpeg-turbo
  netpbm leptonica liblapack liblzma-devel xorg-xorgproto)

# use_conda PREFIX [PACKAGE...]: installs the libraries and those packages there, unless that has
# been done, and has builds take them in place of the system's.
use_conda() {
  local prefix=$1 packages=("${conda_libraries[@]}" "${@:2}") action=create
  has micromamba || fail "micromamba is needed: see https://mamba.readthedocs.io"
  if [[ ! -f $prefix/packages.txt || $(<"$prefix/packages.txt") != "${packages[*]}" ]]; then
    echo "Installing GStreamer $gstreamer_version into $prefix"
    [[ ! -d $prefix/conda-meta ]] || action=install
    micromamba $action --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "${packages[@]}"
    echo "${packages[*]}" >"$prefix/packages.txt"
  fi
  export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig PKG_CONFIG_PATH=
  export CPPFLAGS="-isystem $prefix/include" LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib"
  has_library "gstreamer-1.0 >= $gstreamer_version" ||
    fail "$prefix has no GStreamer $gstreamer_version"
}
