# shellcheck shell=bash
# Debian with nothing installed, and no GPU, in a scratch folder. The tests of the packages source
# this file, as root. DEBIAN_SUITE and DEBIAN_MIRROR choose the release and where it comes from.

# shellcheck source=scripts/setup.sh
. "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/setup.sh"

((EUID == 0)) || fail "this makes a Debian root, and so must run as root"
want debootstrap has debootstrap
want git has git
want xz-utils has xz
install_build_tools
install_requirements "$root/scripts/requirements-test.txt"

scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT

step() {
  printf '== %s\n' "$*"
}

# Shows a command's last lines only if it fails.
quietly() {
  "$@" >"$scratch/log" 2>&1 || fail "$(tail -n 40 "$scratch/log")"
}

# inside ROOT SCRIPT [ARGUMENT...]: as a user who may sudo. Its mounts and processes end with it.
inside() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child --mount-proc="$1/proc" \
    sh -c 'mount -t tmpfs shm "$1/dev/shm" && exec chroot --userspec=user:user "$@"' sh "$1" \
    env -i -C /home/user HOME=/home/user PATH=/usr/bin:/bin PIP_CERT=/etc/host-certificates.crt \
    bash -euo pipefail -c "$2" bash "${@:3}" </dev/null
}

# make_root ROOT
make_root() {
  local suite=${DEBIAN_SUITE:-bookworm}
  step "A bare Debian $suite"
  quietly unshare --mount debootstrap --variant=minbase --include=sudo "$suite" "$1" \
    ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
  # So that it finds and trusts the servers that this machine does.
  cp /etc/hosts /etc/resolv.conf "$1/etc"
  cp /etc/ssl/certs/ca-certificates.crt "$1/etc/host-certificates.crt"
  echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/scratch"
  chroot "$1" useradd --create-home user
  printf 'Defaults !fqdn, !use_pty\nuser ALL=NOPASSWD: ALL\n' >"$1/etc/sudoers.d/user"
}

# unpack_archive ROOT: the last commit, by way of `meson dist`, into ~/source.
unpack_archive() {
  step "The source archive"
  quietly meson setup -Dcuda=disabled "$scratch/dist" "$root"
  quietly meson dist -C "$scratch/dist" --no-tests --allow-dirty --formats gztar
  cp "$scratch"/dist/meson-dist/*.tar.gz "$1/home/user"
  inside "$1" 'mkdir source && tar -xf gst-gpufft-*.tar.gz -C source --strip-components=1'
}

# apt_get ROOT ARGUMENT...
apt_get() {
  quietly inside "$1" 'sudo apt-get update
    sudo DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends "$@"' "${@:2}"
}

# check_demo_pipeline ROOT [PLUGIN_FOLDER]: runs it, and compares its picture with NumPy's and
# with the command's.
check_demo_pipeline() {
  # shellcheck disable=SC2016
  inside "$1" 'export GST_PLUGIN_PATH=$1
    gst-launch-1.0 -q frametestsrc pattern=hologram num-buffers=1 ! tee name=t \
    t. ! queue ! stacksink location=hologram.npy \
    t. ! queue ! gpufresnel wavelength=532e-9 pixel-size=3.45e-6 distance=-10e-3 output=amplitude \
       ! gpurender ! pngenc ! filesink location=focused.png' "${2:-}"
  "$venv/bin/python" "$root/tests/install/check_focused.py" "$1"/home/user/{hologram.npy,focused.png}
  inside "$1" 'gpufft focus hologram.npy wavelength=532nm pixel-size=3.45um distance=-10mm \
      input=field -o sharp.png && cmp sharp.png focused.png
    gpufft retrieve hologram.npy wavelength=532nm pixel-size=3.45um distance=10mm -o object.png'
}
